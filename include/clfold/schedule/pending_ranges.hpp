// The subtrees of a job that no device has taken yet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/core/order.hpp"

CLFOLD_BEGIN_WARM

/// Hands out subtrees as a buddy allocator does. A slow device's small pieces then all come from
/// one block, and the large blocks stay whole for a fast one.
class PendingRanges {
 public:
  explicit PendingRanges(std::uint64_t total) : total_(total) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// `range` starts on a row, and ends on one or with the source.
  void add(Part range) {
    size_ += range.count;
    while (range.count != 0) {
      blocks_.push_back(first_subtree(range, ~std::uint64_t{0}, total_));
      range = {blocks_.back().end(), range.count - blocks_.back().count};
    }
  }

  /// Removes a subtree of at most `limit` elements, or one row. There must be one.
  /// `in_order` takes the first, which is likeliest to cost what the last piece did.
  Part take(std::uint64_t limit, bool in_order = false) {
    const std::uint64_t wanted = std::bit_floor(std::max(limit, row_size));
    Part* best = blocks_.data();
    for (Part& block : blocks_) {
      const bool better = best->count < wanted ? block.count > best->count
                                               : block.count >= wanted && block.count < best->count;
      if (in_order ? block.first < best->first : better) best = &block;
    }
    const Part block = *best;
    *best = blocks_.back();
    blocks_.pop_back();
    size_ -= block.count;
    const Part part = first_subtree(block, wanted, total_);
    add({part.end(), block.count - part.count});
    return part;
  }

 private:
  std::uint64_t total_;
  std::uint64_t size_ = 0;
  std::vector<Part> blocks_;
};

CLFOLD_END
