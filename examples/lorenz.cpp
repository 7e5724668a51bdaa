// Follows an ensemble of Lorenz systems by adaptive steps, and prints bands for each time. They are
// checked by a plain loop with small fixed steps.
#include "jobs/lorenz.hpp"

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <valarray>
#include <vector>

#include "support/example.hpp"

namespace {

constexpr int times = 8;
constexpr float interval = 0.25F;
constexpr float tolerance = 1e-6F;

using State = std::valarray<double>;  // All x, then all y, then all z.

/// The classical Runge-Kutta method, for one interval.
void advance_plainly(State& state) {
  const std::size_t n = state.size() / 3;
  const auto velocity = [n](const State& at) {
    State v(3 * n);
    for (std::size_t x = 0, y = n, z = 2 * n; x < n; ++x, ++y, ++z) {
      v[x] = 10 * (at[y] - at[x]);
      v[y] = at[x] * (28 - at[z]) - at[y];
      v[z] = at[x] * at[y] - 8.0 / 3 * at[z];
    }
    return v;
  };
  constexpr int steps = 100;
  constexpr double h = double{interval} / steps;
  for (int step = 0; step < steps; ++step) {
    const State a = velocity(state);
    const State b = velocity(state + h / 2 * a);
    const State c = velocity(state + h / 2 * b);
    state += h / 6 * (a + 2.0 * (b + c) + velocity(state + h * c));
  }
}

/// The mean error in the bands of the first 101 paths, whose quantiles are paths themselves.
double mean_error() {
  constexpr std::size_t few = 101;
  State state(3 * few);
  for (std::size_t i = 0; i < few; ++i) {
    const auto start = clfold::replay<float>(
        clfold::Philox{1}, i, [](auto& rng) { return lorenz::uncertain_start(rng); });
    for (std::size_t d = 0; d < 3; ++d) state[d * few + i] = start[d];
  }
  double error = 0;
  for (const auto& band : lorenz::bands(few, times, interval, tolerance)) {
    advance_plainly(state);
    std::vector<double> z(std::end(state) - few, std::end(state));
    std::ranges::sort(z);
    error += std::fabs(band[0] - z[5]) + std::fabs(band[1] - z[50]) + std::fabs(band[2] - z[95]);
  }
  return error / (3 * times);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Prints how uncertain the z of a Lorenz system becomes."};
  std::uint64_t paths = 1'000'000;
  example::add_count(app, "--paths", paths, "Paths");
  return example::run(app, argc, argv, [&] {
    std::printf("time       5%%      50%%      95%%\n");
    float time = 0;
    for (const auto& band : lorenz::bands(paths, times, interval, tolerance))
      std::printf("%4.2f %8.3f %8.3f %8.3f\n", time += interval, band[0], band[1], band[2]);
    const double error = mean_error();
    std::printf("a plain loop differs by %.1e\n", error);
    return error < 1e-3 ? 0 : example::failure_status;
  });
}
