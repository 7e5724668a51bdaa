// The canonical order of combination, on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// Element `i` belongs to lane `i % row_size`.
inline constexpr std::uint64_t row_size = 32;

/// The bits of `i` that tell four rows apart.
inline constexpr std::uint32_t rows_of_four = 3 * row_size;

/// Consecutive elements of a source.
struct Part {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return first + count; }
};

/// Combines neighbours until position 0 holds the whole: `merge(left, right)` must leave its result
/// at position `left`. An odd last one moves up unchanged.
template <class Merge>
void combine_neighbours(std::size_t count, const Merge& merge) {
  for (std::size_t step = 1; step < count; step *= 2) {
    for (std::size_t left = 0; left + step < count; left += 2 * step) merge(left, left + step);
  }
}

/// The largest subtree that starts `gap` and has at most `limit` elements, or one row. A subtree
/// is an aligned power of two of rows, or what the end of the source at `total` leaves of one.
constexpr Part first_subtree(Part gap, std::uint64_t limit, std::uint64_t total) {
  std::uint64_t count = std::bit_floor(std::max(limit, row_size));
  if (gap.first != 0) count = std::min(count, std::uint64_t{1} << std::countr_zero(gap.first));
  return {gap.first, std::min(count, gap.end() == total ? gap.count : std::bit_floor(gap.count))};
}

}  // namespace clfold::detail
