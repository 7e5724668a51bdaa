// The tile primitives that count within a group, and that watch what other groups write.
#pragma once

#include "clfold/codegen/dialect.hpp"
#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* sum_before_text =
    R"(// The sum of `value` over the earlier work-items of the group, and over `all`. `shared` has a word for each
// work-item, and for each 16 of them.
CLFOLD_INLINE $word sum_before(const $word value, __local $word* shared, $word* all) {
  const uint item = get_local_id(0), size = get_local_size(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  $word before = 0;
  _Pragma("unroll") for (uint k = 0; k < 15; ++k) before += k < item % 16 ? shared[item / 16 * 16 + k] : 0;
  if (item % 16 == 15 || item == size - 1) shared[size + item / 16] = before + value;
  barrier(CLK_LOCAL_MEM_FENCE);
  *all = 0;
  for (uint k = 0; 16 * k < size; ++k) {
    before += k < item / 16 ? shared[size + k] : 0;
    *all += shared[size + k];
  }
  return before;
}

)";

/// Defines `LOAD_RELAXED`, which reads a word that other groups change with atomics. OpenCL
/// promises that only for another atomic, which is slower.
inline const char* relaxed_load_text(Dialect dialect) {
  return dialect == Dialect::generic
             ? "#define LOAD_RELAXED(word) atomic_or(word, 0)\n\n"
             : "#define LOAD_RELAXED(word) (*(volatile __global uint*)(word))\n\n";
}

CLFOLD_END
