// Prices a ladder of calls under Heston's model from one simulation, beside the semi-analytic
// prices.
#include <boost/math/quadrature/gauss.hpp>
#include <clfold/clfold.hpp>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

// One year from a price of 100, without interest.
constexpr double spot = 100;
constexpr double variance = 0.04;  // At the start, and in the long run.
constexpr double reversion = 2;
constexpr double variance_volatility = 0.3;
constexpr double correlation = -0.7;
constexpr int steps = 252;

template <class V>
struct Market {
  V growth;  // The logarithm of the price over `spot`.
  V variance;
};

/// Euler's scheme, with a variance that counts as 0 where it is negative.
constexpr auto last_price = [](auto& rng) {
  const auto step = [&](auto /*day*/, auto now) {
    const auto level = max(now.variance, 0);
    const auto size = sqrt(level / steps);
    const auto first = rng.normal();
    const auto second =
        correlation * first + std::sqrt(1 - correlation * correlation) * rng.normal();
    now.growth += size * first - level * (0.5 / steps);
    now.variance += (variance - level) * (reversion / steps) + variance_volatility * size * second;
    return now;
  };
  return spot *
         exp(clfold::loop(steps, Market<float>{0, static_cast<float>(variance)}, step).growth);
};

/// Lewis's integral of the characteristic function.
double semi_analytic_call(double strike) {
  using Complex = std::complex<double>;
  const double squared = variance_volatility * variance_volatility;
  const auto integrand = [&](double u) {
    const Complex drag = reversion - correlation * variance_volatility * Complex(0.5, u);
    const Complex d = std::sqrt(drag * drag + squared * (u * u + 0.25));
    const Complex g = (drag - d) / (drag + d);
    const Complex decay = std::exp(-d);
    const Complex exponent =
        reversion * (drag - d - 2.0 * std::log((1.0 - g * decay) / (1.0 - g))) +
        (drag - d) * (1.0 - decay) / (1.0 - g * decay);
    return std::exp(exponent * variance / squared + Complex(0, u * std::log(spot / strike)))
               .real() /
           (u * u + 0.25);
  };
  double integral = 0;
  for (int u = 0; u < 200; ++u)
    integral += boost::math::quadrature::gauss<double, 15>::integrate(integrand, u, u + 1.0);
  return spot - std::sqrt(spot * strike) / std::numbers::pi * integral;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only from a mistaken flag.
  CLI::App app{"Prices calls at many strikes under Heston's model."};
  const example::Flags flags(app);
  std::uint64_t paths = 4'000'000;
  example::add_count(app, "--paths", paths, "Paths of 252 steps");
  return example::run(app, argc, argv, [&] {
    using namespace clfold;
    const std::vector<float> strikes{70, 80, 90, 95, 100, 105, 110, 120, 130};
    const Table table(strikes);
    const Target target = flags.target();
    example::Session session;
    const MonteCarlo<float> estimator{target, session.options({flags.checkpoint, flags.interval})};
    const auto calls =
        estimator.sweep(samples(paths, Philox{1}), strikes.size(), last_price,
                        [&](auto price, auto k) { return max(price - table[k], 0); });
    bool agree = true;
    for (std::size_t k = 0; k < strikes.size(); ++k) {
      const std::string name = "strike " + std::to_string(std::lround(strikes[k]));
      constexpr double bias_of_steps = 0.005;
      agree =
          example::compare(name.c_str(), calls[k], semi_analytic_call(strikes[k]), bias_of_steps) &&
          agree;
    }
    return agree ? 0 : example::failure_status;
  });
}
