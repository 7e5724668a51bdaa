// Indices, numbers and loops mean what people take them to mean, or are refused.
#include "support/test.hpp"

#include <clfold/inputs/opencl/numbers.hpp>

using namespace clfold;

namespace {

/// Checks each output for each index against `expected`, on the device and in `replay`.
void check_indices(const auto& map, const auto& expected) {
  constexpr int count = 9;
  const auto buffers = Transform<double, 2>{}(indices(count), map);
  for (int i = 0; i < count; ++i) {
    std::vector<double> on_device;
    on_device.reserve(buffers.size());
    for (const Buffer<double>& buffer : buffers)
      on_device.push_back(buffer.to_vector()[static_cast<std::size_t>(i)]);
    std::size_t output = 0;
    const auto wanted = expected(i);
    const auto replayed = replay(map, static_cast<std::uint64_t>(i));
    detail::for_each_leaf(
        [&](auto right, auto on_host) {
          CAPTURE(i);
          CAPTURE(output);
          CHECK(on_device[output++] == static_cast<double>(right));
          CHECK(static_cast<double>(on_host) == static_cast<double>(right));
        },
        wanted, replayed);
  }
}

auto real(const auto& x) { return cast<double>(x); }

}  // namespace

TEST_CASE("arithmetic on an index gives what it gives on an int") {
  const auto map = [](auto i) {
    return std::tuple{real(i - 2) * 0.5,
                      -i * 0.25,
                      cast<float>(i - 4),
                      real((i - 3) * (i - 5) * (i - 7)),
                      real((i - 4) / 3),
                      real((i - 7) % 3),
                      real(i / -2),
                      real(abs(i - 5)),
                      real(max(i - 3, 0)),
                      real(min(2 - i, -1)),
                      i - 4 < 0,
                      i - 1 >= -1,
                      real(select(i > 4, i, -1)),
                      real(i % 4 - 2),
                      real((i >> 1) - (i & 3)),
                      real(12 / (2 * i - 5)),
                      real(i * cast<int>(i - 6)),
                      real((i - 1) * 1'000'000'000'000)};
  };
  check_indices(map, map);
}

TEST_CASE("a hash of an index keeps its unsigned bits") {
  const auto map = [](auto i) {
    const auto product = (i - 3) * 0x9E3779B97F4A7C15;
    const auto shifted = product ^ product << 13;
    return std::tuple{real(product - 1),
                      real(product % 1000),
                      product > 5U,
                      real(shifted / 3),
                      real(~product),
                      real(product >> 60),
                      real(cast<std::uint64_t>(i) - 5)};
  };
  check_indices(map, [&](int i) { return map(static_cast<std::uint64_t>(i)); });
}

TEST_CASE("unsigned data stays as in C++") {
  const auto below = [](auto x) { return (x - 2) * 1.0; };
  CHECK(Sum<double, 2>{}(std::vector<std::uint64_t>{0}, below) == 0x1p64);
  CHECK(replay(below, constant(std::uint64_t{0})) == 0x1p64);
}

TEST_CASE("steps, look-ups, counts and states go below zero too") {
  const std::vector values{10.0, 20.0, 40.0};
  const Table table{values};
  const auto map = [&](auto i) {
    const auto walk = loop(4, std::tuple{i, 0.0}, [&](auto, auto state) {
      const auto [at, sum] = state;
      return std::tuple{at - 2, sum + table[clamp(at, 0, 2)] + at * 0.5 + select(at < 1, 100, 0)};
    });
    const auto chain = loop(40, std::tuple{cast<std::uint64_t>(i), 0.0}, [](auto, auto state) {
      const auto [hash, sum] = state;
      return std::tuple{hash * 31 - 7, sum + (hash - 1) % 1000 + real(hash >> 60)};
    });
    const auto nested = loop(4, 0.0, [&](auto k, auto outer) {
      return loop(k - 2, outer + table[max(k - 1, 0)],
                  [&](auto j, auto inner) { return inner + (j - k) * 0.5; });
    });
    return std::tuple{table[clamp(i - 1, 0, 2)], real(std::get<0>(walk)), std::get<1>(walk),
                      real(std::get<0>(chain)),  std::get<1>(chain),      nested};
  };
  check_indices(map, [&](int i) {
    const auto at = [&](int k) { return values[static_cast<std::size_t>(std::clamp(k, 0, 2))]; };
    double walk = 0;
    for (int k = i; k > i - 8; k -= 2) walk += at(k) + k * 0.5 + (k < 1 ? 100 : 0);
    auto hash = static_cast<std::uint64_t>(i);
    double sum = 0;
    for (int step = 0; step < 40; ++step) {
      sum += static_cast<double>((hash - 1) % 1000 + (hash >> 60U));
      hash = hash * 31 - 7;
    }
    return std::tuple{at(i - 1), i - 8, walk, hash, sum, 10 + 10 + 20 + 40 - 1.5};
  });
}

TEST_CASE("a discount over the steps of a loop is finite") {
  const auto annuity = [](auto) {
    return loop(3, 0.0, [](auto k, auto sum) { return sum + exp(-k * 0.05); });
  };
  CHECK(Sum<double, 2>{}(indices(1), annuity) ==
        doctest::Approx(1 + std::exp(-0.05) + std::exp(-0.1)).epsilon(1e-14));
}

TEST_CASE("choices, bit counts and a sample's index can be subtracted from") {
  const auto map = [](auto& rng) {
    return std::array{real(2 * rng.below(2) - 1), real(popcount(rng.bits()) - 16),
                      real(rng.index() - 9)};
  };
  // The words are 0 and 1.
  CHECK(Sum<double, 2>{}(samples(3, 4, Sequential{}), map) == std::array{-1.0, -15.0, -6.0});
  CHECK(replay<double>(Sequential{}, 3, map) == std::array{-1.0, -15.0, -6.0});
  CHECK(Sum<std::int64_t, 2>{}(samples(5, Sequential{}),
                               [](auto& rng) { return rng.below(4) - 1; }) == -5);
}

TEST_CASE("a factor that float cannot hold wipes out no product") {
  const std::vector two{2.F};
  CHECK_THROWS_NAMING(InvalidArgument, "1e-50 does not fit",
                      Sum<double>{}(two, [](auto x) { return x * 1e-50; }));
  CHECK_THROWS_NAMING(InvalidArgument, "1e+50",
                      Sum<double>{}(two, [](auto x) { return 1e50 / x; }));
  CHECK_THROWS_NAMING(InvalidArgument, "1e+50",
                      Sum<double>{}(two, [](auto x) { return x + 1e50; }));
  CHECK_THROWS_NAMING(InvalidArgument, "1e-50",
                      Sum<double>{}(two, [](auto x) { return fma(1e-50, x, 0); }));
  CHECK(Sum<double, 2>{}(two, [](auto x) { return min(max(x + 1e-300, 1e-300), 1e300); }) == 2);

  const auto map = [](auto x) {
    return std::array{x * 1e-50,       x / 1e50,  1e50 / x / 1e40, fma(1e-50, x, 1e-20),
                      (x - x) * 1e300, x * 1e-300};
  };
  const auto results = Sum<float, 2>{}(std::vector{1e30F}, map);
  const std::array expected{1e-20, 1e-20, 1e-20, 2e-20, 0.0, 0.0};
  for (std::size_t i = 0; i < results.size(); ++i)
    CHECK(std::fabs(results[i] - expected[i]) <= 1e-6 * expected[i]);
  CHECK(results == replay(map, 1e30F));
}

TEST_CASE("OpenCL text refuses a factor that float cannot hold" * test::needs_driver) {
  const std::vector two{2.F};
  for (const char* text :
       {"x * 1e-50", "x / (-1e50)", "0x1p-200 * x", "fma(1e-50, x, 0)", "x * k"}) {
    CAPTURE(text);
    CHECK_THROWS_NAMING(InvalidArgument, "does not fit",
                        Sum<double>{}(two, opencl(text).with("k", 1e-50)));
  }
  CHECK(Sum<double, 2>{}(two, opencl("(double)x * k").with("k", 1e-50)) == 2e-50);
  CHECK(Sum<float, 2>{}(two, opencl("x * x + 1e-300")) == 4);
  CHECK(detail::value_of_literal("12.75E+48") == 12.75E+48);
  CHECK(detail::value_of_literal("0x1.e8p-200") == 0x1.e8p-200);
  CHECK(detail::value_of_literal(".001") == .001);
}

TEST_CASE("a body that carries a variable from outside is refused, in replay too") {
  const auto check_refused = [](const auto& map) {
    CHECK_THROWS_NAMING(InvalidArgument, "part of the state", Sum<float>{}(std::vector{1.F}, map));
    CHECK_THROWS_NAMING(InvalidArgument, "part of the state", replay(map, 1.F));
  };
  check_refused([](auto x) {
    auto scale = x;
    return loop(4, 0.F, [&](auto, auto sum) { return sum + (scale = scale * 2); });
  });
  check_refused([](auto x) {
    return loop(4, x,
                [time = Value<float>(0)](auto, auto sum) mutable { return sum + (time += 1); });
  });
  check_refused([](auto x) {
    std::vector<Value<float>> last{x};
    return loop(4, x, [&](auto, auto outer) {
      const auto before = last[0];
      return loop(2, outer, [&](auto, auto inner) { return before + (last[0] = inner); });
    });
  });
}

TEST_CASE("a body may use a variable from outside as scratch") {
  const auto map = [](auto x) {
    auto scratch = x;
    return loop(3, x, [&](auto k, auto outer) {
      return loop(k, outer, [&](auto, auto sum) {
        scratch = x;
        scratch *= 2;
        return sum + scratch;
      });
    });
  };
  CHECK(Sum<float, 2>{}(std::vector{1.F}, map) == 7);
  CHECK(replay(map, 1.F) == 7);
  const auto never_set = [](auto x) {
    auto flag = x;
    loop(0, x, [&](auto, auto state) { return state + (flag = 5); });
    return flag;
  };
  CHECK_THROWS_NAMING(InvalidArgument, "outside the map or loop",
                      Sum<float>{}(std::vector{1.F}, never_set));
}

TEST_CASE("a start can follow the type of its body") {
  const auto map = [](auto x) {
    const auto [sum, time, steps] =
        loop(3, follow_body(std::tuple{0.F, 0.1, 0}), [&](auto, auto state) {
          return std::tuple{std::get<0>(state) + x, std::get<1>(state) * 2, std::get<2>(state) + 1};
        });
    return std::tuple{sum, time, steps};
  };
  CHECK(replay(map, 0.1) == std::tuple{0.1 + 0.1 + 0.1, 0.8, 3});
  CHECK(replay(map, 0.1F) == std::tuple{0.1F + 0.1F + 0.1F, 0.8F, 3});
  CHECK(Sum<double, 2>{}(std::vector{0.1}, map) == std::array{0.1 + 0.1 + 0.1, 0.8, 3.0});
  const auto narrows = [](auto x) {
    return loop(3, follow_body(0.0), [&](auto, auto sum) { return sum += x; });
  };
  CHECK_THROWS_NAMING(InvalidArgument, "state + x", replay(narrows, 0.1));
}

TEST_CASE("loops nest up to a limit") {
  const std::function<Value<float>(Value<float>, int)> nest = [&](const Value<float>& x,
                                                                  int depth) {
    return depth == 0 ? x + 1
                      : loop(constant(1), x, [&](auto, auto y) { return nest(y, depth - 1); });
  };
  CHECK(Sum<float, 1>{}(std::vector{1.F}, [&](auto x) { return nest(x, 250); }) == 2);
  CHECK_THROWS_NAMING(InvalidArgument, "at most 250 deep",
                      Sum<float>{}(std::vector{1.F}, [&](auto x) { return nest(x, 300); }));
}
