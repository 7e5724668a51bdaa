// Boost.Math's adaptive Gauss-Kronrod, one integral to each OpenMP iteration.
#include "integration_peers.hpp"

#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>

namespace speed::boost_math {
namespace {

template <class F>
double sum_of_integrals(F f, const std::vector<double>& parameters, double limit,
                        double tolerance) {
  double sum = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : sum)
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

}  // namespace speed::boost_math
