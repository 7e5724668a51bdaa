// Prices a ladder of calls under Heston's model from one simulation, beside the semi-analytic
// prices.
#include "support/heston.hpp"

#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "support/example.hpp"

int main(int argc, char** argv) {
  CLI::App app{"Prices calls at many strikes under Heston's model."};
  const example::Flags flags(app);
  std::uint64_t paths = 4'000'000;
  example::add_count(app, "--paths", paths, "Paths of 252 steps");
  return example::run(app, argc, argv, [&] {
    using namespace clfold;
    const std::vector<float> strikes{70, 80, 90, 95, 100, 105, 110, 120, 130};
    const Table table(strikes);
    const Target target = flags.target();
    example::Session session;
    const MonteCarlo<float> estimator{target, session.options({flags.checkpoint, flags.interval})};
    const float discount = std::exp(-heston::market[6]);
    const auto calls = estimator.sweep(
        samples(paths, Philox{1}), strikes.size(),
        [](auto& rng) { return heston::last_price(rng, heston::market); },
        [&](auto price, auto k) { return discount * max(price - table[k], 0); });
    bool agree = true;
    for (std::size_t k = 0; k < strikes.size(); ++k) {
      const std::string name = "strike " + std::to_string(std::lround(strikes[k]));
      constexpr double bias_of_steps = 0.005;
      const double known = heston::semi_analytic_call(heston::market, strikes[k]);
      agree = example::compare(name.c_str(), calls[k], known, bias_of_steps) && agree;
    }
    return agree ? 0 : example::failure_status;
  });
}
