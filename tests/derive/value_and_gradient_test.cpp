// Gradients inside a map.
#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/slopes.hpp"
#include "support/teams.hpp"

using namespace clfold;
using namespace test::slopes;
using test::bits;

TEST_CASE("a loop that only accumulates has its gradient without a tape") {
  const auto one_sum = [](const Point& x, const V& t) {
    const V scale = exp(x[1]);
    const V sum = loop(cast<int>(t * 1000), x[0], [&](auto j, auto s) {
      const V inner = loop(3, s, [&](auto k, auto own) { return own - scale * x[2] * k; });
      const V kept = select(j % 3 == 0, inner, inner + term(x, cast<double>(j) / 512));
      return branch(j % 2 == 0, [&] { return fma(x[3], x[4], kept); }, [&] { return kept; });
    });
    return sum * sum / 1024;
  };
  const auto plain_sum = [](const Plain& x, double t) {
    long double s = x[0];
    for (int j = 0; j < static_cast<int>(t * 1000); ++j) {
      s += -3 * std::exp(x[1]) * x[2] + (j % 3 == 0 ? 0 : term(x, j / 512.0L));
      if (j % 2 == 0) s += x[3] * x[4];
    }
    return s * s / 1024;
  };
  check_gradient(one_sum, plain_sum,
                 std::array{on_host, test::both_shapes[0], test::both_shapes[1]});
  CHECK(!keeps_tape(one_sum));

  const auto two_sums = [](const Point& x, const V& t) {
    const auto [a, b, place] = loop(700, std::array<V, 3>{0.0, x[4], t}, [&](auto, auto s) {
      return std::array<V, 3>{s[0] + term(x, s[2]), s[1] + x[0] * x[1] * s[2], s[2] * 0.99};
    });
    return a / b;
  };
  check_gradient(two_sums, [](const Plain& x, double t) {
    long double a = 0;
    long double b = x[4];
    for (int j = 0; j < 700; ++j, t *= 0.99) {
      a += term<long double>(x, t);
      b += x[0] * x[1] * t;
    }
    return a / b;
  });
  CHECK(!keeps_tape(two_sums));
}

TEST_CASE("a recurrence is wound back, through private arrays too") {
  const auto recurrence = [](const Point& x, const V& t) {
    PrivateArray<double> held(11, x[1]);
    const V end = loop(cast<int>(t * 900), x[0], [&](auto j, auto s) {
      held.set(j % 11, held[j % 11] * 0.5 + s * x[2]);
      return s * 0.9 + term(x, s * s / 4) / 8;
    });
    return end * held[3];
  };
  check_gradient(
      recurrence,
      [](const Plain& x, double t) {
        std::vector held(11, x[1]);
        long double s = x[0];
        for (std::size_t j = 0; j < static_cast<std::size_t>(t * 900); ++j) {
          held[j % 11] = held[j % 11] * 0.5 + s * x[2];
          s = s * 0.9 + term(x, s * s / 4) / 8;
        }
        return s * held[3];
      },
      std::array{on_host, Options{}});
  CHECK(keeps_tape(recurrence));

  // Each of these looks like a sum, and is none.
  const auto check_step = [](const auto& step) {
    check_gradient(
        [&](const Point& x, const V& /*t*/) {
          return loop(7, x[0],
                      [&](auto j, auto s) { return step(s, term(x, cast<double>(j)), j == 3); });
        },
        [&](const Plain& x, double /*t*/) {
          long double s = x[0];
          for (int j = 0; j < 7; ++j) s = step(s, term<long double>(x, j), j == 3);
          return s;
        });
  };
  check_step([](auto s, auto y, auto) { return y - s; });
  check_step([](auto s, auto y, auto) { return s + y + s; });
  check_step([](auto, auto y, auto) { return y; });
  check_step([](auto s, auto y, auto resets) {
    if constexpr (std::is_same_v<decltype(resets), bool>) {
      return resets ? y : s + y;
    } else {
      return branch(resets, [&] { return y; }, [&] { return s + y; });
    }
  });
}

TEST_CASE("a later output goes back through a result that is checked") {
  const Table counts(std::vector{3, 2});
  const auto map = [&](auto i, auto p) {
    return std::array{p[0], p[2] * Max<double>::over(counts[i], [&](auto j) { return p[1] * j; })};
  };
  const auto found = Sum<double>{on_host}.gradient(indices(2), std::vector(20, 2.0), map)[1];
  CHECK(found.gradient[1] == 6);
  CHECK(found.gradient[2] == 6);
}

TEST_CASE("replay keeps a sample's later draws past the regions of a gradient") {
  const auto map = [](auto& rng) {
    const auto draw = [&] {
      const auto f = [](auto x) {
        return loop(2, x[0], [&](auto, auto s) {
          return s + Sum<float>::over(3, [&](auto j) { return x[1] * j; });
        });
      };
      const auto u = rng.uniform();
      const auto slope = value_and_gradient(f, std::array{u, u}).second[1];
      return slope + Sum<float>::over(2, [&](auto) { return rng.uniform(); });
    };
    const auto first = draw();
    return std::array{first, branch(first > 0, draw, [] { return 0.F; })};
  };
  CHECK(replay<float>(Philox{1}, 5, map) == Sum<float>{on_host}(samples(5, 6, Philox{1}), map));
}

TEST_CASE("tapes inside an uneven loop agree with forward mode" * test::is_long) {
  const auto map = [](const V& u) {
    const auto f = [&](const Point& x) {
      const auto step = [&](auto j, auto s) {
        const V sum = loop(2, s[0], [&](auto, auto y) { return y + s[1] * s[1] * x[2]; });
        return std::array<V, 2>{
            sum,
            branch(j % 3 == 0, [&] { return s[1] * 0.9 + x[3]; }, [&] { return s[1] * x[4]; })};
      };
      const auto [sum, last] = loop(cast<int>(u * 1500), std::array<V, 2>{x[0], x[1]}, step);
      return sum * last;
    };
    const auto step = [&](auto, auto s) {
      const V along = derivative([&](auto t) { return f(Point{t, t, t, t, t}); }, s[0]);
      const Point slopes = value_and_gradient(f, Point{s[0], s[0], s[0], s[0], s[0]}).second;
      return std::array<V, 3>{s[0] + 0.4, std::accumulate(slopes.begin(), slopes.end(), s[1]),
                              s[2] + along};
    };
    return loop_while(std::array<V, 3>{u, 0.0, 0.0}, [](auto s) { return s[0] < 1; }, step);
  };
  std::vector<double> us(70);
  for (std::size_t i = 0; i < us.size(); ++i) us[i] = static_cast<double>(i * 29 % 70) / 72;
  const auto found = Sum<double>{on_host}(us, map);
  CHECK(found[1] == doctest::Approx(found[2]).epsilon(1e-11));
  CHECK(Sum<double, 8>{}(us, map) == found);
}

TEST_CASE("a side that is not taken adds nothing, and a singular point is NaN") {
  const auto map = with_slopes([](const Point& x, const V& t) {
    const V root = sqrt(x[0]);
    const V idle =
        loop(3, 0.0, [&](auto, auto s) { return s + select(t > 0, root * log(t), x[1]); });
    const V lost = loop(3, 0.0, [&](auto, auto s) { return s + x[3] / t; });
    return idle + select(t > 0, lost, 0) +
           cos(loop(3, 0.0, [&](auto, auto s) { return s + sqrt(x[2]); }));
  });
  const auto found = replay(map, 0.0);
  CHECK(bits(found[1]) == 0);
  CHECK(found[2] == 3);
  CHECK(std::isnan(found[3]));
  CHECK(bits(found[4]) == 0);
}

TEST_CASE("Hamiltonian chains have the same bits everywhere, and find a normal's moments") {
  const Table rows(std::vector{1.F, 2.F, 3.F, 6.F});
  const auto chain = [&](auto& rng) {
    using Pair = std::array<Value<float>, 2>;
    const auto count = select(rng.index() >= 0, 4, 0);  // A count that may differ.
    const auto energy = [&](const Pair& q) {
      return loop(count, q[1] * q[1] / 2,
                  [&](auto j, auto s) { return s + pow(q[0] - rows[j], 2) / 2; });
    };
    const Pair end = loop(12, Pair{0.F, 0.F}, [&](auto, const Pair& q) {
      const Pair p{rng.normal(), rng.normal()};
      const auto kick = [&](const Pair& at, const Pair& by) {
        const auto [value, slopes] = value_and_gradient(energy, at);
        return Pair{by[0] - 0.125F * slopes[0], by[1] - 0.125F * slopes[1]};
      };
      const auto leaps = loop(4, std::pair{q, p}, [&](auto, auto state) {
        const Pair half = kick(state.first, state.second);
        const Pair next{state.first[0] + half[0] / 4, state.first[1] + half[1] / 4};
        return std::pair{next, kick(next, half)};
      });
      const Pair& moved = leaps.first;
      const auto kinetic = [](const Pair& of) { return (of[0] * of[0] + of[1] * of[1]) / 2; };
      const auto before = energy(q) + kinetic(p);
      const auto after = branch(
          moved[0] < 100, [&] { return value_and_gradient(energy, moved).first; },
          [] { return 1e9F; });
      const auto u = branch(moved[0] < 100, [&] { return rng.uniform(); }, [] { return 1.F; });
      return select(log(u) < before - after - kinetic(leaps.second), moved, q);
    });
    return std::array{end[0], pow(end[0] - 3, 2), end[1] * end[1]};
  };
  const auto source = samples(4000, Philox{3});
  const auto found = MonteCarlo<float>{on_host}(source, chain);
  const std::array expected{3.0, 0.25, 1.0};
  for (std::size_t k = 0; k < 3; ++k)
    CHECK(std::fabs(found[k].mean - expected[k]) < 4 * found[k].standard_error);
  CHECK(found[1].standard_error < 0.01);
  CHECK(bits(MonteCarlo<float, 8>{}(source, chain)[1].mean) == bits(found[1].mean));
  if (test::may_share_floats()) {
    const MonteCarlo<float, 1> two{test::twins(2), test::both_shapes[1]};
    CHECK(bits(two(source, chain)[1].mean) == bits(found[1].mean));
  }
  CHECK(replay<float>(Philox{3}, 7, chain) == Sum<float>{on_host}(samples(7, 8, Philox{3}), chain));
}

TEST_CASE("the function's draws and effects happen once") {
  const auto body = [](auto& rng, auto& tally) {
    const auto walk = [&](const Point& x) {
      return loop(600, x[0], [&](auto, auto s) {
        const V u = rng.uniform();
        tally.add(0, u);
        return s * x[1] + x[2] * u;
      });
    };
    const V one = cast<double>(rng.index() >= 0);
    tally.add(1, value_and_gradient(walk, Point{one, one, one, one, one}).second[2]);
    tally.add(2, rng.uniform());
  };
  const auto plain = [](auto& rng) {
    const V sum = loop(600, 0.0, [&](auto, auto s) { return s + rng.uniform(); });
    return std::array<V, 2>{sum, rng.uniform()};
  };
  const auto source = samples(40, Philox{1});
  const auto found = Tally<double>{on_host}(source, 3, body);
  const auto expected = Sum<double>{on_host}(source, plain);
  CHECK(found.counts[0] == 40 * 600);
  CHECK(found.sums[1] == doctest::Approx(expected[0]).epsilon(1e-13));
  CHECK(found.sums[2] == doctest::Approx(expected[1]).epsilon(1e-13));
}

TEST_CASE("a gradient can be differentiated again, in both modes") {
  // The slope by x[0] is 6 x[0] x[1] + x[1]^3.
  const auto map = [](const V& zero, auto p) {
    const auto f = [](const Point& x) {
      const V sum = loop(3, 0.0, [&](auto, auto s) { return s + x[0] * x[0] * x[1]; });
      return sum + loop(3, x[0], [&](auto, auto s) { return s * x[1]; });
    };
    return value_and_gradient(f, Point{p[0] + zero, p[1], zero, zero, zero}).second[0];
  };
  for (const std::size_t count : {2U, 20U}) {
    std::vector<double> at(count);
    at[1] = 2;
    const auto found = Sum<double>{on_host}.gradient(std::array{0.0}, at, map);
    CHECK(found.value == 8);
    CHECK(found.gradient[0] == 12);
    CHECK(found.gradient[1] == 12);
  }
}

TEST_CASE("slopes have the type of the point, and a fault or a lost jump throws") {
  const auto widened = [](auto t) {
    const auto f = [](auto x) {
      return loop(4, 1.0, [&](auto, auto s) { return s * x[0] + x[1]; });
    };
    const auto sum = [](auto x) {
      return loop(4, 0.0, [&](auto, auto s) { return s + x[0] * x[1]; });
    };
    const std::array<Value<float>, 2> slopes = value_and_gradient(f, std::array{t, t}).second;
    return std::array{slopes[0], slopes[1], value_and_gradient(sum, std::array{t, t}).second[0]};
  };
  CHECK(replay(widened, 2.F) == std::array{66.F, 15.F, 8.F});

  const Table rows(std::vector{1.0, 2.0});
  const auto beyond = [&](auto t) {
    const auto f = [&](auto x) {
      return loop(3, 0.0, [&](auto j, auto s) { return s + x[0] * rows[j]; });
    };
    return value_and_gradient(f, std::array{t, t}).second[1];
  };
  CHECK_THROWS_NAMING(InvalidArgument, "index 2", replay(beyond, 1.0));
  CHECK_THROWS_NAMING(InvalidArgument, "index 2", Sum<double>{on_host}(std::array{1.0}, beyond));
  const auto digital = [](auto& rng) {
    const auto z = rng.normal();
    const auto f = [&](auto x) { return cast<float>(x[0] + x[1] * z > 0); };
    return value_and_gradient(f, std::array<Value<float>, 2>{0.F, 1.F}).second[0];
  };
  CHECK_THROWS_NAMING(InvalidArgument, "lacks what the jump",
                      MonteCarlo<float>{}(samples(9, Philox{1}), digital));
  const auto count = [](auto& rng) {
    const auto u = rng.uniform();
    return value_and_gradient([&](auto x) { return rng.poisson(x[0]) * x[1]; }, std::array{u, u})
        .first;
  };
  CHECK_THROWS_NAMING(InvalidArgument, "moves in steps",
                      Sum<float>{}(samples(9, Philox{1}), count));
}
