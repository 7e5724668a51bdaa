// Poisson's equation on a grid whose rows wrap, and conjugate gradients for it with OpenMP.
#pragma once

#include "../support/seeded.hpp"

namespace speed {

/// The right-hand side is 1. The direction has a row of zeros at each end, so the stencil tests
/// nothing.
struct PoissonGrid {
  static constexpr std::size_t row = 1000;
  static constexpr int steps = 50;  ///< Of one solve. Beside so many, its start costs little.

  explicit PoissonGrid(std::size_t unknowns)
      : x(unknowns), r(unknowns), q(unknowns), padded_p(unknowns + 2 * row) {}

  Aligned<double> x, r, q, padded_p;
};

namespace peer {
/// Starts from 0, and returns the square of the residual.
double solve(PoissonGrid& grid);
}  // namespace peer

}  // namespace speed
