// Checks the columns of a matrix or the offsets of segments, and measures the lines that they make.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/lines/partition.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// The rows of a source that is stored row by row.
template <class S, Count I>
Partition matrix_of(const S& source, I columns) {
  return Partition::of_matrix(as_source(source).size(),
                              checked_count(columns, "the count of columns"));
}

/// A contiguous host range or a `Buffer` of integers.
template <class R>
concept Offsets = (is_buffer<R> && std::integral<typename R::value_type>) ||
                  (Contiguous<R> && Scalar<ElementOf<R>> && std::integral<ElementOf<R>>);

/// `needs_elements` refuses an empty segment.
template <std::integral I>
Partition measure_offsets(const I* offsets, std::uint64_t count, std::uint64_t size,
                          bool needs_elements) {
  if (count == 0) fail<InvalidArgument>({"segments need at least one offset, but have none"});
  Partition partition{.lines = count - 1, .shortest = size, .on_host = offsets};
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto offset = static_cast<std::uint64_t>(+offsets[i]);
    const std::uint64_t length = offset - static_cast<std::uint64_t>(+offsets[i == 0 ? 0 : i - 1]);
    if (offset > size) {
      fail<InvalidArgument>({"the offset at position ", i, " is ", +offsets[i],
                             ", which lies outside the source of ", size, " elements"});
    }
    if (i == 0) continue;
    if (length > size) {
      fail<InvalidArgument>(
          {"the offsets fall at position ", i, ", from ", +offsets[i - 1], " to ", +offsets[i]});
    }
    if (length == 0 && needs_elements) {
      fail<InvalidArgument>(
          {"segment ", i - 1, " is empty, and this operation has no answer for that"});
    }
    partition.shortest = std::min(partition.shortest, length);
    partition.longest = std::max(partition.longest, length);
  }
  return partition;
}

/// Offsets in a buffer stay on their device, unless they are bad or the host `needs_lengths`.
template <Offsets R>
Partition partition_by(const R& offsets, std::uint64_t size, bool needs_elements,
                       bool needs_lengths) {
  Partition partition;
  Array array = as_source(offsets).array();
  if constexpr (is_buffer<R>) {
    using Offset = typename R::value_type;
    const auto* on_host = reinterpret_cast<const Offset*>(BufferAccess::raw(offsets).on_host());
    // Fewer are measured sooner by a plain loop, which needs no program.
    const std::size_t many = on_host != nullptr ? 1U << 17U : 1U << 12U;
    bool is_sound = false;
    if ((!needs_lengths || on_host != nullptr) && offsets.size() > many) {
      const std::uint64_t lines = offsets.size() - 1;
      const auto measure = [](const Index& first, const Index& end) {
        // A fall gives a huge length.
        return std::array<Index, 3>{~(end - first), end - first, max(first, end)};
      };
      const Fold<std::uint64_t, Each<op::Max, 3>> job(
          {}, {}, zip(offsets.slice(0, lines), offsets.slice(1, lines)), measure);
      const auto [inverse, longest, last] = job.result(run_alone(offsets.device(), job), lines);
      const std::uint64_t shortest = ~inverse;
      partition = {.lines = lines, .shortest = shortest, .longest = longest, .on_host = on_host};
      is_sound = longest <= size && last <= size && (shortest != 0 || !needs_elements);
    }
    if (!is_sound && on_host != nullptr) {
      partition = measure_offsets(on_host, offsets.size(), size, needs_elements);
    } else if (!is_sound) {
      const auto copy = std::make_shared<std::vector<Offset>>(offsets.to_vector());
      partition = measure_offsets(copy->data(), copy->size(), size, needs_elements);
      partition.copy = copy;
    }
  } else {
    partition = measure_offsets(data_of(offsets), count_of(offsets), size, needs_elements);
  }
  array.is_table = true;
  partition.offsets = std::move(array);
  return partition;
}

}  // namespace clfold::detail
