// The price of a call under Heston's model and its seven Greeks, from one run. They stand beside
// the semi-analytic price and its differences.
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>

#include "support/example.hpp"
#include "support/heston.hpp"

namespace {

double difference(std::size_t k) {
  const double step = 1e-4 * std::fabs(heston::market.at(k));
  const auto moved = [&](double by) {
    std::array<double, 7> market{};
    std::ranges::copy(heston::market, market.begin());
    market.at(k) += by;
    return heston::semi_analytic_call(market, 100);
  };
  return (moved(step) - moved(-step)) / (2 * step);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Computes the Greeks of a call under Heston's model."};
  const example::Flags flags(app);
  std::uint64_t paths = 1'000'000;
  example::add_count(app, "--paths", paths, "Paths of 252 steps");
  return example::run(app, argc, argv, [&] {
    using namespace clfold;
    const Target target = flags.target();
    example::Session session;
    const MonteCarlo<float> estimator{target, session.options({flags.checkpoint, flags.interval})};
    const auto greeks = estimator.gradient(samples(paths, Philox{1}), heston::market, heston::call);
    const auto compare = [](const char* name, const Estimate<float>& found, double known) {
      constexpr double bias_of_steps = 0.005;
      return example::compare(name, found, known, bias_of_steps * std::fabs(known));
    };
    bool agree = compare("price", greeks.value, heston::semi_analytic_call(heston::market, 100));
    for (std::size_t k = 0; k < heston::names.size(); ++k)
      agree = compare(heston::names.at(k), greeks.gradient[k], difference(k)) && agree;
    return agree && !greeks.may_jump ? 0 : example::failure_status;
  });
}
