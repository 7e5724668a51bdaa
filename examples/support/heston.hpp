// Heston's model over one year: a simulation, and the semi-analytic price of a call.
#pragma once

#include <array>
#include <boost/math/quadrature/gauss.hpp>
#include <clfold/clfold.hpp>
#include <cmath>
#include <complex>
#include <numbers>

namespace heston {

inline constexpr int steps = 252;
inline constexpr std::array names{"spot", "v0", "kappa", "theta", "xi", "rho", "rate"};
inline constexpr std::array<float, 7> market{100, 0.04F, 1.5F, 0.04F, 0.3F, -0.7F, 0.03F};

struct State {
  clfold::Value<float> growth;  // The logarithm of the price over its forward.
  clfold::Value<float> variance;
};

/// Euler's scheme, with a variance that counts as 0 where it is negative.
inline constexpr auto last_price = [](auto& rng, const auto& p) {
  const auto kappa = p[2] / steps;
  const auto apart = clfold::sqrt(1 - p[5] * p[5]);
  const auto step = [&](auto /*day*/, State now) {
    const auto level = max(now.variance, 0);
    const auto size = sqrt(level * (1.0 / steps));
    const auto first = rng.normal();
    const auto second = p[5] * first + apart * rng.normal();
    now.growth += size * first - level * (0.5 / steps);
    now.variance += (p[3] - level) * kappa + p[4] * size * second;
    return now;
  };
  return p[0] * exp(clfold::loop(steps, State{0, p[1]}, step).growth + p[6]);
};

/// The present value of a call at 100.
inline constexpr auto call = [](auto& rng, const auto& p) {
  return clfold::exp(-p[6]) * max(last_price(rng, p) - 100, 0);
};

/// Lewis's integral of the characteristic function.
template <class T>
double semi_analytic_call(const std::array<T, 7>& p, double strike) {
  using Complex = std::complex<double>;
  const double spot = p[0];
  const double v0 = p[1];
  const double kappa = p[2];
  const double theta = p[3];
  const double xi = p[4];
  const double rho = p[5];
  const double discounted = strike * std::exp(-double{p[6]});
  const auto integrand = [&](double u) {
    const Complex drag = kappa - rho * xi * Complex(0.5, u);
    const Complex d = std::sqrt(drag * drag + xi * xi * (u * u + 0.25));
    const Complex g = (drag - d) / (drag + d);
    const Complex decay = std::exp(-d);
    const Complex exponent =
        kappa * theta * (drag - d - 2.0 * std::log((1.0 - g * decay) / (1.0 - g))) +
        v0 * (drag - d) * (1.0 - decay) / (1.0 - g * decay);
    return std::exp(exponent / (xi * xi) + Complex(0, u * std::log(spot / discounted))).real() /
           (u * u + 0.25);
  };
  double integral = 0;
  for (int u = 0; u < 200; ++u)
    integral += boost::math::quadrature::gauss<double, 15>::integrate(integrand, u, u + 1.0);
  return spot - std::sqrt(spot * discounted) / std::numbers::pi * integral;
}

}  // namespace heston
