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
#define COMPRESS(chunk, bits) __builtin_ia32_compresssi512_mask(chunk, chunk, bits)
#elif $cpu && WIDTH >= 8 && defined(__AVX2__) && defined(__BMI2__)
#define CHUNK 8
typedef int Chunk __attribute__((vector_size(32), aligned(4), may_alias));
typedef float RealChunk __attribute__((vector_size(32)));
#define SIGNS(chunk) __builtin_ia32_movmskps256((RealChunk)(chunk))
#define COMPRESS(chunk, bits) __builtin_ia32_permvarsi256(chunk, \
  (((chunk) ^ (chunk)) + (int)__builtin_ia32_pext_si(0x76543210, __builtin_ia32_pdep_si(bits, 0x11111111) * 15)) >> \
  (Chunk){0, 4, 8, 12, 16, 20, 24, 28})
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
    const ulong words = size == 4 ? lanes : __builtin_ia32_pdep_di(lanes, 0x5555555555555555) * 3;
    _Pragma("unroll") for (uint k = 0; k < WIDTH * size / 4; k += CHUNK) {
      const uint bits = words >> k & ((1 << CHUNK) - 1);
      *(Chunk*)to = COMPRESS(*(const Chunk*)(from + 4 * k), bits);
      to += 4 * __builtin_popcount(bits);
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
