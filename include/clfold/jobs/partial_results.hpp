// The finished subtrees of a job, joined as far as the canonical order allows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/jobs/job.hpp"

CLFOLD_BEGIN_WARM

/// Subtrees may arrive in any order. Without gaps, it holds at most one of each size. Where the
/// job's order is free, the first tree has the partial of them all, and the others have none.
class PartialResults {
 public:
  struct Tree {
    Part part;
    Partial partial;
  };

  explicit PartialResults(const Joinable* joinable)
      : joinable_(joinable), in_any_order_(joinable != nullptr && joinable->in_any_order) {}
  explicit PartialResults(const Job& job) : PartialResults(job.joinable) {}

  /// In the order of their elements.
  [[nodiscard]] const std::vector<Tree>& trees() const { return trees_; }

  /// The elements in all trees.
  [[nodiscard]] std::uint64_t size() const {
    std::uint64_t elements = 0;
    for (const Tree& tree : trees_) elements += tree.part.count;
    return elements;
  }

  void add(Part part, Partial partial) {
    std::size_t at = trees_.size();
    Partial all;
    if (in_any_order_) all.swap(partial);
    if (in_any_order_ && at != 0) join(all, std::exchange(trees_[0].partial, {}), 0);
    trees_.push_back({part, std::move(partial)});
    for (; at > 0 && trees_[at - 1].part.first > part.first; --at)
      std::swap(trees_[at - 1], trees_[at]);
    if (in_any_order_) trees_[0].partial.swap(all);
    for (;;) {
      if (at > 0 && are_siblings(at - 1)) --at;
      if (!are_siblings(at)) return;
      join(trees_[at].partial, trees_[at + 1].partial, trees_[at].part.count);
      trees_[at].part.count *= 2;
      trees_.erase(trees_.begin() + static_cast<std::ptrdiff_t>(at + 1));
    }
  }

  /// The first run of elements in `range` that no tree covers. Its count is 0 if there is none.
  [[nodiscard]] Part first_gap(Part range) const {
    std::uint64_t first = range.first;
    for (const Tree& tree : trees_) {
      if (tree.part.first > first) {
        return {first, std::max(std::min(tree.part.first, range.end()), first) - first};
      }
      first = std::max(first, tree.part.end());
    }
    return {first, std::max(range.end(), first) - first};
  }

  /// The result for all elements so far, which must start at 0 and have no gap.
  [[nodiscard]] Partial total() const {
    if (in_any_order_) return trees_[0].partial;
    Partial right = trees_.back().partial;
    for (std::size_t i = trees_.size() - 1; i-- > 0;) {
      Partial left = trees_[i].partial;
      join(left, right, trees_.back().part.end() - trees_[i].part.end());
      right.swap(left);
    }
    return right;
  }

 private:
  void join(Partial& left, const Partial& right, std::uint64_t right_count) const {
    if (left.empty()) {
      left = right;
    } else if (!right.empty() && joinable_ != nullptr) {
      joinable_->join(left, right, right_count);
    }
  }

  [[nodiscard]] bool are_siblings(std::size_t at) const {
    if (at + 1 >= trees_.size()) return false;
    const Part left = trees_[at].part;
    const Part right = trees_[at + 1].part;
    return left.end() == right.first && left.count == right.count &&
           left.first % (2 * left.count) == 0;
  }

  const Joinable* joinable_;
  bool in_any_order_;
  std::vector<Tree> trees_;
};

CLFOLD_END
