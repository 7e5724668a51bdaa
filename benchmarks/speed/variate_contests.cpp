// Gamma and Poisson variates, against Boost.Random and GSL. python_peers.py has a GPU's peers.
#include "contest.hpp"
#include "variate_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

/// `parameter` is also the mean.
auto versus(auto draw, double (*peer)(std::int64_t, double), double parameter) {
  return [=](const Device& device) {
    const std::int64_t count = device.is_gpu() ? 1 << 26 : 1 << 24;
    const auto ours = [=] {
      const auto map = [&](auto& rng) { return draw(rng, parameter); };
      return Sum<float>{device}(samples(count, Philox{1}), map) / static_cast<double>(count);
    };
    return Rivals{ours, peer == nullptr ? Run() : Run([=] { return peer(count, parameter); }),
                  parameter};
  };
}

constexpr auto draw_gamma = [](auto& rng, double shape) { return rng.gamma(shape); };
constexpr auto draw_poisson = [](auto& rng, double mean) { return rng.poisson(mean); };

const bool entered = enter(
    "Monte Carlo", {
                       {"gpu", "mean of gamma(2.5)", "", 0, 0, versus(draw_gamma, nullptr, 2.5)},
                       {"gpu", "mean of Poisson(30)", "", 0, 0, versus(draw_poisson, nullptr, 30)},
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
