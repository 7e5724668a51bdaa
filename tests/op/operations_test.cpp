#include "support/test.hpp"

using namespace clfold;

namespace {

constexpr float nan_value = std::numeric_limits<float>::quiet_NaN();

/// An operation with a state of two values, a member, and every optional part.
struct Spread {
  int floor = 0;
  auto start(auto x) const { return std::pair{max(x, floor), max(x, floor)}; }
  static auto merge(auto a, auto b) {
    return std::pair{min(std::get<0>(a), std::get<0>(b)), max(std::get<1>(a), std::get<1>(b))};
  }
  static int finish(auto state) { return std::get<1>(state) - std::get<0>(state); }
  template <class T>
  static int empty() {
    return -1;
  }
};

}  // namespace

TEST_CASE("NaN, ties and signed zeros in extremes, at every width" * test::is_long) {
  test::for_each_width([]<int N>() {
    const Reduce<float, N, op::All<op::Min, op::Max, op::ArgMin, op::ArgMax>> extremes;
    // Far apart, the two special values meet on the device; side by side, on the host.
    for (const std::size_t gap : {1U, 32U, 4096U}) {
      CAPTURE(gap);
      const auto spaced = [&](std::initializer_list<float> values, float filler) {
        std::vector<float> all((values.size() - 1) * gap + 1, filler);
        for (std::size_t i = 0; i < values.size(); ++i) all[i * gap] = values.begin()[i];
        return extremes(all);
      };
      const auto [low, high, at_low, at_high] = spaced({4, nan_value, -2, -nan_value}, 1);
      for (const float value : {low, high, at_low.value, at_high.value})
        CHECK(test::bits(value) == 0x7FC00000);
      CHECK(at_low.index == gap);
      CHECK(at_high.index == gap);

      const auto tied = std::get<3>(spaced({1, 9, 4, 9, 9}, 2));
      CHECK(std::pair(tied.value, tied.index) == std::pair(9.F, gap));

      for (const float first : {-0.F, 0.F}) {
        const auto least = spaced({first, -first}, 1);
        const auto greatest = spaced({first, -first}, -1);
        CHECK(test::bits(std::get<0>(least)) == 0x80000000);
        CHECK(test::bits(std::get<1>(greatest)) == 0);
        CHECK(test::bits(std::get<2>(least).value) == 0x80000000);
        CHECK(std::get<3>(greatest).index == (std::signbit(first) ? gap : 0));
      }
    }
    CHECK(std::get<2>(extremes(std::vector(10000, 3.F))).index == 0);
  });
}

TEST_CASE("extremes of seeded data equal the standard library's") {
  std::mt19937 random(3);
  std::vector<double> values(50001);
  for (double& value : values) value = std::round(std::normal_distribution(0.0, 30.0)(random));
  const auto least = std::min_element(values.begin(), values.end());
  const auto found = ArgMin<double>{}(values);
  CHECK(found.value == *least);
  CHECK(found.index == least - values.begin());
  CHECK(Max<std::int8_t>{}(values) ==
        std::min(*std::max_element(values.begin(), values.end()), 127.0));
}

TEST_CASE("variance does not cancel" * test::is_long) {
  test::for_each_width([]<int N>() {
    const auto moments = Moments<float, N>{}(std::vector{100001.F, 100002.F, 100003.F});
    CHECK(moments.count == 3);
    CHECK(moments.mean == 100002);
    CHECK(moments.variance == 1);
  });
  const double count = 1000003;
  const auto moments = Moments<double>{}(indices(1000003), [](auto i) { return i + 1e9; });
  CHECK(moments.mean == doctest::Approx(1e9 + (count - 1) / 2).epsilon(1e-15));
  CHECK(moments.variance == doctest::Approx(count * (count + 1) / 12).epsilon(1e-12));
  CHECK(std::isnan(Moments<float>{}(std::vector{5.F}).variance));
  CHECK(test::bits(Moments<float>{}(std::vector(100, 5.F)).variance) == 0);
}

TEST_CASE("products and dot products") {
  CHECK(Product<std::uint64_t>{}(indices(20), [](auto i) { return i + 1; }) ==
        2432902008176640000U);
  const std::vector<int> big(100, 100000);
  CHECK(Dot<std::int64_t>{}(big, big) == 1'000'000'000'000);
}

TEST_CASE("several outputs of a map are reduced each on its own") {
  const auto sums =
      Sum<std::uint64_t>{}(indices(101), [](auto i) { return std::tuple{1, i, i * i}; });
  CHECK(sums == std::array<std::uint64_t, 3>{101, 5050, 338350});
}

TEST_CASE("a user's operation") {
  const Reduce<int, auto_width, Spread> spread{Spread{.floor = 5}};
  CHECK(spread(indices(1000)) == 994);
  CHECK(spread(indices(0)) == -1);
}

TEST_CASE("an empty input has an answer only where one exists") {
  const std::vector<float> none;
  CHECK(Sum<float>{}(none) == 0);
  CHECK(Dot<float>{}(none, none) == 0);
  CHECK(Product<float>{}(none) == 1);
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Min<float>{}(none));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", ArgMin<float>{}(none));
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Moments<float>{}(none));
}
