// Conjugate gradients with OpenMP. Each sum shares the pass that writes its terms, so a step has
// three.
#include <utility>

#include "../support/parallel.hpp"
#include "poisson.hpp"

namespace speed::peer {

double solve(PoissonGrid& grid) {
  constexpr std::size_t row = PoissonGrid::row;
  const std::size_t size = grid.x.size();
  double* const x = grid.x.data();
  double* const r = grid.r.data();
  double* const q = grid.q.data();
  double* const p = grid.padded_p.data() + row;
  in_parts(size, [=](Part part) {
    for (std::size_t i = part.first; i < part.end; ++i) {
      x[i] = 0;
      r[i] = p[i] = 1;
    }
  });
  auto residual = static_cast<double>(size);
  for (int step = 0; step < PoissonGrid::steps; ++step) {
    const auto apply = [=](std::size_t i) {
      const double* const at = p + i;
      const double centre = *at;
      const double image = 4 * centre - at[-1] - at[1] - *(at - row) - at[row];
      q[i] = image;
      return std::array{centre * image};
    };
    const double alpha = residual / parallel_sums<double>(size, apply)[0];
    const auto descend = [=](std::size_t i) {
      r[i] -= alpha * q[i];
      return std::array{r[i] * r[i]};
    };
    const double before = std::exchange(residual, parallel_sums<double>(size, descend)[0]);
    in_parts(size, [=, beta = residual / before](Part part) {
#pragma omp simd
      for (std::size_t i = part.first; i < part.end; ++i) {
        x[i] += alpha * p[i];
        p[i] = r[i] + beta * p[i];
      }
    });
  }
  return residual;
}

}  // namespace speed::peer
