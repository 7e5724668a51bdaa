// Quantiles of Student's t distribution, on the host.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "clfold/core/text.hpp"

namespace clfold::detail {

/// Newton's method from 0 on a rising, concave function, which it approaches from the left.
/// `step(x)` is the distance to the goal over the slope.
template <class Step>
double approach(const Step& step) {
  double x = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const double next = x + step(x);
    if (!(next > x)) break;
    x = next;
  }
  return x;
}

/// The t within which such a variate lies with probability `level`, on both sides of 0.
inline double student_bound(double level, std::uint64_t freedom) {
  constexpr double pi = std::numbers::pi;
  const auto count = static_cast<double>(freedom);
  if (freedom > 500) {  // Cornish and Fisher's series; Abramowitz and Stegun, 26.7.5.
    const double z = approach([&](double x) {
      return (std::erfc(x / std::numbers::sqrt2) - (1 - level)) * std::sqrt(pi / 2) *
             std::exp(x * x / 2);
    });
    const double s = z * z;
    const double third = (((3 * s + 19) * s + 17) * s - 15) / 384;
    return z * (1 + ((s + 1) / 4 + (((5 * s + 16) * s + 3) / 96 + third / count) / count) / count);
  }
  // With t = sqrt(freedom) tan(angle), the probability is a finite sum; the same, 26.7.3.
  const bool is_odd = freedom % 2 == 1;
  const double angle = approach([&](double x) {
    const double cosine = std::cos(x);
    double sum = 0;
    double term = is_odd ? cosine : 1;
    for (std::uint64_t k = is_odd ? 3 : 2; k <= freedom; k += 2) {
      sum += term;
      term *= cosine * cosine * static_cast<double>(k - 1) / static_cast<double>(k);
    }
    const double within = is_odd ? (x + std::sin(x) * sum) * 2 / pi : std::sin(x) * sum;
    return (level - within) / (count * term / cosine * (is_odd ? 2 / pi : 1));
  });
  return std::sqrt(count) * std::tan(angle);
}

}  // namespace clfold::detail
