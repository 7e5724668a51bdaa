// How a source is divided into lines, each of which has a result of its own.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>

#include "clfold/ir/graph.hpp"
#include "clfold/runtime/raw_buffer.hpp"

namespace clfold::detail {

/// Lines of one length, or those between neighbouring offsets. A line is a row, a segment or a
/// column, since a row is also 32 elements.
struct Partition {
  static Partition of_matrix(std::uint64_t size, std::uint64_t columns) {
    if (columns == 0 || size % columns != 0) {
      fail<InvalidArgument>(
          {"cannot divide ", size, " elements into rows of ", columns, " columns"});
    }
    return {.lines = size / columns, .shortest = columns, .longest = columns};
  }

  [[nodiscard]] Partition transposed() const {
    return {.lines = longest, .shortest = lines, .longest = lines};
  }

  [[nodiscard]] bool has_offsets() const { return offsets.size != 0; }

  /// Where a line starts. Offsets that the host lacks are read from their device.
  [[nodiscard]] std::uint64_t start(std::uint64_t line) const {
    if (!has_offsets()) return line * longest;
    const std::size_t size = size_of(offsets.type);
    std::uint64_t offset = 0;
    if (on_host == nullptr) return read_element(offsets, line);
    std::memcpy(&offset, static_cast<const char*>(on_host) + line * size, size);
    return offset;
  }

  [[nodiscard]] std::uint64_t length(std::uint64_t line) const {
    return has_offsets() ? start(line + 1) - start(line) : longest;
  }

  /// How many lines start before `index`.
  [[nodiscard]] std::uint64_t lines_before(std::uint64_t index) const {
    if (!has_offsets()) return divide_up(index, longest);
    std::uint64_t low = 0;
    for (std::uint64_t high = index == 0 ? 0 : lines; low < high;) {
      const std::uint64_t middle = low + (high - low) / 2;
      if (start(middle) < index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  std::uint64_t lines = 0;
  std::uint64_t shortest = 0;
  std::uint64_t longest = 0;
  Array offsets{};
  const void* on_host = nullptr;       // The offsets, if the host has them.
  std::shared_ptr<const void> copy{};  // Keeps them, if they come from a buffer.
};

}  // namespace clfold::detail
