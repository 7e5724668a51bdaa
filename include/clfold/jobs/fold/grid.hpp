// Divides one launch of a fold among work-items and groups.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/computation.hpp"

CLFOLD_BEGIN_WARM

struct Grid {
  /// That it leaves for the next level. Only the last row may have fewer than 32.
  [[nodiscard]] std::uint64_t states() const {
    const std::uint64_t whole = (count - 1) / span;
    return whole * row_size + std::min(count - whole * span, row_size);
  }

  std::uint64_t count = 0;  // Of elements, or of the states of the level before.
  std::uint32_t rows = 1;   // Per work-item; a power of two.
  std::size_t group_size = 1;
  std::size_t groups = 0;
  std::uint64_t span = 0;  // Elements behind each row of results.
};

/// What a shape says about its grids. A stream is the work-items that take one run of rows.
struct GridRules {
  std::uint64_t units;
  std::size_t group_size;
  std::uint64_t streams;          // Whose results a group joins.
  std::uint64_t waves;            // Of streams on each compute unit, which even out the load.
  double worthwhile_cost;         // Of a stream's rows, so that it is worth its merges.
  std::uint64_t worthwhile_rows;  // So many are, whatever they cost.
  /// Up to so many rows make up for the end of a group, while no compute unit is left without one.
  std::uint64_t amortising_rows = 1;
};

/// The largest group whose private memory fits one thread's stack; see `group_on_one_stack` in
/// runtime/quirks.hpp. Each work-item holds `lanes`.
inline std::size_t group_limit_of_stack(const Graph& map, const Layout& layout,
                                        std::uint64_t lanes) {
  constexpr std::uint64_t stack_bytes = 1U << 20U;
  constexpr std::uint64_t carried_bytes = 400;  // A batch of vectors holds three copies of 128.
  const std::uint64_t state = output_bytes(map);
  const std::uint64_t batch =
      (layout.batch - 1) * layout.width * (state + (layout.width > 1 ? carried_bytes : 0));
  return stack_bytes / (lanes * (state * layout.levels + map.private_bytes) + batch);
}

/// The sizes of a job's launches on one device.
class GridPlanner {
 public:
  GridPlanner(const Computation& job, const Layout& layout, const GridRules& rules)
      : layout_(layout),
        rules_(rules),
        has_fixed_items_(job.launch.work_items != 0),
        at_once_(rules.units * rules.streams),
        cost_(std::max(job.map.cost, 1.0)) {
    const std::uint64_t results =
        std::max<std::uint64_t>(result_bytes() / (row_size * output_bytes(job.map)), 1);
    most_streams_ = std::min(results * rules.streams, stream_limit);
    if (has_fixed_items_) {
      most_streams_ = std::clamp<std::uint64_t>(job.launch.work_items / layout.items_per_row(), 1,
                                                most_streams_);
    }
  }

  /// The most elements in a launch, which bounds the memory for its results.
  [[nodiscard]] std::uint64_t capacity() const {
    return most_streams_ * layout_.most_rows() * row_size;
  }

  /// One of `layers` grids for `count` elements of the source. Evening out the load alone gives a
  /// stream no more than `best_rows`.
  [[nodiscard]] Grid first_pass(std::uint64_t count, std::uint64_t layers,
                                std::uint64_t best_rows = ~std::uint64_t{0}) const {
    const std::uint64_t total = divide_up(count, row_size);
    const std::uint64_t least = rows_for(total, most_streams_);
    if (has_fixed_items_) return grid(count, least);
    const std::uint64_t streams = std::min(at_once_ * rules_.waves, most_streams_) / layers;
    const std::uint64_t even =
        std::min(rows_for(total, std::max(streams, rules_.streams)), best_rows);
    // Whole blocks and batches are quicker, as long as 8 waves are left.
    const std::uint64_t unrolled = std::min<std::uint64_t>(rows_for(total, at_once_ * 8),
                                                           std::max(layout_.unroll, layout_.batch));
    const std::uint64_t worthwhile =
        std::min({std::bit_ceil(static_cast<std::uint64_t>(rules_.worthwhile_cost / cost_) + 1),
                  layout_.most_rows(), rules_.worthwhile_rows});
    const std::uint64_t amortising =
        std::min({std::bit_floor(total * layers / at_once_), rules_.amortising_rows, best_rows,
                  layout_.most_rows(), std::bit_ceil(total)});
    return grid(count, std::max({least, even, unrolled, worthwhile, amortising}));
  }

  /// With so many `rows` for each stream, as far as the limits allow.
  [[nodiscard]] Grid with_rows(std::uint64_t count, std::uint64_t rows) const {
    return grid(count, std::clamp(rows, rows_for(divide_up(count, row_size), most_streams_),
                                  layout_.most_rows()));
  }

  /// For each stream that merges `count` states of an earlier pass, if it can into `wanted_rows`.
  [[nodiscard]] std::uint32_t later_rows(std::uint64_t count, std::uint64_t wanted_rows) const {
    const std::uint64_t rows = rows_for(divide_up(count, row_size), wanted_rows * rules_.streams);
    return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(rows, 8, 32));
  }

  /// With just so many `rows` for each stream.
  [[nodiscard]] Grid grid(std::uint64_t count, std::uint64_t rows) const {
    const std::uint64_t items = divide_up(count, rows * row_size) * layout_.items_per_row();
    return {count, static_cast<std::uint32_t>(rows), rules_.group_size,
            divide_up(items, rules_.group_size), rows * row_size * rules_.streams};
  }

 private:
  static constexpr std::uint64_t stream_limit = 1U << 25U;  // Work-items are numbered in 32 bits.

  /// With a large state, 8 MiB would be too few groups to fill a GPU.
  [[nodiscard]] std::uint64_t result_bytes() const {
    return (layout_.gpu && layout_.out_of_line ? 64U : 8U) << 20U;
  }

  [[nodiscard]] std::uint64_t rows_for(std::uint64_t total, std::uint64_t streams) const {
    return std::min(std::bit_ceil(divide_up(total, std::min(streams, most_streams_))),
                    layout_.most_rows());
  }

  Layout layout_;
  GridRules rules_;
  bool has_fixed_items_;
  std::uint64_t at_once_;  // The streams in one wave.
  double cost_;
  std::uint64_t most_streams_ = 1;
};

CLFOLD_END
