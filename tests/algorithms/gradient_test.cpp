// Gradients, in both modes. More than 16 parameters go in reverse.
#include "support/test.hpp"

#include <clfold/jobs/gradient/reverse.hpp>

#include "support/estimates.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;
using test::check_same;

namespace {

/// The same parameters and some that no map reads.
template <class T>
std::vector<T> padded(std::vector<T> parameters) {
  parameters.resize(20);
  return parameters;
}

void check_near(const Estimate<float>& estimate, double exact) {
  CHECK(std::fabs(estimate.mean - exact) < 4 * estimate.standard_error);
  CHECK(estimate.standard_error < 0.02 * std::fabs(exact));
}

/// Makes a map of its seed, for traced values and for `long double` alike. Steps of every kind
/// follow and hold each other.
template <class V>
struct RandomMap {
  using State = std::array<V, 3>;
  static constexpr bool is_traced = !std::is_floating_point_v<V>;
  V x;
  std::function<V(int)> parameter;

  [[nodiscard]] V operator()(unsigned seed) const {
    const State end = block({x, parameter(0), parameter(1)}, seed, 2);
    return end[0] + end[1] * end[2];
  }

  [[nodiscard]] State block(State state, unsigned seed, int depth) const {
    std::mt19937 random(seed);
    for (unsigned i = 0; i < (depth == 2 ? 3 : 2); ++i) {
      const auto inner = static_cast<unsigned>(random());
      const auto body = [&](const State& from) { return block(from, inner, depth - 1); };
      const auto kind =
          depth == 0 || (depth == 1 && i == 0) ? 3 : (depth == 2 ? seed + i : random()) % 3;
      state = kind == 3 ? mixed(state, random) : region(state, kind, depth == 2 ? 20 : 3, body);
    }
    return state;
  }

  [[nodiscard]] State mixed(const State& s, std::mt19937& random) const {
    using std::fabs, std::fmax, std::sqrt;
    const V p = parameter(static_cast<int>(random() % 4));
    const auto form = random() % 3;
    const V a = form == 0 ? s[0] * p : form == 1 ? sqrt(fabs(s[1]) + p * p) : x / (2 + s[2] * s[2]);
    return {s[1] * 0.75 + a / (4 + a * a), s[2], s[0] - s[0] * fabs(p) / 8};
  }

  [[nodiscard]] State region(State state, auto kind, int steps, const auto& body) const {
    const auto is_low = [&](const State& s) { return s[0] < x + 0.5; };
    if constexpr (is_traced) {
      const auto step = [&](auto /*number*/, const State& s) { return body(s); };
      if (kind == 0) return branch(x > 0.3, [&] { return body(state); }, [&] { return state; });
      return kind == 1 ? loop(steps, state, step) : loop_while(steps, state, is_low, step);
    } else {
      if (kind == 0) return x > 0.3 ? body(state) : state;
      for (int i = 0; i < steps && (kind == 1 || is_low(state)); ++i) state = body(state);
      return state;
    }
  }
};

/// Draws in a loop, in an uneven one inside it, and into an array.
constexpr auto tangle = [](auto& rng, auto p) {
  PrivateArray<float> held(3, p[2]);
  const auto end = loop(30, p[0], [&](auto step, auto at) {
    held.set(step % 3, held[step % 3] * 0.9F + at * p[step % 2]);
    const auto turns = cast<int>(rng.uniform() * 3);
    return loop(turns, at, [&](auto, auto y) { return y * 0.9F + p[1] * rng.uniform(); });
  });
  return end * held[1];
};

}  // namespace

TEST_CASE("the Greeks of a call match Black and Scholes, and its value the plain call") {
  const auto call = [](auto& rng, auto p) {
    const auto [spot, sigma, rate] = p;
    return exp(-rate) * max(spot * exp(rate - sigma * sigma / 2 + sigma * rng.normal()) - 100, 0);
  };
  const auto source = antithetic(samples(200'001, Philox{1}));
  const std::array market{100.F, 0.2F, 0.03F};
  const auto greeks = MonteCarlo<float>{}.gradient(source, market, call);
  const double d = 0.03 / 0.2 + 0.1;
  check_near(greeks.gradient[0], std::erfc(-d / std::numbers::sqrt2) / 2);
  check_near(greeks.gradient[1], 100 * std::exp(-d * d / 2) / std::sqrt(2 * std::numbers::pi));
  check_near(greeks.gradient[2], 50 * std::exp(-0.03) * std::erfc((0.2 - d) / std::numbers::sqrt2));
  CHECK(!greeks.may_jump);
  check_same(greeks.value,
             MonteCarlo<float>{}(source, [&](auto& rng) { return call(rng, market); }));
  const MonteCarlo<float, 2> other{Options{.launch = {.shape = Shape::gpu}}};
  check_same(other.gradient(source, market, call).gradient[1], greeks.gradient[1]);

  const std::uint64_t built = device().programs_built();
  const auto tight = MonteCarlo<float>{}.gradient(
      antithetic(samples(1e9, Philox{1})), std::array{90.F, 0.3F, 0.F}, call, Tolerance{0.1});
  CHECK(device().programs_built() == built);
  CHECK(tight.gradient[1].stopped_by == StoppedBy::tolerance);
  CHECK(tight.gradient[1].standard_error <= 0.1);
  CHECK(tight.value.standard_error < 0.05);
}

TEST_CASE("both modes match differences in long double, on random maps" * test::is_long) {
  const std::vector<double> xs{-0.9, -0.2, 0.1, 0.45, 0.8};
  const std::vector at{0.3, -0.6, 0.9, 0.5};
  for (unsigned seed = 0; seed < 3; ++seed) {
    CAPTURE(seed);
    const auto map = [&](auto x, auto p) {
      return RandomMap<Value<double>>{x, [&](int i) { return p[i]; }}(seed);
    };
    const auto forward = Sum<double, 2>{}.gradient(xs, at, map);
    const auto reverse = Sum<double, 4>{}.gradient(xs, padded(at), map);
    CHECK(bits(forward.value) == bits(reverse.value));
    for (int k = 0; k < 4; ++k) {
      long double expected = 0;
      for (const long double h : {0x1p-24L, -0x1p-24L}) {
        const auto moved = [&](int i) {
          return at[static_cast<std::size_t>(i)] + (i == k ? h : 0);
        };
        for (const double x : xs) expected += RandomMap<long double>{x, moved}(seed) / (2 * h);
      }
      CHECK(forward.gradient[std::size_t(k)] == doctest::Approx(double(expected)).epsilon(1e-8));
      CHECK(reverse.gradient[std::size_t(k)] == doctest::Approx(double(expected)).epsilon(1e-8));
    }
    CHECK(reverse.gradient[19] == 0);
  }
}

TEST_CASE("reverse mode makes the same draws again, on two devices and resumed" * test::is_long) {
  if (!test::may_share_floats()) return;
  const std::vector at{0.5F, 0.2F, 0.3F};
  const auto source = samples(1e9, Philox{1});
  const Tolerance goal{.absolute = 1e9};
  const auto run = [&](const auto& estimator, const auto& parameters, std::uint64_t least) {
    return estimator.gradient(source, parameters, tangle, goal, LeastCount{least});
  };
  const auto forward = run(MonteCarlo<float, 1>{}, at, 16'000);
  const auto reverse = run(MonteCarlo<float, 8>{}, padded(at), 16'000);
  check_same(forward.value, reverse.value);

  const test::Scratch folder;
  Report report;
  const Options options{.launch = {.shape = Shape::gpu},
                        .report = &report,
                        .checkpoint = Checkpoint(folder.path("run"))};
  run(MonteCarlo<float, 1>{options}, padded(at), 4000);
  const auto resumed = run(MonteCarlo<float, 1>{test::twins(2), options}, padded(at), 16'000);
  CHECK(report.resumed == 4096);
  for (std::size_t k = 0; k < 3; ++k) {
    CHECK(reverse.gradient[k].mean == doctest::Approx(forward.gradient[k].mean).epsilon(1e-5));
    CHECK(std::fabs(reverse.gradient[k].standard_error / forward.gradient[k].standard_error - 1) <
          0.3);
    check_same(resumed.gradient[k], reverse.gradient[k]);
  }
}

TEST_CASE("a generator with a state of its own is wound back through 100,000 steps") {
  const auto walk = [](auto& rng, auto p) {
    const auto step = [&](auto /*number*/, auto at) { return at + p[0] * rng.uniform(); };
    return loop(rng.index() * 777, loop(100'000, 0.0, step), step);
  };
  const auto found = Sum<double, 4>{}.gradient(samples(3, Mwc{1}), padded<double>({1}), walk);
  CHECK(found.gradient[0] == doctest::Approx(found.value).epsilon(1e-12));
}

TEST_CASE("a curve of 1,000 nodes has the gradient of a host loop" * test::is_long) {
  std::vector<double> knots(1000);
  std::iota(knots.begin(), knots.end(), 0);
  std::vector<double> xs{-5, 2000};
  for (int i = 0; i < 3000; ++i) xs.push_back(i * 7 % 3996 / 4.0);
  std::vector<double> heights = knots;
  heights.push_back(3);
  std::vector<double> expected(1001);
  for (const double x : xs) {
    const double at = std::clamp(x, 0.0, 999.0);
    const auto left = static_cast<std::size_t>(at);
    expected[left] += 6 * at * (1 - (at - std::floor(at)));
    expected[left + 1] += 6 * at * (at - std::floor(at));
    expected[1000] += at * at;
  }
  const Table table(knots);
  const auto map = [&](auto x, auto p) {
    const auto y = interpolate(table, p.slice(0, 1000), x);
    return select(y >= 0, p[1000] * y * y, sqrt(-y) * log(y));
  };
  const auto exact = ExactSum<double>{}.gradient(xs, heights, map);
  CHECK(exact.gradient == expected);
  CHECK(exact.value == 3 * expected[1000]);
  CHECK(CompensatedSum<double, 1>{}.gradient(xs, heights, map).gradient == expected);
}

TEST_CASE("reverse mode keeps a GPU's wide loads where it needs no private arrays") {
  const std::vector<float> xs(64);
  const auto is_wide = [&](auto map) {
    using Elements = decltype(detail::as_source(xs));
    detail::TracedParametricSource<float, Elements, std::vector<float>, decltype(map)> source(
        detail::as_source(xs), xs, map);
    const detail::ReverseFold<float, op::Sum> job({.shape = Shape::gpu, .width = 4}, source);
    return job.text(device()).source.find("#define WIDTH 4 ") != std::string::npos;
  };
  CHECK(is_wide([](auto x, auto p) { return x * p[cast<int>(x)]; }));
  CHECK(!is_wide([](auto x, auto p) {
    return loop(9, x, [&](auto /*step*/, auto now) { return now * p[0]; });
  }));
}

TEST_CASE("both modes give 0 for what does not move or matter, and NaN at a singular point" *
          test::is_long) {
  const auto map = [](auto zero, auto p) {
    const auto idle = select(zero > 0, sqrt(p[0] * zero - 1), 0) + sqrt(p[0] * zero);
    const auto level = sqrt(max(-p[0], 0)) + 1 / (1 + exp(1000 * p[0]));
    return idle + level + cos(sqrt(p[1])) + exp(log(p[2]));
  };
  const std::vector at{1.F, 0.F, 0.F};
  for (const std::vector<float>& parameters : {at, padded(at)}) {
    const auto found = Sum<float, 2>{}.gradient(std::array{0.F}, parameters, map);
    CHECK(found.gradient[0] == 0);
    CHECK(std::isnan(found.gradient[1]));
    CHECK(std::isnan(found.gradient[2]));
  }
}

TEST_CASE("variates are differentiated in their parameters") {
  const auto map = [](auto& rng, auto p) {
    auto sum = rng.gamma(p[0]);
    sum += 20 * rng.beta(p[1], p[2]);
    sum += rng.noncentral_chi_squared(3, p[3]);
    const auto t = rng.student_t(p[4]);
    return sum + 10 * t * t;
  };
  const auto found = MonteCarlo<float, 4>{}.gradient(samples(200'000, Threefry{1}),
                                                     std::array{0.4, 2.0, 3.0, 1.5, 12.0}, map);
  const std::array expected{1.0, 20 * 3 / 25.0, -20 * 2 / 25.0, 1.0, -0.2};
  for (std::size_t k = 0; k < 5; ++k) check_near(found.gradient[k], expected[k]);
  CHECK(!found.may_jump);
}

TEST_CASE("may_jump is set by steps, and not by bends") {
  using V = Value<float>;
  const Table<float> knots(std::array{0.F, 1.F, 2.F});
  const Table<float> twice(std::array{0.F, 1.F, 1.F});
  const auto jumps = [](const std::function<V(Rng<float, Philox>&, V)>& f) {
    const auto map = [&](auto& rng, auto p) { return f(rng, p[0]); };
    return Sum<float>{}.gradient(samples(0, Philox{1}), std::array{1}, map).may_jump;
  };
  CHECK(jumps([](auto& rng, V p) { return cast<float>(p + rng.normal() > 1); }));
  CHECK(jumps([](auto& /*rng*/, V p) { return floor(p) + p; }));
  CHECK(jumps([](auto& /*rng*/, V p) { return fmod(p, 2); }));
  CHECK(jumps([&](auto& /*rng*/, V p) { return knots[cast<int>(p)]; }));
  CHECK(jumps([&](auto& /*rng*/, V p) { return interpolate(twice, knots, p); }));
  CHECK(jumps([](auto& rng, V p) { return cast<float>(rng.poisson(p)); }));
  CHECK(jumps([](auto& rng, V p) { return cast<float>(rng.binomial(9, p)); }));
  CHECK(jumps([](auto& rng, V p) { return rng.noncentral_chi_squared(0.5, p); }));
  CHECK(jumps([](auto& rng, V p) {
    return loop_while(
        9, p, [](V x) { return x < 2; }, [&](auto, V x) { return x + rng.uniform(); });
  }));
  CHECK(jumps(
      [](auto& rng, V p) { return derivative([](V x) { return max(x, 1); }, p * rng.normal()); }));
  CHECK(!jumps([](auto& /*rng*/, V p) { return min(p, 2) + max(p, 0) + abs(p) + clamp(p, 0, 3); }));
  CHECK(
      !jumps([&](auto& /*rng*/, V p) { return interpolate(knots, twice, p) + smooth_step(p, 1); }));
  CHECK(!jumps([](auto& rng, V p) { return select(rng.uniform() > 0.5, p, p * rng.poisson(3)); }));
  CHECK(!jumps([](auto& rng, V p) { return (void)(p > 0), rng.chi_squared(p); }));
}

TEST_CASE("smooth_step gives a digital its delta, with Sobol points too") {
  const auto digital = [](auto& rng, auto p) { return smooth_step(p[0] + rng.normal(), 0.1); };
  const auto found =
      MonteCarlo<float>{}.gradient(samples(1 << 18, Sobol{1}), std::array{0.5}, digital);
  CHECK(found.gradient[0].mean == doctest::Approx(0.352065).epsilon(1e-3));
}

TEST_CASE("each derivative of an integral has its own error" * test::is_long) {
  const Integrate<double, 2> integrate;
  const auto decay = [](auto x, auto p) { return p[0] * exp(-p[1] * x); };
  const auto line = integrate.gradient(decay, 0, INFINITY, std::array{3.0, 2.0, 7.0});
  const std::array expected{0.5, -0.75, 0.0};
  for (std::size_t k = 0; k < 3; ++k) {
    CHECK(line.gradient[k].converged);
    CHECK(std::fabs(line.gradient[k].value - expected[k]) <= line.gradient[k].error);
  }
  const auto plane = [](auto x, auto y, auto p) { return p[0] * x * select(y < p[1], y, p[1]); };
  const auto box = integrate.gradient(plane, Box::unit(2), std::array{3.0, 1.0});
  CHECK(box.gradient[0].value == doctest::Approx(0.25).epsilon(1e-3));
  CHECK(box.may_jump);

  // The step's derivative is a narrow peak on a floor, and the far tail overflows.
  const auto steep = [](auto z, auto p) {
    return (p[0] + smooth_step(p[0] + z, 0.01) + exp(p[1] * z)) * exp(-z * z / 2);
  };
  const double root = std::sqrt(2 * std::numbers::pi);
  for (const double at : {-0.61, 0.333, 0.886}) {
    const auto found = integrate.gradient(steep, -HUGE_VAL, HUGE_VAL, std::array{at, 0.2});
    CHECK(found.gradient[0].value == doctest::Approx(root + std::exp(-at * at / 2)));
    CHECK(found.gradient[1].value == doctest::Approx(root * 0.2 * std::exp(0.02)));
  }

  std::vector<double> knots(40);
  std::iota(knots.begin(), knots.end(), 0);
  const Table table(knots);
  const auto curve = [&](auto x, auto p) { return interpolate(table, p, x); };
  const auto hats = integrate.gradient(curve, 0, 39, std::vector(40, 1.0), Tolerance{1e-6});
  for (std::size_t k = 1; k < 39; ++k) CHECK(hats.gradient[k].value == doctest::Approx(1));
}

TEST_CASE("a gradient names what it cannot do") {
  const Sum<float> sum;
  const std::array two{1, 2};
  CHECK_THROWS_NAMING(InvalidArgument, "opencl", sum.gradient(indices(3), two, opencl("x")));
  CHECK_THROWS_NAMING(InvalidArgument, "parameter 2 of 2",
                      sum.gradient(indices(3), two, [](auto, auto p) { return p[2]; }));
  const auto hoard = [](auto i, auto p) { return PrivateArray<float>(8000, p[0] * p[1])[i]; };
  CHECK_THROWS_NAMING(InvalidArgument, "65536 bytes", sum.gradient(indices(3), two, hoard));
}
