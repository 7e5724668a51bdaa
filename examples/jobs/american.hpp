// Prices an option with early exercise by Longstaff and Schwartz's regression.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstddef>
#include <tuple>

namespace american {

using namespace clfold;

/// The assets are independent and alike. The option can be exercised on evenly spaced dates.
struct Market {
  float spot, rate, dividend, volatility, years;
  int dates;
};

template <std::size_t Assets>
using Prices = std::array<Value<float>, Assets>;

/// Asset `a` of path `i` is at `(date * Assets + a) * paths + i`.
template <std::size_t Assets>
Buffer<float> simulate(const Market& market, std::size_t paths) {
  const float step = market.years / static_cast<float>(market.dates);
  const float spread = market.volatility * std::sqrt(step);
  const float drift = (market.rate - market.dividend) * step - spread * spread / 2;
  const auto path = [&](auto& rng, auto& row) {
    Prices<Assets> start;
    start.fill(market.spot);
    loop(market.dates, start, [&](auto date, Prices<Assets> prices) {
      for (std::size_t a = 0; a < Assets; ++a) {
        prices[a] *= exp(drift + spread * rng.normal());
        row.set(date * int{Assets} + static_cast<int>(a), prices[a]);
      }
      return prices;
    });
  };
  return Transform<float>{}.columns(samples(paths, Philox{1}), market.dates * int{Assets}, path);
}

/// `option.payoff(prices)` is what exercise pays. `option.basis(prices)` is an array of functions
/// that the value of holding on is regressed on.
template <std::size_t Assets, class Option>
Estimate<float> price(const Option& option, const Market& market, std::size_t paths) {
  const Buffer<float> history = simulate<Assets>(market, paths);
  const auto prices_at = [&](int date, auto path) {
    const auto today =
        history.slice(static_cast<std::size_t>(date) * Assets * paths, Assets * paths);
    Prices<Assets> prices;
    for (std::size_t a = 0; a < Assets; ++a) prices[a] = today[path + static_cast<int>(a * paths)];
    return prices;
  };
  const float discount = std::exp(-market.rate * market.years / static_cast<float>(market.dates));

  // What each path pays from a date on, as of the date before.
  const Buffer<float> cash = Transform<float>{}(indices(paths), [&](auto path) {
    return discount * option.payoff(prices_at(market.dates - 1, path));
  });
  const auto each_path = zip(indices(paths), cash);
  for (int date = market.dates - 2; date >= 0; --date) {
    const LinearFit<float> fit = LeastSquares<float>{}(each_path, [&](auto path, auto later) {
      const auto prices = prices_at(date, path);
      return std::tuple{option.basis(prices), later, option.payoff(prices) > 0};
    });
    const auto decide = [&](auto path, auto later) {
      const auto prices = prices_at(date, path);
      const auto basis = option.basis(prices);
      Value<float> holding = 0;
      for (std::size_t k = 0; k < basis.size(); ++k) holding += fit.coefficients[k] * basis[k];
      const auto now = option.payoff(prices);
      return discount * select(now > 0 && now > holding, now, later);
    };
    Transform<float>{}(each_path, decide, cash);
  }
  return MonteCarlo<float>{}(cash);
}

struct Put {
  float strike;

  [[nodiscard]] Value<float> payoff(Prices<1> prices) const { return max(strike - prices[0], 0); }
  [[nodiscard]] std::array<Value<float>, 4> basis(Prices<1> prices) const {
    const auto x = prices[0] * (1 / strike) - 1;
    return {1, x, x * x, x * x * x};
  }
};

}  // namespace american
