// The running sums of tallies.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/jobs/tally/digits.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// The exact cells of jobs that all have one shape.
class RunningCells {
 public:
  /// New cells for all elements so far, or else a chunk's few adds.
  struct Change {
    TallyShape shape{};
    Partial cells{};
    std::vector<TallyAdd> adds{};
    int halvings = 0;
  };

  [[nodiscard]] CLFOLD_FUNCTION Change compute(Call& call, const TallyJob& job) const;
  CLFOLD_FUNCTION void commit(Change change);

  /// What a job of that shape would give for all elements. It gets their `halvings`.
  [[nodiscard]] CLFOLD_FUNCTION Partial total(TallyJob& job) const;

 private:
  Partial cells_;
  std::vector<Term> left_;  // That did not fit them.
  int halvings_ = 0;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/running/cells_inl.hpp"
#endif
