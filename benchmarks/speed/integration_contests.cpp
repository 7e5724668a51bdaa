// 100,000 integrals that differ in a parameter, against Boost.Math with OpenMP on the CPU.
#include <cmath>
#include <stdexcept>
#include <vector>

#include "contest.hpp"
#include "integration_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr double limit = 4;
constexpr double tolerance = 1e-10;

/// A vector is as slow as its hardest lane, so shuffled parameters are the worse case.
template <bool Shuffled, class F, class Peer, class Exact>
Rivals family(const Device& device, double low, double high, F f, Peer peer, Exact exact) {
  std::vector<double> parameters(100'000);
  long double expected = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const double step = Shuffled ? 0.6180339887498949 : 1e-5;
    parameters[i] = low + (high - low) * std::fmod(static_cast<double>(i) * step, 1);
    expected += exact(parameters[i]);
  }
  const auto ours = [=] {
    double sum = 0;
    for (const auto& result :
         Integrate<double>{device}(f, 0, limit, parameters, {.relative = tolerance})) {
      if (!result.converged) throw std::runtime_error("an integral did not converge");
      sum += result.value;
    }
    return sum;
  };
  return {ours, [=] { return peer(parameters, limit, tolerance); }, static_cast<double>(expected)};
}

template <bool Shuffled>
Rivals damped_waves(const Device& device) {
  return family<Shuffled>(
      device, 0, 10, [](auto x, auto p) { return exp(-x) * cos(p * x); }, boost_math::damped_waves,
      [](double p) {
        return (1 + std::exp(-limit) * (p * std::sin(p * limit) - std::cos(p * limit))) /
               (1 + p * p);
      });
}

/// So cheap an integrand that the rule's own arithmetic and the host's share show.
Rivals peaks(const Device& device) {
  return family<false>(
      device, 0.01, 1, [](auto x, auto p) { return 1 / (p * p + x * x); }, boost_math::peaks,
      [](double p) { return std::atan(limit / p) / p; });
}

const bool entered = enter({
    {"cpu", "integrals, damped waves", "Boost.Math", 2, 0, damped_waves<false>},
    {"cpu", "integrals, damped waves, shuffled", "Boost.Math", 2, 0, damped_waves<true>},
    {"cpu", "integrals, rational peaks", "Boost.Math", 0.6, 1, peaks},
    {"gpu", "integrals, damped waves", "Boost.Math on the CPU", 2, 0, damped_waves<false>},
    {"gpu", "integrals, damped waves, shuffled", "Boost.Math on the CPU", 2, 0, damped_waves<true>},
    {"gpu", "integrals, rational peaks", "Boost.Math on the CPU", 1, 3, peaks},
});

}  // namespace
}  // namespace speed
