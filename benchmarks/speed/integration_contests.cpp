// Families of integrals that differ in a parameter, against Boost.Math with OpenMP on the CPU.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <stdexcept>
#include <vector>

#include "contest.hpp"
#include "integration_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr double limit = 4;
constexpr double tolerance = 1e-10;

double total(const std::vector<Integral<double>>& results) {
  double sum = 0;
  for (const Integral<double>& result : results) {
    if (!result.converged) throw std::runtime_error("an integral did not converge");
    sum += result.value;
  }
  return sum;
}

/// A vector is as slow as its hardest lane, so shuffled parameters are the worse case.
template <bool Shuffled, class F, class Peer, class Exact>
Rivals family(const Device& device, double low, double high, F f, Peer peer, Exact exact) {
  std::vector<double> parameters(100'000);
  long double expected = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const double step = Shuffled ? 0.6180339887498949 : 1e-5;
    parameters[i] = low + (high - low) * std::fmod(static_cast<double>(i) * step, 1);
    expected += exact(parameters[i]);
  }
  const auto ours = [=] {
    return total(Integrate<double>{device}(f, 0, limit, parameters, {.relative = tolerance}));
  };
  return {ours, [=] { return peer(parameters, limit, tolerance); }, static_cast<double>(expected)};
}

template <bool Shuffled>
Rivals damped_waves(const Device& device) {
  return family<Shuffled>(
      device, 0, 10, [](auto x, auto p) { return exp(-x) * cos(p * x); }, boost_math::damped_waves,
      [](double p) {
        return (1 + std::exp(-limit) * (p * std::sin(p * limit) - std::cos(p * limit))) /
               (1 + p * p);
      });
}

/// So cheap an integrand that the rule's own arithmetic and the host's share show.
Rivals peaks(const Device& device) {
  return family<false>(
      device, 0.01, 1, [](auto x, auto p) { return 1 / (p * p + x * x); }, boost_math::peaks,
      [](double p) { return std::atan(limit / p) / p; });
}

/// A call is worth spot - sqrt(spot strike) / pi times the integral of this, as Lewis has it.
constexpr auto heston_integrand = [](auto u, auto log_moneyness) {
  using M = HestonMarket;
  const auto weight = u * u + 0.25;
  const auto b = M::kappa - M::rho * M::xi * (0.5 + std::complex{0.0, 1.0} * u);
  const auto square = b * b + M::xi * M::xi * weight;
  const auto root = sqrt((abs(square) + square.real()) / 2);  // The real part is positive.
  const ComplexValue d{root, square.imag() / (2 * root)};
  const auto g = (b - d) / (b + d);
  const auto decay = exp(-d);
  const auto ratio = (1 - g * decay) / (1 - g);
  const ComplexValue log_ratio{log(norm(ratio)) / 2, arg(ratio)};
  const auto exponent = (M::kappa * M::theta * (b - d - 2 * log_ratio) +
                         M::variance * (b - d) * (1 - decay) / (1 - g * decay)) *
                        (1 / (M::xi * M::xi));
  return exp(exponent.real()) * cos(exponent.imag() + u * log_moneyness) / weight;
};

/// Few integrals of a costly integrand, as in one step of a calibration.
template <bool AsFamily>
Rivals heston_prices(const Device& device) {
  constexpr double end = std::numeric_limits<double>::infinity();
  std::vector<double> log_moneyness;
  for (int strike = 75; strike < 125; ++strike)
    log_moneyness.push_back(std::log(HestonMarket::spot / strike));
  const auto ours = [=, integrate = Integrate<double>{device}] {
    if constexpr (AsFamily) {
      return total(integrate(heston_integrand, 0, end, log_moneyness, {.relative = tolerance}));
    } else {
      std::vector<Integral<double>> results(log_moneyness.size());
      std::ranges::transform(log_moneyness, results.begin(), [&](double k) {
        return integrate([=](auto u) { return heston_integrand(u, k); }, 0, end,
                         {.relative = tolerance});
      });
      return total(results);
    }
  };
  const auto peer = [=] { return boost_math::heston(log_moneyness, end, tolerance); };
  return {ours, peer, peer()};
}

const bool entered =
    enter("Integrals",
          {
              {"cpu", "integrals, damped waves", "Boost.Math", 2, 0, damped_waves<false>},
              {"cpu", "integrals, damped waves, shuffled", "Boost.Math", 2, 0, damped_waves<true>},
              {"cpu", "integrals, rational peaks", "Boost.Math", 0.6, 1, peaks},
              {"cpu", "integrals, 50 Heston prices", "Boost.Math", 1, 3, heston_prices<true>},
              {"cpu", "integrals, 50 Heston prices, a call each", "Boost.Math", 0, 0,
               heston_prices<false>},
              {"gpu", "integrals, damped waves", "Boost.Math", 2, 0, damped_waves<false>},
              {"gpu", "integrals, damped waves, shuffled", "Boost.Math", 2, 0, damped_waves<true>},
              {"gpu", "integrals, rational peaks", "Boost.Math", 1, 3, peaks},
          });

}  // namespace
}  // namespace speed
