// A gradient beside the value alone.
#include <numeric>

#include "../../examples/support/heston.hpp"
#include "contest.hpp"

namespace speed {
namespace {

using namespace clfold;

Rivals greeks(const Device& device) {
  const MonteCarlo<float> estimator{device};
  const auto source = samples(1e6, Philox{1});
  const auto price = [](auto& rng) { return heston::call(rng, heston::market); };
  return {
      .ours = [=] { return estimator.gradient(source, heston::market, heston::call).value.mean; },
      .peer = [=] { return estimator(source, price).mean; },
      .is_own_peer = true};
}

/// The least squares of a curve through equally spaced nodes.
Rivals curve_fit(const Device& device) {
  const auto misfit = [](auto x, auto y, const auto& nodes) {
    const auto place = x * 999;
    const auto k = cast<int>(place);
    const auto left = nodes[k];
    const auto miss = left + (place - cast<float>(k)) * (nodes[k + 1] - left) - y;
    return miss * miss;
  };
  const Transform<float> draw{device};
  const auto count = size_for(device) / 2;
  const auto points = zip(draw(samples(count, Philox{1})), draw(samples(count, Philox{2})));
  const std::vector<float> nodes = uniform_values<float>(1000);
  const Sum<float> sum{device};
  return {.ours = [=] { return sum.gradient(points, nodes, misfit).value; },
          .peer =
              [=, table = Table(nodes)] {
                return sum(points, [&](auto x, auto y) { return misfit(x, y, table); });
              },
          .is_own_peer = true};
}

/// A call on paths of 252 steps, whose volatility is a curve over the logarithm of the price.
Rivals local_volatility(const Device& device) {
  std::vector<float> places(1000);
  std::vector<float> nodes(1000);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    places[i] = static_cast<float>(i) / 500 - 1;
    nodes[i] = 0.2F - 0.1F * places[i];
  }
  const auto call = [knots = Table(places)](auto& rng, const auto& curve) {
    const auto growth = loop(252, 0.F, [&](auto /*day*/, auto now) {
      const auto size = interpolate(knots, curve, now) * std::sqrt(1.0 / 252);
      return now + size * (rng.normal() - size * 0.5);
    });
    return max(exp(growth) - 1, 0);
  };
  const MonteCarlo<float> estimator{device};
  const auto source = samples(size_for(device) / 256, Philox{1});
  return {.ours = [=] { return estimator.gradient(source, nodes, call).value.mean; },
          .peer =
              [=, table = Table(nodes)] {
                return estimator(source, [&](auto& rng) { return call(rng, table); }).mean;
              },
          .is_own_peer = true};
}

std::vector<Contest> on(const char* kind) {
  const char* peer = "the value alone";
  return {{kind, "Heston's 7 Greeks, 10^6 paths", peer, 0.25, 0.4, greeks},
          {kind, "gradient of a fit to 1,000 nodes", peer, 0.12, 0.25, curve_fit},
          {kind, "gradient of paths through 1,000 nodes", peer, 0.12, 0.25, local_volatility}};
}

const bool entered = enter("Derivatives", on("cpu")) && enter("Derivatives", on("gpu"));

}  // namespace
}  // namespace speed
