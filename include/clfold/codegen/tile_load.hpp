// The text of the tile primitives that load arrays and compute elements; see `ProgramWriter`.
#pragma once

namespace clfold::detail {

inline constexpr const char* element_text =
    R"(// The elements from index block + row + lane on. Lanes past the end repeat the last element.
$linkage State element(const ulong block, const uint row, const uint lane, const int access,
    PARAMETERS) {
$stop$opening  State state;
$body  return state;
}

)";

/// Writes the words of a `FaultFlag`. The mark only rises, so most work-items need no atomic. As a
/// call, it would make the quick path spill its vectors.
inline constexpr const char* report_fault_text =
    R"(CLFOLD_INLINE void report_fault(const bool is_faulty, volatile __global uint* faults, const ulong offset,
    const uint layer) {
  if (!is_faulty) return;
  const uint mark = ~(uint)min(offset / 32, 0xFFFFFFFEul);
  if (mark > faults[1] && mark > atomic_max(faults + 1, mark)) atomic_xchg(faults, layer);
}
)";

/// The same without a branch, which would keep the loads of one element from overlapping with
/// those of the next.
inline constexpr const char* report_fault_ptx =
    R"(CLFOLD_INLINE void report_fault(const bool is_faulty, volatile __global uint* faults, const ulong offset,
    const uint layer) {
  const ulong both = upsample(~(uint)min(offset / 32, 0xFFFFFFFEul), layer);
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p red.global.max.u64 [%0], %1; }"
      : : "l"(faults), "l"(both), "r"((uint)is_faulty));
}
)";

inline constexpr const char* tile_position =
    R"(  const ulong index = first + tile * STRIDE, block = index & ~255ul;
  const uint row = index & 224, lane = index & 31;
  const int access = index + WIDTH <= end ? UNALIGNED : EDGE;
)";

inline constexpr const char* batch_text = R"(#define BATCH $tiles
#define STRIDE $stride  // From one of a work-item's tiles to the next.

typedef struct {
  ulong next, stop;  // The index of the next tile in hand, and that at which the work-item ends.
  uint taken, tiles, turns;
  State states[BATCH];
} Batch;

$linkage void fill_batch(const ulong first, const uint tiles, PARAMETERS) {
  if (STOPPED) return;
  uint steps = 0;
$body}

CLFOLD_INLINE State element(const ulong block, const uint row, const uint lane, const int access,
    PARAMETERS) {
  const ulong index = block + row + lane;
  if (index != batch->next || batch->taken == batch->tiles) {
    batch->tiles = min((max(batch->stop, index + 1) - index + STRIDE - 1) / STRIDE, (ulong)BATCH);
    batch->taken = 0;
    fill_batch(index, batch->tiles, ARGUMENTS);
  }
  batch->next = index + STRIDE;
  const State state = batch->states[batch->taken++];
  return STOPPED ? (State){0} : state;
}

)";

inline constexpr const char* load_scalar =
    R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  return array[access == EDGE ? min(at, last) : at];
}

)";

inline constexpr const char* load_vector =
    R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  if (access == ALIGNED) return *(__global const $vector*)(array + at);
  if (access == UNALIGNED) return vload$lanes(0, array + at);
  $scalar lanes[$lanes];
  for (uint k = 0; k < $lanes; ++k) lanes[k] = array[min(at + k, last)];
  return vload$lanes(0, lanes);
}

)";

// See `narrow_vload` in runtime/quirks.hpp.
inline constexpr const char* load_on_cpu =
    R"(CLFOLD_INLINE $vector load_$vector(__global const $scalar* array, const ulong at, const ulong last,
    const int access) {
  if (access != EDGE) {
$prefetches    typedef $vector __attribute__((aligned($size))) Loose;
    return *(__global const Loose*)(array + at);
  }
  $scalar lanes[$lanes];
  for (uint k = 0; k < $lanes; ++k) lanes[k] = array[min(at + k, last)];
  return vload$lanes(0, lanes);
}

)";

}  // namespace clfold::detail
