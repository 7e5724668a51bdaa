// The tile primitive that moves some lanes of a vector next to each other.
#pragma once

namespace clfold::detail {

/// Defines `lane_bits`, which has a bit for each lane that is set in a mask, and `PACK`, which
/// writes those lanes of a vector to consecutive places. It may overwrite the rest of WIDTH places.
inline constexpr const char* pack_text =
    R"(#if $cpu && WIDTH >= 16 && defined(__AVX512F__) && defined(__BMI2__)
#define CHUNK 16
typedef int Chunk __attribute__((vector_size(64), aligned(4), may_alias));
#define SIGNS(chunk) __builtin_ia32_cmpd512_mask(chunk, (chunk) ^ (chunk), 1, 0xFFFF)
#define COMPRESS(chunk, bits, size) \
  __builtin_ia32_compresssi512_mask(chunk, chunk, size == 4 ? bits : __builtin_ia32_pdep_si(bits, 0x5555) * 3)
#elif $cpu && WIDTH >= 8 && defined(__AVX2__)
#define CHUNK 8
typedef int Chunk __attribute__((vector_size(32), aligned(4), may_alias));
typedef float RealChunk __attribute__((vector_size(32)));
#define SIGNS(chunk) __builtin_ia32_movmskps256((RealChunk)(chunk))
#define ORDERS1(later, bits, word) later, (later) << bits | word(0)
#define ORDERS2(later, bits, word) ORDERS1(later, bits, word), ORDERS1((later) << bits | word(1), bits, word)
#define ORDERS3(later, bits, word) ORDERS2(later, bits, word), ORDERS2((later) << bits | word(2), bits, word)
#define ORDERS4(later, bits, word) ORDERS3(later, bits, word), ORDERS3((later) << bits | word(3), bits, word)
#define ORDERS5(later, bits, word) ORDERS4(later, bits, word), ORDERS4((later) << bits | word(4), bits, word)
#define ORDERS6(later, bits, word) ORDERS5(later, bits, word), ORDERS5((later) << bits | word(5), bits, word)
#define ORDERS7(later, bits, word) ORDERS6(later, bits, word), ORDERS6((later) << bits | word(6), bits, word)
#define ORDERS8(later, bits, word) ORDERS7(later, bits, word), ORDERS7((later) << bits | word(7), bits, word)
#define ONE_WORD(lane) lane
#define TWO_WORDS(lane) (0x10 + 0x22 * lane)
constant uint orders4[] = {ORDERS8(0u, 4, ONE_WORD)}, orders8[] = {ORDERS4(0u, 8, TWO_WORDS)};
#define COMPRESS(chunk, bits, size) __builtin_ia32_permvarsi256(chunk, \
  (((chunk) ^ (chunk)) + (int)(size == 4 ? orders4[bits] : orders8[bits])) >> (Chunk){0, 4, 8, 12, 16, 20, 24, 28})
#endif

CLFOLD_INLINE uint lane_bits(const int* mask) {
  uint bits = 0;
#ifdef CHUNK
  _Pragma("unroll") for (uint k = 0; k < WIDTH; k += CHUNK) bits |= (uint)SIGNS(*(const Chunk*)(mask + k)) << k;
#else
  for (uint k = 0; k < WIDTH; ++k) bits |= (uint)(mask[k] & 1) << k;
#endif
  return bits;
}

CLFOLD_INLINE void pack_bytes(uchar* to, const uchar* from, const uint size, const uint lanes) {
#ifdef CHUNK
  if (size >= 4) {
    const uint each = CHUNK * 4 / size;
    _Pragma("unroll") for (uint k = 0; k < WIDTH; k += each) {
      const uint bits = lanes >> k & ((1 << each) - 1);
      *(Chunk*)to = COMPRESS(*(const Chunk*)(from + size * k), bits, size);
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

}  // namespace clfold::detail
