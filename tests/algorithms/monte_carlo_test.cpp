#include "support/test.hpp"

#include <numbers>

using namespace clfold;

namespace {

const auto call_payoff = [](auto& rng) {
  return max(100 * exp(0.03 + 0.2 * rng.normal()) - 100, 0);
};

double black_scholes_mean() {
  const auto below = [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; };
  return 100 * std::exp(0.05) * below(0.35) - 100 * below(0.15);
}

}  // namespace

TEST_CASE("about 95% of 1,000 intervals hold the Black-Scholes value") {
  const MonteCarlo<float> monte_carlo;
  int held = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const Estimate<float> price = monte_carlo(samples(5000, Philox{seed}), call_payoff);
    held += std::fabs(price.mean - black_scholes_mean()) < 1.96 * price.standard_error ? 1 : 0;
  }
  CHECK(held > 925);
  CHECK(held < 975);
}

TEST_CASE("a seed gives the same bits whatever the width and launch" * test::is_long) {
  const auto bits = [](const auto& monte_carlo) {
    const Estimate<float> price = monte_carlo(samples(100003, Philox{1}), call_payoff);
    return std::tuple{price.mean, price.standard_error, price.count};
  };
  // Every device must give these.
  const std::tuple known{0x1.6076aap+3F, 0x1.91d424p-5F, std::uint64_t{100003}};
  CHECK(bits(MonteCarlo<float>{}) == known);
  CHECK(bits(MonteCarlo<float>{Options{.launch = {.work_items = 1}}}) == known);
  CHECK(bits(MonteCarlo<float, 2>{Options{.launch = {.shape = Shape::gpu}}}) == known);
}

TEST_CASE("antithetic pairs mirror every variate") {
  const auto all = MonteCarlo<double, 4>{}(antithetic(samples(1000, Philox{2})), [](auto& rng) {
    const auto walk = loop(3, 0.0, [&](auto, auto sum) { return sum + rng.normal(); });
    return std::tuple{walk, rng.uniform(), rng.below(7)};
  });
  CHECK(all[0].mean == 0);
  CHECK(all[1].mean == doctest::Approx(0.5).epsilon(1e-15));
  CHECK(all[2].mean == 3);
  for (const auto& estimate : all) CHECK(estimate.standard_error < 1e-15);
}

TEST_CASE("a run to a tolerance equals a plain run of its count, and says what ended it") {
  const MonteCarlo<float> monte_carlo;
  const auto met = monte_carlo(samples(1LL << 40, Philox{3}), call_payoff, {.absolute = 0.006});
  CHECK(met.stopped_by == StoppedBy::tolerance);
  CHECK(met.standard_error <= 0.006);
  CHECK(met.count == 7340032);  // The payoff's deviation is 15.47, so 6.65 million are needed.
  CHECK(met.mean == monte_carlo(samples(met.count, Philox{3}), call_payoff).mean);
  CHECK(monte_carlo(samples(1 << 30, Philox{3}), call_payoff, {.relative = 0.01}).count == 32768);

  const auto capped = monte_carlo(samples(10001, Philox{3}), call_payoff, {.absolute = 0.006});
  CHECK(capped.stopped_by == StoppedBy::count);
  CHECK(capped.count == 10001);
}

TEST_CASE("a NaN payoff ends the run, and a rare event is waited for") {
  const auto run = [](float rare, float payoff) {
    return MonteCarlo<float>{}(samples(1LL << 60, Philox{}),
                               [=](auto& rng) { return select(rng.bernoulli(rare), payoff, 0); },
                               {.relative = 0.5});
  };
  const auto broken = run(0.5, std::numeric_limits<float>::quiet_NaN());
  CHECK(std::isnan(broken.mean));
  CHECK(broken.stopped_by == StoppedBy::not_finite);
  CHECK(run(2e-6F, 1).mean > 0);
  CHECK(run(0, 1).stopped_by == StoppedBy::tolerance);
}

TEST_CASE("bad input is refused by name") {
  const MonteCarlo<float> monte_carlo;
  const auto some = samples(10, Philox{});
  CHECK_THROWS_NAMING(InvalidArgument, "zero", monte_carlo(samples(0, Philox{}), call_payoff));
  CHECK_THROWS_NAMING(InvalidArgument, "absolute tolerance is negative",
                      monte_carlo(some, call_payoff, {.absolute = -1}));
  CHECK_THROWS_NAMING(InvalidArgument, "relative tolerance is NaN",
                      monte_carlo(some, call_payoff, {.relative = std::nan("")}));
}

TEST_CASE("the standard error of a tiny payoff does not underflow") {
  const auto tiny = [](auto& rng) { return 1e-20 * rng.normal(); };
  const float error = MonteCarlo<float>{}(samples(1 << 20, Philox{1}), tiny).standard_error;
  CHECK(std::abs(error / (1e-20 / 1024) - 1) < 0.01);
}

TEST_CASE("without a payoff, a run takes the source's own elements") {
  const MonteCarlo<double> run{Options{.place = Place::host}};
  const Estimate<double> of_data = run(std::vector{1.0, 3.0});
  CHECK(of_data.mean == 2);
  CHECK(of_data.standard_error == 1);
  const auto uniform = samples(1U << 20U, Philox{1});
  const Estimate<double> rough = run(uniform, {.absolute = 0.01});
  CHECK(rough.stopped_by == StoppedBy::tolerance);
  CHECK(std::fabs(rough.mean - 0.5) < 4 * rough.standard_error);
  CHECK(run(uniform, Tolerance{.absolute = 0.01}).count == rough.count);
  CHECK(run(uniform, {.absolute = 0.01}, LeastCount{10'000}).count >= 10'000);
}
