// Lorenz paths with OpenMP: a vector's lanes take their own steps, until the last one is done.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "../../examples/jobs/dormand_prince.hpp"
#include "../support/seeded.hpp"
#include "draws.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

constexpr std::size_t lanes = 32;
using Lanes = std::array<float, lanes>;
using Point = std::array<float, 3>;

inline Point velocity(float x, float y, float z) {
  return {10 * (y - x), x * (28 - z) - y, x * y - 8.F / 3 * z};
}

struct Solvers {
  explicit Solvers(std::size_t first) {
    const Draws::Reals u = Draws(first).uniforms();
    for (std::size_t i = 0; i < lanes; ++i) {
      for (std::size_t d = 0; d < 3; ++d) at[d][i] = (d == 2 ? 20.F : 1.F) + u[d * lanes + i];
      const Point start = velocity(at[0][i], at[1][i], at[2][i]);
      for (std::size_t d = 0; d < 3; ++d) slope[d][i] = start[d];
    }
    step.fill(0.01F);
  }

  /// Tries a step in one lane, and returns its error over what is allowed.
  [[gnu::always_inline]] float attempt(std::size_t i, float h, float tolerance) {
    std::array<Point, 7> slopes{{{slope[0][i], slope[1][i], slope[2][i]}}};
    const auto blend = [&](const auto& weights, std::size_t d) {
      float sum = 0;
#pragma GCC unroll 7
      for (std::size_t k = 0; k < weights.size(); ++k) sum += weights[k] * slopes[k][d];
      return sum;
    };
    Point next{};
#pragma GCC unroll 6
    for (std::size_t stage = 0; stage < 6; ++stage) {
#pragma GCC unroll 3
      for (std::size_t d = 0; d < 3; ++d)
        next[d] = at[d][i] + h * blend(dormand_prince::stages[stage], d);
      slopes[stage + 1] = velocity(next[0], next[1], next[2]);
    }
    float error = 0;
    float size = 1;
#pragma GCC unroll 3
    for (std::size_t d = 0; d < 3; ++d) {
      error += std::fabs(blend(dormand_prince::errors, d));
      size += std::fabs(next[d]);
    }
    const float excess = h * error / (tolerance * size);
    const bool taken = excess <= 1;
#pragma GCC unroll 3
    for (std::size_t d = 0; d < 3; ++d) {
      at[d][i] = taken ? next[d] : at[d][i];
      slope[d][i] = taken ? slopes[6][d] : slope[d][i];
    }
    time[i] += taken ? h : 0;
    return excess;
  }

  [[gnu::flatten]] void advance(float end, float tolerance) {
    for (float earliest = 0; earliest < end;) {
      Lanes h;
      Lanes excess;
      for (std::size_t i = 0; i < lanes; ++i) {
        h[i] = std::clamp(end - time[i], 0.F, step[i]);
        excess[i] = std::max(attempt(i, h[i], tolerance), 1e-10F);
      }
      earliest = end;
      for (std::size_t i = 0; i < lanes; ++i) {
        const float factor = 0.9F * std::exp2(-0.2F * std::log2(excess[i]));
        const float next = h[i] * std::min(std::max(factor, 0.2F), 5.F);
        step[i] = h[i] > 0 ? next : step[i];
        earliest = std::min(earliest, time[i]);
      }
    }
  }

  alignas(64) std::array<Lanes, 3> at;
  std::array<Lanes, 3> slope;
  Lanes time{};
  Lanes step;
};

}  // namespace

double lorenz_mean(int paths, float end, float tolerance) {
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 16)
  for (std::size_t first = 0; first < static_cast<std::size_t>(paths); first += lanes) {
    Solvers solvers(first);
    solvers.advance(end, tolerance);
    for (const float z : solvers.at[2]) total += z;
  }
  return total / paths;
}

double lorenz_bands(int paths, int times, float interval, float tolerance) {
  static Aligned<float> memory;
  memory.resize(static_cast<std::size_t>(paths) * static_cast<std::size_t>(times));
  float* by_time = memory.data();
#pragma omp parallel for schedule(dynamic, 16)
  for (std::size_t first = 0; first < static_cast<std::size_t>(paths); first += lanes) {
    Solvers solvers(first);
    for (int k = 0; k < times; ++k) {
      solvers.advance(static_cast<float>(k + 1) * interval, tolerance);
      std::copy_n(solvers.at[2].begin(), lanes, by_time + k * paths + first);
    }
  }
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic)
  for (int k = 0; k < times; ++k) {
    float* row = by_time + k * paths;
    float* middle = row + paths / 2;
    std::nth_element(row, middle, row + paths);
    std::nth_element(row, row + paths / 20, middle);
    std::nth_element(middle + 1, row + paths - paths / 20, row + paths);
    total += row[paths / 20] + *middle + row[paths - paths / 20];
  }
  return total / (3 * times);
}

}  // namespace speed::peer
