// Each expression of the table as a loop over rows of lanes, on the host.
//
// A lane of an 8 or 16-bit integer is held in 32 bits, with its sign, and a mask as 0 or 1.
#pragma once

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "clfold/core/host.hpp"
#include "clfold/core/order.hpp"
#include "clfold/ir/graph.hpp"

namespace clfold::detail {

constexpr Type held_as(Type type) {
  if (type == Type::mask) return Type::u32;
  return size_of(type) < 4 ? integer_type(4, is_signed_integer(type)) : type;
}

/// A compiler takes the roots of a row one by one, since each might have to set `errno`.
template <class T>
void take_roots(T* to, const T* from) {
#ifdef __x86_64__
  // NOLINTBEGIN(portability-simd-intrinsics)
  for (std::size_t k = 0; k < row_size; k += 16 / sizeof(T)) {
    if constexpr (sizeof(T) == 4) {
      _mm_storeu_ps(to + k, _mm_sqrt_ps(_mm_loadu_ps(from + k)));
    } else {
      _mm_storeu_pd(to + k, _mm_sqrt_pd(_mm_loadu_pd(from + k)));
    }
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (std::size_t k = 0; k < row_size; ++k) to[k] = std::sqrt(from[k]);
#endif
}

/// `Result` is computed, and `Held` stored.
template <Code code, class Held, class Result, class T>
struct LaneLoops {
  using First = std::conditional_t<code == Code::select, std::uint32_t, T>;

  /// The quickest that the processor can run.
  static LaneLoop loop() {
    // No processor divides integers in vectors.
    if constexpr (Real<T> || (code != Code::divide && code != Code::remainder)) {
#ifdef CLFOLD_WIDEST
      if (has_widest_vectors()) return widest;
#endif
      if (has_wide_vectors()) return wide;
    }
    return plain;
  }

 private:
  [[gnu::always_inline]] static void row(Held* __restrict to, const First* __restrict a,
                                         const T* __restrict b, const T* __restrict c) {
    constexpr int arity = row_of(code).arity;
    if constexpr (code == Code::sqrt) return take_roots(to, a);
    for (std::size_t k = 0; k < row_size; ++k) {
      // NOLINTNEXTLINE(misc-const-correctness): a conversion changes it.
      First x = a[k];
      const T y = arity > 1 ? b[k] : T{};
      const T z = arity > 2 ? c[k] : T{};
      if constexpr (code == Code::convert && Real<T> && !Real<Result>) {
        // A lane that no one will read may hold a number that C++ must not convert.
        constexpr T low = std::numeric_limits<Result>::lowest();
        constexpr Result half = std::numeric_limits<Result>::max() / 2 + 1;
        constexpr T high = static_cast<T>(half) * 2;
        x = from_bits<T>(to_bits(x) & (Bits<T>{0} - Bits<T>{((x >= low) & (x < high)) ? 1U : 0U}));
      }
      to[k] = static_cast<Held>(HostValue<code>::template exactly<Result>(x, y, z));
    }
  }

  [[gnu::always_inline]] static void all(void* to, const void* a, const void* b, const void* c,
                                         LaneRows rows) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      row(static_cast<Held*>(to) + i * row_size, static_cast<const First*>(a) + i * rows.step(0),
          static_cast<const T*>(b) + i * rows.step(1), static_cast<const T*>(c) + i * rows.step(2));
    }
  }

  static void plain(void* to, const void* a, const void* b, const void* c, LaneRows rows) {
    all(to, a, b, c, rows);
  }
  CLFOLD_WIDE static void wide(void* to, const void* a, const void* b, const void* c,
                               LaneRows rows) {
    all(to, a, b, c, rows);
  }
#ifdef CLFOLD_WIDEST
  CLFOLD_WIDEST static void widest(void* to, const void* a, const void* b, const void* c,
                                   LaneRows rows) {
    all(to, a, b, c, rows);
  }
#endif
};

/// Whether signed integers can use the loop of unsigned ones.
constexpr bool ignores_sign(Code code) {
  const OperationRow& row = row_of(code);
  return row.gives == Gives::wraps || row.takes == Takes::bits || code == Code::bit_not ||
         code == Code::equal || code == Code::unequal || code == Code::popcount ||
         code == Code::select;
}

/// `use(T{})` for the C++ type that holds a lane of `type`.
template <class Use>
LaneLoop with_held(Type type, const Use& use) {
  switch (held_as(type)) {
    case Type::i32:
      return use(std::int32_t{});
    case Type::u32:
      return use(std::uint32_t{});
    case Type::i64:
      return use(std::int64_t{});
    case Type::u64:
      return use(std::uint64_t{});
    case Type::f32:
      return use(float{});
    default:
      return use(double{});
  }
}

/// Many types share a loop, so that few are compiled. The caller has turned `greater` and
/// `at_least` round, and needs no loop for `reinterpret`.
template <Code code>
LaneLoop lane_loop(Type result, Type operand) {
  return with_held(operand, [&]<class T>(T /*lane*/) -> LaneLoop {
    constexpr const OperationRow& row = row_of(code);
    using Shared =
        std::conditional_t<ignores_sign(code) && (!Real<T> || code == Code::select), Bits<T>, T>;
    if constexpr (code == Code::convert) {
      return with_held(result, []<class R>(R /*lane*/) -> LaneLoop {
        using To = std::conditional_t<Real<R> || Real<T>, R, Bits<R>>;
        using From = std::conditional_t<Real<R> || Real<T> || (sizeof(R) > sizeof(T)), T, Bits<T>>;
        return LaneLoops<code, To, To, From>::loop();
      });
    } else if constexpr (code == Code::greater || code == Code::at_least ||
                         code == Code::reinterpret) {  // NOLINT(bugprone-branch-clone)
      return nullptr;
    } else if constexpr (row.gives == Gives::mask || code == Code::mask_not) {
      return LaneLoops<code, std::uint32_t, bool,
                       std::conditional_t<code == Code::mask_not, std::uint32_t, Shared>>::loop();
    } else if constexpr (is_well_typed(code, type_of<T>, type_of<T>)) {
      return LaneLoops<code, Shared, Shared, Shared>::loop();
    } else {
      return nullptr;
    }
  });
}

inline LaneLoop lane_loop(Code code, Type result, Type operand) {
  switch (code) {
#define CLFOLD_CASE(code, ...) \
  case Code::code:             \
    return lane_loop<Code::code>(result, operand);
    CLFOLD_EXPRESSIONS(CLFOLD_CASE)
#undef CLFOLD_CASE
    default:
      return nullptr;
  }
}

}  // namespace clfold::detail
