#include "support/test.hpp"

#include <boost/multiprecision/cpp_int.hpp>

using namespace clfold;

namespace {

using Heights = std::vector<std::uint64_t>;
using Big = boost::multiprecision::int256_t;

constexpr std::int64_t epoch = 1'700'000'000'000'000'000;
constexpr Bins quarters{4, 1.7e18, 1.7e18 + 4096};

std::vector<std::int64_t> timestamps() {
  std::vector<std::int64_t> times(4096);
  std::iota(times.begin(), times.end(), epoch);
  return times;
}

/// Counts the integers around some edges and at the ends of their type, for whole limits.
template <class T, int N, class I>
void check_bins(const Bins& bins, Place place) {
  CAPTURE(bins.count);
  CAPTURE(bins.low);
  CAPTURE(bins.high);
  const Big low(bins.low);
  const Big high(bins.high);
  std::vector values{std::numeric_limits<I>::min(), std::numeric_limits<I>::max()};
  std::mt19937_64 random(3);
  for (int i = 0; i < 40; ++i) {
    const auto any = static_cast<std::int64_t>(random() >> 1U) % bins.count;
    const Big edge = low + (high - low) * (i < 2 ? i * bins.count : any) / bins.count;
    for (Big x = edge - 2; x <= edge + 2; ++x) {
      if (x >= values[0] && x <= values[1]) values.push_back(static_cast<I>(x));
    }
  }
  Counts expected{Heights(static_cast<std::size_t>(bins.count))};
  for (const I value : values) {
    const Big x(value);
    if (x < low || x > high) {
      ++(x < low ? expected.below : expected.above);
    } else {
      const Big bin = x == high ? Big(bins.count - 1) : (x - low) * bins.count / (high - low);
      ++expected.bins[static_cast<std::size_t>(bin)];
    }
  }
  const Counts counts = Histogram<T, N>{{.place = place}}(values, bins);
  CHECK((counts.bins == expected.bins));
  CHECK(std::tuple(counts.below, counts.above, counts.nan) ==
        std::tuple(expected.below, expected.above, 0));
}

template <class T, int N, class I>
void check_ranges(Place place) {
  for (const Bins& bins :
       {quarters, Bins{3, 1.7e18, 1.7e18 + 4096}, Bins{10'000, 1.7e18, 1.7e18 + 256},
        Bins{7, -0x1p63, 0x1p63}, Bins{1001, 0, 0x1p64}, Bins{9, -1e30, 3e30}, Bins{2, 1e20, 2e20},
        Bins{2, -2e20, -1e20}, Bins{3, 0x1p63, 0x1p63 + 2048}, Bins{5, -0x1p63 - 2048, -0x1p63},
        Bins{1000, -7, 16'000'000}, Bins{4, 0, 0x1p24}, Bins{12, -6, 6}, Bins{999, 0, 2e9}})
    check_bins<T, N, I>(bins, place);
  std::mt19937_64 random(4);
  for (int round = 0; round < 30; ++round) {
    const auto any = [&] {
      const auto word = static_cast<std::int64_t>(random());
      return static_cast<double>(word >> random() % 60);
    };
    const double low = any();
    const double high = low + std::fabs(any());
    const auto count = static_cast<std::int64_t>(1 + random() % 3000);
    if (low < high) check_bins<T, N, I>({count, low, high}, place);
  }
}

}  // namespace

TEST_CASE("large integers are binned exactly in every form of histogram") {
  const std::vector times = timestamps();
  const Heights even(4, 1024);
  const Histogram<double> histogram;
  CHECK(histogram(times, quarters).bins == even);
  CHECK(histogram(times, quarters).edges[1] == 1.7e18 + 1024);
  CHECK(histogram(times, Edges{histogram(times, quarters).edges}).bins == even);

  const Counts uneven = histogram(times, Edges{std::vector{epoch + 1, epoch + 3, epoch + 4000}});
  CHECK(uneven.bins == Heights{2, 3998});
  CHECK(std::tuple(uneven.below, uneven.above) == std::tuple(1, 95));

  const auto with_half = [](auto i) { return std::pair{i + epoch, 0.5}; };
  CHECK(histogram(indices(4096), with_half, quarters, Bins{1, 0, 1}).bins == even);
  CHECK(histogram.weighted(indices(4096), with_half, quarters).sums == std::vector(4, 512.0));
  const auto shifted = histogram.sweep(
      times, 2, [](auto time) { return time; }, [](auto time, auto k) { return time + k; },
      quarters);
  CHECK(shifted[0].bins == even);
  CHECK(shifted[1].bins == Heights{1023, 1024, 1024, 1025});
}

TEST_CASE("an integer's bin is that of exact arithmetic") {
  check_ranges<float, 8, std::int64_t>(Place::device);
  check_ranges<double, 1, std::uint64_t>(Place::host);
}

TEST_CASE("so it is for other integers, and very many bins" * test::is_long) {
  check_ranges<float, 2, std::int32_t>(Place::device);
  check_ranges<float, 2, std::uint32_t>(Place::host);
  check_ranges<double, 4, std::int8_t>(Place::device);
  for (const std::int64_t count : {1 << 20, (1 << 22) - 1})
    check_bins<float, 8, std::int64_t>({count, -3e17, 1.7e18}, Place::device);
}

TEST_CASE("integers between limits that are not whole") {
  const Histogram<float> histogram{{.place = Place::host}};
  CHECK(histogram(indices(4), Bins{4, -0.5, 3.5}).bins == Heights(4, 1));
  const std::vector values{99'999'999, 100'000'000, 100'000'001, 100'000'002};
  const Counts counts = histogram(values, Bins{2, 99'999'999.5, 100'000'001.5});
  CHECK(std::tuple(counts.below, counts.bins, counts.above) == std::tuple(1, Heights{1, 1}, 1));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(histogram(values, Edges{-infinity, 100'000'000.25, infinity}).bins == Heights{2, 2});
  CHECK_THROWS_NAMING(InvalidArgument, "not 0", histogram(values, Bins{0, 0, 1e18}));
  CHECK_THROWS_NAMING(InvalidArgument, "must rise", histogram(values, Bins{4, 0, infinity}));
  CHECK_THROWS_NAMING(InvalidArgument, "must rise", histogram(values, Bins{4, 1e18, 1e18}));
  CHECK_THROWS_NAMING(InvalidArgument, "must rise",
                      histogram(values, Edges{std::vector{epoch + 1, epoch}}));
}
