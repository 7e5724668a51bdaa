// Prices a European call, which Black and Scholes's formula can check, and an Asian call, which has
// no such formula.
#include <cinttypes>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <string>
#include <tuple>

#include "support/example.hpp"

namespace {

struct Contract {
  double spot = 100;
  double strike = 100;
  double rate = 0.05;
  double volatility = 0.2;
  double years = 1;
};

/// The discounted payoff on the last price.
auto european_call(const Contract& c) {
  const double drift = (c.rate - (c.volatility * c.volatility / 2)) * c.years;
  const double sigma = c.volatility * std::sqrt(c.years);
  const double discount = std::exp(-c.rate * c.years);
  return [=](auto& rng) {
    return discount * max((c.spot * exp(drift + (sigma * rng.normal()))) - c.strike, 0);
  };
}

/// The discounted payoff on the mean of the prices at the ends of equal steps.
auto asian_call(const Contract& c, int steps) {
  const double drift = (c.rate - (c.volatility * c.volatility / 2)) * c.years / steps;
  const double sigma = c.volatility * std::sqrt(c.years / steps);
  const double discount = std::exp(-c.rate * c.years);
  return [=](auto& rng) {
    const auto [last, sum] = clfold::loop(steps, std::tuple{0.0F, 0.0F}, [&](auto, auto path) {
      const auto growth = std::get<0>(path) + drift + (sigma * rng.normal());
      return std::tuple{growth, std::get<1>(path) + exp(growth)};
    });
    return discount * max((sum * (c.spot / steps)) - c.strike, 0);
  };
}

double black_scholes(const Contract& c) {
  const auto normal_cdf = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double sigma = c.volatility * std::sqrt(c.years);
  const double d1 = ((std::log(c.spot / c.strike) + (c.rate * c.years)) / sigma) + (sigma / 2);
  return (c.spot * normal_cdf(d1)) -
         (c.strike * std::exp(-c.rate * c.years) * normal_cdf(d1 - sigma));
}

struct Settings : example::Flags {
  using Flags::Flags;

  Contract contract;
  std::uint64_t samples = 100'000'000;
  std::uint64_t paths = 1'000'000;
  std::uint64_t seed = 1;
  double tolerance = 0;
};

int price_both(const Settings& settings) {
  const clfold::Target target = settings.target();
  example::Session session;
  const auto price = [&](const char* name, std::uint64_t count, auto payoff,
                         const std::string& file) {
    const clfold::MonteCarlo<float> monte_carlo{target, session.options({file, settings.interval})};
    const auto source = clfold::samples(count, clfold::Philox{settings.seed});
    const auto estimate = settings.tolerance == 0
                              ? monte_carlo(source, payoff)
                              : monte_carlo(source, payoff, {.absolute = settings.tolerance});
    session.erase_bar();
    std::printf("%-10s %.5f +- %.5f from %" PRIu64 " paths (bits %a)\n", name, estimate.mean,
                estimate.standard_error, estimate.count, estimate.mean);
    session.print_report();
    return estimate;
  };

  const Contract& contract = settings.contract;
  const std::string& file = settings.checkpoint;
  const auto european = price("European", settings.samples, european_call(contract), file);
  const double exact = black_scholes(contract);
  std::printf("formula    %.5f by Black-Scholes, %.1f standard errors away\n\n", exact,
              std::fabs(european.mean - exact) / european.standard_error);
  // A checkpoint holds one job.
  price("Asian", settings.paths, asian_call(contract, 252), file.empty() ? file : file + ".asian");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Prices a European call and a 252-step Asian call by Monte Carlo."};
  Settings settings{app};
  app.footer("With --checkpoint FILE, the Asian call is saved in FILE.asian.");
  app.option_defaults()->always_capture_default();
  example::add_count(app, "--samples", settings.samples, "Paths of the European call");
  example::add_count(app, "--paths", settings.paths, "Paths of the Asian call");
  app.add_option("--seed", settings.seed, "The same seed gives the same bits on every device");
  app.add_option("--tolerance", settings.tolerance, "Stop early at this standard error");
  Contract& contract = settings.contract;
  app.add_option("--spot", contract.spot, "Today's price")->check(CLI::PositiveNumber);
  app.add_option("--strike", contract.strike, "The strike price")->check(CLI::PositiveNumber);
  app.add_option("--rate", contract.rate, "The yearly interest rate");
  app.add_option("--volatility", contract.volatility, "The yearly volatility")
      ->check(CLI::PositiveNumber);
  app.add_option("--years", contract.years, "The time to expiry")->check(CLI::PositiveNumber);
  return example::run(app, argc, argv, [&] { return price_both(settings); });
}
