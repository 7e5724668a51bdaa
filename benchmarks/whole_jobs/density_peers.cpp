// A kernel density and nearest neighbours with OpenMP.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "../support/seeded.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

constexpr std::size_t lanes = 16;

/// The squared distances from one point.
struct From {
  From(const Aligned<float>& points, std::size_t i)
      : x(points.data()),
        y(x + points.size() / 3),
        z(y + points.size() / 3),
        at{x[i], y[i], z[i]} {}

  float operator()(std::size_t j) const {
    const float a = x[j] - at[0];
    const float b = y[j] - at[1];
    const float c = z[j] - at[2];
    return a * a + b * b + c * c;
  }

  const float* x;
  const float* y;
  const float* z;
  std::array<float, 3> at;
};

/// A bit for each value that is below `limit`.
unsigned below(const std::array<float, lanes>& values, float limit) {
#ifdef __AVX512F__
  return _mm512_cmplt_ps_mask(_mm512_loadu_ps(values.data()), _mm512_set1_ps(limit));
#else
  unsigned mask = 0;
  for (unsigned lane = 0; lane < lanes; ++lane) mask |= values[lane] < limit ? 1U << lane : 0;
  return mask;
#endif
}

}  // namespace

double mean_density(const std::vector<float>& points, float bandwidth) {
  const Aligned<float> aligned(points.begin(), points.end());
  const std::size_t count = points.size() / 3;
  const float rate = -0.5F / (bandwidth * bandwidth);
  constexpr float least_exponent = -80;  // Below -87 the vector exp falls back on scalar code.
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 16)
  for (std::size_t i = 0; i < count; ++i) {
    const From distance(aligned, i);
    float sum = 0;
    for (std::size_t j = 0; j < count; ++j)
      sum += std::exp(std::max(rate * distance(j), least_exponent));
    total += sum;
  }
  return total * std::pow(2 * std::numbers::pi * bandwidth * bandwidth, -1.5) /
         static_cast<double>(count * count);
}

double neighbours(const std::vector<float>& points, int k) {
  const Aligned<float> aligned(points.begin(), points.end());
  const std::size_t count = points.size() / 3;
  const auto kept = static_cast<std::size_t>(k);
  std::vector<std::pair<float, std::size_t>> nearest(count * kept,
                                                     {std::numeric_limits<float>::max(), 0});
  double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 16)
  for (std::size_t i = 0; i < count; ++i) {
    const From distance(aligned, i);
    auto* best = &nearest[i * kept];
    float limit = best[kept - 1].first;
    for (std::size_t first = 0; first < count; first += lanes) {
      std::array<float, lanes> squares;
#pragma omp simd
      for (std::size_t lane = 0; lane < lanes; ++lane) squares[lane] = distance(first + lane);
      for (unsigned mask = below(squares, limit); mask != 0; mask &= mask - 1) {
        const auto lane = static_cast<std::size_t>(std::countr_zero(mask));
        if (squares[lane] >= limit) continue;
        std::size_t place = kept - 1;
        for (; place > 0 && best[place - 1].first > squares[lane]; --place)
          best[place] = best[place - 1];
        best[place] = {squares[lane], first + lane};
        limit = best[kept - 1].first;
      }
    }
    total += limit;
  }
  return total / static_cast<double>(count);
}

}  // namespace speed::peer
