// A map that goes wrong throws, and says where.
#include "support/test.hpp"

#include <filesystem>

#include "support/arrangements.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::on_host;

namespace {

Table<float> counting(std::size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 0.F);
  return Table(values);
}

/// Over `indices(count)` on the device and on the host, and in `replay` for `element`.
template <class M>
void check_fault(const std::string& words, std::uint64_t count, std::uint64_t element,
                 const M& map) {
  const std::string whole = "element " + std::to_string(element) + " " + words;
  CHECK_THROWS_NAMING(InvalidArgument, whole, Sum<float>{}(indices(count), map));
  CHECK_THROWS_NAMING(InvalidArgument, whole, Sum<float>{on_host}(indices(count), map));
  CHECK_THROWS_NAMING(InvalidArgument, words, replay(map, element));
}

template <class M>
void check_sum(float expected, std::uint64_t count, const M& map) {
  CHECK(Sum<float>{}(indices(count), map) == expected);
  CHECK(Sum<float>{on_host}(indices(count), map) == expected);
  float replayed = 0;
  for (std::uint64_t i = 0; i < count; ++i) replayed += static_cast<float>(replay(map, i));
  CHECK(replayed == expected);
}

template <class S, class M>
bool is_checked(const S& source, const M& map) {
  return detail::contains(Sum<float>{}.program(source, map).source, "report_fault");
}

/// Adds, and looks before the start of an array.
struct StraySum {
  static auto merge(const auto& a, const auto& b) {
    return element_at(std::array{a + b, a - b}, -1 - abs(b));
  }
};

}  // namespace

TEST_CASE("a merge, which has no checks, takes the nearer end wherever it runs") {
  CHECK(Reduce<int, auto_width, StraySum>{}(indices(9000)) == 9000 * 8999 / 2);
  CHECK(Reduce<int, auto_width, StraySum>{on_host}(indices(9000)) == 9000 * 8999 / 2);
}

TEST_CASE("each kind of fault names its element and its numbers") {
  const Table table = counting(1000);
  check_fault("reads index 1000 of a table of 1000", 1000, 999,
              [&](auto i) { return table[i + 1]; });
  check_fault("reads index -1 of a table of 1000", 9, 0, [&](auto i) { return table[i - 1]; });
  check_fault("divides the integer 10 by 0", 3, 0, [](auto i) { return 10 / i; });
  check_fault("casts NaN to an integer", 50, 41, [](auto i) { return cast<int>(sqrt(40.F - i)); });
  check_fault("writes index 4 of a private array of 4", 9, 5, [](auto i) {
    PrivateArray<float> cells(4);
    loop(i, [&](auto k) { cells.set(k, 1); });
    return cells[0];
  });
  check_fault("reads index 2 of an array of 2", 3, 2,
              [](auto i) { return element_at(std::array{1.F, 2.F}, i); });
  CHECK_THROWS_NAMING(InvalidArgument, "index 7 of a table of 3", counting(3)[7]);
  CHECK_THROWS_NAMING(InvalidArgument, "casts NaN", cast<int>(NAN));
  const Buffer<int> buffer(device(), 5);
  CHECK_THROWS_NAMING(InvalidArgument, "element 5 reads index 5 of a buffer of 5",
                      Max<int>{}(indices(6), [&](auto i) { return buffer[i]; }));
}

TEST_CASE("the first fault is named where a work-item takes whole blocks of rows") {
  const Table table = counting(1000);
  const auto map = [&](auto i) { return table[select(i == 70'123 || i == 70'210, -i, i % 1000)]; };
  const Sum<float> sum{Options{.launch = {.work_items = 256, .shape = Shape::gpu}}};
  CHECK_THROWS_NAMING(InvalidArgument, "element 70123 reads index -70123",
                      sum(indices(100'000), map));
  CHECK(sum(indices(8000), map) == 8 * 499'500.F);
}

TEST_CASE("a bad parameter of a discrete draw is a fault") {
  const auto check = [](const char* words, const auto& draw) {
    const auto map = [&](auto& rng) { return draw(rng, 1 - cast<float>(rng.index())); };
    CHECK_THROWS_NAMING(InvalidArgument, words, Sum<float>{on_host}(samples(3, Philox{1}), map));
    CHECK_THROWS_NAMING(InvalidArgument, words, replay<float>(Philox{1}, 2, map));
    CHECK(Sum<float>{on_host}(samples(1, Philox{1}), map) == replay<float>(Philox{1}, 0, map));
  };
  check("draws poisson with the mean -1", [](auto& rng, auto x) {
    return loop(rng.poisson(x), 0.F, [](auto, auto sum) { return sum + 1; });
  });
  check("binomial with the probability -1", [](auto& rng, auto x) { return rng.binomial(9, x); });
  check("binomial with -1 trials", [](auto& rng, auto x) { return rng.binomial(x, 0.5); });
  check("bernoulli with the probability -1", [](auto& rng, auto x) { return rng.bernoulli(x); });
  check("draws below(-2)", [](auto& rng, auto x) { return rng.below(cast<int>(3 * x + 1)); });
  check("step -1 of a Brownian path of 4",
        [](auto& rng, auto x) { return rng.brownian(4)[cast<int>(x)]; });
}

TEST_CASE("a fault whose value is not used is none") {
  const Table table = counting(40);
  check_sum(741, 40, [&](auto i) { return select(i > 0, table[i - 1], 0); });
  check_sum(38, 40, [&](auto i) { return i > 0 && table[i - 1] > 0; });
  check_sum(39, 40, [&](auto i) { return table[i - 1] > 0 || i == 0; });
  // The last step fetches what a next one would need.
  check_sum(2 * 780, 2, [&](auto /*i*/) {
    return loop(40, std::pair{0.F, 0.F},
                [&](auto k, auto state) {
                  return std::pair{state.first + state.second, table[k + 1]};
                })
        .first;
  });
  // Lanes that have left would read far past the end.
  check_sum(40 * 39, 40, [&](auto i) {
    return loop_while(
        i, [&](auto at) { return table[at] < 39; }, [](auto, auto at) { return at + 1; });
  });
  const auto kept =
      Filter<float>{}(indices(40), [&](auto i) { return std::pair{i > 37, table[i - 2]}; });
  CHECK(kept.to_vector() == std::vector<float>{36, 37});
}

TEST_CASE("a search that runs off its table ends, and throws") {
  const Table table = counting(40);
  const auto search_for_99 = [&](auto i) {
    return loop_while(
        i, [&](auto at) { return table[at] < 99; }, [](auto, auto at) { return at + 1; });
  };
  check_fault("reads index 40 of a table of 40", 300, 0, search_for_99);
  CHECK_THROWS_NAMING(InvalidArgument, "index 40 of",
                      Sum<float>{test::both_shapes[1]}(indices(300), search_for_99));
}

TEST_CASE("what is known before the launch costs no check") {
  const Table table = counting(256);
  const auto over_steps = [&](int steps) {
    return
        [&, steps](auto) { return loop(steps, 0.F, [&](auto k, auto x) { return x + table[k]; }); };
  };
  CHECK_FALSE(is_checked(indices(9), over_steps(256)));
  CHECK(is_checked(indices(9), over_steps(257)));
  CHECK_FALSE(is_checked(indices(1e9), [&](auto i) {
    return table[i % 256] + table[wrap(i - 7, 256)] + table[clamp(i - 9, 0, 255)] + table[i & 255] +
           table[cast<std::uint8_t>(i)] + table[i / 4'000'000] + 10 / (i + 1);
  }));
  CHECK_FALSE(is_checked(samples(256, Philox{}), [&, kinds = Discrete{1, 2}](auto& rng) {
    const auto first = table[rng.below(256)];
    return first + table[255 - rng.index()] + table[rng.pick(kinds)];
  }));
}

TEST_CASE("every kind of call throws" * test::is_long) {
  const Table table = counting(4999);
  const auto source = indices(5000);
  const auto map = [&](auto i) { return table[i]; };
  const char* words = "element 4999 reads index 4999 of a table of 4999";
  for (const Options& options : test::both_shapes) {
    CHECK_THROWS_NAMING(InvalidArgument, words, Moments<float>{options}(source, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, ExactSum<float>{options}(source, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Transform<float>{options}(source, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Scan<float>{options}(source, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Scan<float>{options}.rows(source, 50, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Sort<float>{options}(source, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Sum<float>{options}.rows(source, 50, map));
    CHECK_THROWS_NAMING(InvalidArgument, words, Sum<float>{options}.columns(source, 50, map));
    CHECK_THROWS_NAMING(InvalidArgument, words,
                        Histogram<float>{options}(source, map, Bins{4, 0, 1}));
    CHECK_THROWS_NAMING(InvalidArgument, words, Quantiles<float>{options}(source, map, {0.5}));
    CHECK_THROWS_NAMING(InvalidArgument, words, TopK<float>{options}(source, map, 3));
    CHECK_THROWS_NAMING(InvalidArgument, words,
                        Filter<float>{options}(source, [&](auto i) { return table[i] > 7; }));
    CHECK_THROWS_NAMING(InvalidArgument, words, Max<float>{options}.by_key(source, [&](auto i) {
      return std::pair{i % 3, table[i]};
    }));
  }
}

TEST_CASE("tallies, sweeps, gradients and integrals throw") {
  const Table table = counting(99);
  const auto source = indices(100);
  const char* words = "element 99 reads index 99 of a table of 99";
  CHECK_THROWS_NAMING(InvalidArgument, words, Tally<float>{}(source, 2, [&](auto i, auto& tally) {
                        branch(table[i] < 0, [&] { tally.add(0); });
                      }));
  const auto path = [&](auto i) { return table[i]; };
  CHECK_THROWS_NAMING(
      InvalidArgument, "element 99, for result 2, reads index 99",
      Sum<float>{}.sweep(source, 3, path, [](auto x, auto k) { return select(k > 1, x, 0); }));
  CHECK(Sum<float>{}.sweep(source, 2, path, [](auto x, auto k) { return select(k > 1, x, 1); }) ==
        std::vector<float>{100, 100});
  const auto model = [](auto i, auto p) { return p[i]; };
  CHECK_THROWS_NAMING(InvalidArgument, "element 3 reads parameter 3 of 3",
                      Sum<float>{on_host}.gradient(source, std::vector(3, 1.F), model));
  CHECK_THROWS_NAMING(InvalidArgument, "element 99 reads parameter 99 of 99",
                      Sum<float>{}.gradient(source, std::vector(99, 1.F), model));
  CHECK_THROWS_NAMING(
      InvalidArgument, "the integrand reads index 99 of a table of 99",
      Integrate<float>{on_host}([&](auto x) { return table[cast<int>(x)]; }, 90, 100));
  const auto slope = [&](auto x) {
    return derivative([&](auto y) { return y * table[cast<int>(y)]; }, x);
  };
  CHECK(replay(slope, 5.5F) == 5);
  CHECK_THROWS_NAMING(InvalidArgument, "reads index 120 of", replay(slope, 120.F));
}

TEST_CASE("a fault ends a shared or a resumed call, and the device goes on working") {
  const Table table = counting(100'000);
  const auto count = [&](int by) {
    return [&, by](auto i) { return table[max(i - 1, 0) + by] > 0; };
  };
  const Sum<float> shared{test::twins(2)};
  CHECK_THROWS_NAMING(InvalidArgument, "element 99999 reads", shared(indices(100'000), count(2)));
  CHECK(shared(indices(100'000), count(1)) == 100'000);
  const test::Scratch scratch;
  const Sum<float> saving{{.checkpoint = scratch.path("fault")}};
  for (int run = 0; run < 2; ++run)
    CHECK_THROWS_NAMING(InvalidArgument, "element 99999 reads", saving(indices(100'000), count(2)));
}

TEST_CASE("a fault leaves a buffer whole that was to be written in place") {
  const Table table = counting(3);
  std::vector<float> values(1000, 1);
  values[777] = 3;
  const Buffer buffer(values);
  const auto map = [&](auto x) { return table[cast<int>(x)] + 1; };
  const char* words = "element 777 reads index 3";
  CHECK_THROWS_NAMING(InvalidArgument, words, Transform<float>{}(buffer, map, buffer));
  CHECK_THROWS_NAMING(InvalidArgument, words, Scan<float>{}(buffer, map, buffer));
  CHECK_THROWS_NAMING(InvalidArgument, words, Sort<float>{}(buffer, map, buffer));
  CHECK(buffer.to_vector() == values);
}
