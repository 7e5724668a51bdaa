#include "support/test.hpp"

#include <boost/math/distributions/binomial.hpp>

#include "clfold/core/quickselect.hpp"
#include "support/arrangements.hpp"

using namespace clfold;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// NumPy's definition, in a wider type.
template <class T>
long double quantile_of(const std::vector<T>& sorted, double level) {
  const double place = static_cast<double>(sorted.size() - 1) * level;
  const auto below = static_cast<std::size_t>(place);
  const long double t = place - std::floor(place);
  if (t == 0 || sorted[below] == sorted[below + 1]) return sorted[below];
  return (1 - t) * sorted[below] + t * sorted[below + 1];
}

/// The mean of the greatest `size` elements, the last of which may count in part.
template <class T>
long double tail_mean_of(const std::vector<T>& sorted, long double size) {
  if (size <= 1) return sorted.back();
  long double sum = 0;
  long double left = size;
  for (auto at = sorted.rbegin(); left > 0; ++at, --left) sum += std::min(left, 1.0L) * *at;
  return sum / size;
}

template <class Result>
bool is_near(Result found, long double expected) {
  return std::fabs(found - expected) <=
         std::fabs(expected) * std::numeric_limits<Result>::epsilon();
}

template <class T>
void check_quantiles(std::size_t count, const std::vector<double>& levels) {
  CAPTURE(count);
  for (std::vector<T>& values : test::arrangements<T>(count)) {
    const auto found = Quantiles<T>{}(values, levels);
    std::sort(values.data(), values.data() + count);
    for (std::size_t i = 0; i < levels.size(); ++i)
      CHECK(is_near(found[i], quantile_of(values, levels[i])));
  }
}

template <class T, int N = auto_width>
void check_tail_means(std::size_t count, Place place) {
  CAPTURE(count);
  std::mt19937 random(5);
  std::vector<T> values(count);
  // Half of them tie, in a few values.
  for (T& value : values) {
    value = static_cast<T>(random() % 2 == 0 ? static_cast<double>(random() % 4 * 30)
                                             : static_cast<double>(random() % 100'000) / 800);
  }
  const std::vector<double> levels{0.75, 0, 1, 0.5, 0.3125, 1 - 0x1p-7, 1 - 0x1p-30};
  const auto found = Quantiles<T, N>{{.place = place}}.tail_means(values, levels);
  std::sort(values.data(), values.data() + count);
  for (std::size_t i = 0; i < levels.size(); ++i)
    CHECK(is_near(found[i], tail_mean_of(values, (1.0L - levels[i]) * count)));
}

template <class T, class Best, class Before>
void check_best(const Best& best, std::size_t count, Before before) {
  for (const std::vector<T>& values : test::arrangements<T>(count)) {
    const std::vector<std::uint64_t> order = test::stable_order(values, before);
    for (const std::size_t k : {0U, 3U, 5000U, 999'999U}) {
      if (k > count && values[0] == values[1]) continue;
      std::vector<std::uint64_t> found;
      for (const auto& [value, index] : best(values, k)) {
        found.push_back(values[index] == value ? index : count);
      }
      CHECK(found == std::vector(order.data(), order.data() + std::min(k, count)));
    }
  }
}

}  // namespace

TEST_CASE("quantiles are those of a sorted copy") {
  for (const std::size_t count : {1U, 100U, 50'000U}) check_quantiles<float>(count, {0.3});
  std::vector<double> levels;
  for (int i = 0; i <= 8; ++i) levels.push_back(i / 8.0);
  check_quantiles<double>(30'001, levels);
  check_quantiles<std::int16_t>(30'000, {1});
}

TEST_CASE("quantiles never fall as the level rises") {
  const auto close = Quantiles<double>{}(std::vector{0.3, 0.1 + 0.2}, {0.11, 0.12});
  CHECK(close == std::vector{0.3, 0.3});
  std::mt19937_64 random(11);
  const auto uniform = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
  std::vector<double> levels{0, 1, 5e-324};
  while (levels.size() < 400) {
    levels.push_back(uniform());
    levels.push_back(std::nextafter(levels.back(), 1.0));
  }
  std::ranges::sort(levels);
  for (int round = 0; round < 60; ++round) {
    // Neighbours from one last digit apart to far apart, of all sizes.
    const int exponent = static_cast<int>(random() % 2000) - 1070;
    std::vector values{std::ldexp(uniform() - 0.5, exponent)};
    for (int i = 0; i <= round % 3; ++i) {
      const double step = std::ldexp(uniform(), exponent - 56 + round);
      values.push_back(std::nextafter(values.back() + step, infinity));
    }
    const auto found = Quantiles<double>{}(values, levels);
    CHECK(std::ranges::is_sorted(found));
    CHECK(std::pair(found.front(), found.back()) == std::pair(values.front(), values.back()));
  }
}

TEST_CASE("a tail mean is that of the worst share, with the boundary counted in part") {
  std::vector<float> losses(1000);
  std::fill_n(losses.begin(), 5, 100.F);
  CHECK(Quantiles<float>{}.tail_means(losses, {0.99, 0, 1}) == std::vector{50.F, 0.5F, 100.F});
  check_tail_means<float>(1, Place::device);
  check_tail_means<float>(50'001, Place::device);
  check_tail_means<float, 2>(333, Place::automatic);
}

TEST_CASE("so it is in every type" * test::is_long) {
  [&]<class... T>(T...) { (check_tail_means<T, 4>(20'001, Place::device), ...); }(
      double{}, std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{},
      std::uint32_t{}, std::int64_t{}, std::uint64_t{});
  const std::vector<std::int64_t> ends{INT64_MIN, INT64_MIN, INT64_MAX, INT64_MAX};
  CHECK(Quantiles<std::int64_t, 4>{}.tail_means(ends, {0})[0] == -0.5);
  CHECK(Quantiles<std::int64_t, 4>{}(ends, {0.5})[0] == -0.5);
}

TEST_CASE("an infinity counts in a tail mean only where it is in the tail") {
  const Quantiles<double> quantiles;
  std::vector<double> values(100, 2);
  std::fill_n(values.begin(), 57, -infinity);
  CHECK(quantiles.tail_means(values, {0.57, 0.569, 1}) == std::vector{2.0, -infinity, 2.0});
  values.back() = infinity;
  CHECK(quantiles.tail_means(values, {0.57, 1}) == std::vector{infinity, infinity});
  CHECK(std::isnan(quantiles.tail_means(values, {0.5})[0]));
  values[3] = std::nan("");
  CHECK(std::isnan(quantiles.tail_means(values, {0.9})[0]));
  CHECK(quantiles.tail_means(values, {}).empty());
}

TEST_CASE("infinities, NaN and huge numbers in a quantile") {
  const Quantiles<double> quantiles;
  CHECK(quantiles(std::vector{1.0, 2.0, infinity, infinity}, {0, 0.5, 1}) ==
        std::vector{1.0, infinity, infinity});
  CHECK(quantiles(std::vector{-1.7e308, 1.7e308}, {0.5, 0.75}) == std::vector{0.0, 0.85e308});
  CHECK(quantiles(std::vector{-1.0, 1 + 0x1p-52}, {0.5})[0] == 0x1p-53);
  CHECK(quantiles.tail_means(std::vector{1.5e308, 1.7e308}, {0})[0] == 1.6e308);
  CHECK(quantiles.tail_means(std::vector{-0.0, 0.0, 0.0, 4.0}, {0.5})[0] == 2);
  for (const std::size_t count : {3U, 50'000U}) {
    std::vector<float> values(count, 1);
    values[1] = std::numeric_limits<float>::quiet_NaN();
    CHECK(std::isnan(Quantiles<float>{}(values, {0})[0]));
    CHECK(BottomK<float>{}(values, 2)[0].index == 1);
  }
  CHECK(std::isnan(quantiles(std::vector{1.0, 2.0, std::nan("")}, {0})[0]));
  CHECK_THROWS_NAMING(InvalidArgument, "level", quantiles(indices(3), {1.5}));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", quantiles(indices(0), {0.5}));
  CHECK_THROWS_NAMING(InvalidArgument, "checkpoint",
                      Quantiles<double>{{.checkpoint = "file"}}(indices(3), {0.5}));
}

TEST_CASE("a simulation runs twice for its quantiles and tail means, on two devices too" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  constexpr std::uint64_t count = 300'000;
  const auto source = samples(count, Philox{1});
  std::vector<float> sorted = Transform<float>{}(source, test::uneven_walk).to_vector();
  std::sort(sorted.data(), sorted.data() + count);
  Report report;
  const Quantiles<float> quantiles{std::vector{device(), device()}, {.report = &report}};
  const float tail = quantiles.tail_means(source, test::uneven_walk, {0.99})[0];
  CHECK(tail == static_cast<float>(tail_mean_of(sorted, 3000)));
  CHECK(report.shares[0].elements + report.shares[1].elements < 2.01 * count);
}

TEST_CASE("a pilot that misleads costs passes, and changes nothing") {
  // The pilot takes every 63rd index.
  const auto trap = [](auto i) { return select(i % 63 == 0, 1e9, 1.0 * i); };
  std::vector<double> sorted(65536);
  for (unsigned i = 0; i < 65536; ++i) sorted[i] = i % 63 == 0 ? 1e9 : i;
  std::ranges::sort(sorted);
  CHECK(Quantiles<double>{}(indices(65536), trap, {0.5})[0] == quantile_of(sorted, 0.5));
}

TEST_CASE("an interval ends at the order statistics that the binomial law gives") {
  for (const double level : {0.001, 0.5, 0.99}) {
    std::vector<double> places(1000);
    std::iota(places.begin(), places.end(), 1);
    const auto found = Quantiles<double>{}.intervals(places, {level}, 0.9)[0];
    const boost::math::binomial below(1000, level);
    double low = -infinity;
    double high = infinity;
    for (const double k : places) {
      if (cdf(below, k - 1) <= 0.05) low = k;
      if (cdf(complement(below, k - 1)) <= 0.05) high = std::min(high, k);
    }
    CHECK(found.low == low);
    CHECK(found.high == high);
  }
}

TEST_CASE("the top and bottom k are the start of a stable sort") {
  check_best<float>(TopK<float>{}, 90'001, std::greater<>());
  check_best<std::int64_t>(BottomK<std::int64_t>{test::both_shapes[1]}, 10'000, std::less<>());
}

TEST_CASE("a first call builds one program for few elements, and two for many") {
  // Each literal makes a map that no earlier call has built.
  std::uint32_t salt = 0;
  const auto built_by = [&](const auto& call) {
    const std::uint64_t before = device().programs_built();
    call([add = constant(++salt)](auto x) { return x + add; });
    return device().programs_built() - before;
  };
  const Quantiles<double> quantiles;
  std::vector<double> levels;
  for (int i = 1; i < 10; ++i) levels.push_back(i / 10.0);
  for (const std::size_t count : {3000U, 100'000U}) {
    CAPTURE(count);
    const std::uint64_t most = count == 3000 ? 1 : 2;
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), 0);
    const Buffer<double> buffer(device(), values);
    const auto source = samples(count, Philox{1});
    const auto drawn = [](auto map) { return [=](auto& rng) { return map(rng.uniform()); }; };
    CHECK(built_by([&](auto map) { (void)quantiles(buffer, map, levels); }) <= most);
    CHECK(built_by([&](auto map) { (void)quantiles.tail_means(buffer, map, {0.1, 0.9}); }) <= most);
    CHECK(built_by([&](auto map) { (void)quantiles(source, drawn(map), {0.1, 0.5}); }) <= most);
    CHECK(built_by([&](auto map) { (void)TopK<double>{}(source, drawn(map), 5000); }) <= most);
  }
}

TEST_CASE("the quantiles of samples take two passes, whether or not the map reads their index") {
  constexpr std::uint64_t count = 100'000;
  const auto check = [&](auto map) {
    const auto source = samples(count, Philox{2});
    std::vector<double> sorted = Transform<double>{}(source, map).to_vector();
    std::sort(sorted.data(), sorted.data() + count);
    Report report;
    const auto found = Quantiles<double>{{.report = &report}}(source, map, {0.25, 0.9});
    CHECK(is_near(found[0], quantile_of(sorted, 0.25)));
    CHECK(is_near(found[1], quantile_of(sorted, 0.9)));
    CHECK(report.shares[0].elements < 2.1 * count);
  };
  check([](auto& rng) { return rng.uniform(); });
  check([](auto& rng) { return 1 + (rng.index() + rng.uniform()) * 1e-5; });
}

TEST_CASE("the host's selection puts at its places what a sort would") {
  for (const std::size_t count : {1U, 9U, 1000U}) {
    for (std::vector<std::uint32_t>& ranks : test::arrangements<std::uint32_t>(count)) {
      std::vector<std::uint32_t> sorted = ranks;
      std::ranges::sort(sorted);
      const std::vector<std::uint64_t> places{0, count / 3, count / 2, count / 2, count - 1};
      detail::partition_at<std::uint32_t>(ranks, places);
      for (const std::uint64_t place : places) CHECK(ranks[place] == sorted[place]);
    }
  }
}

TEST_CASE("many levels of an uneven simulation are found in both shapes" * test::is_long) {
  const auto source = samples(40'000, Philox{3});
  std::vector<float> sorted = Transform<float>{}(source, test::uneven_walk).to_vector();
  std::ranges::sort(sorted);
  const std::vector<double> levels{0.01, 0.2, 0.4, 0.6, 0.8, 0.99};
  for (const Options& options : test::both_shapes) {
    const auto found = Quantiles<float>{options}(source, test::uneven_walk, levels);
    for (std::size_t i = 0; i < levels.size(); ++i)
      CHECK(is_near(found[i], quantile_of(sorted, levels[i])));
  }
}
