// What a Gram job's launchers need to know of it, and the two forms of its partials.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/jobs/gram/shape.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// A partial has doubles, and then this byte. A subtree can be shorter than a block, and its
/// partial then has the fields of one element after another.
enum class GramForm : char { sums = 's', elements = 'e' };

inline Partial in_form(GramForm form, Partial doubles) {
  doubles += static_cast<char>(form);
  return doubles;
}

inline GramForm form_of(const Partial& partial) { return static_cast<GramForm>(partial.back()); }

class GramSpec : public Job {
 public:
  using Job::Job;

  [[nodiscard]] GramShape shape() const { return {map.outputs.size() - 1, type == Type::f64}; }

  [[nodiscard]] GramForm form_for(Part part) const {
    const bool is_last_block = part.first % GramShape::block == 0 && part.end() == count;
    return part.count >= GramShape::block || is_last_block ? GramForm::sums : GramForm::elements;
  }

  /// Of the doubles in that form.
  [[nodiscard]] std::size_t bytes_for(Part part) const {
    return form_for(part) == GramForm::sums ? shape().bytes()
                                            : part.count * shape().fields() * sizeof(double);
  }
};

}  // namespace clfold::detail
