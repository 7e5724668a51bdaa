// Runs to a given accuracy, as GSL and QuantLib make them.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "peers.hpp"

namespace speed {

/// Genz's six families, and two normal peaks on the diagonal.
enum class Kind {
  oscillatory,
  product_peak,
  corner_peak,
  gaussian,
  continuous,
  discontinuous,
  two_peaks
};

/// Over the unit cube, with the difficulties `a` and the centres `u`. It is written once, for
/// numbers and for traced values: `fold(start, step)` goes over the dimensions with
/// `step(state, x, a, u)`.
template <Kind K>
auto integrand(const auto& fold, double dimensions, double phase) {
  using std::abs, std::cos, std::exp, std::pow;
  const auto dot = [&] {
    return fold(0.0, [](auto sum, auto x, auto a, auto) { return sum + a * x; });
  };
  const auto bell = [&](auto centre) {
    return exp(fold(0.0, [&](auto sum, auto x, auto a, auto u) {
      const auto z = a * (x - centre(u));
      return sum - z * z;
    }));
  };
  const auto same = [](auto u) { return u; };
  if constexpr (K == Kind::oscillatory) {
    return cos(phase + dot());
  } else if constexpr (K == Kind::product_peak) {
    return 1 / fold(1.0, [](auto product, auto x, auto a, auto u) {
             return product * (1 / (a * a) + (x - u) * (x - u));
           });
  } else if constexpr (K == Kind::corner_peak) {
    return pow(1 + dot(), -1 - dimensions);
  } else if constexpr (K == Kind::gaussian) {
    return bell(same);
  } else if constexpr (K == Kind::continuous) {
    return exp(fold(0.0, [](auto sum, auto x, auto a, auto u) { return sum - a * abs(x - u); }));
  } else if constexpr (K == Kind::discontinuous) {
    return exp(
        fold(0.0, [](auto sum, auto x, auto a, auto u) { return sum + a * x - 800.0 * (x > u); }));
  } else {
    return bell(same) + bell([](auto u) { return 1 - u; });
  }
}

struct Problem {
  Kind kind;
  std::vector<double> a;
  std::vector<double> u;
  double phase;
  double exact;
  double tolerance;  // Relative, for three standard errors.
};

namespace gsl {
double vegas(const Problem& problem);
}

namespace quantlib {
/// The geometric Asian call of tests/support/asian.hpp, to this standard error.
Run asian_call(int dates, double error);
}  // namespace quantlib

}  // namespace speed
