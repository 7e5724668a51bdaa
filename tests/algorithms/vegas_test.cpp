#include "support/test.hpp"

#include <stop_token>

#include "clfold/algorithms/integrate/vegas/history.hpp"
#include "support/genz.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using genz::Peaks;

namespace {

Integral<float> over_cube(const Peaks& f, const Integrate<float>& integrate = {},
                          std::uint64_t seed = 1, double tolerance = 1e-3,
                          std::uint64_t cap = 1U << 24U) {
  return integrate(f, Box::unit(f.dimensions), Vegas{seed}, {.relative = tolerance}, cap);
}

void check_same(const Integral<float>& a, const Integral<float>& b) {
  CHECK(test::bits(a.value) == test::bits(b.value));
  CHECK(test::bits(a.error) == test::bits(b.error));
  CHECK(a.reduced_chi_squared == b.reduced_chi_squared);
  CHECK(a.evaluations == b.evaluations);
}

/// An iteration with this mean and standard error.
detail::LaneStatistics iteration_of(double mean, double error) {
  return {.mean = mean, .magnitude = mean, .error = 3 * error, .is_flat = false};
}

}  // namespace

TEST_CASE(
    "narrow peaks reach 1e-3 within the default cap: alone, on a floor, and two on a diagonal") {
  for (const Peaks& f :
       {Peaks{7, 0.03F}, Peaks{6, 0.02F}, Peaks{.dimensions = 6, .width = 0.02F, .floor = 1},
        Peaks{4, 0.02F, {0.33F, 0.67F}, 1}, Peaks{8, 0.07F, {0.33F, 0.67F}, 1}}) {
    CAPTURE(f.dimensions);
    const Integral<float> result = over_cube(f);
    CHECK(result.converged);
    CHECK(std::abs(result.value - f.exact()) <= result.error);
    CHECK(result.reduced_chi_squared > 0);
    CHECK(result.reduced_chi_squared <= 4);
  }
}

TEST_CASE("over many seeds, the warm-up leaves no bias and the errors hold") {
  const Peaks f{3, 0.05F};
  constexpr int seeds = 200;
  double sum = 0;
  double squares = 0;
  int held = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const Integral<float> result = over_cube(f, {}, seed, 0, 1U << 13U);
    const double miss = result.value - f.exact();
    sum += miss;
    squares += miss * miss;
    held += std::abs(miss) <= result.error ? 1 : 0;
  }
  CHECK(std::abs(sum) < 3.5 * std::sqrt(squares));
  CHECK(held >= seeds * 97 / 100);
}

TEST_CASE("errors hold on the Genz families" * test::is_long) {
  std::mt19937 random(6);
  int held = 0;
  for (int draw = 0; draw < 36; ++draw) {
    const genz::Genz f(static_cast<genz::Family>(draw % 6), draw < 18 ? 2 : 8, random);
    const auto result =
        Integrate<double>{}(f, Box::unit(f.a.size()), Vegas{random()}, {}, 1U << 17U);
    held += std::abs(result.value - f.exact()) <= result.error ? 1 : 0;
  }
  CHECK(held >= 34);
}

TEST_CASE("rounds that disagree do not converge") {
  const auto after = [](const std::vector<double>& means) {
    detail::VegasHistory<float> history;
    for (const double mean : means) history.add(iteration_of(mean, 0.01), 1, {.relative = 0.1}, 0);
    return history.result();
  };
  CHECK(after({1, 1.01, 0.99}).converged);
  CHECK(after({1, 1.01, 0.99}).reduced_chi_squared == doctest::Approx(1));
  CHECK(after({1, 1, 2}).shortfall == Shortfall::disagreement);
  CHECK(after({1, 1, 2, 2, 2}).converged);  // A peak that is found late.
  const Integral<float> lost = after({2, 1, 1, 1, 1, 1, 1});
  CHECK(lost.shortfall == Shortfall::disagreement);
  CHECK(lost.reduced_chi_squared > 100);
  CHECK(!after({1}).converged);

  float level = 9;
  const auto drifting = [&](const auto& x) {
    return Peaks{.dimensions = 2, .width = 0.3F, .floor = level *= 0.99F}(x);
  };
  CHECK_THROWS_NAMING(InvalidArgument, "plain",
                      Integrate<float>{}(drifting, Box::unit(2), Vegas{}, {.relative = 0.01}));
}

TEST_CASE("width, shape, devices and a checkpoint change no bit, and progress covers the call" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const Peaks f{4, 0.05F, {0.3F, 0.7F}, 1};
  const auto run = [&](const Integrate<float>& integrate) {
    return over_cube(f, integrate, 2, 0.01, 1U << 19U);
  };
  const Integral<float> expected = run({});
  check_same(run(Integrate<float>{Options{.launch = {.shape = Shape::gpu, .width = 2}}}), expected);

  const test::Scratch folder;
  const Checkpoint file(folder.path("vegas"), 0);
  std::stop_source stop;
  const auto stop_midway = [&](const Progress& now) {
    if (now.done > expected.evaluations / 8) stop.request_stop();
    // Progress is told ten times a second, and the whole call may take less than that.
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
  };
  const Options stopping{.progress = stop_midway, .stop = stop.get_token(), .checkpoint = file};
  CHECK_THROWS_AS(run(Integrate<float>{stopping}), Cancelled);
  Report report;
  std::vector<Progress> seen;
  const Options options{.progress = [&](const Progress& now) { seen.push_back(now); },
                        .report = &report,
                        .checkpoint = file};
  check_same(run(Integrate<float>{test::twins(2), options}), expected);
  CHECK(report.resumed > 0);
  CHECK(report.resumed < expected.evaluations);
  CHECK(report.resumed + report.shares[0].elements + report.shares[1].elements ==
        expected.evaluations);
  CHECK(std::ranges::is_sorted(seen, {}, &Progress::done));
  CHECK(seen.back().done == expected.evaluations);
  CHECK(seen.front().total == 1U << 19U);
  CHECK_THROWS_NAMING(InvalidArgument, "another job", over_cube(f, Integrate<float>{options}, 3));
}

TEST_CASE("slow tails and singular ends are right, or do not converge" * test::is_long) {
  const auto run = [](float origin, float power, double end) {
    const auto f = [=](auto x, auto y) { return pow(abs(x - origin), power) * exp(-y); };
    return Integrate<float>{}(f, Box{{0, 0}, {end, HUGE_VAL}}, Vegas{1}, {.relative = 1e-3},
                              1U << 21U);
  };
  const Integral<float> tail = run(-1, -1.3F, HUGE_VAL);
  CHECK(tail.converged);
  CHECK(std::abs(tail.value - 1 / 0.3) <= tail.error);
  CHECK(!run(-1, -1, HUGE_VAL).converged);
  CHECK(!run(1, -1, 1).converged);
  const Integral<float> end = run(1, -0.7F, 1);
  CHECK(end.shortfall == Shortfall::singularity);
  CHECK(std::abs(end.value - 1 / 0.3) <= end.error);
}

TEST_CASE("what cannot be integrated is refused or reported") {
  const Integrate<float> integrate;
  const auto run = [&](const Peaks& f) { return over_cube(f, {}, 1, 1e-3, 1U << 16U); };
  CHECK(run({6, 0.001F}).shortfall == Shortfall::few_points);
  CHECK(run({.dimensions = 6, .width = 0.001F, .floor = 1}).shortfall == Shortfall::few_points);
  CHECK(run({.dimensions = 2, .width = 1, .floor = NAN}).shortfall == Shortfall::not_finite);
  CHECK(over_cube({2, 0.3F}, {}, 1, 1e-3, 128).evaluations <= 128);
  const Peaks f{2, 0.3F};
  CHECK(integrate(f, Box::unit(2), Vegas{}, {.relative = 0.1}, {.least = 300'000}).evaluations >=
        300'000);
  CHECK_THROWS_NAMING(InvalidArgument, "1024 dimensions", integrate(f, Box::unit(1025), Vegas{}));
  CHECK_THROWS_NAMING(InvalidArgument, "a quarter",
                      integrate(f, Box::unit(2), Vegas{}, {}, {.least = 1000, .most = 2000}));
}
