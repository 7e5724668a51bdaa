// Conjugate gradients on Poisson's equation over a square of 10^6 unknowns, against OpenMP.
#include <utility>

#include "contest.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr int side = 1000;
constexpr int unknowns = side * side;
constexpr int steps = 20;

/// Returns the square of the residual. Both sides keep their vectors from run to run.
Rivals solver(const Device& device) {
  const auto vector = [&] { return Buffer<double>(device, unknowns); };
  const auto ours = [x = vector(), r = vector(), p = vector(), q = vector(),
                     write = Transform<double>{device}, dot = Dot<double>{device}] {
    const auto laplacian = [&](auto index) {
      const auto i = cast<int>(index);
      const auto column = cast<unsigned>(i) % constant(side);
      return 4 * p[i] - select(column > 0, p[i - 1], 0) - select(column < side - 1, p[i + 1], 0) -
             select(i >= side, p[i - side], 0) - select(i < unknowns - side, p[i + side], 0);
    };
    write(indices(unknowns), [](auto) { return std::array{0.0, 1.0, 1.0}; }, x, r, p);
    double residual = unknowns;
    for (int step = 0; step < steps; ++step) {
      write(indices(unknowns), laplacian, q);
      const double alpha = residual / dot(p, q);
      write(
          zip(x, r, p, q),
          [&](auto xi, auto ri, auto pi, auto qi) {
            return std::pair{xi + alpha * pi, ri - alpha * qi};
          },
          x, r);
      const double before = std::exchange(residual, dot(r, r));
      write(zip(r, p), [&](auto ri, auto pi) { return ri + residual / before * pi; }, p);
    }
    return residual;
  };
  return {ours, [] { return openmp::conjugate_gradients(side, steps); },
          openmp::conjugate_gradients(side, steps)};
}

const bool entered = enter(
    "Small calls", {{"cpu", "20 steps of conjugate gradients", "OpenMP", 1 / 1.3, 1, solver}});

}  // namespace
}  // namespace speed
