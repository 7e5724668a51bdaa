// Rows and segments in the GPU's shape: a short line is for one work-item, and a longer one for a
// team whose size suits it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/lines/rows_launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_lines_kernels =
    R"(// A work-item for each line. With a `list`, it notes there the lines that are for a small team, from
// the front, and those for a whole group, from the back. The two counts come first.
__kernel void fold_short_lines($inputs,
    $lines,
    __global uint* list, const uint lists) {
  $open
  out += out_offset;
  const uint at = get_global_id(0), count = end_line - first_line;
  if (at >= count) return;
  const ulong line_start = START(first_line + at), length = START(first_line + at + 1) - line_start;
  if (length <= 32) fold_short(out, at, length, empty, $arguments);
  else if (lists && length <= min($medium, chunk)) list[2 + atomic_inc(list)] = at;
  else if (lists && length <= chunk) list[1 + lists - atomic_inc(list + 1)] = at;
}

// The rows that each of `streams` takes of `count` elements.
CLFOLD_INLINE uint share_of(const uint count, const uint streams) {
  const uint shares = (count + 32 * streams - 1) / (32 * streams);
  return shares <= 1 ? 1 : 2u << (31 - clz(shares - 1));
}

// Joins the row that a team's first members hold, for the very first.
CLFOLD_INLINE State join_row(State state, __local State* shared, const uint member) {
  const uint item = get_local_id(0), across = 32 / WIDTH;
  state = join_lanes(state, 32, 32);
  for (uint step = 1; step < across; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < across && member % (2 * step) == step) shared[item] = state;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < across && member % (2 * step) == 0) state = merge(state, shared[item + step]);
  }
  return state;
}

// A team for each slot.
__kernel void join_chunks($inputs,
    $lines,
    const uint team, __local State* shared) {
  $open
  out += out_offset;
  const uint slot = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const ulong number = slot < slot_count ? slots[4 * slot] : 0;
  const uint length = slot < slot_count ? chunks_from(slots, slot, chunk, stop - START(number)) : 0;
  const uint rows = share_of(length, team / across), first = member / across * rows * 32, lane = member % across * WIDTH;
  State state = {0};
  if (first < length) chunks_subtree(&state, first, rows, lane, false, length, slot, ROWS_OF_SLOTS);
  state = join_row(join_group(state, shared, team, first, rows, lane, length), shared, member);
  if (member == 0 && length != 0) store_records(out, number - first_line, state, 1);
}

// CHUNKS go by their slots. ACROSS, neighbours take the same chunk of neighbouring lines of one
// length, and so look up the same elements of a table.
enum { ALL_LINES, FRONT, BACK, CHUNKS, ACROSS };

// Each team takes one line or chunk at a time.
__kernel void fold_lines($inputs,
    $lines,
    __global const uint* list, const uint lists, const int which,
    const uint team, const int aligned, __local State* shared) {
  $open
  out += out_offset;
  const ulong low_line = which == ACROSS ? LINE_AT(begin) : first_line;
  const uint own_lines = end_line - low_line;
  const uint units = which == ALL_LINES ? own_lines : which == CHUNKS ? slot_count
      : which == ACROSS ? own_lines * (uint)((columns + chunk - 1) / chunk) : list[which - FRONT];
  const uint item = get_local_id(0), member = item % team, across = 32 / WIDTH, lane = member % across * WIDTH;
  const uint teams = get_local_size(0) / team, streams = team / across;
  for (uint base = get_group_id(0) * teams; base < units; base += get_num_groups(0) * teams) {
    const uint unit = base + item / team;
    ulong number = 0, line_start = 0, length = 0, origin = 0;
    const ulong from = begin + unit / 2 * (ulong)chunk, to = min(from + chunk, stop);
    uint slot = unit;
    if (unit < units && which == ACROSS) {
      number = low_line + unit % own_lines;
      line_start = START(number);
      length = columns;
      origin = unit / own_lines * (ulong)chunk;
      const ulong at = line_start + origin, window = (at - begin) >> (31 - clz(chunk));
      slot = 2 * window + (line_start > begin + window * chunk);
      if (at < begin || at >= stop) length = origin = 0;
    } else if (unit < units && (which != CHUNKS || from < to)) {
      number = which == CHUNKS ? LINE_AT(unit % 2 ? to - 1 : from)
          : first_line + (which == ALL_LINES ? unit : list[which == FRONT ? 2 + unit : 1 + lists - unit]);
      line_start = START(number);
      length = START(number + 1) - line_start;
      if (which == CHUNKS) {
        if (line_start < from) origin = (from - line_start + chunk - 1) & ~(chunk - 1ul);
        const bool is_here = line_start + origin < to && origin < length && (line_start > from) == unit % 2;
        if (length <= chunk || !is_here) length = origin = 0;
      }
    }
    const uint count = min(length - origin, (ulong)chunk), rows = share_of(count, streams);
    const ulong first = origin + member / across * rows * 32;
    State state = {0};
    if (first < origin + count) line_subtree(&state, first, rows, lane, aligned, length, 32, $arguments);
    state = join_group(state, shared, team, first, rows, lane, origin + count);
    if (which >= CHUNKS && member < across && count != 0) {
      store_row(take_slot(slots, slot_count, slot, number, origin, length, member == 0), slot, lane, state);
    }
    state = join_row(state, shared, member);
    if (which < CHUNKS && member == 0 && count != 0) store_records(out, number - first_line, state, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
)";

/// A line of up to so many elements is for a small team.
inline constexpr std::uint32_t medium_line = 2048;

inline void write_gpu_rows(ProgramWriter& program, const Graph& /*merge*/) {
  write_join_group(program);
  program.add(gpu_lines_kernels, {{"lines", line_parameters}, {"medium", cat({medium_line, "u"})}});
}

class GpuRowsLauncher final : public RowsLauncher {
 public:
  using RowsLauncher::RowsLauncher;

 private:
  enum Which : cl_int { all_lines, front, back, chunks, across };  // NOLINT(performance-enum-size)

  void fold_lines() override {
    const std::uint64_t shortest = partition_.shortest;
    const std::uint64_t longest = partition_.longest;
    const bool are_alike =
        shortest > row_size && longest <= std::min<std::uint64_t>(4 * shortest, chunk_);
    const bool has_lists = !are_alike && longest > row_size && shortest <= chunk_;
    const auto lists = static_cast<cl_uint>(
        has_lists ? std::max<std::uint64_t>(std::min(lines_.count, part_.count / row_size + 1), 1)
                  : 0);
    const Memory* list = scratch(3, 8 + std::size_t{4} * lists);
    if (has_lists) zero(list, 8);
    if (lines_.count != 0 && (has_lists || longest <= row_size)) {
      KernelCall& call = kernel(2, "fold_short_lines");
      start_arguments(call);
      const std::size_t group = group_size(call, 256);
      call.add(list).add(lists).launch(divide_up(lines_.count, group), group);
    }
    if (longest <= row_size) return;
    KernelCall& call = kernel(0, "fold_lines");
    const bool aligned = start_arguments(call);
    const cl_uint kept = call.add(list).add(lists).arguments();
    const std::size_t largest = team_group(call);
    const bool shares_tables = widest_load(job().map) == 0 && !partition_.has_offsets() &&
                               !job().map.arrays.empty() && lines_.count >= 8;
    const auto launch_teams = [&](Which which, std::uint64_t units, std::uint64_t length) {
      if (units == 0) return;
      const std::uint64_t rows = divide_up(std::min<std::uint64_t>(length, chunk_), row_size);
      // Streams are powers of two, so some would idle. Lines that fill the device need just one.
      const bool is_full = which == all_lines && rows <= 512 &&
                           static_cast<double>(units * layout_.parts()) >=
                               busy_items * static_cast<double>(compute_units());
      const std::uint64_t streams = is_full ? 1 : streams_for(rows, units, largest, shares_tables);
      const std::uint64_t team = streams * layout_.parts();
      // All teams of a group wait for the one with the longest line.
      const bool is_ragged = partition_.has_offsets() && job().launch.group_size == 0;
      const std::size_t group =
          is_ragged ? std::min<std::uint64_t>(std::max<std::uint64_t>(team, 64), largest) : largest;
      const std::uint64_t most =
          which == front || which == back ? 32 * compute_units() * (largest / group) : units;
      call.begin(kept).add(which).add(static_cast<cl_uint>(team)).add(cl_int{aligned});
      call.add_local(shared_bytes(group));
      call.launch(std::min(divide_up(units * team, group), most), group);
    };
    if (are_alike) launch_teams(all_lines, lines_.count, longest);
    if (has_lists) launch_teams(front, lists, std::min<std::uint64_t>(longest, medium_line));
    if (has_lists && longest > medium_line) launch_teams(back, lists, longest);
    if (slot_count_ != 0 && shares_tables) {
      launch_teams(across, (lines_.count + 1) * divide_up(longest, chunk_), chunk_);
    } else {
      launch_teams(chunks, slot_count_, chunk_);
    }
  }

  void join_chunks() override {
    KernelCall& call = kernel(1, "join_chunks");
    start_arguments(call);
    const std::size_t group = team_group(call);
    const std::uint64_t most = divide_up(std::min(partition_.longest, part_.count), chunk_);
    const std::uint64_t team =
        std::min<std::uint64_t>(std::bit_ceil(divide_up(most, 16)) * layout_.parts(), group);
    call.add(static_cast<cl_uint>(team)).add_local(shared_bytes(group));
    call.launch(divide_up(slot_count_ * team, group), group);
  }
};

CLFOLD_END
