// The gradients of several outputs, of families of integrals, and of tallies.
#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/estimates.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::check_same;
using test::on_host;

namespace {

/// The same parameters and some that no map reads, so that they go in reverse.
template <class T>
std::vector<T> padded(std::vector<T> parameters, std::size_t size = 20) {
  parameters.resize(size);
  return parameters;
}

void check_near(const Integral<double>& found, double exact) {
  CHECK(found.converged);
  CHECK(std::fabs(found.value - exact) <= found.error + 1e-14);
}

}  // namespace

TEST_CASE("a sum of several outputs has the gradient of each, in both modes") {
  const auto map = [](auto i, auto p) {
    const auto x = cast<double>(i);
    const auto power = loop(3, x, [&](auto /*step*/, auto y) { return y * p[1]; });
    return std::tuple{p[0] * x + power, power * p[i % 2], 7, floor(p[2]) * x};
  };
  for (const std::vector<double>& at : {std::vector{3.0, 2.0, 1.5}, padded<double>({3, 2, 1.5})}) {
    for (const Options& options : {on_host, test::both_shapes[at.size() == 3 ? 0 : 1]}) {
      // The even indices sum to 2450, and the odd ones to 2500.
      const auto rows = Sum<double, 2>{options}.gradient(indices(100), at, map);
      const std::array values{11 * 4950, 24 * 2450 + 16 * 2500, 700, 4950};
      const std::array<std::vector<double>, 4> slopes{
          {{4950, 12 * 4950}, {8 * 2450, 36 * 2450 + 32 * 2500}, {}, {}}};
      for (std::size_t k = 0; k < rows.size(); ++k) {
        CHECK(rows[k].value == values[k]);
        CHECK(rows[k].gradient == padded(slopes[k], at.size()));
        CHECK(rows[k].may_jump == (k == 3));
      }
    }
    CHECK(Sum<double, 2>{}.gradient(indices(0), at, map)[3].gradient ==
          padded<double>({}, at.size()));
  }
}

TEST_CASE("many outputs of one path share a way back") {
  const auto path = [](auto x, auto p) {
    auto end = loop(300, x, [&](auto step, auto at) { return at + p[step % 20]; });
    for (int i = 0; i < 400; ++i) end = end * 2 - end;
    return end;
  };
  const auto map = [&](auto x, auto p) {
    const auto end = path(x, p);
    std::array<Value<double>, 60> all;
    for (std::size_t k = 0; k < all.size(); ++k) all[k] = k == 7 ? sqrt(-end) : end * k;
    return all;
  };
  const auto body = [&](auto x, auto& tally, auto p) {
    const auto all = map(x, p);
    for (std::size_t k = 0; k < 15; ++k) tally.add(k, all[k]);
  };
  const std::vector at(20, 1.0);
  const auto rows = Sum<double>{on_host}.gradient(std::array{1.0, 2.0}, at, map);
  const auto keys = Tally<double>{on_host}.gradient(std::array{1.0, 2.0}, 15, at, body);
  for (const std::size_t k : {0U, 1U, 14U, 59U}) {
    CHECK(rows[k].gradient == std::vector(20, 30.0 * static_cast<double>(k)));
    CHECK(keys[k % 15].gradient == rows[k % 15].gradient);
    CHECK(keys[k % 15].value == 603.0 * static_cast<double>(k % 15));
  }
  CHECK(std::isnan(rows[7].gradient[0]));
}

TEST_CASE("each output of a mean has the bits of its own call, and its own jumps") {
  const auto both = [](auto& rng, auto p) {
    const auto x = p[0] + p[1] * rng.normal();
    return std::array{x * x, cast<float>(x > 0)};
  };
  const auto second = [&](auto& rng, auto p) { return both(rng, p)[1]; };
  const MonteCarlo<float> mean{on_host};
  const auto source = samples(40'000, Philox{1});
  for (const std::vector<float>& at : {std::vector{0.5F, 1.F}, padded<float>({0.5, 1})}) {
    const auto [square, digital] = mean.gradient(source, at, both);
    CHECK(!square.may_jump);
    CHECK(square.differenced.empty());
    CHECK(std::fabs(square.gradient[1].mean - 2) < 4 * square.gradient[1].standard_error);
    CHECK(digital.differenced == std::vector<std::size_t>{0, 1});
    CHECK(std::fabs(digital.gradient[0].mean - 0.352065) < 4 * digital.gradient[0].standard_error);
    check_same(digital.gradient[1], mean.gradient(source, at, second).gradient[1]);
  }

  const auto smooth = [](auto& rng, auto p) {
    const auto u = rng.uniform();
    return std::array{p[0] * u, p[0] * p[1] * u * u};
  };
  const auto rows =
      mean.gradient(replicates(8, samples(1024, Sobol{1})), padded<float>({3, 6}), smooth);
  CHECK(rows[0].gradient[0].mean == doctest::Approx(0.5).epsilon(1e-3));
  CHECK(rows[1].value.mean == doctest::Approx(6).epsilon(1e-3));
  CHECK(rows[1].gradient[0].mean == doctest::Approx(2).epsilon(1e-3));
  CHECK(rows[1].gradient[1].mean == doctest::Approx(1).epsilon(1e-3));
}

TEST_CASE("a Jacobian resumes on two devices" * test::is_long) {
  if (!test::may_share_floats()) return;
  const auto map = [](auto& rng, auto p) {
    const auto x = p[0] * rng.uniform();
    return std::array{x, x * p[1]};
  };
  const auto run = [&](const auto& mean, std::uint64_t least) {
    return mean.gradient(samples(1e9, Philox{1}), padded<float>({2, 3}), map,
                         Tolerance{.absolute = 1e9}, LeastCount{least});
  };
  const test::Scratch folder;
  Report report;
  const Options options{.report = &report, .checkpoint = Checkpoint(folder.path("run"))};
  run(MonteCarlo<float, 1>{options}, 4000);
  const auto resumed = run(MonteCarlo<float, 1>{test::twins(2), options}, 16'000);
  CHECK(report.resumed == 4096);
  check_same(resumed[1].gradient[1], run(MonteCarlo<float>{on_host}, 16'000)[1].gradient[1]);

  const auto body = [&](auto& rng, auto& tally, auto p) {
    tally.add(rng.index() % 3, map(rng, p)[1]);
  };
  const auto slope = [&](const auto& tally) {
    return tally.gradient(samples(20'000, Philox{1}), 3, std::array{2, 3}, body)[2].gradient[1];
  };
  const Options saving{.report = &report, .checkpoint = Checkpoint(folder.path("tally"))};
  const float expected = slope(Tally<float>{on_host});
  CHECK(slope(Tally<float, 1>{test::twins(2), saving}) == expected);
  CHECK(slope(Tally<float, 1>{saving}) == expected);
  CHECK(report.resumed == 20'000);
}

TEST_CASE("a tally has a gradient for each key, forward, in reverse and in groups") {
  const auto once = [](auto i, auto& tally, auto p) {
    tally.add(i % 5, p[i % p.size()] * p[0] * i);
    tally.add(1, p[1]);
  };
  const auto in_loop = [&](auto i, auto& tally, auto p) {
    loop(i % 2 + 1, [&](auto step) { branch(step == 0, [&] { once(i, tally, p); }); });
  };
  const auto check = [](const auto& body, std::size_t count, const Options& options) {
    std::vector<double> at(count);
    std::iota(at.begin(), at.end(), 2);
    std::vector<Differentiated<double>> expected(5, {0, std::vector<double>(count)});
    for (std::size_t i = 0; i < 333; ++i) {
      expected[i % 5].value += at[i % count] * at[0] * static_cast<double>(i);
      expected[i % 5].gradient[i % count] += at[0] * static_cast<double>(i);
      expected[i % 5].gradient[0] += at[i % count] * static_cast<double>(i);
      expected[1].value += at[1];
      expected[1].gradient[1] += 1;
    }
    const auto found = Tally<double, 2>{options}.gradient(indices(333), 4, at, body);
    REQUIRE(found.size() == 4);
    for (std::size_t key = 0; key < 4; ++key) {
      CHECK(found[key].value == expected[key].value);
      CHECK(found[key].gradient == expected[key].gradient);
      CHECK(!found[key].may_jump);
    }
  };
  for (const std::size_t count : {3U, 37U}) {
    check(once, count, on_host);
    check(in_loop, count, on_host);
  }
  const auto fixed = [](auto i, auto& tally, auto p) { tally.add(i % 2, p[0] * p[1] * i); };
  CHECK(Tally<double>{on_host}.gradient(indices(5), 2, std::array{2, 3}, fixed)[1].gradient ==
        std::vector{12.0, 8.0});
  check(once, 37, test::both_shapes[1]);
  check(in_loop, 37, test::both_shapes[0]);
}

TEST_CASE("a tally's gradient averages antithetic pairs, names its jumps, and finds faults") {
  const Tally<float> tally{on_host};
  const auto pair = [](auto& rng, auto& sums, auto p) { sums.add(0, p[0] * rng.uniform()); };
  const auto halved = tally.gradient(antithetic(samples(100, Philox{1})), 1, std::array{3}, pair);
  CHECK(halved[0].gradient[0] == doctest::Approx(50));
  const auto binned = [](auto x, auto& sums, auto p) { sums.add(cast<int>(x * p[0]), 1); };
  const auto beyond = [](auto i, auto& sums, auto p) { sums.add(0, p[i]); };
  for (const std::vector<float>& at : {std::vector{2.F}, padded<float>({2})}) {
    const auto found = tally.gradient(std::array{0.6F}, 2, at, binned);
    CHECK(found[1].value == 1);
    CHECK(found[1].jump_operations.at(0) == "cast");
    CHECK_THROWS_NAMING(InvalidArgument, "reads parameter",
                        tally.gradient(indices(21), 1, at, beyond));
  }
  CHECK_THROWS_NAMING(InvalidArgument, "2^28",
                      tally.gradient(indices(1), 1 << 27, std::array{1, 2}, beyond));
}

TEST_CASE("an integral of several outputs has the gradient of each, by every method") {
  const Integrate<double> integrate{on_host};
  const auto f = [](auto x, auto p) { return std::array{p[0] * x, exp(p[1] * x) * p[0]}; };
  const auto check = [](const auto& rows, double tolerance) {
    const std::array<std::array<double, 3>, 2> slopes{{{0.5, 0, 0}, {std::numbers::e - 1, 3, 0}}};
    for (std::size_t i = 0; i < 6; ++i) {
      const Integral<double>& found = rows[i / 3].gradient[i % 3];
      CHECK(found.converged);
      CHECK(found.value == doctest::Approx(slopes[i / 3][i % 3]).epsilon(tolerance));
    }
    CHECK(rows[0].value.value == doctest::Approx(1.5).epsilon(tolerance));
  };
  const std::array at{3.0, 1.0, 9.0};
  check(integrate.gradient(f, Breaks{0, 0.25, 1}, at), 1e-10);
  check(integrate.gradient(f, 0, 1, at, Rule::simpson, 1000), 1e-10);
  const auto in_box = [&](auto x, auto p) { return f(x[0], p); };
  check(integrate.gradient(in_box, Box::unit(2), at), 1e-3);
  check(integrate.gradient(in_box, Box::unit(2), at, Vegas{}), 1e-2);
}

TEST_CASE("a family has a gradient for each member, and the values of the plain call") {
  const auto decay = [](auto x, auto member, auto p) { return p[0] * exp(-p[1] * member * x); };
  const std::vector at{3.0, 2.0, 7.0};
  for (const std::size_t count : {0U, 3U, 40U}) {
    std::vector<int> family(count);
    std::iota(family.begin(), family.end(), 1);
    const Integrate<double, 2> integrate{on_host};
    const auto found = integrate.gradient(decay, 0, INFINITY, family, at);
    const auto plain =
        integrate([&](auto x, auto k) { return decay(x, k, at); }, 0, INFINITY, family);
    REQUIRE(found.size() == count);
    for (std::size_t i = 0; i < count; ++i) {
      CHECK(found[i].value.value == plain[i].value);
      check_near(found[i].gradient[0], 0.5 / family[i]);
      check_near(found[i].gradient[1], -0.75 / family[i]);
      CHECK(found[i].gradient[2].evaluations == 0);
    }
  }

  // Two outputs and two groups of parameters. Some members are singular, and one has a steep step.
  const auto hard = [](auto x, auto member, auto p) {
    return std::array{p[19] * pow(x, member),
                      smooth_step(x - p[0], 0.01) * cast<double>(member > 7)};
  };
  std::vector<double> powers(18);
  std::iota(powers.begin(), powers.end(), -1);
  for (double& power : powers) power /= 2;
  std::vector many = padded<double>({0.337});
  many[19] = 2;
  const auto found = Integrate<double>{on_host}.gradient(hard, 0, 1, powers, many);
  for (std::size_t i = 0; i < powers.size(); ++i) {
    check_near(found[i][0].gradient[19], 1 / (powers[i] + 1));
    check_near(found[i][1].gradient[0], powers[i] > 7 ? -1 : 0);
  }
}

TEST_CASE("a family's gradient has the same bits on a device" * test::is_long) {
  const auto wave = [](auto x, auto member, auto p) { return p[0] / (p[1] + member * x * x); };
  std::vector<float> family(50);
  std::iota(family.begin(), family.end(), 1);
  const auto host = Integrate<float>{on_host}.gradient(wave, 0, 1, family, std::array{1, 2});
  for (const Options& options : test::both_shapes) {
    const auto found = Integrate<float>{options}.gradient(wave, 0, 1, family, std::array{1, 2});
    for (std::size_t i = 0; i < family.size(); ++i)
      CHECK(found[i].gradient[1].value == host[i].gradient[1].value);
  }
}

TEST_CASE("an integral refuses a jump that a parameter moves in one output or member") {
  const Integrate<double> integrate{on_host};
  const auto outputs = [](auto x, auto p) { return std::array{p[0] * x, cast<double>(x < p[1])}; };
  CHECK_THROWS_NAMING(InvalidArgument, "parameter 1 moves a jump",
                      integrate.gradient(outputs, 0, 1, std::array{1.0, 0.5}));
  CHECK_THROWS_NAMING(InvalidArgument, "opencl",
                      integrate.gradient(opencl("x"), 0, 1, std::array{1}));
  const auto cut = [](auto x, auto member, auto p) {
    return select(x < p[0], p[0] - x + member, 0);
  };
  std::vector family(40, 0.F);
  const auto uncut = integrate.gradient(cut, 0, 1, family, std::array{0.5});
  CHECK(uncut[39].may_jump);
  CHECK(uncut[39].gradient[0].value == doctest::Approx(0.5));
  family[22] = 1;
  CHECK_THROWS_NAMING(InvalidArgument, "moves a jump",
                      integrate.gradient(cut, 0, 1, family, std::array{0.5}));
}

TEST_CASE("a jump in one member of a large family is found" * test::is_long) {
  std::vector<double> heights(60'000);
  const auto step = [](auto x, auto height, auto p) {
    return p[0] * x + select(x > p[0], height, 0);
  };
  for (const std::size_t member : {17U, 31'234U, 59'999U}) {
    heights[member] = 1;
    CHECK_THROWS_NAMING(InvalidArgument, "moves a jump",
                        Integrate<double>{}.gradient(step, 0, 1, heights, std::array{0.4}));
    heights[member] = 0;
  }
  CHECK(Integrate<double>{}.gradient(step, 0, 1, heights, std::array{0.4})[9].gradient[0].value ==
        doctest::Approx(0.5));
}
