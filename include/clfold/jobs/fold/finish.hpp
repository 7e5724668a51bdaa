// The kernel that ends a fold on the device, for a result that is to stay there.
#pragma once

#include "clfold/codegen/tile_finish.hpp"
#include "clfold/codegen/tile_fold.hpp"

namespace clfold::detail {

/// Defines `fold_finish`, whose one work-item does what the host would do with `end` states.
inline void write_fold_finish(ProgramWriter& program) {
  write_join_lanes(program);
  write_store_records(program);
  program.add(R"(__kernel void fold_finish(const ulong end, __global uchar* restrict in,
    __global uchar* restrict out, const ulong out_offset) {
  State row[32 / WIDTH];
  const uint filled = min(end, 32ul), tiles = (filled + WIDTH - 1) / WIDTH;
  for (uint tile = 0; tile < tiles; tile += PARTS) {
    partial_subtree(row + tile, 0, end / 32 + 1, tile * WIDTH, true, end, in);
  }
  for (uint tile = 0; tile < tiles; ++tile) row[tile] = join_lanes(row[tile], filled - tile * WIDTH, 32);
  for (uint step = 1; step < tiles; step *= 2) {
    for (uint tile = 0; tile + step < tiles; tile += 2 * step) row[tile] = merge(row[tile], row[tile + step]);
  }
  store_records(out + out_offset, 0, row[0], 1);
}
)");
}

}  // namespace clfold::detail
