// Gamma and Poisson variates, against Boost.Random and GSL. python_peers.py has the GPU's rows.
#include "contest.hpp"
#include "variate_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr std::int64_t count = 1 << 24;

/// `parameter` is also the mean.
auto versus(auto draw, double (*peer)(std::int64_t, double), double parameter) {
  return [=](const Device& device) {
    const auto ours = [=] {
      const auto map = [&](auto& rng) { return draw(rng, parameter); };
      return Sum<float>{device}(samples(count, Philox{1}), map) / double{count};
    };
    return Rivals{ours, [=] { return peer(count, parameter); }, parameter};
  };
}

constexpr auto draw_gamma = [](auto& rng, double shape) { return rng.gamma(shape); };
constexpr auto draw_poisson = [](auto& rng, double mean) { return rng.poisson(mean); };

const bool entered = enter({
    {"cpu", "mean of gamma(2.5)", "Boost.Random with OpenMP", 2, 5,
     versus(draw_gamma, boost_random::gamma_mean, 2.5)},
    {"cpu", "mean of Poisson(30)", "Boost.Random with OpenMP", 2, 5,
     versus(draw_poisson, boost_random::poisson_mean, 30)},
    {"cpu", "mean of gamma(2.5)", "GSL with OpenMP", 2, 5,
     versus(draw_gamma, gsl::gamma_mean, 2.5)},
    {"cpu", "mean of Poisson(30)", "GSL with OpenMP", 2, 5,
     versus(draw_poisson, gsl::poisson_mean, 30)},
});

}  // namespace
}  // namespace speed
