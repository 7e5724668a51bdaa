// Conjugate gradients for the problem of poisson.hpp, with clfold.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <utility>
#include <vector>

#include "poisson.hpp"

namespace speed {

class PoissonSolver {
 public:
  PoissonSolver(const clfold::Device& device, std::size_t unknowns)
      : write_(device, {.place = clfold::Place::device}),
        dot_(device, {.place = clfold::Place::device}),
        x_(device, unknowns),
        r_(device, unknowns),
        q_(device, unknowns),
        padded_p_(device, unknowns + 2 * PoissonGrid::row) {}

  /// Starts from 0, and returns the square of the residual.
  double solve() {
    constexpr std::size_t row = PoissonGrid::row;
    const auto from = [&](std::size_t first) { return padded_p_.slice(first, x_.size()); };
    const clfold::Buffer<double> p = from(row);
    const auto stencil = clfold::zip(p, from(row - 1), from(row + 1), from(0), from(2 * row));
    const auto laplacian = [](auto centre, auto left, auto right, auto above, auto below) {
      return 4 * centre - left - right - above - below;
    };
    write_(clfold::indices(x_.size()), [](auto) { return std::array{0.0, 1.0, 1.0}; }, x_, r_, p);
    auto residual = static_cast<double>(x_.size());
    for (int step = 0; step < PoissonGrid::steps; ++step) {
      write_(stencil, laplacian, q_);
      const double alpha = residual / dot_(p, q_);
      write_(clfold::zip(r_, q_), [=](auto r, auto q) { return r - alpha * q; }, r_);
      const double before = std::exchange(residual, dot_(r_, r_));
      const auto advance = [alpha, beta = residual / before](auto x, auto r, auto direction) {
        return std::pair{x + alpha * direction, r + beta * direction};
      };
      write_(clfold::zip(x_, r_, p), advance, x_, p);
    }
    return residual;
  }

  [[nodiscard]] std::vector<double> solution() const { return x_.to_vector(); }

 private:
  clfold::Transform<double> write_;
  clfold::Dot<double> dot_;
  clfold::Buffer<double> x_, r_, q_, padded_p_;
};

}  // namespace speed
