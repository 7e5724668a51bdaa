// Markov chains by Metropolis and by Hamiltonian steps, with recorded draws and split R-hat.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace chains {

using namespace clfold;

template <std::size_t D>
using Point = std::array<Value<float>, D>;

/// A random walk. A proposal is a point, and what it adds to the logarithm of the acceptance ratio.
struct Metropolis {
  float step;

  template <std::size_t D>
  auto propose(auto& rng, const auto& /*log_density*/, Point<D> q) const {
    for (auto& part : q) part += step * rng.normal();
    return std::pair{q, Value<float>{0}};
  }
};

/// Leapfrog steps from a fresh momentum.
struct Hamiltonian {
  float step;
  int leaps;

  template <std::size_t D>
  auto propose(auto& rng, const auto& log_density, const Point<D>& start) const {
    Point<D> push;
    for (auto& part : push) part = rng.normal();
    const auto [end, rest] = loop(leaps, std::pair{start, push}, [&](auto /*leap*/, auto state) {
      auto [q, p] = state;
      for (std::size_t d = 0; d < D; ++d) q[d] += step / 2 * p[d];
      const auto slopes = value_and_gradient(log_density, q).second;
      for (std::size_t d = 0; d < D; ++d) {
        p[d] += step * slopes[d];
        q[d] += step / 2 * p[d];
      }
      return std::pair{q, p};
    });
    Value<float> lost = 0;
    for (std::size_t d = 0; d < D; ++d) lost += (push[d] * push[d] - rest[d] * rest[d]) / 2;
    return std::pair{end, lost};
  }
};

struct Plan {
  int chains, warm_up;
  int draws;     ///< An even number.
  float spread;  ///< Of the chains' starts, around 0.
};

/// Draw `k` of parameter `d` in chain `c` is at `(c * D + d) * plan.draws + k`.
template <std::size_t D>
Buffer<float> sample(const auto& log_density, const auto& method, const Plan& plan) {
  const auto chain = [&](auto& rng, auto& row) {
    Point<D> start;
    for (auto& part : start) part = plan.spread * rng.normal();
    // With a density of 0 at the start, the first proposal is taken.
    loop(plan.warm_up + plan.draws, std::pair{start, -INFINITY}, [&](auto step, auto state) {
      const auto [next, correction] = method.propose(rng, log_density, state.first);
      const auto height = log_density(next);
      state = select(height - state.second + correction > -rng.exponential(),
                     std::pair{next, height}, state);
      branch(step >= plan.warm_up, [&] {
        for (std::size_t d = 0; d < D; ++d)
          row.set(static_cast<int>(d) * plan.draws + step - plan.warm_up, state.first[d]);
      });
      return state;
    });
  };
  return Transform<float>{}.rows(samples(plan.chains, Philox{2}), int{D} * plan.draws, chain);
}

struct Summary {
  double mean, standard_error, r_hat;
};

/// A summary for each parameter. R-hat compares the halves of all chains, and is near 1 once they
/// have mixed.
inline std::vector<Summary> summarise(const Buffer<float>& draws, const Plan& plan) {
  const int length = plan.draws / 2;
  const auto parameters = std::ssize(draws) / plan.chains / plan.draws;
  const auto of_half = [&](auto half, auto d) {
    const auto first = (half / 2 * parameters + d) * plan.draws + half % 2 * length;
    const auto own = Moments<float>::over(length, [&](auto k) { return draws[first + k]; });
    return std::pair{own.mean, own.variance};
  };
  const auto [means, variances] = Transform<float>{}(indices(2 * plan.chains, parameters), of_half);
  const auto between = Moments<double>{}.columns(means, parameters);
  const auto within = Moments<double>{}.columns(variances, parameters);
  std::vector<Summary> summaries;
  summaries.reserve(between.size());
  for (std::size_t d = 0; d < between.size(); ++d) {
    summaries.push_back({between[d].mean, std::sqrt(between[d].variance / (2 * plan.chains)),
                         std::sqrt(1 - 1.0 / length + between[d].variance / within[d].mean)});
  }
  return summaries;
}

/// Logistic regression with standard normal priors. `table` has `D` columns of features, one after
/// the other, each times its row's outcome of 1 or -1. `sum(count, term)` adds terms.
template <std::size_t D>
auto logistic(const Table<float>& table, const auto& sum) {
  return [table, sum, rows = static_cast<int>(table.size() / D)](auto b) {
    auto total = -sum(rows, [&](auto j) {
      Value<float> score = 0;
      for (std::size_t d = 0; d < D; ++d)
        score = fma(table[j + static_cast<int>(d) * rows], b[d], score);
      return softplus(-score);
    });
    for (const auto& part : b) total -= part * part / 2;
    return total;
  };
}

inline constexpr auto by_over = [](int count, auto term) { return Sum<float>::over(count, term); };

/// A table for `logistic`, drawn with all coefficients at 0.5.
template <std::size_t D>
std::vector<float> logistic_data(int rows) {
  const auto observe = [](auto& rng, auto& row) {
    Point<D> x;
    Value<float> score = 0;
    for (auto& part : x) {
      part = rng.normal();
      score += part / 2;
    }
    const auto happens = rng.bernoulli(1 / (1 + exp(-score)));
    for (std::size_t d = 0; d < D; ++d) row.set(d, select(happens, x[d], -x[d]));
  };
  return Transform<float>{}.columns(samples(rows, Philox{1}), D, observe).to_vector();
}

}  // namespace chains
