// The OpenCL C around a map's statements; see `MapWriter`.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* element_text =
    R"(// The elements from index block + row + lane on. Lanes past the end repeat the last element.
$linkage State$stage element$stage(const ulong block, const uint row, const uint lane, const int access,
    $parameters) {
  $stop
  $opening
  State$stage state;
  $body
  return state;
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

/// `FaultFlag` explains the alarm. A report keeps the loads of one element from overlapping with
/// those of the next, so a block of rows may hold its first fault until its end.
inline constexpr const char* report_fault_ptx =
    R"(#define report_fault(is_faulty, faults, offset, layer) raise_fault(is_faulty, faults, alarm, offset, layer)
#define hold_fault(is_faulty, faults, offset, layer) \
  (held_fault == 0 ? report_fault(is_faulty, faults, offset, layer) \
             : (void)(*held_fault = (ulong2)(min((*held_fault).x, (is_faulty) ? (ulong)(offset) : ULONG_MAX), layer)))
CLFOLD_INLINE void raise_fault(const bool is_faulty, volatile __global uint* faults, __global ulong* alarm,
    const ulong offset, const uint layer) {
  const ulong both = upsample(~(uint)min(offset / 32, 0xFFFFFFFEul), layer);
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p red.global.max.u64 [%0], %2; @p st.global.u64 [%1], %2; }"
      : : "l"(faults), "l"(alarm), "l"(both), "r"((uint)is_faulty));
}

)";

inline constexpr const char* tile_position =
    R"(  const ulong index = first + tile * STRIDE, block = index & ~255ul;
  const uint row = index & 224, lane = index & 31;
  const int access = index + WIDTH <= end ? UNALIGNED : EDGE;
)";

/// `element` for a map that batch.hpp has taken apart.
inline constexpr const char* batch_text = R"(typedef struct {
  ulong next, stop;  // The index of the next tile in hand, and that at which the work-item ends.
  uint taken, tiles, turns;
  State$stage states[$tiles];
} Batch$stage;

$linkage void fill_batch$stage(const ulong first, const uint tiles,
    $parameters) {
  $stop
  $body
}

CLFOLD_INLINE State$stage element$stage(const ulong block, const uint row, const uint lane, const int access,
    $parameters) {
  const ulong index = block + row + lane;
  if (index != batch->next || batch->taken == batch->tiles) {
    batch->tiles = min((max(batch->stop, index + 1) - index + STRIDE - 1) / STRIDE, (ulong)$tiles);
    batch->taken = 0;
    fill_batch$stage(index, batch->tiles, $arguments);
  }
  batch->next = index + STRIDE;
  const State$stage state = batch->states[batch->taken++];
  return $result;
}

)";

CLFOLD_END
