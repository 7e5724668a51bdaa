// Integrands over the unit cube whose integrals are known.
#pragma once

#include <array>
#include <bit>
#include <clfold/clfold.hpp>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

namespace genz {

inline constexpr double pi = std::numbers::pi;

enum Family { oscillatory, product_peak, corner_peak, gaussian, continuous, discontinuous };

/// One of Genz's test integrands on the unit cube, with difficulties `a` and centres `u`.
struct Genz {
  Family family;
  std::vector<double> a;
  std::vector<double> u;

  Genz(Family kind, std::size_t dimensions, std::mt19937& random) : family(kind) {
    const auto uniform = [&] { return 0.1 + 0.8 * static_cast<double>(random()) * 0x1p-32; };
    for (std::size_t i = 0; i < dimensions; ++i) {
      a.push_back(uniform());
      u.push_back(uniform());
    }
    const double total = std::accumulate(a.begin(), a.end(), 0.0);
    for (double& each : a) each *= std::array{9.0, 7.25, 1.85, 7.03, 20.4, 4.3}[family] / total;
  }

  /// All families in all dimensions are one program.
  template <class Point>
  auto operator()(const Point& x) const {
    const clfold::Table difficulty(a);
    const clfold::Table centre(u);
    const auto add = [&](auto i, auto state) {
      const auto& [dot, peak, squares, distance, inside] = state;
      const auto at = x[i];
      const auto offset = difficulty[i] * (at - centre[i]);
      return std::array{dot + difficulty[i] * at,
                        peak * difficulty[i] * difficulty[i] / (1 + offset * offset),
                        squares + offset * offset, distance + abs(offset),
                        select(i < 2 && offset > 0, 0, inside)};
    };
    const auto [dot, peak, squares, distance, inside] =
        clfold::loop(x.size(), std::array{0., 1., 0., 0., 1.}, add);
    const auto only = [&](Family kind, const auto& y) { return y * (family == kind ? 1 : 0); };
    return only(oscillatory, cos(2 * pi * u[0] + dot)) + only(product_peak, peak) +
           only(corner_peak, pow(1 + dot, -1.0 - static_cast<double>(a.size()))) +
           only(gaussian, exp(-squares)) + only(continuous, exp(-distance)) +
           only(discontinuous, inside * exp(dot));
  }

  [[nodiscard]] double exact() const {
    if (family == corner_peak) return exact_corner_peak();
    std::complex<double> product = family == oscillatory ? std::polar(1.0, 2 * pi * u[0]) : 1;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double left = a[i] * u[i];
      const double right = a[i] - left;
      const std::array<std::complex<double>, 6> factors{
          std::polar(1.0, a[i] / 2) * 2.0 * std::sin(a[i] / 2),
          a[i] * a[i] * (std::atan(left) + std::atan(right)),
          0,
          std::sqrt(pi) / 2 * (std::erf(left) + std::erf(right)),
          2 - std::exp(-left) - std::exp(-right),
          std::expm1(i < 2 ? left : a[i])};
      product *= factors[family] / a[i];
    }
    return product.real();
  }

  [[nodiscard]] double exact_corner_peak() const {
    long double sum = 0;
    for (unsigned corner = 0; corner < 1U << a.size(); ++corner) {
      long double base = 1;
      for (std::size_t i = 0; i < a.size(); ++i) base += (corner >> i & 1U) * a[i];
      sum += (std::popcount(corner) % 2 == 0 ? 1 : -1) / base;
    }
    for (std::size_t i = 0; i < a.size(); ++i) sum /= a[i] * static_cast<long double>(i + 1);
    return static_cast<double>(sum);
  }
};

/// Two normal densities on the diagonal, on a floor. The second is scaled by `second`.
struct Peaks {
  std::size_t dimensions;
  float width;
  std::array<float, 2> centres{0.5F, 0.5F};
  float second = 0;
  float floor = 0;

  [[nodiscard]] float height() const {
    return static_cast<float>(
        std::pow(width * std::sqrt(2 * pi), -static_cast<double>(dimensions)));
  }

  template <class Point>
  auto operator()(const Point& x) const {
    const auto [a, b] = clfold::loop(x.size(), std::array{0.F, 0.F}, [&](auto i, auto sums) {
      const auto at = clfold::cast<float>(x[i]);
      return std::array{sums[0] + (at - centres[0]) * (at - centres[0]),
                        sums[1] + (at - centres[1]) * (at - centres[1])};
    });
    const float rate = -0.5F / (width * width);
    return height() * (exp(rate * a) + second * exp(rate * b)) + floor;
  }

  [[nodiscard]] double exact() const {
    const auto inside = [&](double centre) {
      const double unit = width * std::numbers::sqrt2;
      return std::pow((std::erf(centre / unit) + std::erf((1 - centre) / unit)) / 2, dimensions);
    };
    return inside(centres[0]) + second * inside(centres[1]) + floor;
  }
};

}  // namespace genz
