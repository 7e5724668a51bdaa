// The OpenCL C of a scan in one pass.
//
// A tile is a power of two of rows. It posts its total on a board, and reads there those of the
// tiles before it: up to 31 of its own level, then up to 31 totals of 32 tiles each, and so on.
// OpenCL promises no progress between groups, so each wait is bounded. A tile that gives up stores
// nothing, and the host launches again. Every launch completes one more level of the board.
#pragma once

namespace clfold::detail {

inline constexpr const char* look_back_text =
    R"(#define SCAN_INPUTS INPUTS, OUTPUTS, const uint exclusive, const Total opening
#define TILE_INPUTS __global uint* board, __global Total* edges, const uint tiles, const uint patience, \
    const Total earlier, const uint has_earlier, const ulong results_end

// After these come the piece's total and last prefix, a word for each tile that is done, and the posts.
enum { GAVE_UP, TICKETS, OVERFLOWED, HEADER = 4 };
#define HALVES ((sizeof(Total) + 1) / 2)
#define DONE(tile) board[HEADER + 2 * HALVES + (tile)]
#define POST(level, at) (&DONE(tiles) + ((level) == 0 ? (at) : tiles + ((level) - 1) * (tiles / 32) + (at)) * HALVES)

// Each word of a post has 16 bits of the total and says that it is there, so no order of writes matters.
typedef union {
  Total total;
  ushort halves[HALVES];
} Post;

CLFOLD_INLINE void post(__global uint* words, const Total total) {
  const Post own = {total};
  _Pragma("unroll") for (uint k = 0; k < HALVES; ++k) atomic_xchg(words + k, 0x10000 | own.halves[k]);
}

CLFOLD_INLINE bool await(__global uint* board, __global uint* words, const uint patience, Total* total) {
  Post other;
  for (uint turn = 0;; ++turn) {
    uint there = 0x10000;
    _Pragma("unroll") for (uint k = 0; k < HALVES; ++k) {
      const uint word = PEEK(words + k);
      there &= word;
      other.halves[k] = word;
    }
    *total = other.total;
    if (there != 0) return true;
    if (turn == patience || (turn % 16 == 15 && PEEK(board + GAVE_UP) != 0)) break;
  }
  atomic_xchg(board + GAVE_UP, 1);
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

// Joins the earlier tiles to `base`, or returns false. `late` has a word for each level.
CLFOLD_INLINE bool look_back(__global uint* board, const uint tiles, const uint patience, const uint tile, Total total,
    SHARED Total* seen, SHARED uint* late, Total* base, bool* has_base) {
  bool ends_block = true, in_time = true;
  int level = 0;
  for (;; ++level) {
    const uint own = tile >> 5 * level, before = own % 32;
    if (ITEM == 0 && ends_block && in_time) post(POST(level, own), total);
    if (own == 0) break;
    for (uint k = ITEM; k < before; k += ITEMS) {
      Total other;
      if (!await(board, POST(level, own - before + k), patience, &other)) RAISE(late + level);
      seen[32 * level + k] = other;
    }
    grow_tree(seen + 32 * level, before);
    in_time = in_time && late[level] == 0;
    ends_block = ends_block && before == 31;
    if (ITEM == 0) for (uint rest = before; rest != 0; rest &= rest - 1) total = join(seen[32 * level + rest - 1], total);
  }
  if (ITEM == 0 && in_time && tile + 1 == tiles) *(__global Total*)(board + HEADER) = total;
  while (--level >= 0) join_blocks(base, has_base, seen + 32 * level, tile >> 5 * level & 31);
  return in_time;
}

// An exclusive scan stores each prefix one place on. That of a tile's last element waits among the
// `edges`, since the next tile may not have read its place yet.
CLFOLD_INLINE void keep_edge(__global uint* board, __global Total* edges, const uint tile, const uint tiles,
    const Total last) {
  if (tile + 1 < tiles) edges[tile + 1] = last;
  else ((__global Total*)(board + HEADER))[1] = last;
}

__kernel void fill_edges(const ulong begin, OUTPUTS, const Total opening, __global const Total* edges, const uint tiles,
    const uint span) {
  const uint tile = get_global_id(0);
  if (tile >= tiles) return;
  Total edge = opening;
  if (tile != 0) edge = edges[tile];
  store_fields(in_all_lanes(edge), begin + (ulong)tile * span, 1, TO_OUTPUTS);
}

)";

inline constexpr const char* gpu_scan_opening = R"(#define SHARED __local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM (uint)get_local_id(0)
#define ITEMS (uint)get_local_size(0)
#define RAISE(flag) atomic_or(flag, 1)
)";

inline constexpr const char* cpu_scan_opening = R"(#define SHARED
#define SYNC
#define ITEM 0u
#define ITEMS 1u
#define RAISE(flag) *(flag) = 1
)";

inline constexpr const char* gpu_scan_kernel =
    R"(// Neighbouring work-items load and store neighbouring vectors, but each scans one whole row. The rows
// in local memory are padded, so that neither way meets a bank twice.
#define PLACE(vector) ((vector) / PARTS * (PARTS + 1) + (vector) % PARTS)

__kernel void scan(SCAN_INPUTS, TILE_INPUTS, const int aligned, __local State* rows, __local Total* tree) {
  OPEN_INPUTS
  __local uint late[4];
  const uint tile = get_group_id(0);
  const ulong first = begin + (ulong)tile * ITEMS * 32, line_start = 0;
  const uint count = DONE(tile) != 0 ? 0 : min(end - first, ITEMS * 32ul), filled = (count + 31) / 32;
  if (count == 0) return;
  for (uint k = ITEM; k < 4; k += ITEMS) late[k] = 0;
  if ($unrolls && aligned && count == ITEMS * 32) {
    State loaded[PARTS];
    EACH_PART loaded[part] = LOAD(first + (part * ITEMS + ITEM) * WIDTH, ALIGNED);
    EACH_PART rows[PLACE(part * ITEMS + ITEM)] = loaded[part];
  } else {
    _Pragma("unroll 1") for (uint vector = ITEM; vector < ITEMS * PARTS; vector += ITEMS) {
      rows[PLACE(vector)] = LOAD(first + min(vector, (count - 1) / WIDTH) * WIDTH, EDGE);
    }
  }
  SYNC;
  State row[PARTS];
  EACH_PART row[part] = rows[ITEM * (PARTS + 1) + part];
  scan_row(row);
  tree[ITEM] = last_of(row[PARTS - 1]);
  grow_tree(tree, ITEMS);
  Total base = earlier;
  bool has_base = has_earlier;
  const bool in_time = look_back(board, tiles, patience, tile, tree[filled - 1], tree + ITEMS, late, &base, &has_base);
  join_blocks(&base, &has_base, tree, ITEM);
  if (has_base) EACH_PART row[part] = merge(in_all_lanes(base), row[part]);
  EACH_PART rows[ITEM * (PARTS + 1) + part] = row[part];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (!in_time) return;
  State signs = {0};
  const int results = min(results_end - first, (ulong)count);
  EACH_PART {
    note_overflow(&signs, base, row[part], results - (int)(ITEM * 32 + part * WIDTH));
    base = last_of(row[part]);
  }
  report_overflow(board + OVERFLOWED, signs);
  if (ITEM + 1 == filled) keep_edge(board, edges, tile, tiles, last_of(row[PARTS - 1])), DONE(tile) = 1;
  _Pragma("unroll 2") for (uint vector = ITEM; vector * WIDTH + exclusive < count; vector += ITEMS) {
    store_fields(rows[PLACE(vector)], first + vector * WIDTH + exclusive, count - vector * WIDTH - exclusive, TO_OUTPUTS);
  }
}

)";

// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_scan_kernel =
    R"(#define ROWS $rows  // Of a tile, which stays in the cache.

__kernel void scan(SCAN_INPUTS, TILE_INPUTS) {
  OPEN_INPUTS
  if (get_global_id(0) >= tiles) return;
  const ulong line_start = 0;
  State rows[ROWS][PARTS], signs = {0};
  Total tree[ROWS], bases[ROWS], seen[4 * 32];
  for (uint tile; (tile = atomic_inc(board + TICKETS)) < tiles;) {
    if (DONE(tile) != 0) continue;
    const ulong first = begin + (ulong)tile * ROWS * 32;
    const uint count = min(end - first, ROWS * 32ul), filled = (count + 31) / 32;
    const int results = min(results_end - first, (ulong)count);
    TAKE_TILES_UNTIL(first + count)
    for (uint r = 0; r < filled; ++r) {
      State row[PARTS];
      const ulong at = first + r * 32;
      if ($unrolls && at + 32 <= end) EACH_PART row[part] = LOAD(at + part * WIDTH, UNALIGNED);
      else _Pragma("unroll 1") for (uint part = 0; part < PARTS; ++part) {
        const ulong own = min(at + part * WIDTH, first + (count - 1) / WIDTH * WIDTH);
        rows[r][part] = LOAD(own, own + WIDTH <= end ? UNALIGNED : EDGE);
        if (part + 1 == PARTS) EACH_PART row[part] = rows[r][part];
      }
      scan_row(row);
      EACH_PART rows[r][part] = row[part];
      tree[r] = last_of(row[PARTS - 1]);
    }
    grow_tree(tree, filled);
    uint late[4] = {0};
    bool has_base = has_earlier;
    bases[0] = earlier;
    if (!look_back(board, tiles, patience, tile, tree[filled - 1], seen, late, bases, &has_base)) continue;
    for (uint r = 0; r < filled; ++r) {
      const uint parent = r & (r - 1);
      if (r != 0 && (has_base || parent != 0)) bases[r] = join(bases[parent], tree[r - 1]);
      else if (r != 0) bases[r] = tree[r - 1];
      Total before = bases[r];
      EACH_PART {
        State state = rows[r][part];
        if (has_base || r != 0) state = merge(in_all_lanes(bases[r]), state);
        note_overflow(&signs, before, state, results - (int)(r * 32 + part * WIDTH));
        before = last_of(state);
        const uint at = r * 32 + part * WIDTH + exclusive;
        if (at < count) store_fields(state, first + at, count - at, TO_OUTPUTS);
        if (part + 1 == PARTS && r + 1 == filled) keep_edge(board, edges, tile, tiles, last_of(state));
      }
    }
    DONE(tile) = 1;
  }
  report_overflow(board + OVERFLOWED, signs);
}

)";

inline constexpr const char* scan_lines_kernel =
    R"(// A work-item scans `each` lines, but none of more than `longest` elements.
__kernel void scan_lines(SCAN_INPUTS, const ulong columns, const ulong first_line, const ulong end_line, const ulong each,
    const uint longest, __global uint* overflowed) {
  OPEN_INPUTS
  State signs = {0};
  ulong number = first_line + get_global_id(0) * each;
  for (const ulong last = min(number + each, end_line); number < last; ++number) {
    const ulong line_start = START(number), length = START(number + 1) - line_start;
    State stack[LEVELS], row[PARTS];
    Total previous = opening;
    for (uint done = 0; done < length && length <= longest; done += 32) {
      const uint count = min(length - done, 32ul);
      _Pragma("unroll $unroll") for (uint part = 0; part < PARTS; ++part) {
        const ulong at = line_start + done + part * WIDTH;
        if (part * WIDTH < count) row[part] = LOAD(at, at + WIDTH <= end ? UNALIGNED : EDGE);
        else row[part] = row[0];
      }
      scan_next_row(row, stack, done / 32);
      if (exclusive) store_fields(in_all_lanes(previous), line_start + done, 1, TO_OUTPUTS);
      EACH_PART {
        const uint at = part * WIDTH + exclusive;
        if (at < count) store_fields(row[part], line_start + done + at, count - at, TO_OUTPUTS);
        note_overflow(&signs, previous, row[part], (int)(length - done) - (int)at);
        previous = last_of(row[part]);
      }
    }
  }
  report_overflow(overflowed, signs);
}
)";

}  // namespace clfold::detail
