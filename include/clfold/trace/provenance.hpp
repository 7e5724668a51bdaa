// Tells an index that has gone below zero from a hash that has its top bit set.
//
// Steps and indices are unsigned, and people subtract from them as from an `int`. The bits of a
// sum or product are the same either way. So each unsigned value notes how it came about, and
// the few operations that depend on a sign read a count as signed.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// The types that keep a provenance. Narrower ones become `int` before any arithmetic.
template <class T>
concept MayCount = std::unsigned_integral<T> && sizeof(T) >= 4;

/// Only `low` and `high` depend on sizes, and they never shape a program. `replay` knows the
/// rest from the code that it has run, which is all that can have taken a value below zero.
struct Provenance {
  enum class Kind : std::uint8_t {
    data,    // Unsigned as in C++.
    modest,  // An operand that does not make a hash: a small number, or a narrow or signed value.
    count,   // Made of indices, steps or `below` and modest operands.
    hash,    // Made of a count by other means, and unsigned.
  };

  Kind kind = Kind::data;
  bool negative = false;  // It may be below zero.
  double scale = 0;       // Its magnitude if every index were 1.
  double low = 0;
  double high = 0;
  // One bit for each state of an open loop that it is made of, and for those that it multiplies.
  std::uint64_t carried = 0;
  std::uint64_t multiplied = 0;

  /// A count from 0 to `high`.
  static Provenance up_to(double high) { return {.kind = Kind::count, .scale = 1, .high = high}; }

  [[nodiscard]] bool is_derived() const { return kind >= Kind::count; }
  [[nodiscard]] bool is_small() const { return kind == Kind::count || kind == Kind::modest; }
};

/// No index reaches this, so a larger scale is meant to wrap.
constexpr double count_ceiling(unsigned bytes) { return bytes == 8 ? 0x1p62 : 0x1p31 - 1; }

/// Of a value that is either `a` or `b`. It is a count only if one of them is.
CLFOLD_NOINLINE inline Provenance either(const Provenance& a, const Provenance& b) {
  if (!a.is_derived() && !b.is_derived()) return {};
  if (!a.is_small() || !b.is_small()) return {.kind = Provenance::Kind::hash};
  return {.kind = Provenance::Kind::count,
          .negative = a.negative || b.negative,
          .scale = larger(a.scale, b.scale),
          .low = smaller(a.low, b.low),
          .high = larger(a.high, b.high),
          .carried = a.carried | b.carried,
          .multiplied = a.multiplied | b.multiplied};
}

inline Provenance product_of(const Provenance& a, const Provenance& b) {
  // Picoseconds in a second pass for a unit, and FNV's prime does not.
  for (const Provenance* factor : {&a, &b}) {
    if (factor->kind == Provenance::Kind::modest && factor->scale > 0x1p40) return {};
  }
  Provenance product = either(a, b);
  product.scale = a.scale * b.scale;
  product.low =
      smaller(smaller(a.low * b.low, a.low * b.high), smaller(a.high * b.low, a.high * b.high));
  product.high =
      larger(larger(a.low * b.low, a.low * b.high), larger(a.high * b.low, a.high * b.high));
  product.multiplied |= product.carried;
  return product;
}

/// Of what `%`, `&` or `>>` leaves of `a`, which is a count again even if `a` is a hash.
inline Provenance reduced(const Provenance& a, double scale, double high) {
  return {
      .kind = Provenance::Kind::count, .scale = scale, .high = high, .multiplied = a.multiplied};
}

inline Provenance bitwise_of(Code code, const Provenance& a, const Provenance& b, unsigned bytes) {
  const auto is_natural = [](const Provenance& x) {
    return x.is_small() && !x.negative && x.carried == 0;
  };
  if (!is_natural(b))
    return code == Code::bit_and && is_natural(a) ? reduced(b, a.scale, a.high) : Provenance{};
  const bool fixed_shift = b.kind == Provenance::Kind::modest && b.high < 8 * bytes;
  const double factor = fixed_shift ? std::ldexp(1.0, static_cast<int>(b.low)) : 1;
  const double top = std::ldexp(1.0, static_cast<int>(8 * bytes)) / factor;
  switch (code) {
    case Code::bit_and:
      return reduced(a, b.scale, b.high);
    case Code::shift_right:
      if (is_natural(a)) return reduced(a, a.scale, a.high / factor);
      // Half of a count is one, even though half of a hash is too large to be.
      return a.kind == Provenance::Kind::count && top > count_ceiling(bytes) ? a
                                                                             : reduced(a, top, top);
    case Code::shift_left:
      if (!fixed_shift || !a.is_small()) return {};
      if (is_natural(a)) return reduced(a, a.scale * factor, a.high * factor);
      return product_of(a, {Provenance::Kind::modest, false, factor, factor, factor});
    default:
      return is_natural(a) ? reduced(a, a.scale + b.scale, a.high + b.high) : Provenance{};
  }
}

/// Of an operation on `a` and `b` in an unsigned type of `bytes`. One of them is derived.
CLFOLD_NOINLINE inline Provenance derive(Code code, const Provenance& a, const Provenance& b,
                                         unsigned bytes) {
  Provenance result = either(a, b);
  switch (code) {
    case Code::add:
    case Code::subtract:
      result.negative = result.negative || code == Code::subtract;
      result.scale = a.scale + b.scale;
      result.low = code == Code::add ? a.low + b.low : a.low - b.high;
      result.high = code == Code::add ? a.high + b.high : a.high - b.low;
      break;
    case Code::multiply:
      result = product_of(a, b);
      break;
    case Code::divide:
      result.scale = a.scale;
      result.high = larger(a.high, -a.low);
      result.low = result.low < 0 ? -result.high : 0;
      break;
    case Code::remainder:
      if (b.is_small()) {
        result = reduced(a, b.scale, larger(b.high, -b.low));
        result.negative = a.negative || a.carried != 0;
        result.low = a.low < 0 ? -result.high : 0;
      }
      break;
    default:
      result = bitwise_of(code, a, b, bytes);
  }
  const bool counts =
      result.kind == Provenance::Kind::count && result.scale <= count_ceiling(bytes);
  return counts ? result : Provenance{.kind = Provenance::Kind::hash};
}

}  // namespace clfold::detail
