// Quantiles of Student's t distribution, on the host.
#pragma once

#include <concepts>
#include <cstdint>
#include <numbers>

#include "clfold/math/exp_log.hpp"
#include "clfold/math/normal.hpp"
#include "clfold/math/trigonometric.hpp"

namespace clfold::detail {

/// Newton's method from 0 on a rising, concave function, which it approaches from the left.
/// `step(x)` is the distance to the goal over the slope.
template <class Step>
double approach(const Step& step) {
  double x = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const double next = x + rounded(step(x));
    if (!(next > x)) break;
    x = next;
  }
  return x;
}

/// The t within which such a variate lies with probability `level`, on both sides of 0. It takes
/// the library's own functions and fuses nothing, so that all systems agree.
template <std::same_as<double> T>  // See core/compiled.hpp.
double student_bound(T level, std::uint64_t freedom) {
  constexpr double pi = std::numbers::pi;
  const auto count = static_cast<double>(freedom);
  if (freedom > 500) {  // Cornish and Fisher's series; Abramowitz and Stegun, 26.7.5.
    const double z = approach([&](T x) {
      return (clfold::erfc(x / std::numbers::sqrt2) - (1 - level)) * square_root(pi / 2) *
             clfold::exp(x * x / 2);
    });
    const double s = rounded(z * z);
    const double first = rounded((s + 1) / 4);
    const double second = (rounded((rounded(5 * s) + 16) * s) + 3) / 96;
    const double third = (rounded((rounded((rounded(3 * s) + 19) * s) + 17) * s) - 15) / 384;
    return z * (1 + (first + (second + third / count) / count) / count);
  }
  // With t = sqrt(freedom) tan(angle), the probability is a finite sum; the same, 26.7.3.
  const bool is_odd = freedom % 2 == 1;
  const T angle = approach([&](T x) {
    const double cosine = clfold::cos(x);
    double sum = 0;
    double term = is_odd ? cosine : 1;
    for (std::uint64_t k = is_odd ? 3 : 2; k <= freedom; k += 2) {
      sum += term;
      term =
          rounded(term * (cosine * cosine * static_cast<double>(k - 1) / static_cast<double>(k)));
    }
    const double series = rounded(clfold::sin(x) * sum);
    const double within = is_odd ? (x + series) * 2 / pi : series;
    return (level - within) / (count * term / cosine * (is_odd ? 2 / pi : 1));
  });
  return square_root(count) * (clfold::sin(angle) / clfold::cos(angle));
}

}  // namespace clfold::detail
