// The American put with OpenMP. One pass for each date decides it, and sums the normal equations of
// the date before.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "../support/parallel.hpp"
#include "../support/seeded.hpp"
#include "draws.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

constexpr float strike = 40;
using Cubic = std::array<float, 4>;
using PowerSums = std::array<double, 11>;  // Of x^0 to x^6, and of y times x^0 to x^3.

Cubic solve(const PowerSums& sums) {
  std::array<std::array<double, 5>, 4> rows{};
  for (std::size_t i = 0; i < 4; ++i)
    rows[i] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3], sums[7 + i]};
  for (std::size_t pivot = 0; pivot < 4; ++pivot) {
    for (std::size_t i = 0; i < 4; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j < 5; ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  Cubic fit;
  for (std::size_t i = 0; i < 4; ++i) fit[i] = static_cast<float>(rows[i][4] / rows[i][i]);
  return fit;
}

/// What a path pays from the date of `spot` on, where `later` is what it pays if it is held.
inline float decide(float spot, float later, Cubic fit) {
  const float x = spot * (1 / strike) - 1;
  const float holding = fit[0] + x * (fit[1] + x * (fit[2] + x * fit[3]));
  const float now = strike - spot;
  return now > 0 && now > holding ? now : later;
}

PowerSums step_back(Part part, const float* __restrict spots, const float* __restrict before,
                    float* __restrict cash, Cubic fit, float discount) {
  std::array<float, 11> sums{};
  for (std::size_t i = part.first; i < part.end; ++i) {
    const float y = cash[i] = discount * decide(spots[i], cash[i], fit);
    const float x = before[i] * (1 / strike) - 1;
    float power = x < 0 ? 1 : 0;
#pragma GCC unroll 7
    for (std::size_t k = 0; k < 7; ++k, power *= x) {
      sums[k] += power;
      if (k < 4) sums[7 + k] += power * y;
    }
  }
  PowerSums wide;
  std::copy(sums.begin(), sums.end(), wide.begin());
  return wide;
}

void simulate(float* history, std::size_t paths, std::size_t dates) {
  const float spread = 0.2F / std::sqrt(static_cast<float>(dates));
  const float drift = 0.06F / static_cast<float>(dates) - spread * spread / 2;
  in_parts(paths, [=](Part part) {
    Draws draws(part.thread);
    for (std::size_t first = part.first; first < part.end; first += Draws::batch) {
      const std::size_t count = std::min(Draws::batch, part.end - first);
      Draws::Reals prices;
      prices.fill(36);
      for (std::size_t date = 0; date < dates; ++date) {
        const Draws::Reals z = draws.normals();
        float* out = history + date * paths + first;
        for (std::size_t i = 0; i < count; ++i)
          out[i] = prices[i] *= std::exp(drift + spread * z[i]);
      }
    }
  });
}

}  // namespace

double american_put(int path_count, int date_count) {
  const auto paths = static_cast<std::size_t>(path_count);
  const auto dates = static_cast<std::size_t>(date_count);
  static Aligned<float> memory;
  memory.resize((dates + 1) * paths);
  float* cash = memory.data() + dates * paths;
  simulate(memory.data(), paths, dates);
  const float discount = std::exp(-0.06F / static_cast<float>(dates));

  in_parts(paths, [=](Part part) { std::fill(cash + part.first, cash + part.end, 0.F); });
  Cubic c{};
  std::vector<PowerSums> parts(team_size());
  for (std::size_t date = dates - 1; date > 0; --date) {
    const float* spots = memory.data() + date * paths;
    in_parts(paths, [&](Part part) {
      parts[part.thread] = step_back(part, spots, spots - paths, cash, c, discount);
    });
    PowerSums sums{};
    for (const PowerSums& part : parts)
      for (std::size_t k = 0; k < 11; ++k) sums[k] += part[k];
    c = solve(sums);
  }
  const auto first_date = [=, spots = memory.data()](std::size_t i) {
    return std::array{discount * decide(spots[i], cash[i], c)};
  };
  return parallel_sums<float>(paths, first_date)[0] / path_count;
}

}  // namespace speed::peer
