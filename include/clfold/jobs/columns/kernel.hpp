// The launches that fold the columns of a matrix, and the joining of its pieces on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <string>

#include "clfold/jobs/columns/text.hpp"
#include "clfold/jobs/lines/launcher.hpp"

namespace clfold::detail {

/// Those of 32 columns that a CPU's work-item takes side by side.
inline std::uint32_t most_strips(const Computation& job) {
  return std::bit_floor(std::max(128 / output_bytes(job.map), 1U));
}

/// A load prefetches further along its row, which is of no use where rows are short.
inline std::string prefetch_of_next_band(const ProgramWriter& program) {
  std::string text;
  for (std::size_t i = 0; i < program.map().arrays.size(); ++i) {
    const Array& array = program.map().arrays[i];
    if (program.layout().dialect != Dialect::cpu || array.is_table || array.is_sparse) continue;
    text += fill(
        R"(if (!finishes && pitch <= 1024) for (uint byte = 0; byte < rows * $bytes; byte += 64) {
          const ulong ahead = (top + rows) * pitch + column * rows;
          __builtin_prefetch((const void*)((size_t)(array$array + ahead * $stride) + byte), 0, 2);
        })",
        {{"bytes", row_size * array.stride * size_of(array.type)},
         {"array", i},
         {"stride", array.stride}});
  }
  return text;
}

CLFOLD_FUNCTION ProgramText ColumnsJob::text(const Device& device) const {
  ProgramWriter program(map, type, lines_layout(*this, device));
  const Layout& layout = program.layout();
  write_line_fold(program, merge);
  write_partial_lane(program);
  program.add("#define STRIPS $strips\n", {{"strips", most_strips(*this)}});
  program.add(columns_text, {{"linkage", program.linkage()}});
  write_subtree(program,
                {"band",
                 "const ulong length, const ulong stride, const ulong line_start, "
                 "__global uchar* restrict in",
                 "length, stride, line_start, in", "length"},
                layout.gpu && !layout.apart && merge.size <= 100 ? 8 : 1, false);
  const char* kernel = layout.gpu ? gpu_columns_kernel : cpu_columns_kernel;
  program.add(kernel, {{"name", "fold_columns"},
                       {"inputs", "INPUTS"},
                       {"opening", "OPEN_INPUTS"},
                       {"leaf", "line"},
                       {"ahead?", prefetch_of_next_band(program)},
                       {"arguments", "ARGUMENTS"}});
  program.add(kernel, {{"name", "fold_bands"},
                       {"inputs", "const ulong end, __global uchar* restrict in"},
                       {"opening", "const ulong begin = 0;"},
                       {"leaf", "band"},
                       {"ahead?", ""},
                       {"arguments", "line_start, in"}});
  return text_for(device, program);
}

/// A piece of a tall matrix gives one run: the 32 lanes of every column, as rows of states.
CLFOLD_FUNCTION void ColumnsJob::join(Partial& left, const Partial& right,
                                      std::uint64_t right_count) const {
  if (is_flat(*partition)) {
    if (!output->takes_early) {
      left += right;
      return;
    }
    finish(std::exchange(left, {}));
    finish(right);
    // Keeps the next piece from passing for the first, which is not joined until the end.
    LineRun{}.append_to(left);
    return;
  }
  const std::size_t bytes = row_bytes();
  const std::uint64_t states = std::min(right_count, row_size) * partition->lines;
  for (std::uint64_t first = 0; first < states; first += row_size) {
    const std::size_t at = sizeof(LineRun) + first / row_size * bytes;
    this->states.merge_lanes(&left[at], 0, &right[at], 0, std::min(states - first, row_size));
  }
}

CLFOLD_FUNCTION void ColumnsJob::finish(const Partial& total) const {
  LineRun::for_each(total, [&](const LineRun& run, const char* bytes) {
    if (run.length == 0) {
      output->take(run.part.first, run.part.count, bytes);
      return;
    }
    const std::uint64_t columns = partition->lines;
    const std::size_t row_bytes = this->row_bytes();
    Partial states(bytes, run.bytes);
    const auto row = [&](std::uint64_t at) { return &states[at / row_size * row_bytes]; };
    combine_neighbours(std::min(run.length, row_size), [&](std::size_t left, std::size_t right) {
      for (std::uint64_t to = left * columns, from = right * columns; to < (left + 1) * columns;) {
        const std::uint64_t lanes = std::min(row_size - std::max(to % row_size, from % row_size),
                                             (left + 1) * columns - to);
        this->states.merge_lanes(row(to), to % row_size, row(from), from % row_size, lanes);
        to += lanes;
        from += lanes;
      }
    });
    Partial records(columns * record.bytes, '\0');
    for (std::uint64_t column = 0; column < columns; ++column) {
      record.from_row(&records[column * record.bytes], row(column), column % row_size);
    }
    output->take(0, columns, records.data());
  });
}

class ColumnsLauncher final : public LineLauncher {
 public:
  ColumnsLauncher(const LinesJob& work, const Device& device)
      : LineLauncher(work, device, "columns") {}

  [[nodiscard]] std::uint64_t capacity() const override {
    if (is_flat(partition_)) {
      return direct_ != nullptr ? 1U << 30U
                                : std::max(line_piece_bytes / work_.record.bytes, row_size);
    }
    // The first pass leaves a state for every 32 elements at most.
    const std::uint64_t bytes = std::min(device_.info().max_buffer_size, 4 * line_piece_bytes);
    const std::uint64_t elements = std::min(input_capacity(), bytes / output_bytes(job_.map) * 16);
    return std::max(elements / partition_.lines, row_size);
  }

 private:
  /// A matrix of `height` rows that lie `pitch` apart, and the columns to fold.
  struct Pass {
    std::uint64_t pitch;
    Part columns;
    bool finishes;
    std::uint64_t height;
    bool aligned;
    bool is_first;
  };

  Partial launch(Part part) override { return is_flat(partition_) ? flat(part) : tall(part); }

  Partial flat(Part columns) {
    KernelCall& call = kernel(0, "fold_columns");
    // Every piece reads all rows, so a host's matrix is sent once.
    if (bound_ == 0 || layout_.stoppable) {
      aligned_ = bind(call, {0, partition_.lines * partition_.longest});
      bound_ = call.arguments();
    }
    const bool aligned = aligned_ && partition_.lines % layout_.width == 0;
    enqueue(call.begin(bound_),
            {partition_.lines, columns, true, partition_.longest, aligned, true}, 0);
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
      const std::uint64_t band = enqueue(*call,
                                         {pitch,
                                          {0, pitch},
                                          false,
                                          divide_up(count, pitch),
                                          aligned,
                                          count == rows.count * columns},
                                         slot);
      const std::uint64_t before = divide_up(count, band * pitch) - 1;
      count = before * pitch + std::min(count - before * band * pitch, pitch);
      if (before == 0) break;
      call = &kernel(1, "fold_bands").begin().add(count).add(states_);
    }
    Partial partial;
    if (rows.count != job_.count) {
      const Partial states = fetch(states_, columns * work_.row_bytes());
      const LineRun run{.part = rows, .length = job_.count, .bytes = states.size()};
      std::memcpy(run.append_to(partial), states.data(), states.size());
      return partial;
    }
    KernelCall& last = kernel(2, "finish_columns").begin();
    last.add(states_).add(columns).add(static_cast<cl_uint>(std::min(rows.count, row_size)));
    add_output(last, {0, columns});
    const std::size_t group = group_size(last, 64);
    last.launch(divide_up(columns, group), group);
    fetch(nullptr, 0);
    append_records(partial, {0, columns});
    return partial;
  }

  /// Launches a kernel whose inputs are set, and returns the rows in each of its bands.
  std::uint64_t enqueue(KernelCall& call, const Pass& pass, std::size_t slot) {
    const std::uint64_t strips = divide_up(pass.columns.count, row_size);
    const std::size_t group = layout_.gpu ? team_group(call) : 1;
    const cl_uint lanes = pass.finishes && pass.height > row_size ? 32 : 1;
    const std::uint64_t rows = pass.finishes        ? 128
                               : layout_.gpu        ? 64
                               : pass.pitch <= 1024 ? 32
                                                    : 16;
    std::uint64_t streams = 1;
    if (layout_.gpu && lanes != 1) {
      streams = std::min(streams_for(pass.height, strips, group), row_size);
    } else if (layout_.gpu && !pass.finishes && !pass.is_first) {
      streams = std::min<std::uint64_t>(std::bit_ceil(divide_up(pass.height, rows)),
                                        group / layout_.parts());
    }
    const std::uint64_t bands = pass.finishes ? 1 : divide_up(pass.height, rows * streams);
    call.add(pass.pitch).add(pass.columns.first).add(pass.columns.end()).add(lanes);
    call.add(static_cast<cl_uint>(rows)).add(cl_int{pass.finishes});
    if (pass.finishes) {
      add_output(call, pass.columns);
    } else {
      states_ = scratch(slot, bands * strips * work_.row_bytes());
      call.add(states_).add(std::uint64_t{0});
    }
    if (layout_.gpu) {
      const std::uint64_t team = streams * layout_.parts();
      call.add(static_cast<cl_uint>(strips)).add(static_cast<cl_uint>(team));
      call.add(static_cast<cl_uint>(std::min(pass.height, row_size))).add(cl_int{pass.aligned});
      call.add_local(shared_bytes(group)).launch(divide_up(bands * strips * team, group), group);
    } else {
      const std::uint64_t items = work_items(32 * compute_units());
      const std::uint64_t wide =
          std::min<std::uint64_t>(divide_up(bands * strips, items), most_strips(job_));
      const std::uint64_t units = bands * divide_up(strips, wide);
      const std::uint64_t each = divide_up(units, items);
      call.add(static_cast<cl_uint>(wide)).add(each).launch(divide_up(units, each), 1);
    }
    return rows * streams;
  }

  cl_uint bound_ = 0;  // The arguments that stay from launch to launch.
  bool aligned_ = false;
  cl_mem states_ = nullptr;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> ColumnsJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new ColumnsLauncher(*this, device));
}

}  // namespace clfold::detail
