// A call on the geometric mean of a stock at equally spaced dates, which has a closed form.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <numbers>

namespace asian {

/// The stock starts at 100, and has 5% drift for a year. Payoffs are not discounted.
struct Call {
  int dates = 64;
  float sigma = 0.2F;

  /// The arithmetic and the geometric mean.
  template <class Normal, class Sigma>
  auto means(const Normal& normal, const Sigma& volatility) const {
    const float step = 1 / static_cast<float>(dates);
    const auto [level, logs, prices] =
        clfold::loop(dates, std::array{0.F, 0.F, 0.F}, [&](auto k, auto state) {
          const auto next = state[0] + ((0.05F - volatility * volatility / 2) * step +
                                        volatility * std::sqrt(step) * normal(k));
          return std::array{next, state[1] + next, state[2] + exp(next)};
        });
    return std::array{100 * step * prices, 100 * exp(step * logs)};
  }

  [[nodiscard]] auto bridged(auto& rng) const {
    const auto steps = rng.brownian(dates);
    return means([&](auto k) { return steps[k]; }, sigma);
  }

  auto operator()(auto& rng) const { return max(bridged(rng)[1] - 100, 0); }

  [[nodiscard]] double exact(double strike = 100, double volatility = 0.2) const {
    const double n = dates;
    const double mean = std::log(100) + (0.05 - volatility * volatility / 2) * (n + 1) / (2 * n);
    const double deviation = volatility * std::sqrt((n + 1) * (2 * n + 1) / 6) / n;
    const auto below = [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; };
    const double z = (mean - std::log(strike)) / deviation;
    return std::exp(mean + deviation * deviation / 2) * below(z + deviation) - strike * below(z);
  }
};

}  // namespace asian
