// The running sums of tallies.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/algorithms/running/staging.hpp"
#include "clfold/jobs/tally/digits.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// The exact cells of jobs that all have one shape. Clearing and joining them takes long, so the
/// keys and values of a short chunk are staged. Those of loops and branches cannot be.
class RunningCells {
 public:
  struct Change {
    TallyShape shape{};
    Partial cells{};               // Empty if they stay, but for the adds.
    std::vector<TallyAdd> adds{};  // Of a chunk that has few.
    Staged staged{};
    std::string tallies{};
    int halvings = 0;
  };

  RunningCells(const Reducer& reducer, Type type) : staging_(reducer, type) {}

  [[nodiscard]] const Staging& staging() const { return staging_; }

  [[nodiscard]] CLFOLD_FUNCTION Change compute(Call& call, const TallyJob& job) const;
  CLFOLD_FUNCTION void commit(Change change);

  /// What a job of that shape would give for all elements. It gets their `halvings`, and its
  /// `output` may get the sums.
  [[nodiscard]] CLFOLD_FUNCTION Partial total(TallyJob& job) const;

 private:
  /// The cells of all elements so far, and of a `fresh` partial.
  [[nodiscard]] CLFOLD_FUNCTION Partial joined(const TallyJob& like, Partial fresh,
                                               TallyOutput* output = nullptr) const;

  Staging staging_;
  Partial cells_;
  std::vector<Term> left_;  // That did not fit them.
  Staged staged_;           // A key and a value for each add of an element.
  std::string tallies_;     // The tally of each of those adds.
  int halvings_ = 0;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/running/cells_inl.hpp"
#endif
