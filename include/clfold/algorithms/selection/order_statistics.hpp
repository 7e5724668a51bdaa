// The arithmetic of quantiles on the host.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/core/fma.hpp"
#include "clfold/jobs/tally/cells.hpp"

namespace clfold::detail {

/// The point at `t` of the way from `a` up to `b`. Nothing cancels, and nothing overflows.
inline double between(double a, double b, double t) {
  if (t == 0 || a == b) return a;
  if (std::isinf(a) || std::isinf(b)) return with_quiet_nan(a + b);
  const double rest = 1 - t;
  const double left = fused_multiply_add(rest, a, -0.0);
  const double lost = fused_multiply_add((1 - rest) - t, a, fused_multiply_add(rest, a, -left));
  return smaller(larger(fused_multiply_add(t, b, left) + lost, a), b);
}

/// Of `count` independent samples, a binomial number lies below the true quantile. Gives the
/// numbers that it falls short of, and exceeds, each with a probability of at most `miss`.
inline std::pair<std::uint64_t, std::uint64_t> likely_counts(std::uint64_t count, double level,
                                                             double miss) {
  const auto size = static_cast<double>(count);
  const auto mode = smaller(static_cast<std::uint64_t>((size + 1) * level), count);
  // The probabilities over that of the mode, outwards from it, while `visit` returns true.
  const auto walk = [&](bool rises, const auto& visit) {
    std::uint64_t k = mode;
    for (double weight = 1; k != (rises ? count : 0); k = rises ? k + 1 : k - 1) {
      const auto at = static_cast<double>(k);
      weight *= rises ? (size - at) / (at + 1) * (level / (1 - level))
                      : at / (size - at + 1) * ((1 - level) / level);
      if (weight < 1e-30 || !visit(weight)) break;
    }
    return k;
  };
  std::array<double, 2> sides{};
  for (const bool rises : {false, true}) {
    walk(rises, [&](double weight) { return (sides[rises ? 1 : 0] += weight) > 0; });
  }
  const auto end_of = [&](bool rises) {
    double beyond = sides[rises ? 1 : 0];
    return walk(rises, [&](double weight) {
      return std::exchange(beyond, beyond - weight) > miss * (sides[0] + sides[1] + 1);
    });
  };
  return {end_of(false), end_of(true)};
}

/// Adds the totals of groups without rounding, so that their mean neither cancels nor overflows.
class ExactTotal {
 public:
  void add(const KeyTotal& total) {
    count_ += total.count;
    infinities_ |= total.infinities;
    for (const int shift : {0, 32}) {
      const auto half = static_cast<std::int64_t>(total.sum.bits >> shift & 0xFFFFFFFFU);
      if (half != 0)
        (void)digits().add({total.sum.negative ? -half : half, 0, total.sum.exponent + shift});
    }
  }

  template <class T>
  void add_number(T x) {
    KeyTotal one{.sum = {.negative = x < T{0}}, .count = 1};
    if constexpr (!Real<T>) {
      const auto bits = static_cast<std::uint64_t>(+x);
      one.sum.bits = one.sum.negative ? 0 - bits : bits;
    } else if (std::isfinite(x)) {
      const double fraction = std::frexp(std::fabs(double{x}), &one.sum.exponent);
      one.sum.bits = static_cast<std::uint64_t>(std::ldexp(fraction, 64));
      one.sum.exponent -= 64;
    } else {
      one.infinities = one.sum.negative ? saw_minus_infinity : saw_plus_infinity;
    }
    add(one);
  }

  [[nodiscard]] KeyTotal total() {
    return {.sum = digits().leading(), .count = count_, .infinities = infinities_};
  }

  [[nodiscard]] double mean() {
    if (infinities_ != 0) return KeyTotal{.sum = {}, .infinities = infinities_}.nearest<double>();
    Leading sum = digits().leading();
    const int exponent = std::exchange(sum.exponent, 0);
    return std::ldexp(sum.nearest<double>() / static_cast<double>(count_), exponent);
  }

 private:
  Digits digits() { return {words_.data(), 1, static_cast<int>(words_.size()), -1200}; }

  std::array<std::uint64_t, 50> words_{};
  std::uint64_t count_ = 0;
  std::uint32_t infinities_ = 0;
};

}  // namespace clfold::detail
