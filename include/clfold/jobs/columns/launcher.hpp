// What both shapes share in folding columns: the passes over a flat and over a tall matrix.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "clfold/jobs/columns/text.hpp"
#include "clfold/jobs/lines/launcher.hpp"

CLFOLD_BEGIN_WARM

class ColumnsLauncher : public LineLauncher {
 public:
  ColumnsLauncher(const LinesJob& job, const Device& device, const Layout& layout)
      : LineLauncher(job, device, layout) {}

  [[nodiscard]] std::uint64_t capacity() const override {
    if (is_flat(partition_)) {
      return direct_ != nullptr ? 1U << 30U
                                : std::max(host_piece_bytes / job().record.bytes, row_size);
    }
    return tall_capacity();
  }

 protected:
  /// A matrix of `height` rows that lie `pitch` apart, and the columns to fold.
  struct Pass {
    std::uint64_t pitch;
    Part columns;
    bool finishes;
    std::uint64_t height;
    bool aligned;
    bool is_first;
    std::size_t slot;  // Of the scratch memory for its states.

    [[nodiscard]] std::uint64_t strips() const { return divide_up(columns.count, row_size); }
    [[nodiscard]] cl_uint lanes() const { return finishes && height > row_size ? 32 : 1; }
  };

  /// A pass that finishes has one band, which holds each lane of a flat matrix.
  static constexpr std::uint64_t flat_rows = 128;

  /// Launches a kernel whose inputs are set, and returns the rows in each of its bands.
  virtual std::uint64_t enqueue(KernelCall& call, const Pass& pass) = 0;

  /// Adds the arguments from `pitch` to `out_offset`, for `streams` of `rows` in a band. Returns
  /// the bands.
  std::uint64_t add_bands(KernelCall& call, const Pass& pass, std::uint64_t rows,
                          std::uint64_t streams) {
    call.add(pass.pitch).add(pass.columns.first).add(pass.columns.end()).add(pass.lanes());
    call.add(static_cast<cl_uint>(rows)).add(cl_int{pass.finishes});
    if (pass.finishes) {
      add_output(call, pass.columns);
      return 1;
    }
    const std::uint64_t bands = divide_up(pass.height, rows * streams);
    states_ = scratch(pass.slot, bands * pass.strips() * job().row_bytes());
    call.add(states_).add(std::uint64_t{0});
    return bands;
  }

 private:
  Partial launch(Part part) final {
    if (!is_flat(partition_)) return tall(part);
    // A core would read only a few bytes of each row of a flat matrix. That is slower than the
    // further passes over a tall one, once there are enough rows for those to be short.
    constexpr std::uint64_t enough_rows = 512;
    const bool reads_whole_rows = is_direct() && part.count == job().count &&
                                  partition_.longest >= enough_rows &&
                                  partition_.longest <= tall_capacity();
    return reads_whole_rows ? tall({0, partition_.longest}) : flat(part);
  }

  [[nodiscard]] std::uint64_t tall_capacity() const {
    // The first pass leaves a state for every 32 elements at most.
    const std::uint64_t bytes = std::min(device_.info().max_buffer_size, 4 * host_piece_bytes);
    const std::uint64_t elements = std::min(input_capacity(), bytes / output_bytes(job().map) * 16);
    return std::max(elements / partition_.lines, row_size);
  }

  Partial flat(Part columns) {
    KernelCall& call = kernel(0, "fold_columns");
    // Every piece reads all rows, so a host's matrix is sent once.
    if (bound_ == 0 || layout_.stoppable) {
      aligned_ = bind(call, {0, partition_.lines * partition_.longest});
      bound_ = call.arguments();
    }
    const bool aligned = aligned_ && partition_.lines % layout_.width == 0;
    enqueue(call.begin(bound_),
            {partition_.lines, columns, true, partition_.longest, aligned, true, 0});
    fetch(nullptr, 0);
    Partial partial;
    append_records(partial, columns);
    return partial;
  }

  Partial tall(Part rows) {
    const std::uint64_t columns = partition_.lines;
    const std::uint64_t pitch = row_size * columns;
    std::uint64_t count = rows.count * columns;
    KernelCall* call = &kernel(0, "fold_columns");
    bool aligned = bind(*call, {rows.first * columns, count});
    for (std::size_t slot = 3;; slot = 7 - slot, aligned = true) {
      const bool is_first = count == rows.count * columns;
      const std::uint64_t band = enqueue(
          *call, {pitch, {0, pitch}, false, divide_up(count, pitch), aligned, is_first, slot});
      const std::uint64_t before = divide_up(count, band * pitch) - 1;
      count = before * pitch + std::min(count - before * band * pitch, pitch);
      if (before == 0) break;
      call = &kernel(1, "fold_bands").begin().add(count).add(states_);
    }
    Partial partial;
    if (rows.count != partition_.longest) {
      const Partial states = fetch(states_, columns * job().row_bytes());
      const LineRun run{.part = rows, .length = job().count, .bytes = states.size()};
      std::memcpy(run.append_to(partial), states.data(), states.size());
      return partial;
    }
    KernelCall& last = kernel(2, "finish_columns").begin();
    last.add(states_).add(columns).add(static_cast<cl_uint>(std::min(rows.count, row_size)));
    add_output(last, {0, columns});
    const std::size_t group = group_size(last, layout_.gpu ? 64 : 1);
    if (columns < 2 * row_size) last.plan.members = 1;
    last.launch(divide_up(columns, group * run_length(layout_)), group);
    fetch(nullptr, 0);
    append_records(partial, {0, columns});
    return partial;
  }

  cl_uint bound_ = 0;  // The arguments that stay from launch to launch.
  bool aligned_ = false;
  const Memory* states_ = nullptr;
};

CLFOLD_END
