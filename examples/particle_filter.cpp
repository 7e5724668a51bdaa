// Finds the likelihood of a time series by a particle filter, beside Kalman's exact one.
#include "jobs/particle_filter.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "support/example.hpp"

namespace {

double kalman(const particles::LinearGaussian& model, const std::vector<float>& seen) {
  double mean = 0;
  double variance = 1;
  double total = 0;
  for (const float y : seen) {
    const double spread = variance + model.noise * model.noise;
    total -= (std::log(2 * std::numbers::pi * spread) + (y - mean) * (y - mean) / spread) / 2;
    const double gain = variance / spread;
    mean = model.memory * (mean + gain * (y - mean));
    variance = model.memory * model.memory * variance * (1 - gain) + 1;
  }
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Filters 200 steps of a linear Gaussian model."};
  int count = 100'000;
  app.add_option("--particles", count, "Particles")
      ->check(CLI::Range(1, 1 << 23))
      ->capture_default_str();
  return example::run(app, argc, argv, [&] {
    const particles::LinearGaussian model;
    const std::vector<float> seen = model.observations(200);
    const double estimate = particles::log_likelihood(model, seen, count);
    // A step of this model adds about 2 / count to the estimate's variance.
    const double error = std::sqrt(2.0 * static_cast<double>(seen.size()) / count);
    return example::compare("likelihood", estimate, error, kalman(model, seen))
               ? 0
               : example::failure_status;
  });
}
