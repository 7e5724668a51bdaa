// Gradients inside a map, through the reductions of `over`.
#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/slopes.hpp"

using namespace clfold;
using namespace test::slopes;
using test::bits;

TEST_CASE("an over has a gradient, whatever its merge, and teams give the same bits") {
  const auto f = [](const Point& x, const V& t) {
    const auto count = cast<int>(t * 130);
    const auto at = [&](auto j) { return term(x, cast<double>(j) / 64); };
    const V nested = Sum<double>::over(count, [&](auto j) {
      return at(j) * Sum<double>::over(j % 3, [&](auto k) { return x[0] * k + x[1]; });
    });
    const auto [a, b] = Sum<double>::over(70, [&](auto j) { return std::pair{at(j), x[2] * j}; });
    return nested + a / b;
  };
  const auto plain = [](const Plain& x, double t) {
    long double nested = 0;
    for (int j = 0; j < static_cast<int>(t * 130); ++j) {
      for (int k = 0; k < j % 3; ++k) nested += term(x, j / 64.0L) * (x[0] * k + x[1]);
    }
    long double a = 0;
    for (int j = 0; j < 70; ++j) a += term(x, j / 64.0L);
    return nested + a / (x[2] * 35 * 69);
  };
  check_gradient(f, plain);
  CHECK(!keeps_tape(f));
  const auto map = with_slopes([](const Point& x, const V& t) {
    return Sum<double>::over(cast<int>(t * 5000), [&](auto j) { return x[0] * x[1] / (x[2] + j); });
  });
  if (!device().is_host())
    CHECK(Sum<double>{}.program(std::array{0.8}, map).source.find("by_teams") != std::string::npos);
  CHECK(Sum<double>{}(std::array{0.8}, map) == replay(map, 0.8));

  const auto others = [](const Point& x, const V& t) {
    PrivateArray<double> held(2, x[3]);
    held.set(1, x[4] * x[0]);
    const auto count = cast<int>(t * 700);
    const auto at = [&](auto j) { return term(x, cast<double>(j) / 512); };
    return SoftMax::over(count, [&](auto j) { return at(j) + held[0]; }) *
               Max<double>::over(9, at) +
           Product<double>::over(count / 100, at) +
           Sum<double>::over(count, [&](auto j) { return held[j % 2] * at(j); });
  };
  check_gradient(others, [](const Plain& x, double t) {
    long double powers = 0;
    long double most = -1e9L;
    long double sum = 0;
    long double product = 1;
    for (int j = 0; j < static_cast<int>(t * 700); ++j) {
      const long double y = term(x, j / 512.0L);
      powers += std::exp(y + x[3]);
      if (j < static_cast<int>(t * 700) / 100) product *= y;
      if (j < 9) most = std::max(most, y);
      sum += (j % 2 == 0 ? x[3] : x[4] * x[0]) * y;
    }
    return std::log(powers) * most + product + sum;
  });
}

TEST_CASE("extrema and log-sum-exp have their gradients without a tape, alone and in teams") {
  const auto f = [](const Point& x, const V& t) {
    const auto at = [&](auto j) { return x[0] * j / 64 + x[1] * (j % 7); };
    const auto count = cast<int>(t * 5000);
    const auto [soft, total] =
        Reduce<double, auto_width, op::All<op::LogSumExp, op::Sum>>::over(count, at);
    return soft * x[2] + total / 1e6 + Max<double>::over(count, at) * x[3];
  };
  const auto plain = [](const Plain& x, double t) {
    long double powers = 0;
    long double total = 0;
    long double most = 0;
    for (int j = 0; j < static_cast<int>(t * 5000); ++j) {
      const long double y = x[0] * j / 64 + x[1] * (j % 7);
      powers += std::exp(y);
      total += y;
      most = std::max(most, y);
    }
    return std::log(powers) * x[2] + total / 1e6 + most * x[3];
  };
  check_gradient(f, plain, std::array{on_host, test::both_shapes[1]});
  CHECK(!keeps_tape(f));
  const auto map = with_slopes(f);
  if (!device().is_host())
    CHECK(Sum<double>{}.program(std::array{0.8}, map).source.find("by_teams") != std::string::npos);
  CHECK(Sum<double>{}(std::array{0.8}, map) == replay(map, 0.8));

  // A mixture and k-means, which are inner reductions.
  const auto clusters = [](const Point& x, const V& t) {
    return Sum<double>::over(40, [&](auto i) {
      const auto miss = [&](auto k) { return pow(element_at(x, k) - t * i / 41, 2); };
      return SoftMax::over(size, miss) + ArgMin<double>::over(size, miss).value;
    });
  };
  check_gradient(clusters, [](const Plain& x, double t) {
    long double sum = 0;
    for (int i = 0; i < 40; ++i) {
      long double powers = 0;
      long double least = 9;
      for (const long double centre : x) {
        powers += std::exp(std::pow(centre - t * i / 41, 2));
        least = std::min(least, std::pow(centre - t * i / 41, 2));
      }
      sum += std::log(powers) + least;
    }
    return sum;
  });
  CHECK(!keeps_tape(clusters));
}

TEST_CASE("terms that tie share a slope, and infinite ones have all or none") {
  using Four = std::array<double, 4>;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto check = []<class Op>(Op /*op*/, const Four& terms, const Four& expected) {
    const Table table(std::vector(terms.begin(), terms.end()));
    const auto f = [&](const auto& x) {
      return Reduce<double, auto_width, Op>::over(4, [&](auto j) { return x(j) + table[j]; });
    };
    const auto map = [&](auto /*i*/) {
      const auto of_array = [&](auto x) { return f([&](auto j) { return element_at(x, j); }); };
      return value_and_gradient(of_array, Four{}).second;
    };
    CHECK(replay(map, 0) == expected);
    const auto of_parameters = [&](auto /*i*/, auto p) { return f([&](auto j) { return p[j]; }); };
    const auto found =
        Sum<double>{on_host}.gradient(indices(1), std::vector(20, 0.0), of_parameters);
    CHECK(std::equal(expected.begin(), expected.end(), found.gradient.begin()));
  };
  check(op::Max{}, {1, 2, 0, 2}, {0, 0.5, 0, 0.5});
  check(op::Min{}, {1, 1, 2, 1}, {1. / 3, 1. / 3, 0, 1. / 3});
  check(op::Min{}, {1, infinity, -infinity, 1}, {0, 0, 1, 0});
  check(op::Max{}, {1, std::nan(""), infinity, 1}, {0, 1, 0, 0});
  check(op::LogSumExp{}, {900, 900, 900, 900}, {0.25, 0.25, 0.25, 0.25});
  check(op::LogSumExp{}, {-infinity, 3, -infinity, 3}, {0, 0.5, 0, 0.5});
  check(op::LogSumExp{}, {infinity, 3, infinity, -infinity}, {0.5, 0, 0.5, 0});
  check(op::LogSumExp{}, {-infinity, -infinity, -infinity, -infinity}, {0.25, 0.25, 0.25, 0.25});
}

TEST_CASE("log-sum-exp has its first and second derivatives where all terms tie, in both modes") {
  // At 0 they are the mean and the variance of j.
  const auto cumulants = [](const V& x) { return SoftMax::over(4, [&](auto j) { return x * j; }); };
  CHECK(replay([&](auto x) { return derivative(cumulants, x); }, 0.0) == 1.5);
  const auto by_reverse = [&](auto /*i*/, auto p) {
    return value_and_gradient([&](auto x) { return cumulants(x[0]); }, std::array{p[0], p[1]})
        .second[0];
  };
  const auto by_forward = [&](auto /*i*/, auto p) { return derivative(cumulants, p[0]); };
  for (const std::size_t count : {2U, 20U}) {
    const std::vector at(count, 0.0);
    const Sum<double> sum{on_host};
    for (const auto& found :
         {sum.gradient(indices(1), at, by_reverse), sum.gradient(indices(1), at, by_forward)}) {
      CHECK(found.value == 1.5);
      CHECK(found.gradient[0] == doctest::Approx(1.25).epsilon(1e-14));
    }
  }
}

TEST_CASE("both modes of a call's gradient go through an over that draws") {
  const auto map = [](auto& rng, auto p) {
    const V scale = p[0] * p[0];
    const auto count = rng.index() % 50;
    const auto picked = [&](auto j) { return p[j % 2 + 2] * rng.uniform(); };
    const V sum = Sum<double>::over(count, [&](auto j) { return scale * p[1] * picked(j); });
    return std::array{sum, Max<double>::over(count + 1, picked) * p[1],
                      Sum<double>::over(40, picked)};
  };
  for (const auto& [count, options] : {std::pair{4U, on_host}, {20U, on_host}, {20U, Options{}}}) {
    std::vector at{3.0, 0.5, 2.0, 5.0};
    at.resize(count);
    const auto [sum, most, alone] =
        Sum<double, 4>{options}.gradient(samples(70, Philox{2}), at, map);
    // Each is homogeneous in these parameters, which gives Euler's identities.
    CHECK(sum.gradient[0] * 3 == doctest::Approx(2 * sum.value).epsilon(1e-13));
    for (const auto& own : {sum, most})
      CHECK(own.gradient[1] / 2 == doctest::Approx(own.value).epsilon(1e-13));
    for (const auto& own : {sum, most, alone})
      CHECK(own.gradient[2] * 2 + own.gradient[3] * 5 == doctest::Approx(own.value).epsilon(1e-13));
    CHECK(alone.gradient[2] == doctest::Approx(700).epsilon(0.05));
  }
}
