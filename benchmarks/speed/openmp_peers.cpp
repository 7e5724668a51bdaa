// The work in plain C++ with OpenMP, laid out so that the compiler vectorises all of it.
#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "peers.hpp"

namespace speed::openmp {
namespace {

template <class T>
T total(const T* values, std::size_t count) {
  T sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

constexpr unsigned batch = 256;
using Pairs = std::array<float, 2 * batch>;

/// Two pairs of uniforms for each of `batch` samples.
inline void draw(std::int64_t first, unsigned block, Pairs& u, Pairs& v) {
  const auto to_float = [](std::uint32_t word) {
    return static_cast<float>(static_cast<int>(word >> 8U)) * 0x1p-24F;
  };
  for (unsigned i = 0; i < batch; ++i) {
    const auto words =
        r123::Philox4x32()({{static_cast<unsigned>(first) + i, block, 0, 0}}, {{1, 2}});
    u[i] = to_float(words[0]);
    v[i] = to_float(words[1]);
    u[batch + i] = to_float(words[2]);
    v[batch + i] = to_float(words[3]);
  }
}

/// The sine is a shifted cosine: the compiler would join sin and cos into a scalar sincos.
inline std::array<float, 2> normals(float u, float v) {
  constexpr float pi = std::numbers::pi_v<float>;
  const float radius = std::sqrt(-2 * std::log(1 - u));
  return {radius * std::cos(2 * pi * v), radius * std::cos(2 * pi * v - pi / 2)};
}

/// Moves a photon and turns it. Returns whether it goes on.
inline bool scatter(float& depth, float& cosine, unsigned stream, unsigned block) {
  const auto words = r123::Philox4x32()({{stream, block, 0, 0}}, {{1, 2}});
  const auto u = [&](unsigned i) {
    return static_cast<float>(static_cast<int>(words[i] >> 8U)) * 0x1p-24F;
  };
  depth -= cosine * std::log(1 - u(0));
  const float ratio = Slab::numerator / (1 - Slab::g + 2 * Slab::g * u(2));
  const float turn = Slab::offset - Slab::scale * ratio * ratio;
  cosine = cosine * turn + std::sqrt(std::fabs((1 - turn * turn) * (1 - cosine * cosine))) *
                               std::cos(std::numbers::pi_v<float> * u(3));
  return std::min({Slab::albedo - u(1), depth, Slab::thickness - depth}) >= 0;
}

template <class Score>
double mean_over_pairs(std::int64_t samples, const Score& score) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::int64_t first = 0; first < samples; first += batch) {
    Pairs u;
    Pairs v;
    draw(first, 0, u, v);
    float part = 0;
    for (unsigned i = 0; i < 2 * batch; ++i) part += score(u[i], v[i]);
    sum += part;
  }
  return sum / static_cast<double>(2 * samples);
}

}  // namespace

bool has_avx512() {
#ifdef __AVX512F__
  return true;
#else
  return false;
#endif
}

double sum(const std::vector<float>& values) { return total(values.data(), values.size()); }
double sum(const std::vector<double>& values) { return total(values.data(), values.size()); }

double sum_of_squares(const std::vector<float>& values) {
  const float* x = values.data();
  float sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::size_t i = 0; i < values.size(); ++i) sum += x[i] * x[i];
  return sum;
}

double conjugate_gradients(int side, int steps) {
  const int count = side * side;
  // Rows of zeros above and below `p` spare the stencil two tests.
  static std::vector<double> memory(static_cast<std::size_t>(4 * count + 2 * side));
  double* __restrict x = memory.data();
  double* __restrict r = x + count;
  double* __restrict q = r + count;
  double* __restrict p = q + count + side;
#pragma omp parallel for
  for (int i = 0; i < count; ++i) {
    x[i] = 0;
    r[i] = p[i] = 1;
  }
  const auto dot = [&](const double* a, const double* b) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; ++i) sum += a[i] * b[i];
    return sum;
  };
  double residual = count;
  for (int step = 0; step < steps; ++step) {
#pragma omp parallel for
    for (int first = 0; first < count; first += side) {
      const int last = first + side - 1;
      for (int i = first; i <= last; ++i)
        q[i] = 4 * p[i] - p[i - 1] - p[i + 1] - p[i - side] - p[i + side];
      q[first] += p[first - 1];
      q[last] += p[last + 1];
    }
    const double alpha = residual / dot(p, q);
#pragma omp parallel for
    for (int i = 0; i < count; ++i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    const double before = std::exchange(residual, dot(r, r));
#pragma omp parallel for
    for (int i = 0; i < count; ++i) p[i] = r[i] + residual / before * p[i];
  }
  return residual;
}

double pi(std::int64_t steps) {
  const double step = 1 / static_cast<double>(steps);
  const auto count = static_cast<int>(steps);
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; ++i) {
    const double x = (i + 0.5) * step;
    sum += 4 / (1 + x * x);
  }
  return sum * step;
}

double circle(std::int64_t samples) {
  return mean_over_pairs(samples, [](float x, float y) { return x * x + y * y < 1 ? 1.F : 0.F; });
}

double european_call(std::int64_t samples) {
  const auto payoff = [](float z) {
    return std::fmax(Market::spot * std::exp(Market::drift + Market::sigma * z) - Market::strike,
                     0.F);
  };
  return mean_over_pairs(samples,
                         [&](float u, float v) {
                           const auto z = normals(u, v);
                           return payoff(z[0]) + payoff(z[1]);
                         }) /
         2;
}

double asian_call(std::int64_t paths) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::int64_t first = 0; first < paths; first += batch) {
    std::array<float, batch> level{};
    std::array<float, batch> prices{};
    for (unsigned block = 0; block < Market::days / 4; ++block) {
      Pairs u;
      Pairs v;
      draw(first, block, u, v);
      for (unsigned pair = 0; pair < 2 * batch; pair += batch) {
        for (unsigned i = 0; i < batch; ++i) {
          const auto z = normals(u[pair + i], v[pair + i]);
          const float between = level[i] + Market::daily_drift + Market::daily_sigma * z[0];
          level[i] = between + Market::daily_drift + Market::daily_sigma * z[1];
          prices[i] += std::exp(between) + std::exp(level[i]);
        }
      }
    }
    for (unsigned i = 0; i < std::min<std::int64_t>(batch, paths - first); ++i) {
      sum += std::fmax(Market::spot * prices[i] / Market::days - Market::strike, 0.F);
    }
  }
  return sum / static_cast<double>(paths);
}

double photons(std::int64_t count) {
  std::int64_t through = 0;
#pragma omp parallel for reduction(+ : through)
  for (std::int64_t photon = 0; photon < count; ++photon) {
    float depth = 0;
    float cosine = 1;
    for (unsigned block = 0; scatter(depth, cosine, static_cast<unsigned>(photon), block);) ++block;
    through += depth > Slab::thickness ? 1 : 0;
  }
  return static_cast<double>(through) / static_cast<double>(count);
}

/// Each lane has a stream of its own, and starts a new photon at the step at which one ends.
double photons_in_lanes(std::int64_t count) {
  constexpr int each = 1024;
  std::int64_t through = 0;
#pragma omp parallel for reduction(+ : through) schedule(dynamic)
  for (std::int64_t first = 0; first < count / each; first += batch) {
    std::array<float, batch> depths{};
    std::array<float, batch> cosines{};
    std::array<int, batch> done{};
    cosines.fill(1);
    for (unsigned block = 0, busy = 1; busy != 0; ++block) {
      int passed = 0;
      busy = 0;
      for (unsigned i = 0; i < batch; ++i) {
        float depth = depths[i];
        float cosine = cosines[i];
        const bool goes_on = scatter(depth, cosine, static_cast<unsigned>(first) + i, block);
        const int counts = done[i] < each ? 1 : 0;
        passed += depth > Slab::thickness ? counts : 0;
        busy += static_cast<unsigned>(counts);
        done[i] += goes_on ? 0 : 1;
        depths[i] = goes_on ? depth : 0;
        cosines[i] = goes_on ? cosine : 1;
      }
      through += passed;
    }
  }
  return static_cast<double>(through) / static_cast<double>(count);
}

double histogram(const std::vector<float>& values) {
  std::array<std::uint64_t, 256> storage{};
  std::uint64_t* counts = storage.data();
  const float* data = values.data();
  const std::size_t size = values.size();
#pragma omp parallel for reduction(+ : counts[ : 256])
  for (std::size_t i = 0; i < size; ++i) {
    if (data[i] >= 0 && data[i] <= 1) ++counts[std::min(static_cast<int>(data[i] * 256), 255)];
  }
  return static_cast<double>(storage[128]);
}

}  // namespace speed::openmp
