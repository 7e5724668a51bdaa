#include "support/test.hpp"

#include <boost/math/distributions/students_t.hpp>

#include "support/arrangements.hpp"
#include "support/asian.hpp"
#include "support/estimates.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

void check_near(const Estimate<float>& estimate, double exact) {
  CAPTURE(exact);
  CAPTURE(estimate.mean);
  CHECK(std::abs(estimate.mean - exact) <= 4.5 * estimate.standard_error);
}

auto points(std::uint64_t count, std::uint64_t seed = 1) {
  return replicates(32, samples(count, Sobol{seed}));
}

}  // namespace

TEST_CASE("an interval has Student's quantile, and an estimate still binds to four names") {
  for (const std::uint32_t freedom : {1U, 2U, 3U, 8U, 31U, 500U, 501U, 1'000'000U}) {
    for (const double level : {0.01, 0.5, 0.95, 0.999999}) {
      const double t = quantile(boost::math::students_t(freedom), (1 + level) / 2);
      const auto [low, high] = Estimate<double>{1, 2, 7, StoppedBy::count, freedom}.interval(level);
      CHECK(high == doctest::Approx(1 + 2 * t).epsilon(1e-7));
      CHECK(low == doctest::Approx(1 - 2 * t).epsilon(1e-7));
    }
  }
  const Estimate<float> two{0, 1, 2};
  CHECK(two.interval().high == doctest::Approx(12.7062));
  CHECK_THROWS_NAMING(InvalidArgument, "as 0.95 is", two.interval(95));
}

TEST_CASE("over 1,000 seeds, a 95% interval holds an Asian call's price 92 to 98% of the time" *
          test::is_long) {
  const asian::Call call{16};
  int held = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const auto [low, high] = MonteCarlo<float>{}(points(128, seed), call).interval();
    held += low <= call.exact() && call.exact() <= high ? 1 : 0;
  }
  MESSAGE(held, " of 1000 intervals hold");
  CHECK(held >= 920);
  CHECK(held <= 980);
}

TEST_CASE("the interval holds on a jump too, where all replicates may agree" * test::is_long) {
  const auto digital = [](auto& rng) { return rng.normal() > 0.3; };
  int held = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [low, high] =
        MonteCarlo<float>{}(replicates(16, samples(4096, Sobol{seed})), digital).interval();
    held += low <= 0.382088578 && 0.382088578 <= high ? 1 : 0;
  }
  CHECK(held >= 184);
}

TEST_CASE("the interval holds on a jump with a smooth rest" * test::is_long) {
  int held = 0;
  double worst = 0;
  for (const double horizon : {3.0, 5.0, 8.0, 13.0, 21.0}) {
    const auto loss = [&](auto& rng) {
      const auto tau = rng.exponential() / .02;
      return select(tau < horizon, .6 * exp(-.03 * tau), 0);
    };
    const double exact = 0.6 * 0.4 * (1 - std::exp(-0.05 * horizon));
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      const auto found = MonteCarlo<double>{}(replicates(16, samples(16384, Sobol{seed})), loss);
      const auto [low, high] = found.interval();
      held += low <= exact && exact <= high ? 1 : 0;
      worst = std::max(worst, std::fabs(found.mean - exact) / found.standard_error);
    }
  }
  MESSAGE("held ", held, " of 500, and the worst is ", worst, " errors off");
  CHECK(held >= 450);
  CHECK(worst < 6);
}

TEST_CASE("only an output that may jump has an error of at least one sample") {
  constexpr double count = 16 * 4096;
  const auto points = replicates(16, samples(4096, Sobol{1}));
  // The step is far too low to show in the spread of the replicates.
  const auto payoff = [](auto& rng) {
    const auto x = rng.uniform();
    const auto low_step = select(x < 0.3, 1e-9, 0);
    const auto carried = loop(2, x, [&](auto /*step*/, auto now) { return now + low_step; });
    return std::array{x, max(x, 0.001), x + low_step, carried, x + 1e-9 * floor(3 * x)};
  };
  const auto found = MonteCarlo<double>{}(points, payoff);
  const double one_sample = 3 * std::sqrt(1.0 / 12) / count;
  for (const std::size_t smooth : {0U, 1U}) CHECK(found[smooth].standard_error < one_sample / 10);
  for (const std::size_t stepped : {2U, 3U, 4U})
    CHECK(std::fabs(found[stepped].standard_error / one_sample - 1) < 0.01);

  // Inversion and the rounding of a wider draw compare, but do not jump.
  const auto inverted = [](auto& rng) { return normal_cdf(rng.normal()); };
  CHECK(MonteCarlo<double>{}(points, inverted).standard_error < one_sample / 10);
  CHECK(MonteCarlo<float>{}(draw_as<double>(points)).standard_error < one_sample / 10);
}

TEST_CASE("with a bridge, Sobol points have a fifteenth of Monte Carlo's error at most") {
  const asian::Call call;
  const auto quasi = MonteCarlo<float>{}(points(4096), call);
  const auto plain = MonteCarlo<float>{}(samples(32 * 4096, Philox{1}), call);
  MESSAGE("the errors are ", quasi.standard_error, " and ", plain.standard_error);
  check_near(quasi, call.exact());
  check_near(plain, call.exact());
  CHECK(15 * quasi.standard_error < plain.standard_error);
  CHECK(quasi.count == plain.count);
  CHECK(quasi.degrees_of_freedom == 31);
}

TEST_CASE_TEMPLATE("the estimate is that of a host loop over the replicates" * test::is_long, G,
                   Sobol, Philox, Mwc) {
  constexpr std::size_t count = 5;
  for (const std::size_t each : {77U, 96U}) {
    const auto source = replicates(count, samples(each, G{3}));
    const std::vector<float> all = Transform<float>{}(source, test::uneven_walk).to_vector();
    std::array<double, count> means{};
    for (std::size_t i = 0; i < all.size(); ++i)
      means[i / each] += all[i] / static_cast<double>(each);
    CHECK(all[9] == replay<float>(G{3}, 9, test::uneven_walk));
    if (!detail::Quasi<G>)
      CHECK(all[each + 9] == replay<float>(G{3}, (1ULL << 48U) + 9, test::uneven_walk));
    const double mean = std::accumulate(means.begin(), means.end(), 0.0) / count;
    double squares = 0;
    for (const double one : means) squares += (one - mean) * (one - mean);
    const auto add = [](auto& rng, auto& tally) { tally.add(0, test::uneven_walk(rng)); };
    for (const Estimate<float>& estimate :
         {MonteCarlo<float>{}(source, test::uneven_walk),
          std::is_same_v<G, Sobol> ? Tally<float>{}.estimate(source, 1, add)[0]
                                   : MonteCarlo<float>{}(source, test::uneven_walk)}) {
      CHECK(estimate.mean == doctest::Approx(mean));
      CHECK(estimate.standard_error == doctest::Approx(std::sqrt(squares / count / (count - 1))));
      CHECK(estimate.degrees_of_freedom == count - 1);
    }
    if (!std::is_same_v<G, Sobol>) break;
  }
}

TEST_CASE("to a tolerance the points double, on any devices and across a checkpoint" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const asian::Call call{16};
  const Tolerance fine{.absolute = 5e-4};
  const auto expected = MonteCarlo<float>{}(points(1U << 24U), call, fine);
  CHECK(expected.stopped_by == StoppedBy::tolerance);
  CHECK(std::has_single_bit(expected.count));
  test::check_same(MonteCarlo<float>{}(points(expected.count / 32), call), expected);
  CHECK(MonteCarlo<float>{}(points(expected.count / 64), call).standard_error > 5e-4);
  test::check_same(
      MonteCarlo<float, 2>{Options{.launch = {.shape = Shape::gpu}}}(points(1U << 24U), call, fine),
      expected);

  const test::Scratch folder;
  Report report;
  const MonteCarlo<float> saving{test::twins(2),
                                 {.report = &report, .checkpoint = folder.path("points")}};
  const auto rough = saving(points(1U << 24U), call, {.absolute = 3e-3});
  test::check_same(saving(points(1U << 24U), call, fine), expected);
  CHECK(report.resumed == rough.count);
  CHECK(report.shares[0].elements + report.shares[1].elements == expected.count - rough.count);
}

TEST_CASE("replicates work with sweeps and antithetic pairs" * test::is_long) {
  const asian::Call call{16};
  const auto source = antithetic(replicates(7, samples(1000, Sobol{2})));
  const auto path = [&](auto& rng) { return call.bridged(rng)[1]; };
  const auto payoff = [](auto mean, auto k) { return max(mean - (90 + 10 * cast<float>(k)), 0); };
  for (const Options& options : test::both_shapes) {
    const auto ladder = MonteCarlo<float>{options}.sweep(source, 3, path, payoff);
    for (std::size_t k = 0; k < 3; ++k)
      check_near(ladder[k], call.exact(90 + 10 * static_cast<double>(k)));
    test::check_same(ladder[1], MonteCarlo<float>{}(source, call));
  }
}

TEST_CASE("replicates work with gradients, forward and in reverse" * test::is_long) {
  const asian::Call call{16};
  const auto payoff = [&](auto& rng, auto p) {
    const auto steps = rng.brownian(call.dates);
    return max(call.means([&](auto k) { return steps[k]; }, p[0])[1] - 100, 0);
  };
  const auto source = replicates(9, samples(1000, Sobol{2}));
  const auto forward = MonteCarlo<float>{}.gradient(source, std::array{0.2F}, payoff);
  const auto reverse =
      MonteCarlo<float>{test::twins(2)}.gradient(source, std::vector(20, 0.2F), payoff);
  check_near(forward.gradient[0], (call.exact(100, 0.2001) - call.exact(100, 0.1999)) / 2e-4);
  CHECK(forward.gradient[0].standard_error < 0.1);
  test::check_same(reverse.value, forward.value);
  CHECK(reverse.gradient[0].mean == doctest::Approx(forward.gradient[0].mean));
  CHECK(reverse.gradient[0].standard_error == doctest::Approx(forward.gradient[0].standard_error));
  CHECK(reverse.gradient[19].mean == 0);
}

TEST_CASE("a control variate gives the fitted line's value, at any scale") {
  const auto source = samples(1000, Philox{4});
  const auto pair = [](float scale) {
    return [=](auto& rng) {
      const auto u = rng.uniform();
      return std::array{scale * exp(u), u};
    };
  };
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;  // NOLINT(readability-isolate-declaration)
  for (std::uint64_t i = 0; i < 1000; ++i) {
    const auto [value, control] = replay<float>(Philox{4}, i, pair(1));
    x += control - 0.5, y += value;
    xx += (control - 0.5) * (control - 0.5), xy += (control - 0.5) * value,
        yy += double{value} * value;
  }
  const double slope = (xy - x * y / 1000) / (xx - x * x / 1000);
  const double intercept = (y - slope * x) / 1000;
  const double error =
      std::sqrt((yy - intercept * y - slope * xy) / 998 * xx / (1000 * xx - x * x));
  for (const float scale : {1.F, 1e-30F, 1e30F}) {
    const auto estimate = MonteCarlo<float>{}.controlled(source, pair(scale), 0.5);
    CHECK(estimate.mean / scale == doctest::Approx(intercept));
    CHECK(estimate.standard_error / scale / error == doctest::Approx(1).epsilon(1e-4));
    CHECK(estimate.degrees_of_freedom == 998);
  }
  check_near(MonteCarlo<float>{}.controlled(source, pair(1), 0.7), std::expm1(1));  // A wrong mean.
  CHECK(MonteCarlo<float>{}.controlled(source, pair(0), 0.5).standard_error == 0);
  CHECK_THROWS_NAMING(InvalidArgument, "3 samples",
                      MonteCarlo<float>{}.controlled(samples(2, Philox{}), pair(1), 0.5));
  CHECK_THROWS_NAMING(InvalidArgument, "NaN", MonteCarlo<float>{}.controlled(source, pair(1), NAN));
}

TEST_CASE("a control variate helps replicates too, and stops at a tolerance" * test::is_long) {
  const asian::Call call{16};
  const auto both = [&](auto& rng) {
    const auto [arithmetic, geometric] = call.bridged(rng);
    return std::array{max(arithmetic - 100, 0), max(geometric - 100, 0)};
  };
  const auto [fine, control] = MonteCarlo<float>{}(points(1U << 15U, 9), both);
  const auto estimate =
      MonteCarlo<float>{}.controlled(points(1U << 20U), both, call.exact(), {.absolute = 3e-4});
  CHECK(estimate.stopped_by == StoppedBy::tolerance);
  CHECK(std::abs(estimate.mean - fine.mean) <
        4 * std::hypot(estimate.standard_error, fine.standard_error));
  CHECK(2 * estimate.standard_error <
        MonteCarlo<float>{}(points(estimate.count / 32), both)[0].standard_error);
}

TEST_CASE("replicates that would not be independent are refused") {
  CHECK_THROWS_NAMING(InvalidArgument, "2 to 4096", replicates(1, samples(8, Sobol{})));
  CHECK_THROWS_NAMING(InvalidArgument, "scrambled",
                      replicates(2, samples(8, Sobol::unscrambled())));
  CHECK_THROWS_NAMING(InvalidArgument, "2^48", replicates(2, samples(1e15, Philox{})));
  CHECK_THROWS_NAMING(InvalidArgument, "zero", MonteCarlo<float>{}(points(0), asian::Call{}));
}
