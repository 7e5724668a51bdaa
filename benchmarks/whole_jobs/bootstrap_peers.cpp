// A bootstrap and a permutation test with OpenMP.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "draws.hpp"
#include "peers.hpp"

namespace speed::peer {

double bootstrap(const std::vector<float>& data, int count) {
  const auto size = static_cast<std::uint32_t>(data.size());
  const float* values = data.data();
  double total = 0;
  double squares = 0;
#pragma omp parallel for reduction(+ : total, squares) schedule(dynamic)
  for (int resample = 0; resample < count; ++resample) {
    Draws draws(static_cast<std::size_t>(resample));
    double mean = 0;
    for (std::size_t first = 0; first < size; first += Draws::batch) {
      const Draws::Words words = draws.words();
      const std::size_t used = std::min(Draws::batch, size - first);
      float sum = 0;
      // It rejects no word, and so has a bias that `below` has not.
      for (std::size_t j = 0; j < used; ++j)
        sum += values[static_cast<int>(std::uint64_t{words[j]} * size >> 32U)];
      mean += sum;
    }
    mean /= size;
    total += mean;
    squares += mean * mean;
  }
  return std::sqrt((squares - total * total / count) / (count - 1));
}

double paired_p_value(std::vector<float> differences, int count) {
  const float seen = std::accumulate(differences.begin(), differences.end(), 0.F);
  differences.resize((differences.size() + 31) / 32 * 32);
  constexpr int batch = Draws::batch;
  int extreme = 0;
#pragma omp parallel for reduction(+ : extreme) schedule(dynamic, 4)
  for (int first = 0; first < count; first += batch) {
    Draws draws(static_cast<std::size_t>(first));
    Draws::Reals sums{};
    for (std::size_t j = 0; j < differences.size(); j += 32) {
      const Draws::Words words = draws.words();
      const float* next = &differences[j];
#pragma omp simd
      for (std::size_t i = 0; i < Draws::batch; ++i) {
        float sum = sums[i];
#pragma GCC unroll 32
        for (unsigned bit = 0; bit < 32; ++bit) {
          const float difference = next[bit];
          sum = (words[i] & 1U << bit) != 0 ? sum + difference : sum;
        }
        sums[i] = sum;
      }
    }
    for (std::size_t i = 0; i < static_cast<std::size_t>(std::min(batch, count - first)); ++i)
      extreme += std::fabs(seen - 2 * sums[i]) >= std::fabs(seen) ? 1 : 0;
  }
  return 1.0 * extreme / count;
}

}  // namespace speed::peer
