// Histograms and tallies of data that comes in chunks.
#include <vector>

#include "support/arrangements.hpp"
#include "support/chunks.hpp"
#include "support/teams.hpp"
#include "support/test.hpp"

using namespace clfold;
using test::check_same;
using test::in_chunks;
using test::on_host;
using test::part;

TEST_CASE("histograms of chunks") {
  std::vector<float> values = test::rough_values(150'000);
  values[77] = std::numeric_limits<float>::quiet_NaN();
  for (const Bins bins : {Bins{10, -50, 50}, Bins{20'000, -50, 50}}) {
    auto plain = Histogram<float>{}.accumulator(bins);
    auto mapped = Histogram<float>{on_host}.accumulator(bins);
    auto weighted = Histogram<float>{on_host}.weighted_accumulator(bins);
    in_chunks(values.size(), 30'000, 6, [&](std::size_t first, std::size_t count) {
      plain.add(part(values, first, count));
      mapped.add(part(values, first, count), [](auto x) { return x; });
      weighted.add(part(values, first, count), part(values, first, count));
    });
    const auto whole = Histogram<float>{on_host}.weighted(zip(values, values), bins);
    check_same(plain.result(), whole);
    check_same(mapped.result(), whole);
    check_same(weighted.result(), whole);
    CHECK(weighted.result().sums == whole.sums);
    CHECK(weighted.result().squares == whole.squares);
  }
}

TEST_CASE("a histogram's integers stay exact, and do not mix with other numbers") {
  constexpr std::int64_t first = 1'700'000'000'000'000'000;
  auto running = Histogram<float>{on_host}.accumulator(Bins{4, 1.7e18, 1.7e18 + 4096}, Edges{0, 1});
  for (const std::int64_t start : {first, first + 2048})
    running.add(indices(2048), [&](auto i) { return std::pair{i + start, 0.5F}; });
  CHECK_THROWS_NAMING(InvalidArgument, "coordinate 0 is an integer in some chunks",
                      running.add(std::vector{1.F}, std::vector{1.F}));
  CHECK(running.result().bins == std::vector<std::uint64_t>(4, 1024));
}

TEST_CASE("tallies of chunks are exact, whatever the scale of each") {
  std::vector<float> values = test::rough_values(60'000);
  std::fill_n(values.begin(), 100, 0.F);
  for (std::size_t i = 30'000; i < 40'000; ++i) values[i] *= i % 2 == 0 ? 1e25F : 1e-25F;
  for (const int count : {7, 20'000}) {
    std::vector<int> keys(values.size());
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i * 31) % (count + 1);
    const Tallied<float> whole = Tally<float>{on_host}(zip(keys, values), count);
    for (const Options& options : {Options{}, on_host}) {
      auto running = Tally<float>{options}.accumulator(count);
      running.add(part(keys, 0, 100), part(values, 0, 100));
      in_chunks(values.size() - 100, 9000, 7, [&](std::size_t first, std::size_t size) {
        running.add(zip(part(keys, 100 + first, size), part(values, 100 + first, size)));
      });
      const Tallied<float> result = running.result();
      CHECK(result.sums == whole.sums);
      CHECK(result.counts == whole.counts);
      CHECK(result.outside == whole.outside);
    }
  }
}

TEST_CASE("short chunks of many keys fill several blocks, beside a long one, a fault and a copy") {
  constexpr std::uint32_t count = 5003;
  const auto key = [](auto i) { return i * 7919 % std::int64_t{count}; };
  for (const Options& options : {on_host, test::both_shapes[1]}) {
    auto tally = Tally<std::int16_t>{options}.accumulator(count);
    auto bins = Histogram<float>{options}.accumulator({count, 0, count});
    std::vector<std::uint64_t> counts(count);
    std::int64_t first = 0;
    const auto add = [&](auto& to_tally, auto& to_bins, std::int64_t size, std::int64_t faulty) {
      const auto checked = [&](auto i) { return key(i + first) + 0 / (i - faulty); };
      const auto body = [&](auto i, auto& sums) { sums.add(checked(i), -3); };
      if (faulty >= 0) {
        CHECK_THROWS_NAMING(InvalidArgument, "element 77 divides",
                            to_tally.add(indices(size), body));
        CHECK_THROWS_NAMING(InvalidArgument, "element 77 divides",
                            to_bins.add(indices(size), checked));
        return;
      }
      to_tally.add(indices(size), body);
      to_bins.add(indices(size), checked);
    };
    for (const std::int64_t size : {9, 80'001, 80'002, 80'003, 80'004, 5, 200'000, 1001}) {
      add(tally, bins, 80'000, 77);
      auto other_tally = tally;
      auto other_bins = bins;
      add(tally, bins, size, -1);
      add(other_tally, other_bins, 100, -1);
      for (const std::int64_t end = first + size; first < end; ++first)
        ++counts[static_cast<std::size_t>(key(first))];
      std::vector<std::int16_t> sums(count);
      for (std::size_t k = 0; k < count; ++k)
        sums[k] = static_cast<std::int16_t>(-3 * static_cast<int>(counts[k]));
      CHECK(tally.result().sums == sums);
      CHECK(tally.result().counts == counts);
      CHECK(bins.result().bins == counts);
    }
  }
}

TEST_CASE("a tally's chunks may add once, twice, or in loops of any length") {
  auto running = Tally<int>{on_host}.accumulator(3000);
  const auto once = [](auto x, auto& sums) { sums.add(0, x); };
  const auto twice = [](auto x, auto& sums) {
    sums.add(0, x);
    sums.add(1, x);
  };
  const auto repeats = [](auto x, auto& sums) {
    loop(x, 0, [&](auto /*step*/, auto same_state) {
      sums.add(2);
      return same_state;
    });
  };
  for (const int x : {3, 100'000, 4}) {
    running.add(std::vector{x}, once);
    running.add(std::vector{x}, twice);
    running.add(std::vector{x}, repeats);
  }
  const std::vector<int> sums = running.result().sums;
  CHECK(std::tuple(sums[0], sums[1], sums[2]) == std::tuple(200'014, 100'007, 100'007));
}

TEST_CASE("several running tallies, through an overflow and a fault") {
  auto running = Tally<int>{on_host}.accumulator({2, 1});
  const auto body = [](auto x, auto& by_sign, auto& tenths) {
    by_sign.add(cast<int>(x % 2 != 0), x);
    tenths.add(0, 10 / x);
  };
  running.add(std::vector{2'000'000'000, 2'000'000'000, 1}, body);
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit", running.result());
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 divides", running.add(std::vector{1, 0}, body));
  running.add(std::vector{-2'000'000'000, 5}, body);
  CHECK(running.result()[0].sums == std::vector{2'000'000'000, 6});
  CHECK(running.result()[1].sums == std::vector{12});
}

TEST_CASE("antithetic chunks of a tally are averaged, and do not mix with others") {
  auto running = Tally<float>{on_host}.accumulator(1);
  const auto body = [](auto& rng, auto& tally) { tally.add(0, rng.uniform()); };
  running.add(antithetic(samples(10, Philox{1})), body);
  running.add(antithetic(samples(10, 30, Philox{1})), body);
  CHECK_THROWS_NAMING(InvalidArgument, "antithetic", running.add(samples(3, Philox{1}), body));
  CHECK(running.result().sums[0] == doctest::Approx(15));
}
