// Prices a down-and-out call, whose paths stop at the barrier, beside Merton's formula.
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "support/example.hpp"

namespace {

using namespace clfold;

// One year, without interest.
constexpr double spot = 100;
constexpr double strike = 100;
constexpr double barrier = 95;
constexpr double volatility = 0.2;
constexpr int steps = 52;

struct Path {
  Value<float> height;  // The logarithm of the price over the barrier.
  Value<float> survival = 1;
};

/// The barrier is watched all the time, so each step counts the chance of a touch between its ends.
constexpr auto payoff = [](auto& rng) {
  const double variance = volatility * volatility / steps;
  const Path end = loop_while(
      steps, Path{std::log(spot / barrier)}, [](const Path& path) { return path.height > 0; },
      [&](auto /*week*/, const Path& path) {
        const auto next = path.height - variance / 2 + std::sqrt(variance) * rng.normal();
        return Path{next, path.survival * (1 - exp(-2 / variance * path.height * max(next, 0)))};
      });
  return end.survival * max(barrier * exp(end.height) - strike, 0);
};

double black_scholes(double price) {
  const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double d = std::log(price / strike) / volatility + volatility / 2;
  return price * below(d) - strike * below(d - volatility);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Prices a call that is lost if the price falls to a barrier."};
  const example::Flags flags(app);
  std::uint64_t paths = 20'000'000;
  example::add_count(app, "--paths", paths, "Paths of up to 52 steps");
  return example::run(app, argc, argv, [&] {
    const Target target = flags.target();
    example::Session session;
    const MonteCarlo<float> estimator{target, session.options({flags.checkpoint, flags.interval})};
    const double formula =
        black_scholes(spot) - spot / barrier * black_scholes(barrier * barrier / spot);
    return example::compare("down and out", estimator(samples(paths, Philox{1}), payoff), formula)
               ? 0
               : example::failure_status;
  });
}
