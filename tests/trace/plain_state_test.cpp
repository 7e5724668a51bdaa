// A map is traced once, so one that changes plain C++ state is refused.
#include "support/test.hpp"

#include <optional>

using namespace clfold;
using test::on_host;

namespace {

const char* const changes = "changes plain C++ state";
const std::vector<double> ones(3, 1.0);

template <class M>
void check_refused(const M& map) {
  for (int call = 0; call < 2; ++call)
    CHECK_THROWS_NAMING(InvalidArgument, changes, Sum<double>{}(ones, map));
}

auto discounting(double rate) {
  return [rate](auto x) {
    double factor = 1;
    return loop(10, 0.0, [&](auto, auto sum) {
      factor /= 1 + rate;
      return sum + x * factor;
    });
  };
}

}  // namespace

TEST_CASE("a body that changes a plain number is refused, by replay too") {
  CHECK(Sum<double>{on_host}(ones, discounting(0)) == 30);
  check_refused(discounting(0.05));
  CHECK_THROWS_NAMING(InvalidArgument, changes, replay(discounting(0.05), 1.0));
}

TEST_CASE("so is a change that shows only after many steps") {
  check_refused([](auto x) {
    int month = 0;
    return loop(24, x, [&](auto, auto sum) { return ++month % 12 == 0 ? sum + x : sum; });
  });
  check_refused([](auto x) {
    double time = 0;
    return loop(252, x, [&](auto, auto sum) { return sum + ((time += 1.0 / 252) < 0.5 ? 1 : 3); });
  });
}

TEST_CASE("so is any other change that a later step, side or line would see") {
  const std::vector<double> weights{1, 2, 3, 4, 5, 6, 7, 8};
  check_refused([&](auto x) {
    std::size_t k = 0;
    return loop(8, x, [&](auto, auto sum) { return sum + weights.at(k++); });
  });
  check_refused([](auto x) {
    const std::array powers{x, x * x, x * x * x};
    std::size_t k = 0;
    return loop(3, 0.0, [&](auto, auto sum) { return sum + powers.at(k++); });
  });
  const auto swapping = [&](auto x) {
    Table even(weights);
    Table odd(std::vector(8, 0.5));
    return loop(8, x, [&](auto k, auto sum) {
      std::swap(even, odd);
      return sum + even[k];
    });
  };
  check_refused(swapping);
  CHECK_THROWS_NAMING(InvalidArgument, changes, replay(swapping, 1.0));
  check_refused([](auto x) {
    std::optional<double> fee;
    branch(x > 5, [&] { fee = 2; });
    return x - fee.value_or(0);
  });
  // Only the inner body reads it.
  check_refused([](auto x) {
    double time = 0;
    return loop(3, x, [&](auto, auto outer) {
      time += 0.5;
      return loop(2, outer, [&](auto, auto inner) { return inner + time; });
    });
  });
  // Only the outer one does.
  check_refused([](auto x) {
    return loop(3, x, [&](auto, auto outer) {
      int turns = 0;
      const auto end = loop_while(
          outer, [](auto y) { return y < 9; },
          [&](auto, auto y) {
            turns = 1;
            return y * 2;
          });
      return end + turns;
    });
  });
}

TEST_CASE("a map that draws from <random> is refused") {
  std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  const auto map = [&](auto& rng) { return rng.uniform() + normal(engine); };
  const auto source = samples(100, Philox{1});
  CHECK_THROWS_NAMING(InvalidArgument, changes, MonteCarlo<float>{}(source, map));
  CHECK_THROWS_NAMING(InvalidArgument, changes, Quantiles<float>{}(source, map, {0.5}));
  CHECK_THROWS_NAMING(InvalidArgument, changes, TopK<float>{}(source, map, 100));
  CHECK_THROWS_NAMING(InvalidArgument, changes,
                      Integrate<float>{}([&](auto x) { return x + normal(engine); }, 0, 1));
}

TEST_CASE("plain C++ that stays inside a body is welcome") {
  const auto map = [](auto x) {
    Value<double> scratch;
    return loop(2, x, [&](auto k, auto sum) {
      double factor = 1;
      for (int i = 0; i < 3; ++i) factor *= 2;
      const Table made_here(std::vector{factor, 1.0});
      scratch = made_here[k];
      return sum + branch(k == 0, [&] { return scratch; }, [&] { return -scratch; });
    });
  };
  CHECK(Sum<double>{on_host}(ones, map) == 3 * (1 + 8 - 1));
  CHECK(replay(map, 1.0) == 8);
}

TEST_CASE("a call traces its map once, however many passes it makes") {
  int traces = 0;
  // The first call with a new program also tries it.
  const auto traces_of = [&](const auto& call) {
    call();
    traces = 0;
    call();
    return traces;
  };
  const auto huge = [&](auto& rng) { return ++traces, 1e30F * rng.normal(); };
  const auto source = samples(20'000, Philox{1});
  CHECK(traces_of([&] { Quantiles<float>{}(source, huge, {0.5}); }) == 1);
  CHECK(traces_of([&] { Moments<float>{on_host}(source, huge); }) == 1);
  CHECK(traces_of([&] { MonteCarlo<float>{on_host}(source, huge); }) == 1);
  const auto model = [&](auto x, auto p) { return ++traces, exp(-p[0] * x * x) / sqrt(x); };
  CHECK(traces_of(
            [&] { Integrate<double>{on_host}.gradient(model, 0, 1, std::array{1.0, 2.0}); }) == 1);
  CHECK(traces_of([&] { Sum<double>{}.gradient(ones, std::vector(20, 1.0), model); }) == 1);
}
