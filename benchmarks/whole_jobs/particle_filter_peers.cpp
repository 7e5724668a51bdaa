// The particle filter with OpenMP, in one parallel region. Resampling needs no search: each
// particle marks its first child, and a running maximum fills the gaps.
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

#include "../support/seeded.hpp"
#include "draws.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

/// Calls `body(i, z)` with a normal `z` for each `i` below `count`.
template <class Body>
void with_normals(Draws& draws, int count, Body body) {
  constexpr int batch = Draws::batch;
  for (int first = 0; first < count; first += batch) {
    const Draws::Reals z = draws.normals();
    const float* normals = z.data();
    const int size = std::min(batch, count - first);
#pragma omp simd
    for (int i = 0; i < size; ++i) body(first + i, normals[i]);
  }
}

float least_square(const float* x, int count, float y) {
  float least = std::numeric_limits<float>::max();
  for (int i = 0; i < count; ++i) least = std::min(least, (x[i] - y) * (x[i] - y));
  return least;
}

/// Returns the last of the running sums of the weights.
float running_weights(const float* x, int count, float y, float least, float rate, float* sums) {
#pragma omp simd
  for (int i = 0; i < count; ++i) sums[i] = std::exp(rate * ((x[i] - y) * (x[i] - y) - least));
  float sum = 0;
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < count; ++i) {
    sum += sums[i];
#pragma omp scan inclusive(sum)
    sums[i] = sum;
  }
  return sum;
}

/// Particle `i` has the children up to `start + scale * sums[i]`.
void find_parents(const float* sums, int count, float start, float scale, int children, int* ends,
                  int* parents) {
#pragma omp simd
  for (int i = 0; i < count; ++i)
    ends[i] = std::min(static_cast<int>(start + scale * sums[i]), children);
  std::fill_n(parents, children, 0);
  for (int i = 1; i < count; ++i) parents[ends[i - 1]] = i;
  int parent = 0;
#pragma omp simd reduction(inscan, max : parent)
  for (int i = 0; i < children; ++i) {
    parent = parents[i] > parent ? parents[i] : parent;
#pragma omp scan inclusive(parent)
    parents[i] = parent;
  }
}

}  // namespace

double particle_filter(const std::vector<float>& seen, int count, float memory, float noise) {
  const auto size = static_cast<std::size_t>(count);
  const int threads = omp_get_max_threads();
  static Aligned<float> states;
  states.resize(2 * size);
  std::vector<float> leasts(static_cast<std::size_t>(threads));
  std::vector<double> totals(leasts.size());
  const float rate = -0.5F / (noise * noise);
  double result = 0;
#pragma omp parallel
  {
    const int own = omp_get_thread_num();
    const int first = count / threads * own;
    const int mine = own + 1 == threads ? count - first : count / threads;
    thread_local Aligned<float> sums;
    thread_local Aligned<int> ends;
    thread_local Aligned<int> parents;
    sums.resize(size);
    ends.resize(size);
    parents.resize(size + 1);
    const auto slot = static_cast<std::size_t>(own);
    Draws draws(slot);
    std::mt19937 offsets(1);
    float* x = states.data();
    float* moved = x + count;
    with_normals(draws, mine, [=](int i, float z) { x[first + i] = z; });
    for (const float y : seen) {
      leasts[slot] = least_square(x + first, mine, y);
#pragma omp barrier
      const float least = *std::min_element(leasts.begin(), leasts.end());
      totals[slot] = running_weights(x + first, mine, y, least, rate, sums.data());
#pragma omp barrier
      const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
      if (own == 0) result += std::log(total / count) + rate * least;
      const double offset = std::uniform_real_distribution<double>{0, 0.999}(offsets);
      const auto edge = [&](int thread) {
        return std::accumulate(totals.begin(), totals.begin() + thread, 0.0) / total * count +
               offset;
      };
      const int child = static_cast<int>(edge(own));
      const int children = (own + 1 == threads ? count : static_cast<int>(edge(own + 1))) - child;
      find_parents(sums.data(), mine, static_cast<float>(edge(own) - child),
                   static_cast<float>(count / total), children, ends.data(), parents.data());
      with_normals(draws, children,
                   [memory, out = moved + child, old = x + first, from = parents.data()](
                       int i, float z) { out[i] = memory * old[from[i]] + z; });
      std::swap(x, moved);
#pragma omp barrier
    }
  }
  return result -
         static_cast<double>(seen.size()) * std::log(noise * std::sqrt(2 * std::numbers::pi));
}

}  // namespace speed::peer
