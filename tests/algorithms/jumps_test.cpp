// Gradients of means and integrals whose paths jump, or only seem to.
#include "support/test.hpp"

#include <numbers>

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;

namespace {

using Names = std::vector<std::string>;
using Numbers = std::vector<std::size_t>;

double density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }
double below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

template <class T>
void check_near(const Estimate<T>& found, double expected, double relative_error = 0.05) {
  CAPTURE(found.mean);
  CAPTURE(expected);
  CHECK(std::fabs(found.mean - expected) < 4 * found.standard_error);
  CHECK(found.standard_error < relative_error * std::fabs(expected));
}

constexpr auto digital = [](auto& rng, auto p) { return p[0] + rng.normal() * p[1] > 0; };

constexpr auto asset_or_nothing = [](auto& rng, auto p) {
  const auto end = p[0] * exp(p[1] * rng.normal() - p[1] * p[1] / 2);
  return select(end > 100, end, 0);
};

/// Whether a walk of two steps stays below the barrier.
constexpr auto survives = [](auto& rng, auto p) {
  const auto step = [&](auto /*day*/, auto state) {
    const auto next = state.first + rng.normal();
    return std::pair{next, select(next < p[0], state.second, 0)};
  };
  return loop(2, std::pair{0.F, 1.F}, step).second;
};

constexpr auto arrivals = [](auto& rng, auto p) { return rng.poisson(p[0]); };

/// How many of 100 seeds have the true derivative in their 95% interval.
int covered(const auto& map, const std::vector<float>& parameters, double expected) {
  int inside = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto source = samples(20'000, Philox{seed});
    const auto [low, high] =
        MonteCarlo<float, 8>{}.gradient(source, parameters, map).gradient[0].interval();
    inside += low <= expected && expected <= high ? 1 : 0;
  }
  return inside;
}

/// The derivatives along the paths, which a sum has no reason to change.
void check_pathwise(const auto& map, const std::vector<float>& parameters) {
  const auto source = samples(1 << 16, Philox{3});
  const auto mean = MonteCarlo<float, 4>{}.gradient(source, parameters, map);
  CHECK(mean.may_jump);
  CHECK(mean.differenced.empty());
  const auto sum = Sum<float, 4>{}.gradient(source, parameters, map);
  for (std::size_t k = 0; k < parameters.size(); ++k)
    CHECK(mean.gradient[k].mean == doctest::Approx(sum.gradient[k] / (1 << 16)).epsilon(1e-5));
}

}  // namespace

TEST_CASE("a digital has its delta at any scale, and the result says how") {
  const MonteCarlo<float, 8> run;
  const auto source = samples(200'000, Philox{1});
  for (const float scale : {1.F, 1e-6F, 1e6F}) {
    CAPTURE(scale);
    const auto found = run.gradient(source, std::vector{0.F, scale}, digital);
    check_near(found.gradient[0], density(0) / scale);
    CHECK(found.may_jump);
    CHECK(found.jump_operations == Names{"comparison"});
    CHECK(found.differenced.at(0) == 0);
  }
  const auto rare = run.gradient(source, std::vector{-3.5F, 1.F}, digital);
  check_near(rare.gradient[0], density(3.5), 0.3);
  check_near(rare.gradient[1], 3.5 * density(3.5), 0.3);
  const auto sum = Sum<float>{}.gradient(source, std::vector{0.F, 1.F}, digital);
  CHECK(sum.gradient == std::vector{0.F, 0.F});
  CHECK(sum.may_jump);
}

TEST_CASE("the intervals of digitals, barriers, asset-or-nothing calls and counts cover" *
          test::is_long) {
  // 88 is three standard deviations below 95.
  CHECK(covered(digital, {0.5F, 1.F}, density(0.5)) >= 88);
  CHECK(covered(asset_or_nothing, {100.F, 0.2F}, below(0.1) + density(0.1) / 0.2) >= 88);
  const double root = std::numbers::sqrt2;
  CHECK(covered(survives, {1.F}, density(1) / 2 + density(1 / root) / root * below(1 / root)) >=
        88);
  CHECK(covered(arrivals, {3.F}, 1) >= 88);
  CHECK(covered(arrivals, {40.F}, 1) >= 88);
  CHECK(covered(arrivals, {0.02F}, 1) >= 88);
}

TEST_CASE("a jump without a comparison, a fine staircase and a slope's own jump all count" *
          test::is_long) {
  const MonteCarlo<float, 4> run;
  const auto source = samples(200'000, Philox{2});
  const auto sign = run.gradient(source, std::array{0.F}, [](auto& rng, auto p) {
    const auto z = p[0] + rng.normal();
    return z / abs(z);
  });
  check_near(sign.gradient[0], 2 * density(0));
  CHECK(sign.jump_operations == Names{"division"});

  const auto stairs = run.gradient(source, std::array{0.F}, [](auto& rng, auto p) {
    const auto z = p[0] + rng.normal();
    return z + floor(z * 10'000) / 10'000;
  });
  check_near(stairs.gradient[0], 2);
  CHECK(stairs.jump_operations == Names{"floor"});

  const auto gamma = run.gradient(source, std::array{100.F}, [](auto& rng, auto p) {
    const auto growth = exp(0.2F * rng.normal() - 0.02F);
    return derivative([&](auto spot) { return max(spot * growth - 100, 0); }, p[0]);
  });
  check_near(gamma.gradient[0], density(0.1) / 20);
  CHECK(gamma.jump_operations == Names{"max"});
}

TEST_CASE("a jump is found whatever the parameter's unit and its other effects" * test::is_long) {
  const MonteCarlo<double, 4> run;
  const auto source = samples(300'000, Philox{1});
  const auto range = run.gradient(source, std::vector{0.03}, [](auto& rng, auto p) {
    const auto rate = p[0] + 0.01 * rng.normal();
    return rate > 0.02 && rate < 0.045;
  });
  check_near(range.gradient[0], (density(1) - density(1.5)) / 0.01, 0.1);

  const auto protection = run.gradient(source, std::vector{0.02}, [](auto& rng, auto p) {
    const auto time = rng.exponential() / p[0];
    return select(time < 5, 0.6 * exp(-0.03 * time), 0);
  });
  check_near(protection.gradient[0], 0.6 * (12 * -std::expm1(-0.25) + 2 * std::exp(-0.25)));

  const auto discounted = [](auto& rng, auto p) {
    const auto growth = (p[1] - p[2] * p[2] / 2) * p[3] + p[2] * sqrt(p[3]) * rng.normal();
    return exp(-p[1] * p[3]) * (p[0] * exp(growth) > 5000);
  };
  const auto price = [](const std::vector<double>& p) {
    const double drift = (p[1] - p[2] * p[2] / 2) * p[3];
    return std::exp(-p[1] * p[3]) * below((std::log(p[0] / 5000) + drift) / p[2] / std::sqrt(p[3]));
  };
  const auto check_greeks = [&](const auto& points, std::vector<double> market, double error) {
    const auto found = run.gradient(points, market, discounted);
    for (std::size_t k = 0; k < market.size(); ++k) {
      CAPTURE(k);
      const double before = price(market);
      const double step = market[k] * 1e-8;
      market[k] += step;
      check_near(found.gradient[k], (price(market) - before) / step, error);
    }
  };
  check_greeks(source, {4900, 0.03, 0.2, 1.0 / 365}, 0.5);
  check_greeks(source, {5000, 0.03, 0.2, 1.0 / 365}, 0.5);
  check_greeks(samples(5000, Philox{1}), {5000, 0.1, 0.2, 1}, 2);
}

TEST_CASE("a small probability, and one at which a variate changes its method, have their slopes" *
          test::is_long) {
  const MonteCarlo<double, 4> run;
  const auto defaults = [](auto& rng, auto p) {
    return loop(p.size(), 0.0, [&](auto k, auto sum) { return sum + rng.bernoulli(p[k]); });
  };
  const auto found = run.gradient(samples(1e6, Philox{1}), std::vector{0.0002, 0.05}, defaults);
  check_near(found.gradient[0], 1, 0.3);
  check_near(found.gradient[1], 1);
  const auto count = [](auto& rng, auto p) { return rng.binomial(125, p[0]); };
  for (const double p : {0.5, 0.08, 1e-5})
    check_near(run.gradient(samples(1e5, Philox{1}), std::vector{p}, count).gradient[0], 125, 0.4);
}

TEST_CASE("a map that is in fact continuous keeps the derivatives along its paths") {
  const auto call = [](auto& rng, auto p) {
    const auto end = p[0] * exp(sqrt(p[1]) * rng.normal());
    return select(end > 100, end - 100, 0) + select(end > 120, smooth_step(end - 121, 0.5F), 0);
  };
  check_pathwise(call, {100.F, 0.04F});
  const auto newton = [](auto& rng, auto p) {
    const auto target = p[0] * (1 + rng.uniform());
    return loop_while(
        30, Value<float>(1), [&](auto x) { return abs(x * x * x - target) > 1e-4F; },
        [&](auto /*step*/, auto x) { return x - (x * x * x - target) / (3 * x * x); });
  };
  check_pathwise(newton, {2.F});
}

TEST_CASE("a mean over data has jump terms too, on the host and on a device") {
  std::vector<float> levels(2000);
  for (std::size_t i = 0; i < levels.size(); ++i)
    levels[i] = static_cast<float>(i * 77 % 2000) / 500;
  const auto steps = [](auto level, auto p) {
    return loop_while(
        0.F, [&](auto k) { return k < level + p[0]; }, [](auto /*step*/, auto k) { return k + 1; });
  };
  const auto slope = [&](const Options& options) {
    return MonteCarlo<float>{options}.gradient(levels, std::array{0.5F}, steps).gradient[0];
  };
  const Estimate<float> on_device = slope({.place = Place::device});
  check_near(on_device, 1, 0.1);
  CHECK(bits(slope({.place = Place::host}).mean) == bits(on_device.mean));
}

TEST_CASE("of many parameters, only those that move a jump get differences" * test::is_long) {
  const auto map = [](auto& rng, auto p) {
    const auto add = [&](auto k, auto sum) { return sum + p[k] * rng.uniform(); };
    const auto sum = loop(30, 0.0, add);
    return sum + (rng.normal() < p[33]);
  };
  const auto found =
      MonteCarlo<double, 4>{}.gradient(samples(100'000, Philox{1}), std::vector(40, 0.5F), map);
  CHECK(found.differenced == Numbers{33});
  check_near(found.gradient[33], density(0.5));
  check_near(found.gradient[7], 0.5);
}

TEST_CASE("jump terms have the same bits everywhere, resumed, and go on to a tolerance" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const std::vector market{100.F, 0.2F};
  const double delta = below(0.1) + density(0.1) / 0.2;
  const auto source = antithetic(samples(50'000, Philox{1}));
  const auto expected = MonteCarlo<float, 8>{}.gradient(source, market, asset_or_nothing);
  check_near(expected.gradient[0], delta);
  const test::Scratch folder;
  const Options options{.launch = {.shape = Shape::gpu}, .checkpoint = folder.path("delta")};
  for (int run = 0; run < 2; ++run) {
    const auto found =
        MonteCarlo<float, 1>{test::twins(2), options}.gradient(source, market, asset_or_nothing);
    for (std::size_t k = 0; k < 2; ++k) {
      CHECK(bits(found.gradient[k].mean) == bits(expected.gradient[k].mean));
      CHECK(bits(found.gradient[k].standard_error) == bits(expected.gradient[k].standard_error));
    }
  }
  const auto points = replicates(16, samples(1 << 20, Sobol{1}));
  const auto precise =
      MonteCarlo<float, 8>{}.gradient(points, market, asset_or_nothing, {.relative = 2e-3});
  check_near(precise.gradient[0], delta, 2.1e-3);
  CHECK(precise.gradient[0].stopped_by == StoppedBy::tolerance);
}

TEST_CASE("a jump whose share cannot be had is refused by name") {
  const auto source = samples(1000, Philox{1});
  const MonteCarlo<float, 8> run;
  CHECK_THROWS_NAMING(InvalidArgument, "(poisson)",
                      run.gradient(source, std::vector{0.F}, arrivals));
  const auto gamma = [](auto& rng) {
    const auto growth = exp(0.2F * rng.normal() - 0.02F);
    const auto call = [&](auto spot) { return max(spot * growth - 100, 0); };
    return derivative([&](auto spot) { return derivative(call, spot); }, Value<float>(100));
  };
  CHECK_THROWS_NAMING(InvalidArgument, "`max`", run(source, gamma));
  const auto step = [](auto x) {
    return derivative([&](auto p) { return cast<float>(x < p); }, Value<float>(0.5F));
  };
  CHECK_THROWS_NAMING(InvalidArgument, "`comparison`", Integrate<float>{}(step, 0, 1));
}

TEST_CASE("an integral's gradient is refused at a jump, and not at a kink" * test::is_long) {
  const Integrate<double, 2> integrate;
  const auto tail = [](auto x, auto p) { return select(x > p[1], p[0] * exp(-x * x / 2), 0); };
  CHECK_THROWS_NAMING(InvalidArgument, "parameter 1 moves a jump (comparison)",
                      integrate.gradient(tail, -HUGE_VAL, HUGE_VAL, std::array{1.0, 0.5}));
  const auto gap = [](auto z, auto p) {
    const auto end = p[0] * exp(0.2 * z);
    return select(end > 100, end - 80, 0) * exp(-z * z / 2);
  };
  CHECK_THROWS_NAMING(InvalidArgument, "(comparison), whose share",
                      integrate.gradient(gap, -HUGE_VAL, HUGE_VAL, std::array{100.0}));
  const auto disc = [](auto x, auto y, auto p) { return x * x + y * y < p[0]; };
  CHECK_THROWS_NAMING(InvalidArgument, "parameter 0 moves a jump",
                      integrate.gradient(disc, Box::unit(2), std::array{0.5}));
  const auto ramp = [](auto x, auto p) { return select(x > p[0], x - p[0], 0); };
  const auto found = integrate.gradient(ramp, 0, 1, std::array{0.25});
  CHECK(found.may_jump);
  CHECK(found.gradient[0].value == doctest::Approx(-0.75));
}
