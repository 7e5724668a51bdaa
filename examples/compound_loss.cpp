// An insurer's loss in one year: a Poisson number of claims, each of a gamma size.
#include <array>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <string>

#include "support/example.hpp"

namespace {

using namespace clfold;

struct Portfolio {
  double claims = 3;  // The mean number in a year.
  double shape = 2;
  double scale = 500;
  double retention = 6000;  // A reinsurer pays what the year's loss exceeds this by.
};

void report(const Device& device, const Portfolio& portfolio, std::uint64_t years) {
  const auto one_year = [&](auto& rng) {
    const auto loss = loop(rng.poisson(portfolio.claims), 0.F, [&](auto /*claim*/, auto sum) {
      return sum + portfolio.scale * rng.gamma(portfolio.shape);
    });
    const auto excess = max(loss - portfolio.retention, 0);
    return std::array{loss, cast<float>(excess > 0), excess};
  };
  const auto [loss, chance, premium] =
      MonteCarlo<float>{device}(samples(years, Philox{1}), one_year);
  const auto print = [](const char* name, const Estimate<float>& estimate) {
    std::printf("%-18s %.6g +- %.2g\n", name, estimate.mean, estimate.standard_error);
  };
  print("mean loss", loss);
  print("chance of excess", chance);
  print("stop-loss premium", premium);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Simulates a compound Poisson loss, and prices a stop-loss cover on it."};
  Portfolio portfolio;
  std::uint64_t years = 10'000'000;
  std::string name;
  app.option_defaults()->always_capture_default();
  app.add_option("--claims", portfolio.claims, "The mean number of claims in a year");
  app.add_option("--shape", portfolio.shape, "The gamma shape of a claim");
  app.add_option("--scale", portfolio.scale, "The gamma scale of a claim")
      ->check(CLI::PositiveNumber);
  app.add_option("--retention", portfolio.retention, "The loss at which the cover starts");
  example::add_count(app, "--years", years, "Years to simulate");
  app.add_option("--device", name, "cpu, gpu, an index or part of a name");
  return example::run(app, argc, argv, [&] {
    report(name.empty() ? device() : device(name), portfolio, years);
    return 0;
  });
}
