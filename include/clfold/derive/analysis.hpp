// What is known of a derivative as soon as it has been traced.
#pragma once

#include <vector>

namespace clfold::detail {

/// An operation at which a result may jump as the seeds change.
struct Jump {
  const char* name;
  bool differs;      // Between elements, so that it can add to the slope of their mean.
  bool is_kink;      // Under an inner derivative. It is then sure to be a jump.
  bool is_singular;  // It only divides by something that may be 0.
};

/// Those that can reach some results.
struct Jumps {
  std::vector<Jump> all;
  const char* draw = nullptr;  // A discrete one that depends on a seed.
};

struct DerivativeAnalysis {
  Jumps jumps;
  std::vector<Jumps> of_each;  // Result.
  double work = 0;             // The operations that the derivatives add to the text.
  bool is_flat = true;         // Whether no result changes smoothly.
};

}  // namespace clfold::detail
