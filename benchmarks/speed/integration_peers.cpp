// Boost.Math's adaptive Gauss-Kronrod, one integral to each OpenMP iteration.
#include "integration_peers.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>
#include <complex>

namespace speed::boost_math {
namespace {

template <class F>
double sum_of_integrals(F f, const std::vector<double>& parameters, double limit,
                        double tolerance) {
  double sum = 0;
  // A small family goes one member at a time, or one thread would take it all.
  const std::size_t chunk = std::clamp<std::size_t>(parameters.size() / 256, 1, 256);
#pragma omp parallel for schedule(dynamic, chunk) reduction(+ : sum)
  for (const double p : parameters) {
    sum += boost::math::quadrature::gauss_kronrod<double, 21>::integrate(
        [=](double x) { return f(x, p); }, 0.0, limit, 15, tolerance);
  }
  return sum;
}

}  // namespace

double damped_waves(const std::vector<double>& frequencies, double limit, double tolerance) {
  const auto f = [](double x, double p) { return std::exp(-x) * std::cos(p * x); };
  return sum_of_integrals(f, frequencies, limit, tolerance);
}

double peaks(const std::vector<double>& widths, double limit, double tolerance) {
  const auto f = [](double x, double p) { return 1 / (p * p + x * x); };
  return sum_of_integrals(f, widths, limit, tolerance);
}

double heston(const std::vector<double>& log_moneyness, double limit, double tolerance) {
  using M = HestonMarket;
  const auto f = [](double u, double k) {
    const double weight = u * u + 0.25;
    const std::complex b{M::kappa - M::rho * M::xi / 2, -M::rho * M::xi * u};
    const std::complex d = std::sqrt(b * b + M::xi * M::xi * weight);
    const std::complex g = (b - d) / (b + d);
    const std::complex decay = std::exp(-d);
    const std::complex ratio = (1.0 - g * decay) / (1.0 - g);
    // The complex logarithm of the C library is slow near the unit circle.
    const std::complex log_ratio{std::log(std::norm(ratio)) / 2, std::arg(ratio)};
    const std::complex exponent = (M::kappa * M::theta * (b - d - 2.0 * log_ratio) +
                                   M::variance * (b - d) * (1.0 - decay) / (1.0 - g * decay)) /
                                  (M::xi * M::xi);
    return std::exp(exponent.real()) * std::cos(exponent.imag() + u * k) / weight;
  };
  return sum_of_integrals(f, log_moneyness, limit, tolerance);
}

}  // namespace speed::boost_math
