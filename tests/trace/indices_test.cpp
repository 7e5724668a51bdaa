// Indices and steps are signed 64-bit integers, and a loop's state widens to what its body returns.
#include "support/test.hpp"

#include <stop_token>
#include <thread>

using namespace clfold;
using test::on_host;

namespace {

/// The same generic code on plain `std::int64_t`s gives the expected values.
template <class T, class M>
void check_as_plain(std::int64_t count, const M& map) {
  const auto found = Transform<T>{}(indices(count), map);
  for (std::size_t output = 0; output < found.size(); ++output) {
    CAPTURE(output);
    std::vector<T> expected;
    std::vector<T> replayed;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto pick = [&](const auto&... all) {
        return std::array{static_cast<T>(all)...}[output];
      };
      expected.push_back(std::apply(pick, map(i)));
      replayed.push_back(std::apply(pick, replay(map, static_cast<std::uint64_t>(i))));
    }
    CHECK(found[output].to_vector() == expected);
    CHECK(replayed == expected);
  }
}

template <class V>
struct Account {
  V balance;
  V paid;
};

}  // namespace

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
TEST_CASE("an index follows the rules of C++") {
  check_as_plain<double>(70, [](auto i) {
    return std::tuple{(i - 1) % 1024, (i - 1) % 1000,          (i - 35) / 8,
                      (i - 35) >> 2,  (i - 2) * 0.5,           (i - 40) * (i + 3) % (i + 1),
                      ~i / 3,         (i << 40) / (i + 1) - 7, (i - 9 < 3) + (-i > -5)};
  });
  check_as_plain<std::uint64_t>(70, [](auto i) {
    const auto mixed = (i - 3) * 0xBF58476D1CE4E5B9;
    const auto split = i + 0x9E3779B97F4A7C15;
    return std::tuple{mixed >> 29, mixed % 1000, (split ^ split >> 30) / 3, 1ULL << (i & 63) >> 1};
  });
}
#pragma GCC diagnostic pop

TEST_CASE("a size does not take the sign from a difference, a remainder or a comparison") {
  const std::size_t n = 1024;
  CHECK(replay([&](auto i) { return std::tuple{(i - 1) % n, i - n / 2, i - 1 < n}; }, 0UL) ==
        std::tuple{-1, -512, true});
  CHECK_THROWS_NAMING(InvalidArgument, "cast<std::uint64_t>",
                      replay([](auto i) { return i - 0x9E3779B97F4A7C15; }, 0UL));
}

TEST_CASE("steps, sample numbers and choices are signed" * test::needs_driver) {
  const auto map = [](auto& rng) {
    const auto choice = rng.below(1) - 1;
    const auto last = loop(3, 0.F, [](auto k, auto) { return cast<float>(k - 5); });
    return std::tuple{choice * 0.5, rng.index() - 9, last, popcount(rng.index()) - 1};
  };
  const std::array expected{-0.5F, -9.F, -3.F, -1.F};
  CHECK(Sum<float>{}(samples(1, Philox{1}), map) == expected);
  CHECK(replay<float>(Philox{1}, 0, map) == std::tuple{-0.5, -9, -3.F, -1});
  const auto groups = Sum<float>{}.by_key(indices(3), [](auto i) { return std::pair{i - 1, 1.F}; });
  CHECK(groups.keys == std::vector<std::int64_t>{-1, 0, 1});
  CHECK(Min<int>{}(indices(3), opencl("min(x - 1, i - 1) / 1")) == -1);
}

TEST_CASE("wrap stays from 0 to n - 1") {
  for (const int n : {1, 7, 64, 1000}) {
    const auto map = [&](auto i) {
      return std::array{wrap(i - 1, n), wrap(i + 1, n), wrap(i * -37, n), wrap(-i, i + n)};
    };
    const auto found = Transform<int>{}(indices(n), map);
    for (int k = 0; k < 4; ++k) {
      std::vector<int> expected;
      for (int i = 0; i < n; ++i) {
        const int period = k == 3 ? i + n : n;
        const int given = std::array{i - 1, i + 1, i * -37, -i}[static_cast<std::size_t>(k)];
        expected.push_back(given - period * static_cast<int>(std::floor(1.0 * given / period)));
      }
      CHECK(found[static_cast<std::size_t>(k)].to_vector() == expected);
    }
  }
  CHECK_THROWS_NAMING(InvalidArgument, "period above 0, not 0",
                      replay([](auto i) { return wrap(i, 0); }, 1UL));
  CHECK_THROWS_NAMING(InvalidArgument, "element 0 wraps an index with the period -1",
                      Sum<float>{on_host}(indices(3), [](auto i) { return wrap(5, i - 1); }));
}

TEST_CASE("a state widens to what the body returns") {
  const auto creeping = [](auto& rng) {
    return loop(100, 1e6F, [&](auto, auto sum) { return sum + 0.02 * rng.uniform(); });
  };
  CHECK(MonteCarlo<double>{}(samples(1000, Philox{1}), creeping).mean ==
        doctest::Approx(1'000'001).epsilon(1e-8));
  const auto claims = [](auto& rng) {
    return loop(4, 0, [&](auto, auto sum) { return sum + rng.poisson(1e9); });
  };
  CHECK(MonteCarlo<double>{on_host}(samples(100, Philox{1}), claims).mean ==
        doctest::Approx(4e9).epsilon(1e-5));
  // The second member widens only after the first has.
  const auto chain = [](auto x) {
    return loop(2, std::tuple{0, 0}, [&](auto, auto state) {
      return std::tuple{std::get<0>(state) + x, std::get<1>(state) + std::get<0>(state)};
    });
  };
  CHECK(replay(chain, 0.1) == std::tuple{0.2, 0.1});
  const auto saving = [](auto x) {
    return loop(1, Account<float>{1, 0},
                [&](auto, const auto& a) {
                  return Account<decltype(a.balance + x)>{a.balance + x, a.paid};
                })
        .balance;
  };
  CHECK(replay(saving, 1e-12) == 1 + 1e-12);
  const auto halving = [](auto x) { return loop(2, x, [](auto, auto y) { return y * 0.5; }); };
  static_assert(std::is_same_v<decltype(replay(halving, 1.F)), float>);
  CHECK(replay(halving, 1) == 0.25);
}

TEST_CASE("a loop without a limit runs until its condition fails, or it is cancelled") {
  const auto collatz = [](auto i) {
    const auto next = [](auto, auto state) {
      const auto n = state.first;
      return std::pair{select(n % 2 == 0, n / 2, 3 * n + 1), state.second + 1};
    };
    return loop_while(
               std::pair{i + 1, 0}, [](auto state) { return state.first != 1; }, next)
        .second;
  };
  for (const Options& options : {Options{}, on_host}) {
    const Extreme<int> longest = ArgMax<int>{options}(indices(1000), collatz);
    CHECK(longest.index + 1 == 871);
    CHECK(longest.value == 178);
  }
  std::stop_source stop;
  const auto endless = [](auto i) {
    return loop_while(i, [](auto x) { return x >= 0; }, [](auto, auto x) { return (x + 1) & 255; });
  };
  const Max<int> stoppable{{.stop = stop.get_token()}};
  (void)stoppable(std::vector<std::int64_t>{-1}, endless);
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    stop.request_stop();
  });
  CHECK_THROWS_AS(stoppable(std::vector<std::int64_t>(100), endless), Cancelled);
}

TEST_CASE("a mask counts as 1 or 0 in a sum") {
  CHECK(replay([](auto i) { return std::tuple{5 + (i < 3), 5 - (i < 3), (i < 3) + (i < 9)}; },
               2UL) == std::tuple{6, 4, 2});
}
