// Divides one launch among work-items and groups.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/choose_layout.hpp"

namespace clfold::detail {

struct Grid {
  std::uint32_t rows = 1;  // Per work-item; a power of two.
  std::size_t group_size = 1;
  std::size_t groups = 0;
  std::uint64_t span = 0;  // Elements behind each row of results.
};

/// The sizes of a job's launches on one device.
class GridPlanner {
 public:
  /// `kernel_limit` already allows for local memory.
  GridPlanner(const Job& job, const Device& device, const Layout& layout, std::size_t kernel_limit)
      : layout_(layout),
        work_items_(job.launch.work_items),
        units_(device.info().compute_units),
        state_bytes_(output_bytes(job.map)),
        cost_(std::max(job.map.cost, 1.0)),
        loads_(widest_load(job.map) != 0) {
    std::uint64_t limit = kernel_limit;
    std::size_t wanted = job.launch.group_size;
    if (layout.gpu) {
      item_bytes_ = local_state_bytes(job.map, layout.width);
      if (wanted == 0) wanted = 256;
    }
    if (!layout.gpu || device.is_cpu()) {
      // See `group_on_one_stack` in runtime/quirks.hpp. A batch holds three copies of 128 bytes.
      const std::uint64_t lanes = layout.gpu ? layout.width : row_size;
      const std::uint64_t stack =
          lanes * (state_bytes_ * layout.levels + job.map.private_bytes) +
          (layout.batch - 1) * layout.width * (state_bytes_ + (layout.width > 1 ? 400 : 0));
      limit = std::min(limit, (1U << 20U) / stack);
    }
    group_size_ = std::bit_floor(std::max<std::size_t>(std::min<std::size_t>(wanted, limit), 1));
  }

  [[nodiscard]] std::size_t group_size() const { return group_size_; }
  [[nodiscard]] std::size_t local_bytes() const { return item_bytes_ * group_size_; }

  /// The most elements in a launch, which bounds the memory for its results.
  [[nodiscard]] std::uint64_t capacity() const {
    return most_streams() * layout_.most_rows() * row_size;
  }

  /// One of `layers` grids for `count` elements of the source.
  [[nodiscard]] Grid first_pass(std::uint64_t count, std::uint64_t layers, bool aligned) const {
    const std::uint64_t total = divide_up(count, row_size);
    if (work_items_ != 0) return grid(count, rows_for(total, most_streams()));
    // Enough pieces to even out the load, yet each long enough to be worth its merges.
    const bool gpu = layout_.gpu;
    const std::uint64_t at_once = units_ * streams();
    const std::uint64_t pieces = at_once * (gpu && !loads_ ? 64 : gpu ? 16 : 32);
    std::uint64_t even =
        rows_for(total, std::max(std::min(pieces, most_streams()) / layers, streams()));
    // Narrow loads are quickest in runs of 16 rows, as measured on an H200.
    if (gpu && !aligned && layers == 1)
      even = std::max(std::min<std::uint64_t>(even, 16), rows_for(total, most_streams()));
    const std::uint64_t unrolled = std::min<std::uint64_t>(rows_for(total, at_once * 8),
                                                           std::max(layout_.unroll, layout_.batch));
    const std::uint64_t worthwhile =
        std::min(std::bit_ceil(static_cast<std::uint64_t>((gpu ? 200 : 4000) / cost_) + 1),
                 layout_.most_rows());
    return grid(count, std::max(std::max(even, unrolled),
                                std::min<std::uint64_t>(worthwhile, gpu ? 8 : 1024)));
  }

  /// The grid for merging `count` states that an earlier pass left, if it can into `wanted_rows`.
  [[nodiscard]] Grid later_pass(std::uint64_t count, std::uint64_t wanted_rows) const {
    return grid(count, std::min<std::uint64_t>(
                           std::max<std::uint64_t>(
                               rows_for(divide_up(count, row_size), wanted_rows * streams()), 8),
                           32));
  }

 private:
  static constexpr std::uint64_t result_bytes = 8U << 20U;

  /// Runs of rows whose results are joined on the device.
  [[nodiscard]] std::uint64_t streams() const {
    return layout_.gpu ? std::max<std::size_t>(group_size_ / layout_.parts(), 1) : 1;
  }
  [[nodiscard]] std::uint64_t items_per_stream() const { return layout_.gpu ? layout_.parts() : 1; }

  [[nodiscard]] std::uint64_t most_streams() const {
    const std::uint64_t results =
        std::max<std::uint64_t>(result_bytes / (row_size * state_bytes_), 1);
    const std::uint64_t most = std::min<std::uint64_t>(results * streams(), 1U << 25U);
    return work_items_ == 0
               ? most
               : std::min(std::max<std::uint64_t>(work_items_ / items_per_stream(), 1), most);
  }

  [[nodiscard]] std::uint64_t rows_for(std::uint64_t total, std::uint64_t stream_count) const {
    return std::min(std::bit_ceil(divide_up(total, std::min(stream_count, most_streams()))),
                    layout_.most_rows());
  }

  [[nodiscard]] Grid grid(std::uint64_t count, std::uint64_t rows) const {
    const std::uint64_t items = divide_up(count, rows * row_size) * items_per_stream();
    return {static_cast<std::uint32_t>(rows), group_size_, divide_up(items, group_size_),
            rows * row_size * streams()};
  }

  Layout layout_;
  std::uint64_t work_items_;
  std::uint64_t units_;
  unsigned state_bytes_;
  double cost_;
  bool loads_;
  std::size_t item_bytes_ = 0;
  std::size_t group_size_ = 1;
};

}  // namespace clfold::detail
