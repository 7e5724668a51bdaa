// An exact sum in the GPU's shape: a group adds every element to bins in local memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/exact/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* exact_gpu_store =
    R"(// With 32 copies of each bin, neighbours never wait for each other. The flags come last.
#define COPIES $copies
#define ROUND 0x40000000
#define TEAM (uint)get_local_size(0)
#define LANE(store, k) store

// In parts of 16 bits, so that a copy has room for 2^15 elements.
CLFOLD_INLINE void deposit(__local int* store, const Signed value, const uint bin) {
  __local int* own = store + bin * COPIES + (uint)get_local_id(0) % COPIES;
  EACH(k, sizeof value / 2) {
    const int part = (int)(value >> 16 * k);
    atomic_add(own + 2 * k * COPIES, k + 1 < sizeof value / 2 ? part & 0xFFFF : part);
  }
}

CLFOLD_INLINE void close_store(__local int* store, const uint flags, __global uint* out) {
  const uint item = get_local_id(0);
  if (flags != 0) atomic_or(store + BINS * COPIES, flags);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = item; bin < BINS; bin += get_local_size(0)) {
    long value = 0;
    for (uint k = 0; k < COPIES; ++k) value += store[bin * COPIES + (k + item) % COPIES];
    publish(out, value, bin);
  }
  if (item == 0) atomic_or(out + 2 * DIGITS, store[BINS * COPIES]);
}

)";

/// Of each bin, for a group on a GPU. 0 if the local memory holds none.
template <Real T>
std::uint64_t exact_copies(std::uint64_t local_memory) {
  return std::bit_floor(std::min<std::uint64_t>(local_memory / (4 * exact_bins<T> + 32), 32));
}

inline ExactSteps write_gpu_exact_store(ProgramWriter& program, std::uint64_t copies) {
  program.add(exact_gpu_store, {{"copies", copies}});
  return {.store =
              "__local int store[(BINS + 1) * COPIES];\n"
              "for (uint k = get_local_id(0); k < (BINS + 1) * COPIES; k += get_local_size(0)) "
              "store[k] = 0;\n"
              "barrier(CLK_LOCAL_MEM_FENCE);",
          .block = "EACH(u, UNROLL) SPILL(store, AS_WORDS(x[u]), WIDTH)",
          .round = ""};
}

template <Real T>
ExactGrid gpu_exact_grid(std::uint64_t local_memory, bool has_own_group_size) {
  return {.items_per_unit = sizeof(T) == 4 ? 8192U : 1024U,
          .room = exact_copies<T>(local_memory) << 15U,
          .group_size = has_own_group_size ? 1024U : 256U};
}

CLFOLD_END
