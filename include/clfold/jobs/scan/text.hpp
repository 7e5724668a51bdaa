// The OpenCL C of a scan in one pass, by decoupled look-back.
//
// A tile is a power of two of rows. It publishes its total in the array `status`, and reads there
// those of the tiles before it: up to 31 of its own level, then up to 31 totals of 32 tiles each,
// and so on. OpenCL promises no progress between groups, so each wait is bounded. A tile that gives
// up stores nothing, and the host launches again. Every launch completes one more level of that
// array.
#pragma once

#include "clfold/codegen/record.hpp"
#include "clfold/codegen/tile_store.hpp"
#include "clfold/runtime/device_info.hpp"

CLFOLD_BEGIN_COLD

/// A shape first defines SHARED, SYNC, ITEM, ITEMS and RAISE, for the work-items that share a tile.
inline constexpr const char* look_back_text =
    R"(// The words of the `report` to the host. After them come the piece's total and its last prefix.
enum { GAVE_UP, NEXT_TICKET, OVERFLOWED, HEADER = 4 };
// `status` has the word GAVE_UP, one for each tile that is done, and the descriptors. It is never cleared: a word
// counts if it has the upper half of this piece's `mark`. The lower half is the number of the launch.
#define HALVES ((sizeof(Total) + 1) / 2)
#define THERE (mark & 0xFFFF0000)
#define DONE(tile) status[1 + (tile)]
#define DESCRIPTOR(level, at) (&DONE(tiles) + ((level) == 0 ? (at) : tiles + ((level) - 1) * (tiles / 32) + (at)) * HALVES)

// Each word of a descriptor has 16 bits of the total and says that it is there, so no order of writes matters.
typedef union {
  Total total;
  ushort halves[HALVES];
} Descriptor;

CLFOLD_INLINE void publish(__global uint* words, const uint mark, const Total total) {
  const Descriptor own = {total};
  _Pragma("unroll") for (uint k = 0; k < HALVES; ++k) atomic_xchg(words + k, THERE | own.halves[k]);
}

CLFOLD_INLINE bool await(__global uint* status, __global uint* words, const uint mark, const uint spin_limit,
    Total* total) {
  Descriptor other;
  for (uint turn = 0;; ++turn) {
    uint differences = 0;
    _Pragma("unroll") for (uint k = 0; k < HALVES; ++k) {
      const uint word = LOAD_RELAXED(words + k);
      differences |= word ^ mark;
      other.halves[k] = word;
    }
    *total = other.total;
    if (differences <= 0xFFFF) return true;
    if (turn == spin_limit || (turn % 16 == 15 && LOAD_RELAXED(status + GAVE_UP) == mark)) break;
  }
  atomic_xchg(status + GAVE_UP, mark);
  return false;
}

// Makes each of `count` totals that of the largest aligned block that ends with it.
CLFOLD_INLINE void grow_tree(SHARED Total* tree, const uint count) {
  for (uint size = 1; size == 1 || 2 * size <= count; size *= 2) {
    SYNC;
    for (uint k = (ITEM + 1) * 2 * size - 1; k < count; k += ITEMS * 2 * size) tree[k] = join(tree[k - size], tree[k]);
  }
  SYNC;
}

// Joins to `base` the blocks of the tree that lie before `place`, the largest first.
CLFOLD_INLINE void join_blocks(Total* base, bool* has_base, SHARED const Total* tree, const uint place) {
  for (uint at = 0; at != place; *has_base = true) {
    at += 1u << (31 - clz(place - at));
    if (*has_base) *base = join(*base, tree[at - 1]);
    else *base = tree[at - 1];
  }
}

// Joins the earlier tiles to `base`, or returns false. `timed_out` has a word for each level.
CLFOLD_INLINE bool look_back(__global uint* status, __global uint* report, const uint mark, const uint tiles,
    const uint spin_limit, const uint tile, Total total, SHARED Total* seen, SHARED uint* timed_out, Total* base,
    bool* has_base) {
  bool ends_block = true, in_time = true;
  int level = 0;
  for (;; ++level) {
    const uint own = tile >> 5 * level, before = own % 32;
    if (ITEM == 0 && ends_block && in_time) publish(DESCRIPTOR(level, own), mark, total);
    if (own == 0) break;
    for (uint k = ITEM; k < before; k += ITEMS) {
      Total other;
      if (!await(status, DESCRIPTOR(level, own - before + k), mark, spin_limit, &other)) RAISE(timed_out + level);
      seen[32 * level + k] = other;
    }
    grow_tree(seen + 32 * level, before);
    in_time = in_time && timed_out[level] == 0;
    ends_block = ends_block && before == 31;
    if (ITEM == 0) for (uint rest = before; rest != 0; rest &= rest - 1) total = join(seen[32 * level + rest - 1], total);
  }
  if (ITEM == 0 && in_time && tile + 1 == tiles) *(__global Total*)(report + HEADER) = total;
  if (ITEM == 0 && !in_time) atomic_xchg(report + GAVE_UP, 1);
  while (--level >= 0) join_blocks(base, has_base, seen + 32 * level, tile >> 5 * level & 31);
  return in_time;
}

)";

/// The size of `status` for totals of so many bytes.
inline std::size_t look_back_bytes(std::size_t tiles, std::size_t total_bytes) {
  return 4 * (1 + tiles + divide_up(total_bytes, 2) * (1 + tiles + tiles / 8));
}

inline constexpr const char* scan_edges_text =
    R"(// An exclusive scan stores each prefix one place on. That of a tile's last element waits among the
// `edges`, since the next tile may not have read its place yet.
CLFOLD_INLINE void keep_edge(__global uint* report, __global Total* edges, const uint tile, const uint tiles,
    const Total last) {
  if (tile + 1 < tiles) edges[tile + 1] = last;
  else ((__global Total*)(report + HEADER))[1] = last;
}

__kernel void fill_edges(const ulong begin, $outputs, const Given opening, __global const Total* edges, const uint tiles,
    const uint span, __global const uint* status, const uint mark) {
  const uint tile = get_global_id(0);
  if (tile >= tiles || status[GAVE_UP] == mark) return;
  Total edge = GIVEN(opening);
  if (tile != 0) edge = edges[tile];
  store_fields(in_all_lanes(edge), begin + (ulong)tile * span, 1, $destinations);
}

)";

inline constexpr const char* scan_lines_kernel =
    R"(// A work-item scans `each` lines, but none of more than `longest` elements.
__kernel void scan_lines($inputs,
    $scan,
    const ulong columns, const ulong first_line, const ulong end_line, const ulong each,
    const uint longest, __global uint* overflowed) {
  $open
  State signs = {0};
  ulong number = first_line + get_global_id(0) * each;
  for (const ulong last = min(number + each, end_line); number < last; ++number) {
    const ulong line_start = START(number), length = START(number + 1) - line_start;
    State stack[LEVELS], row[PARTS];
    Total previous = GIVEN(opening);
    for (uint done = 0; done < length && length <= longest; done += 32) {
      const uint count = min(length - done, 32ul);
      _Pragma("unroll $unroll") for (uint part = 0; part < PARTS; ++part) {
        const ulong at = line_start + done + part * WIDTH;
        if (part * WIDTH < count) row[part] = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
        else row[part] = row[0];
      }
      scan_next_row(row, stack, done / 32);
      if (exclusive) store_fields(in_all_lanes(previous), line_start + done, 1, $destinations);
      EACH_PART {
        const uint at = part * WIDTH + exclusive;
        if (at < count) store_fields(row[part], line_start + done + at, count - at, $destinations);
        note_overflow(&signs, previous, row[part], (int)(length - done) - (int)at);
        previous = last_of(row[part]);
      }
    }
  }
  report_overflow(overflowed, signs);
}
)";

/// Whether a kernel may have a copy of the map for each vector of a row.
inline bool scan_unrolls(const ProgramWriter& program) {
  return !program.map().has_loop &&
         program.map().size * static_cast<double>(program.layout().parts()) < 8 * light_map;
}

/// Whether the totals that the host hands to a kernel would crowd the 1 KiB of its arguments.
inline bool has_totals_in_memory(const Graph& map, const Layout& layout, const DeviceInfo& info) {
  constexpr std::size_t most_direct_bytes = 48;
  return layout.gpu && info.max_argument_bytes < 2048 && Record(map, 1).bytes > most_direct_bytes;
}

/// Defines `Given`, the type of such an argument, and `GIVEN`, which reads it.
inline void write_given_totals(ProgramWriter& program, const DeviceInfo& info) {
  program.add(has_totals_in_memory(program.map(), program.layout(), info)
                  ? "typedef __global const Total* Given;\n#define GIVEN(total) (*total)\n\n"
                  : "typedef Total Given;\n#define GIVEN(total) total\n\n");
}

/// Adds a text that may have these holes too.
inline void add_scan_text(ProgramWriter& program, const char* text, const FieldOutputs& outputs) {
  const bool unrolls = scan_unrolls(program);
  program.add(
      text,
      {{"outputs?", outputs.parameters},
       {"destinations?", outputs.arguments},
       {"scan?", cat({outputs.parameters, ", const uint exclusive, const Given opening"})},
       {"tiles?",
        "__global uint* status, __global uint* report, __global Total* edges, const uint tiles,\n"
        "    const uint spin_limit, const Given earlier, const uint has_earlier, "
        "const ulong results_end,\n    const ulong line_start, const uint mark"},
       {"unrolls?", unrolls ? "true" : "false"},
       {"unroll?", unrolls ? program.layout().parts() : 1}});
}

CLFOLD_END
