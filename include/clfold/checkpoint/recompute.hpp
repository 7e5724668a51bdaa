// Computes again the work that a file of an older format holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "clfold/checkpoint/format.hpp"

CLFOLD_BEGIN_WARM

/// The devices of a run, which it lends to its checkpoint.
class Recomputer {
 public:
  /// Adds `range` to `done`. Throws if the call is cancelled.
  virtual void compute(PartialResults& done, Part range) = 0;

 protected:
  Recomputer() = default;
  Recomputer(const Recomputer&) = default;
  Recomputer& operator=(const Recomputer&) = default;
  ~Recomputer() = default;
};

/// Whether the first tree has the result of all.
inline bool is_pooled(const SavedWork& work, const Job& job) {
  return job.joins_in_any_order() && work.version > 1;
}

/// Computes each saved element once. No saved result goes further than `Savable::agrees`.
class Recomputation {
  using Tree = PartialResults::Tree;

 public:
  /// If it `compares`, it ends at the first saved result that the new one does not agree with.
  Recomputation(const Job& job, Recomputer& devices, bool compares)
      : job_(job), devices_(devices), compares_(compares) {}

  /// Adds the new trees to `done`, and replaces the totals of `work`. Returns whether it got to
  /// the end.
  [[nodiscard]] bool run(SavedWork& work, PartialResults& done) {
    return is_pooled(work, job_) ? run_pooled(work, done) : run_apart(work, done);
  }

 private:
  bool run_pooled(SavedWork& work, PartialResults& done) {
    const std::uint64_t step = job_.signature().step;
    for (const Tree& tree : work.trees) {
      for (std::uint64_t first = tree.part.first; first < tree.part.end();) {
        const std::uint64_t left = tree.part.end() - first;
        const std::uint64_t count = step == 0 ? left : std::min(left, step - first % step);
        devices_.compute(done, {first, count});
        first += count;
      }
    }
    work.totals.clear();
    return !compares_ || work.trees.empty() ||
           job_.savable->agrees(work.trees[0].partial, done.total());
  }

  /// The smallest comes first, so that the file of another job is refused soon.
  bool run_apart(SavedWork& work, PartialResults& done) {
    std::multimap<std::uint64_t, Tree*> by_size;
    for (auto* saved : {&work.trees, &work.totals}) {
      for (Tree& piece : *saved) {
        by_size.emplace(piece.part.count, &piece);
        segments_.try_emplace(piece.part.first);
        segments_.try_emplace(piece.part.end());
      }
    }
    for (const auto& [count, piece] : by_size) {
      Partial fresh = result_of(piece->part);
      // The idle lanes of less than a row differ between devices.
      if (compares_ && count >= row_size && !job_.savable->agrees(piece->partial, fresh))
        return false;
      piece->partial = std::move(fresh);
    }
    for (const auto& [first, segment] : segments_) {
      if (segment) add_trees(done, *segment);
    }
    return true;
  }

  Partial result_of(Part part) {
    PartialResults whole(job_);
    for (auto at = segments_.find(part.first); at->first != part.end(); ++at) {
      auto& [first, segment] = *at;
      if (!segment) devices_.compute(segment.emplace(job_), {first, std::next(at)->first - first});
      add_trees(whole, *segment);
    }
    return whole.total();
  }

  static void add_trees(PartialResults& to, const PartialResults& from) {
    for (const Tree& tree : from.trees()) to.add(tree.part, tree.partial);
  }

  const Job& job_;
  Recomputer& devices_;
  bool compares_;
  /// Totals overlap the trees, so the elements are cut wherever either starts or ends. Each
  /// segment reaches from its key to the next, and is computed when it is first needed.
  std::map<std::uint64_t, std::optional<PartialResults>> segments_;
};

CLFOLD_END
