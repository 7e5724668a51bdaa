#include "support/test.hpp"

using namespace clfold;
using Heights = std::vector<std::uint64_t>;

TEST_CASE("a bin holds its lower edge, and the last one the upper limit too") {
  const std::vector values{0.F, 0.25F, std::nextafter(1.F, 0.F), 1.F};
  test::for_each_width([&]<int N>() {
    CHECK(Histogram<float, N>{}(values, {4, 0, 1}).bins == Heights{1, 1, 0, 2});
  });
}

TEST_CASE("whole numbers on the edges go to the bin above, whatever the bin width") {
  for (const int step : {3, 7, 10, 41, 49}) {
    std::vector<float> values(static_cast<std::size_t>(20 * step));
    std::iota(values.begin(), values.end(), 0.F);
    CHECK(Histogram<float>{}(values, {20, 0, 20.0 * step}).bins ==
          Heights(20, static_cast<std::uint64_t>(step)));
  }
}

TEST_CASE("counts equal a plain loop's in both shapes, for few and many bins") {
  std::mt19937 random(2);
  std::vector<float> values(200003);
  for (float& value : values) value = static_cast<float>(random() % 80000) / 65536 - 0.125F;
  std::fill_n(&values[1000], 5000, 0.5F);
  values[7] = values.back() = std::numeric_limits<float>::quiet_NaN();
  values[8] = std::numeric_limits<float>::infinity();
  values[9] = -values[8];
  const Buffer buffer{values};
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    for (const int bins : {1, 256, 8192, 1 << 21}) {
      const std::size_t first = bins == 256 ? 0 : 3;
      Counts expected{Heights(static_cast<std::size_t>(bins))};
      for (const float x : std::span(values).subspan(first)) {
        if (std::isnan(x)) {
          ++expected.nan;
        } else if (x < 0 || x > 1) {
          ++(x < 0 ? expected.below : expected.above);
        } else {
          ++expected.bins[static_cast<std::size_t>(
              std::min(static_cast<int>(double{x} * bins), bins - 1))];
        }
      }
      const Counts counts = Histogram<float>{Options{.launch = {.shape = shape}}}(
          buffer.slice(first, values.size() - first), {bins, 0, 1});
      CAPTURE(bins);
      CHECK((counts.bins == expected.bins));
      CHECK(std::tuple(counts.below, counts.above, counts.nan) ==
            std::tuple(expected.below, expected.above, expected.nan));
    }
  }
}

TEST_CASE("a count can pass 2^32") {
  const std::uint64_t count = (std::uint64_t{1} << 32U) + 3;
  CHECK(Histogram<float>{}(indices(count), [](auto) { return 0.75; }, {2, 0, 1}).bins ==
        Heights{0, count});
}

TEST_CASE("an empty input gives empty bins") {
  CHECK(Histogram<double>{}(std::vector<int>{}, {3, -1, 1}).bins == Heights{0, 0, 0});
}

TEST_CASE("bad bins are refused with their numbers") {
  const std::vector values{1.F};
  CHECK_THROWS_NAMING(InvalidArgument, "not 0", Histogram<float>{}(values, {0, 0, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "not -4", Histogram<float>{}(values, {-4, 0, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "from 2.5 to 1", Histogram<float>{}(values, {4, 2.5, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "from 1 to 1", Histogram<float>{}(values, {4, 1, 1}));
  CHECK_THROWS_NAMING(InvalidArgument, "nan", Histogram<float>{}(values, {4, 0, std::nan("")}));
}

namespace {

/// Counts each edge and its two neighbours, and compares with a search of the edges.
template <class T>
void check_edges(const Bins& bins, const std::vector<T>& edges) {
  CAPTURE(bins.count);
  CAPTURE(bins.low);
  CAPTURE(bins.high);
  std::vector<T> values;
  for (const T edge : edges) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    values.insert(values.end(),
                  {std::nextafter(edge, -infinity), edge, std::nextafter(edge, infinity)});
  }
  Counts expected{Heights(edges.size() - 1)};
  for (const T x : values) {
    const auto bin = static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end() - 1, x) -
                                              edges.begin());
    ++(bin == 0 ? expected.below : x > edges.back() ? expected.above : expected.bins[bin - 1]);
  }
  const Counts counts = Histogram<T>{}(values, bins);
  CHECK(std::ranges::equal(counts.edges, edges));
  CHECK((counts.bins == expected.bins));
  CHECK(std::tuple(counts.below, counts.above, counts.nan) ==
        std::tuple(expected.below, expected.above, 0));
}

template <class T>
void check_edges_in() {
  std::mt19937_64 random(7);
  for (int round = 0; round < 40; ++round) {
    // Prices, as they are read from text.
    const auto first = static_cast<std::int64_t>(random() % 20'000) - 5000;
    const auto count = static_cast<std::int64_t>(1 + random() % (round == 0 ? 200'000 : 3000));
    const auto step = static_cast<std::int64_t>(1 + random() % 25);
    const auto price = [&](std::int64_t k) { return std::to_string(first + k * step) + "e-2"; };
    std::vector<T> edges;
    for (std::int64_t k = 0; k <= count; ++k) {
      edges.push_back(sizeof(T) == 4 ? std::stof(price(k)) : static_cast<T>(std::stod(price(k))));
    }
    check_edges({count, std::stod(price(0)), std::stod(price(count))}, edges);

    // Any limits. Whole multiples of the count make each edge an exact long double.
    if (std::numeric_limits<long double>::digits < 64) continue;
    const int exponent =
        static_cast<int>(random() % (sizeof(T) == 4 ? 80 : 1700)) - (sizeof(T) == 4 ? 150 : 900);
    const auto low = static_cast<std::int64_t>(random() >> 12U) - (std::int64_t{1} << 51U);
    const auto length = static_cast<std::int64_t>(
        (random() | 1ULL << 63U) >> (round % 4 == 0 ? (sizeof(T) == 4 ? 30U : 58U) : 12U));
    const std::int64_t bins = std::int64_t{1} << (random() % 11);
    edges.clear();
    for (std::int64_t k = 0; k <= bins; ++k) {
      edges.push_back(static_cast<T>(std::ldexp(
          static_cast<long double>(low * bins + length * k) / static_cast<long double>(bins),
          exponent)));
    }
    const Bins given{bins, std::ldexp(static_cast<double>(low), exponent),
                     std::ldexp(static_cast<double>(low + length), exponent)};
    if (std::isfinite(static_cast<T>(bins) / (edges.back() - edges.front())))
      check_edges(given, edges);
  }
}

}  // namespace

TEST_CASE("an edge is the number nearest to its exact value, and starts its bin" * test::is_long) {
  CHECK(Histogram<float>{}(std::vector{1.F, 1.1F, 1.2F, 1.3F, 1.4F, 1.5F, 1.6F, 1.7F, 1.8F, 1.9F},
                           {10, 1, 2})
            .bins == Heights(10, 1));
  check_edges_in<float>();
  check_edges_in<double>();
}
