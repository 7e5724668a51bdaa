// What can go wrong in a map, and the words for it.
#pragma once

#include <cstdint>
#include <string>

#include "clfold/core/fill.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// What one `check` node guards against.
struct Fault {
  /// Follows "element 7", with the holes `number` and `size`. A string literal.
  const char* words = "";
  std::uint64_t size = 0;
  Type type = Type::i64;  // Of the number.

  /// `bits` are those of the number. An integer's are extended to 64.
  [[nodiscard]] std::string describe(std::uint64_t bits) const {
    const std::string number = type == Type::f32         ? decimal(from_bits<float>(bits))
                               : type == Type::f64       ? decimal(from_bits<double>(bits))
                               : is_signed_integer(type) ? cat({from_bits<std::int64_t>(bits)})
                                                         : cat({bits});
    return fill(words, {{"number?", number}, {"size?", size}});
  }
};

/// Thrown for a fault, a signed sum that overflows, or a searched buffer that does not ascend. No
/// other device would fare better, so it ends a shared call at once.
class MapFault : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

}  // namespace clfold::detail
