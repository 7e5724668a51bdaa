// The kernel that folds every row of a matrix, and its launches.
#pragma once

#include <bit>
#include <memory>
#include <string>

#include "clfold/jobs/fold/kernel.hpp"
#include "clfold/jobs/rows/job.hpp"

namespace clfold::detail {

/// A matrix row is a "line" here, as a row is 32 elements. Each line is cut into `chunks` subtrees.
/// With `finishes`, there is one, and the kernel also joins its lanes and writes one state, each
/// field in 8 bytes. Otherwise it writes a row of states for each chunk.
///
/// Inside a line, indices count columns. `begin` becomes minus the line's first index, and `base`
/// is the index at which the arrays start, so that `element` finds the data.
inline constexpr const char* cpu_rows_kernel =
    R"(__kernel void fold_lines(INPUTS, __global uchar* restrict out, const ulong columns, const uint rows,
    const uint chunks, const int finishes, const ulong units, const uint each) {
  OPEN_INPUTS
  const ulong base = begin, start = get_global_id(0) * (ulong)each, stop = min(start + each, units);
  for (ulong unit = start; unit < stop; ++unit) {
    const ulong begin = 0 - (base + unit / chunks * columns), end = columns;
    State result[PARTS];
    element_subtree(result, unit % chunks * rows * 32, rows, 0, false, ARGUMENTS);
    if (finishes) finish_line(out, unit, result, (uint)min(columns, 32ul));
    else for (uint part = 0; part < PARTS; ++part) store_row(out, unit, part * WIDTH, result[part]);
  }
}
)";

inline constexpr const char* gpu_rows_kernel =
    R"(__kernel void fold_lines(INPUTS, __global uchar* restrict out, const ulong columns, const uint rows,
    const uint chunks, const int finishes, const ulong units, const uint team, const int aligned,
    __local State* shared) {
  OPEN_INPUTS
  const uint unit = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const uint lane = member % across * WIDTH;
  const ulong base = begin, first = ((ulong)(unit % chunks) * (team / across) + member / across) * rows * 32;
  {
    const ulong begin = 0 - (base + unit / chunks * columns), end = unit < units ? columns : 0;
    State state = {0};
    if (first < end) element_subtree(&state, first, rows, lane, aligned, ARGUMENTS);
    state = join_group(state, shared, team, first, rows, lane, end);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first >= end || member >= across) return;
    if (!finishes) store_row(out, unit, lane, state);
    else if (member == 0) finish_line(out, unit, shared + get_local_id(0), (uint)min(columns, 32ul));
  }
}
)";

inline constexpr const char* finish_line_text = R"(typedef struct {
$members} Lane;

CLFOLD_INLINE Lane merge_lanes(const Lane a, const Lane b) {
  Lane state;
$body  return state;
}

$linkage void finish_line(__global uchar* out, const ulong line, $space const State* row,
    const uint filled) {
  __global ulong* to = (__global ulong*)out + line * $outputs;
  $each{
    Lane lanes[32];
    for (uint i = 0; i < filled; ++i) {
$loads    }
    for (uint step = 1; step < filled; step *= 2) {
      for (uint i = 0; i + step < filled; i += 2 * step) lanes[i] = merge_lanes(lanes[i], lanes[i + step]);
    }
$stores  }
}

)";

/// Defines `finish_line`, which joins the first `filled` lanes of a row of states.
CLFOLD_COLD inline void write_finish_line(ProgramWriter& program, const Graph& merge) {
  const Layout& layout = program.layout();
  const char* space = layout.gpu ? "__local" : "__private";
  std::string members;
  std::string loads;
  std::string stores;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Holes holes{{"type", name_of(program.field(i))},
                      {"field", i},
                      {"space?", space},
                      {"unit?", layout.units > 1 ? ".unit[k]" : ""}};
    members += fill("  $type f$field;\n", holes);
    loads += fill(
        "      lanes[i].f$field = (($space const $type*)&row[i / WIDTH]$unit.f$field)[i % "
        "WIDTH];\n",
        holes);
    stores += fill("    *(__global $type*)to++ = lanes[0].f$field;\n", holes);
  }
  program.add(finish_line_text, {{"members", members},
                                 {"body", merge_body(program, merge, 1)},
                                 {"linkage", program.linkage()},
                                 {"space", space},
                                 {"outputs", merge.outputs.size()},
                                 {"each", layout.units > 1 ? "EACH_UNIT " : ""},
                                 {"loads", loads},
                                 {"stores", stores}});
}

inline Layout rows_layout(const Job& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.lines = true;
  layout.batch = 1;
  return layout;
}

CLFOLD_FUNCTION ProgramText rows_text(const FoldJob& job, const Device& device) {
  ProgramWriter program(job.map, job.type, rows_layout(job, device));
  write_merge(program, job.merge);
  write_row_access(program, false);
  write_fold(program);
  write_finish_line(program, job.merge);
  program.add(program.layout().gpu ? gpu_rows_kernel : cpu_rows_kernel);
  return text_for(device, program);
}

class RowsLauncher final : public Launcher {
 public:
  RowsLauncher(const FoldJob& job, const Device& device)
      : Launcher(job, device, rows_layout(job, device), job.key("rows")),
        fold_job_(job),
        call_(kernel(0, "fold_lines")),
        planner_(job, device, layout_, call_.group_limit()) {
    most_elements_ = planner_.capacity();
  }

  [[nodiscard]] std::uint64_t capacity() const override {
    const std::uint64_t each = joins_lanes() ? state_bytes_ : fold_job_.row_bytes();
    return larger(smaller(Launcher::capacity() / columns_, (32U << 20U) / each), 1) * row_size;
  }

 private:
  Partial launch(Part part) override {
    const std::uint64_t lines = part.count / row_size;
    const bool aligned = bind(call_, {part.first / row_size * columns_, lines * columns_});
    const Cut cut = layout_.gpu ? cut_for_groups() : cut_for_items(lines);
    const std::uint64_t chunks = divide_up(columns_, cut.span);
    const std::uint64_t units = lines * chunks;
    const bool finishes = chunks == 1 && joins_lanes();
    const std::size_t bytes = units * (finishes ? state_bytes_ : fold_job_.row_bytes());
    cl_mem out = scratch(0, bytes);
    call_.add(out).add(columns_).add(cut.rows).add(static_cast<cl_uint>(chunks));
    call_.add(cl_int{finishes}).add(units);
    if (layout_.gpu) {
      call_.add(cut.team).add(cl_int{aligned && columns_ % layout_.width == 0});
      call_.add_local(planner_.local_bytes());
      call_.launch(queue(), divide_up(units * cut.team, planner_.group_size()),
                   planner_.group_size());
    } else {
      const std::uint64_t each = divide_up(units, items());
      call_.add(static_cast<cl_uint>(each)).launch(queue(), divide_up(units, each), 1);
    }
    Partial states = fetch(out, bytes);
    return finishes ? states : join_chunks(states, chunks, cut.span);
  }

  struct Cut {
    cl_uint rows;        // For one work-item.
    cl_uint team;        // Work-items on one chunk.
    std::uint64_t span;  // Elements in a chunk.
  };

  [[nodiscard]] bool joins_lanes() const {
    return !layout_.gpu || planner_.group_size() >= layout_.parts();
  }
  [[nodiscard]] std::uint64_t items() const { return 32 * compute_units(); }
  [[nodiscard]] std::uint64_t line_rows() const {
    return std::bit_ceil(divide_up(columns_, row_size));
  }

  [[nodiscard]] Cut cut_for_items(std::uint64_t lines) const {
    const std::uint64_t shared_out =
        larger(line_rows() / std::bit_ceil(divide_up(items(), lines)), 1024);
    const std::uint64_t rows = smaller(smaller(shared_out, line_rows()), layout_.most_rows());
    return {static_cast<cl_uint>(rows), 1, rows * row_size};
  }

  [[nodiscard]] Cut cut_for_groups() const {
    const std::uint64_t most_streams = larger(planner_.group_size() / layout_.parts(), 1);
    const std::uint64_t streams = smaller(larger(line_rows() / 8, 1), most_streams);
    const std::uint64_t rows = smaller(line_rows() / streams, 64);
    return {static_cast<cl_uint>(rows), static_cast<cl_uint>(streams * layout_.parts()),
            streams * rows * row_size};
  }

  Partial join_chunks(Partial& rows, std::uint64_t chunks, std::uint64_t span) const {
    Partial states;
    for (std::size_t at = 0; at < rows.size(); at += chunks * fold_job_.row_bytes()) {
      char* field = &rows[at];
      fold_job_.join_rows(field, columns_, span);
      fold_job_.join_lanes(field, columns_);
      for (const NodeId id : job_.map.outputs) {
        const std::size_t size = size_of(job_.map[id].type);
        states.append(field, size).append(8 - size, '\0');
        field += row_size * size;
      }
    }
    return states;
  }

  const FoldJob& fold_job_;
  std::uint64_t columns_ = job_.method().setting;
  std::size_t state_bytes_ = 8 * job_.map.outputs.size();
  KernelCall& call_;
  GridPlanner planner_;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> rows_runner(const FoldJob& job, const Device& device) {
  return std::unique_ptr<Runner>(new RowsLauncher(job, device));
}

}  // namespace clfold::detail
