// Value at risk and expected shortfall of a portfolio whose factors follow a Student-t law. No
// scenario is stored, so memory does not grow with their number.
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

constexpr std::array<double, 3> exposures{4, 3, -2};  // Millions lost for each unit of a factor.
constexpr std::array<double, 9> correlations{1, 0.5, 0.2, 0.5, 1, 0.3, 0.2, 0.3, 1};

/// With 4 degrees of freedom, the loss is a multiple of one t variate, and has closed forms.
std::array<double, 2> known_risk(double level) {
  double variance = 0;
  for (std::size_t i = 0; i < 9; ++i)
    variance += exposures[i / 3] * correlations[i] * exposures[i % 3];
  const double root = std::sqrt(4 * level * (1 - level));
  const double t = 2 * std::sqrt(std::cos(std::acos(root) / 3) / root - 1);
  const double tail = std::pow(1 + t * t / 4, -1.5) / 2 / (1 - level);
  return {std::sqrt(variance) * t, std::sqrt(variance) * tail};
}

/// Returns whether the closed forms are near.
bool report(const Device& device, std::uint64_t count) {
  const Correlation<3> correlation{correlations};
  const auto loss = [&](auto& rng) {
    const auto z = rng.normals(correlation);
    const auto spread =
        sqrt(2 / (rng.exponential() + rng.exponential()));  // Of chi-square, over 4.
    return (exposures[0] * z[0] + exposures[1] * z[1] + exposures[2] * z[2]) * spread;
  };
  const auto scenarios = samples(count, Philox{1});
  const std::vector levels{0.99, 0.999};
  const Quantiles<float> quantiles{device};
  const auto risks = quantiles.intervals(scenarios, loss, levels, 0.999);
  const auto shortfalls = quantiles.tail_means(scenarios, loss, levels);

  bool agree = true;
  std::printf("level  value at risk (99.9%% interval)    known  shortfall    known\n");
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto [risk, shortfall] = known_risk(levels[i]);
    const auto [value, low, high] = risks[i];
    std::printf("%.3f  %8.4f (%8.4f to %8.4f) %8.4f   %8.4f %8.4f\n", levels[i], value, low, high,
                risk, shortfalls[i], shortfall);
    agree = agree && low <= risk && risk <= high &&
            std::fabs(shortfalls[i] - shortfall) < 2 * (high - low);
  }
  return agree;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Finds a portfolio's value at risk and expected shortfall, beside their formulas."};
  std::uint64_t count = 1'000'000'000;
  std::string name;
  example::add_count(app, "--scenarios", count, "Scenarios to simulate");
  app.add_option("--device", name, "cpu, gpu, an index or part of a name");
  return example::run(app, argc, argv, [&] {
    return report(name.empty() ? device() : device(name), count) ? 0 : example::failure_status;
  });
}
