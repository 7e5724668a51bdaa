// An ensemble of Lorenz systems, each with step sizes of its own.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <cstddef>
#include <vector>

#include "dormand_prince.hpp"

namespace lorenz {

using namespace clfold;

using Point = std::array<Value<float>, 3>;

inline Point velocity(const Point& at) {
  const auto& [x, y, z] = at;
  return {10 * (y - x), fma(x, 28 - z, -y), fma(x, y, -8.F / 3 * z)};
}

/// A point of the unit cube above (1, 1, 20).
inline Point uncertain_start(auto& rng) {
  return {1 + rng.uniform(), 1 + rng.uniform(), 20 + rng.uniform()};
}

struct Solver {
  Point at;
  Point slope = velocity(at);
  Value<float> time = 0;
  Value<float> step = 0.01F;
};

/// Goes on to the time `end`, by Dormand and Prince's pair of orders 5 and 4.
inline Solver advance(const Solver& from, Value<float> end, float tolerance) {
  const auto unfinished = [&](const Solver& solver) { return solver.time < end; };
  return loop_while(from, unfinished, [&](auto /*attempt*/, Solver solver) {
    const auto h = min(solver.step, end - solver.time);
    std::array<Point, 7> slopes{solver.slope};
    const auto blend = [&](const auto& weights, std::size_t d) {
      auto sum = constant(weights[0]) * slopes[0][d];
      for (std::size_t k = 1; k < weights.size(); ++k)
        if (weights[k] != 0) sum = fma(constant(weights[k]), slopes[k][d], sum);
      return sum;
    };
    Point next;
    for (std::size_t stage = 0; stage < 6; ++stage) {
      for (std::size_t d = 0; d < 3; ++d)
        next[d] = fma(h, blend(dormand_prince::stages[stage], d), solver.at[d]);
      slopes[stage + 1] = velocity(next);
    }
    Value<float> error = 0;
    Value<float> size = 1;
    for (std::size_t d = 0; d < 3; ++d) {
      error += abs(blend(dormand_prince::errors, d));
      size += abs(next[d]);
    }
    const auto excess = h * error / (tolerance * size);
    solver = select(excess <= 1, Solver{next, slopes[6], solver.time + h}, solver);
    solver.step = h * clamp(0.9F * exp2(-0.2F * log2(excess)), 0.2F, 5.F);
    return solver;
  });
}

/// The mean of z at the time `end`.
inline Estimate<float> mean_height(std::size_t paths, float end, float tolerance) {
  return MonteCarlo<float>{}(samples(paths, Philox{1}), [&](auto& rng) {
    return advance({uncertain_start(rng)}, end, tolerance).at[2];
  });
}

/// The 5%, 50% and 95% quantiles of z after each of `times` intervals.
inline std::vector<std::vector<float>> bands(std::size_t paths, int times, float interval,
                                             float tolerance) {
  const auto path = [&](auto& rng, auto& row) {
    loop(times, Solver{uncertain_start(rng)}, [&](auto k, Solver solver) {
      solver = advance(solver, cast<float>(k + 1) * interval, tolerance);
      row.set(k, solver.at[2]);
      return solver;
    });
  };
  const Buffer<float> by_time = Transform<float>{}.columns(samples(paths, Philox{1}), times, path);
  return Quantiles<float>{}.rows(by_time, paths, {0.05, 0.5, 0.95});
}

}  // namespace lorenz
