// The passes of the calls that sort, whatever their types.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clfold/algorithms/writer.hpp"

namespace clfold::detail {

/// Writes the values of the job's map to `out` in order, or their `positions` in that order.
/// Each of so many `rows` is sorted by itself.
CLFOLD_FUNCTION void sort_into(Call& call, TransformJob& job, const Destination& out,
                               std::uint64_t rows, bool positions, bool descending);

class Workspace;

/// The outputs of a job's map, stably sorted by the first.
class SortedByKey {
 public:
  CLFOLD_FUNCTION SortedByKey(Call& call, TransformJob& job, Type key_type);

  /// More memory, whose content is unspecified.
  [[nodiscard]] CLFOLD_FUNCTION RawBuffer take(std::uint64_t bytes) const;

  std::vector<RawBuffer> sorted;  // For each output.
  std::uint64_t least = 0;        // The bits of a number that no key is below,
  std::uint64_t range = 0;        // and none is more than this above.
  /// If there are `offsets`, the keys were few and have only been counted. These are the bits of
  /// those that occur, and where each starts.
  std::vector<std::uint64_t> keys;
  std::vector<std::uint64_t> offsets;

 private:
  std::shared_ptr<Workspace> space_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/sorting_inl.hpp"
#endif
