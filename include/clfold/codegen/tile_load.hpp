// The tile primitive that loads neighbouring elements of an array.
#pragma once

#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/codegen/program_text.hpp"
#include "clfold/core/fill.hpp"

CLFOLD_BEGIN_COLD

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
    if (last >= $cached) {
      $prefetches
    }
    typedef $vector __attribute__((aligned($size))) Loose;
    return *(__global const Loose*)(array + at);
  }
  $scalar lanes[$lanes];
  for (uint k = 0; k < $lanes; ++k) lanes[k] = array[min(at + k, last)];
  return vload$lanes(0, lanes);
}

)";

/// The function that reads `lanes` neighbours, up to 16, from an array of `type`.
inline std::string load_function(Type type, int lanes, Dialect dialect) {
  // The processor's own prefetcher stops at every page. Ours only costs time where an array is so
  // small that it may be in the caches.
  constexpr unsigned cached_bytes = 32U << 20U;
  std::string prefetches;
  for (unsigned byte = 0; byte < size_of(type) * static_cast<unsigned>(lanes); byte += 64) {
    append(prefetches, {"__builtin_prefetch((const void*)((size_t)(array + at) + ", 1024 + byte,
                        "), 0, 2);\n"});
  }
  return fill(lanes == 1                ? load_scalar
              : dialect == Dialect::cpu ? load_on_cpu
                                        : load_vector,
              {{"vector", vector_name(type, lanes)},
               {"scalar", name_of(type)},
               {"lanes?", lanes},
               {"prefetches?", prefetches},
               {"cached?", cached_bytes / size_of(type)},
               {"size?", size_of(type)}});
}

CLFOLD_END
