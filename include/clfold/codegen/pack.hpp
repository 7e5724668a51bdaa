// The tile primitive that moves some lanes of a vector next to each other.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// Defines CHUNK and what goes with it, on a CPU that has instructions for this.
inline constexpr const char* pack_chunks_text =
    R"(#if WIDTH >= 16 && defined(__AVX512F__) && defined(__BMI2__)
#define CHUNK 16
typedef int Chunk __attribute__((vector_size(64), aligned(4), may_alias));
#define SIGNS(chunk) __builtin_ia32_cmpd512_mask(chunk, (chunk) ^ (chunk), 1, 0xFFFF)
#define COMPRESS(chunk, bits, size) \
  __builtin_ia32_compresssi512_mask(chunk, chunk, size == 4 ? bits : __builtin_ia32_pdep_si(bits, 0x5555) * 3)
#elif WIDTH >= 8 && defined(__AVX2__)
#define CHUNK 8
typedef int Chunk __attribute__((vector_size(32), aligned(4), may_alias));
typedef float RealChunk __attribute__((vector_size(32)));
#define SIGNS(chunk) __builtin_ia32_movmskps256((RealChunk)(chunk))
// For each mask, the words that it keeps, in 4 bits each. pext could tell, but is slow before Zen 3.
#define ORDERS1(later, add) later, add(later, 0)
#define ORDERS2(later, add) ORDERS1(later, add), ORDERS1(add(later, 1), add)
#define ORDERS3(later, add) ORDERS2(later, add), ORDERS2(add(later, 2), add)
#define ORDERS4(later, add) ORDERS3(later, add), ORDERS3(add(later, 3), add)
#define ORDERS5(later, add) ORDERS4(later, add), ORDERS4(add(later, 4), add)
#define ORDERS6(later, add) ORDERS5(later, add), ORDERS5(add(later, 5), add)
#define ORDERS7(later, add) ORDERS6(later, add), ORDERS6(add(later, 6), add)
#define ORDERS8(later, add) ORDERS7(later, add), ORDERS7(add(later, 7), add)
#define ADD_WORD(later, lane) (later << 4 | lane)
#define ADD_PAIR(later, lane) ADD_WORD(ADD_WORD(later, (2 * lane + 1)), 2 * lane)
constant uint orders4[] = {ORDERS8(0u, ADD_WORD)}, orders8[] = {ORDERS4(0x10101010u, ADD_PAIR)};
#define COMPRESS(chunk, bits, size) __builtin_ia32_permvarsi256(chunk, \
  (((chunk) ^ (chunk)) + (int)(size == 4 ? orders4[bits] : orders8[bits])) >> (Chunk){0, 4, 8, 12, 16, 20, 24, 28})
#endif

#ifdef CHUNK
CLFOLD_INLINE Chunk chunk_of(const void* words, const uint k) {
#if CHUNK == 8 && WIDTH >= 16
  // LLVM reads the upper half of a vector lane by lane, if it is asked for through a pointer.
  typedef int16 __attribute__((aligned(4), may_alias)) Pair;
  const int16 pair = ((const Pair*)words)[k / 2];
  return k % 2 == 0 ? (Chunk)pair.lo : (Chunk)pair.hi;
#else
  return ((const Chunk*)words)[k];
#endif
}
#endif

)";

/// Defines `lane_bits`, which has a bit for each lane that is set in a mask, and `PACK`, which
/// writes those lanes of a vector to consecutive places. It may overwrite the rest of WIDTH places,
/// but only with whole lanes, since a look-up may rely on their range.
inline constexpr const char* pack_text = R"(CLFOLD_INLINE uint lane_bits(const int* mask) {
  uint bits = 0;
#$chunks
  _Pragma("unroll") for (uint k = 0; k < WIDTH; k += CHUNK) bits |= (uint)SIGNS(chunk_of(mask, k / CHUNK)) << k;
#else
  for (uint k = 0; k < WIDTH; ++k) bits |= (uint)(mask[k] & 1) << k;
#endif
  return bits;
}

CLFOLD_INLINE void pack_bytes(uchar* to, const uchar* from, const uint size, const uint lanes) {
#$chunks
  if (size >= 4) {
    const uint each = CHUNK * 4 / size;
    _Pragma("unroll") for (uint k = 0; k < WIDTH; k += each) {
      const uint bits = lanes >> k & ((1 << each) - 1);
      *(Chunk*)to = COMPRESS(chunk_of(from, k / each), bits, size);
      to += size * __builtin_popcount(bits);
    }
    return;
  }
#endif
  for (uint k = 0; k < WIDTH; ++k, from += size) {
    _Pragma("unroll") for (uint byte = 0; byte < size; ++byte) to[byte] = from[byte];
    to += (lanes >> k & 1) * size;
  }
}
#define PACK(type, array, at, vector, lanes) \
  pack_bytes((uchar*)((type*)(array) + (at)), (const uchar*)&(vector), sizeof(type), lanes)

)";

CLFOLD_END
