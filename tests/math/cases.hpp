// Each portable function with its reference, its error bound, its test arguments and its checksums.
#pragma once

#include <array>
#include <bit>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <clfold/math/portable.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

namespace test::math {

// The functions that `portable::` and `std::` both have, under names that these tests may loop
// over.
// clang-format off
#define TEST_STANDARD_UNARY                                                                   \
  (tan)(asin)(acos)(atan)(sinh)(cosh)(tanh)(asinh)(acosh)(atanh)(exp2)(expm1)(log2) \
  (log10)(log1p)(cbrt)(erf)(lgamma)(tgamma)(round)
#define TEST_STANDARD_BINARY (atan2)(hypot)(fmod)(copysign)
// clang-format on

enum Function : std::uint8_t {
  exp,
  log,
  sin,
  cos,
  sinpi,
  cospi,
  pow,
  erfc,
  normal_cdf,
  inverse_normal_cdf,
  BOOST_PP_SEQ_ENUM(TEST_STANDARD_UNARY TEST_STANDARD_BINARY)
};

inline bool is_binary(Function function) { return function == pow || function >= atan2; }

struct Case {
  Function function;
  const char* name;
  double bound;                            // In ulp.
  std::array<std::uint64_t, 2> checksums;  // Of `arguments_of(function)`, in float and in double.
};

inline constexpr double exactly = 1e-9;

// NOLINTBEGIN(modernize-use-designated-initializers)
inline constexpr std::array<Case, 34> cases{{
    {exp, "exp", 2, {0x03065f9a42e8d921, 0x5bdcf67816d7a95c}},
    {log, "log", 2, {0xe970476101fa73ff, 0xd1d8b258fcea5521}},
    {sin, "sin", 2, {0xda92eafd4e4f704b, 0x01aa2abcf879f043}},
    {cos, "cos", 2, {0x717e91865616ce50, 0x4ae1a06560e4d8db}},
    {sinpi, "sinpi", 2, {0x8e7ba9e1fa20316d, 0xfb8f1cb3becaeeaa}},
    {cospi, "cospi", 2, {0xd550393b38d5f6ca, 0x06ff1f6eefac2281}},
    {pow, "pow", 1, {0x03c093aef663092d, 0x24a98661e7b40a51}},
    {erfc, "erfc", 4, {0x98220c2fa7cb59fb, 0x4cceb782d71ab60d}},
    {normal_cdf, "normal_cdf", 4, {0xe357beb06683c225, 0x96637242779b6a44}},
    {inverse_normal_cdf, "inverse_normal_cdf", 4, {0xc9248e0b92b42af9, 0xaec9366b47eebfba}},
    {tan, "tan", 2, {0xdcb5dce1ff52ec26, 0x2b4ab65a18f9a927}},
    {asin, "asin", 2, {0xdc87f1fb356a9fd2, 0xa56877adbb3bf975}},
    {acos, "acos", 2, {0x721636454b183834, 0x85b29c98de3f1966}},
    {atan, "atan", 2, {0x6c41463603676c1f, 0xe80c0bc17e61d0fa}},
    {sinh, "sinh", 2, {0x78f96c660456c5d8, 0xcc0ca47798aa94d3}},
    {cosh, "cosh", 2, {0xf18535c6c6a4a2c4, 0x787b43b4a8e76883}},
    {tanh, "tanh", 2, {0x5c0ab3f4bd0dca8b, 0xc8e47c4b41631ae4}},
    {asinh, "asinh", 2, {0xef77dd5eb8f59958, 0x7c08d81f678cb71a}},
    {acosh, "acosh", 2, {0x27000758e978ccb4, 0x2378f1844e305370}},
    {atanh, "atanh", 2, {0x65814be60dad5976, 0xc0e42064970c6a99}},
    {exp2, "exp2", 2, {0x999e3bf717fc5c6c, 0x9a11c6aa57e729e6}},
    {expm1, "expm1", 2, {0xe44dddc69d89084b, 0xa585eec4fc741704}},
    {log2, "log2", 2, {0x8609a95169a4a34c, 0xe4154614263f8fa5}},
    {log10, "log10", 2, {0xbfc1b3a951f91cd1, 0xe425581d7762f95a}},
    {log1p, "log1p", 2, {0x461f481a38af680e, 0x5170671098d61894}},
    {cbrt, "cbrt", 1, {0x1c97fd8cea82ed37, 0x15cb82059b9d7b7e}},
    {erf, "erf", 4, {0xc617ba17dbb36ab9, 0x657fd90f9ae8e148}},
    {lgamma, "lgamma", 4, {0xae0d8113ef182eca, 0x262ef02d60fc6c46}},
    {tgamma, "tgamma", 4, {0x808d06478a7813eb, 0xf7eca0286d51b6fd}},
    {round, "round", exactly, {0xdbcfc29ca20f3d00, 0x181afd43522a83b0}},
    {atan2, "atan2", 2, {0xec51f37e35a8f24d, 0x2a79a5ab5b1d329a}},
    {hypot, "hypot", 2, {0x3a1e0298dc6dc693, 0x3791679c3c1a7e70}},
    {fmod, "fmod", exactly, {0xe17e36bc26d63e6c, 0x9444276cf26e48f9}},
    {copysign, "copysign", exactly, {0x193cdf7d7ed37c62, 0x7768d82df2f8d20e}},
}};
// NOLINTEND(modernize-use-designated-initializers)

/// On numbers or on values. Only the binary functions read `y`.
template <class X>
X evaluate(Function function, const X& x, const X& y) {
  switch (function) {
    case exp:
      return clfold::exp(x);
    case log:
      return clfold::log(x);
    case sin:
      return clfold::sin(x);
    case cos:
      return clfold::cos(x);
    case sinpi:
      return clfold::sinpi(x);
    case cospi:
      return clfold::cospi(x);
    case pow:
      return clfold::pow(x, y);
    case erfc:
      return clfold::erfc(x);
    case normal_cdf:
      return clfold::normal_cdf(x);
#define TEST_CALL(r, arguments, name) \
  case name:                          \
    return clfold::portable::name arguments;
      BOOST_PP_SEQ_FOR_EACH(TEST_CALL, (x), TEST_STANDARD_UNARY)
      BOOST_PP_SEQ_FOR_EACH(TEST_CALL, (x, y), TEST_STANDARD_BINARY)
#undef TEST_CALL
    default:
      return clfold::inverse_normal_cdf(x);
  }
}

/// Zeros, denormals, infinities, NaN and the edges of each function's ranges, with both signs and
/// their neighbours.
template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  constexpr bool single = sizeof(T) == 4;
  const std::array edges{
      0.0,
      0.25,
      0.5,
      1.0,
      1.5,
      2.0,
      3.0,
      std::numbers::sqrt2,
      std::numbers::pi / 4,
      std::numbers::pi / 2,
      std::numbers::pi,
      1 / double{Limits::epsilon()},
      2 / double{Limits::epsilon()},
      double{Limits::min()},
      double{Limits::max()},
      double{Limits::quiet_NaN()},
      single ? 88.722839 : 709.782712893384,            // exp overflows
      single ? 103.972077 : 745.1332191019411,          // exp underflows
      single ? 0x1p17 : 0x1p40,                         // angles become huge
      single ? 10.054195 : 27.226017111108362,          // erfc underflows
      single ? 0.0016873 : 0.00062007,                  // the inverse's tail begins
      single ? 0x1.f37c8ap95 : 0x1.6ac5b262ca1ffp849};  // nearest of all to a multiple of pi / 2
  std::vector<T> values;
  for (const double edge : edges) {
    for (const T x : {static_cast<T>(edge), static_cast<T>(-edge)}) {
      values.insert(values.end(), {std::nextafter(x, -Limits::infinity()), x,
                                   std::nextafter(x, Limits::infinity())});
    }
  }
  return values;
}

/// Seeded arguments that are the same on every machine and under every compiler option.
template <class T>
class Sampler {
 public:
  explicit Sampler(Function function) : function_(function), engine_(function) {}

  std::array<T, 2> next() {
    const std::uint64_t kind = engine_() % 4;
    if (function_ == pow) return next_power(kind);
    if (is_binary(function_)) return next_pair(kind);
    return {kind == 0 ? any_bits() : next_in_range(kind), 0};
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr int lowest = Limits::min_exponent - Limits::digits;

  T any_bits() { return std::bit_cast<T>(static_cast<clfold::detail::Bits<T>>(engine_())); }

  T between(double low, double high) {
    return static_cast<T>(
        std::fma(static_cast<double>(engine_() >> 1U) * 0x1p-63, high - low, low));
  }

  /// As likely in one binade as in another, from 2^low to 2^high.
  T magnitude(int low, int high) {
    const T significand = between(1, 2);
    return std::ldexp(significand,
                      low + static_cast<int>(engine_() % static_cast<unsigned>(high - low)));
  }

  T either_sign(T x) { return engine_() % 2 == 0 ? x : -x; }

  T below_one() { return magnitude(-Limits::digits - 2, 0); }

  T of_modest_size(std::uint64_t kind) {
    return kind == 3 ? either_sign(magnitude(-Limits::digits - 2, Limits::digits + 2))
                     : between(-2.5, 2.5);
  }

  T next_to_whole() {
    const T whole = std::rint(between(-22, 10));
    return whole + either_sign(below_one());
  }

  std::array<T, 2> next_pair(std::uint64_t kind) {
    if (kind == 0) return {any_bits(), any_bits()};
    if (kind != 1) return {of_modest_size(kind), of_modest_size(kind)};
    const T x = either_sign(magnitude(lowest, Limits::max_exponent));
    return {x, x * between(-2, 2)};
  }

  // NOLINTNEXTLINE(readability-function-cognitive-complexity): one case for each function.
  T next_in_range(std::uint64_t kind) {
    constexpr double exp_range = -0.7 * lowest;
    switch (function_) {
      case exp:
        return kind == 1 ? between(-2, 2) : between(-exp_range, exp_range);
      case exp2:
        return kind == 1 ? between(-2, 2) : between(lowest - 2, Limits::max_exponent + 1);
      case expm1:
      case sinh:
      case cosh:
        return kind == 1 ? between(-exp_range, exp_range) : of_modest_size(kind);
      case tanh:
      case erf:
        return kind == 1 ? between(-20, 20) : of_modest_size(kind);
      case atan:
      case asinh:
      case cbrt:
        return of_modest_size(kind);
      case asin:
      case acos:
      case atanh:
        if (kind == 1) return between(-1, 1);
        return either_sign(kind == 2 ? below_one() : 1 - below_one());
      case acosh:
        return 1 + std::fabs(of_modest_size(kind));
      case log1p:
        return kind == 1 ? below_one() - 1 : of_modest_size(kind);
      case lgamma:
      case tgamma:
        if (kind == 1) return between(-5, 10);
        if (kind == 3) return between(lowest / 5.0 - 20, lowest / -5.0 + 20);
        return next_to_whole();
      case round:
        return kind == 1 ? std::rint(of_modest_size(3)) / 2 : of_modest_size(kind);
      case log:
      case log2:
      case log10:
        return kind == 1 ? magnitude(lowest, Limits::max_exponent) : between(0.25, 3);
      case sin:
      case cos:
      case tan:
        // The second kind lies next to a multiple of pi / 2.
        if (kind == 2) return static_cast<T>(std::rint(magnitude(0, 44)) * std::numbers::pi / 2);
        return kind == 1 ? between(-8, 8) : either_sign(magnitude(-4, Limits::digits));
      case sinpi:
      case cospi:
        return kind == 1 ? between(-2, 2) : either_sign(magnitude(-6, Limits::digits + 1));
      case erfc:
      case normal_cdf:
        return kind == 1 ? between(-2, 2)
                         : between(-1.5, 1.5) * std::sqrt(static_cast<T>(exp_range));
      default:
        if (kind == 1) return between(0, 1);
        return kind == 2 ? magnitude(-14, -1) : magnitude(lowest, -8);
    }
  }

  /// Exponents that spread the result over the whole range, where the logarithm's error counts.
  std::array<T, 2> next_power(std::uint64_t kind) {
    if (kind == 0) return {any_bits(), any_bits()};
    if (kind == 1) return {between(-20, 20), std::rint(between(-30, 30))};
    const T x = kind == 2 ? between(0.5, 2) : magnitude(lowest, Limits::max_exponent);
    const T rough_log2 = kind == 2 ? 3 * (x - 1) / (x + 1) : std::logb(x);
    return {x, between(lowest, -lowest) / rough_log2};
  }

  Function function_;
  std::mt19937_64 engine_;
};

template <class T>
struct Arguments {
  std::vector<T> x;
  std::vector<T> y;
};

/// The special values, in all pairs for two arguments, and then seeded ones. Those mix their kinds,
/// so that the lanes of a vector take different paths.
template <class T>
Arguments<T> arguments_of(Function function, std::size_t seeded = 3001) {
  Arguments<T> arguments;
  const auto add = [&](const std::array<T, 2>& pair) {
    arguments.x.push_back(pair[0]);
    arguments.y.push_back(pair[1]);
  };
  const std::vector<T> specials = special_values<T>();
  for (const T y : is_binary(function) ? specials : std::vector<T>{0}) {
    for (const T x : specials) add({x, y});
  }
  Sampler<T> sampler(function);
  for (std::size_t i = 0; i < seeded; ++i) add(sampler.next());
  return arguments;
}

template <class T>
std::vector<T> on_host(Function function, const Arguments<T>& arguments) {
  std::vector<T> results(arguments.x.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = evaluate(function, arguments.x[i], arguments.y[i]);
  }
  return results;
}

/// Any change of one result, or of their order, changes it.
template <class T>
std::uint64_t checksum(const std::vector<T>& results) {
  std::uint64_t hash = 0;
  for (const T result : results) {
    hash = std::rotl(hash ^ clfold::detail::to_bits(result), 29) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

template <class T>
std::uint64_t expected_checksum(const Case& one) {
  return one.checksums[sizeof(T) == 4 ? 0 : 1];
}

}  // namespace test::math
