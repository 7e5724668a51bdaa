// Each library draws from its Tausworthe generator, which is quicker than its default. Boost's
// Poisson is quicker in double than in float.
#include "variate_peers.hpp"

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <boost/random/taus88.hpp>
#include <memory>

#include <gsl/gsl_randist.h>
#include <gsl/gsl_rng.h>

namespace speed {
namespace {

/// `start(seed)` returns a function that draws. `count` is a multiple of the batch.
template <class Start>
double mean_of(std::int64_t count, const Start& start) {
  constexpr std::int64_t batch = 1 << 14;
  double sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
  for (std::int64_t first = 0; first < count; first += batch) {
    auto draw = start(static_cast<std::uint32_t>(first / batch + 1) * 0x9E3779B9U);
    for (std::int64_t i = 0; i < batch; ++i) sum += draw();
  }
  return sum / static_cast<double>(count);
}

template <class Distribution>
double boost_mean(std::int64_t count, const Distribution& distribution) {
  return mean_of(count, [&](std::uint32_t seed) {
    return [own = distribution, engine = boost::random::taus88(seed)]() mutable {
      return own(engine);
    };
  });
}

template <class Draw>
double gsl_mean(std::int64_t count, const Draw& draw) {
  return mean_of(count, [&](std::uint32_t seed) {
    const std::shared_ptr<gsl_rng> engine(gsl_rng_alloc(gsl_rng_taus2), gsl_rng_free);
    gsl_rng_set(engine.get(), seed);
    return [=] { return draw(engine.get()); };
  });
}

}  // namespace

namespace boost_random {

double gamma_mean(std::int64_t count, double shape) {
  return boost_mean(count, boost::random::gamma_distribution<double>(shape));
}

double poisson_mean(std::int64_t count, double mean) {
  return boost_mean(count, boost::random::poisson_distribution<int, double>(mean));
}

}  // namespace boost_random

namespace gsl {

double gamma_mean(std::int64_t count, double shape) {
  return gsl_mean(count, [=](gsl_rng* engine) { return gsl_ran_gamma(engine, shape, 1); });
}

double poisson_mean(std::int64_t count, double mean) {
  return gsl_mean(count, [=](gsl_rng* engine) { return gsl_ran_poisson(engine, mean); });
}

}  // namespace gsl
}  // namespace speed
