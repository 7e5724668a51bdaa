// A call that decides on each pass from the results of those before.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/schedule/target.hpp"

namespace clfold::detail {

/// Gives the passes one progress, one report and one checkpoint.
class PassChain {
 public:
  /// The call will do at `most` so many units of work.
  PassChain(const Reducer& reducer, std::uint64_t most)
      : target_(reducer.target()), options_(reducer.options()) {
    whole_.total = options_.progress.earlier + most;
    options_.progress.whole = &whole_;
    CheckpointAccess::shared(options_.checkpoint) = &checkpoint_;
  }
  PassChain(const PassChain&) = delete;
  PassChain& operator=(const PassChain&) = delete;

  /// Keeps what can be kept of a call that throws.
  ~PassChain() {
    try {
      save();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
  }

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Options& options() const { return options_; }

  /// The options for a pass over `count` elements, each of which stands for `weight` units.
  Options next(std::uint64_t count, std::uint64_t weight = 1) {
    Options own = options_;
    own.progress.weight = weight;
    options_.progress.earlier += count * weight;
    options_.report.adds = true;
    return own;
  }

  Partial run(const Job& job, std::uint64_t weight = 1) {
    return execute(target_, next(job.count, weight), job);
  }

  /// Follows the last pass.
  void finish() {
    save();
    options_.progress.finish();
  }

 private:
  void save() const {
    if (checkpoint_.passes) checkpoint_.save(checkpoint_.passes.get());
  }

  const Target& target_;
  Options options_;
  ProgressHook::Whole whole_;
  SharedCheckpoint checkpoint_;
};

}  // namespace clfold::detail
