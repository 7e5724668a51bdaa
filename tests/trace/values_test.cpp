#include "support/test.hpp"

using namespace clfold;

namespace {

template <class A, class B>
using SumType = typename decltype(std::declval<A>() + std::declval<B>())::value_type;

static_assert(std::is_same_v<SumType<Value<float>, double>, float>);
static_assert(std::is_same_v<SumType<Value<int>, double>, double>);
static_assert(std::is_same_v<SumType<Value<unsigned>, long>, unsigned>);
static_assert(std::is_same_v<SumType<Value<std::uint8_t>, int>, int>);
static_assert(std::is_same_v<SumType<Value<float>, Value<double>>, double>);
static_assert(!std::is_convertible_v<Mask, bool>);

/// Checks the device and the host replay against values that are worked out by hand.
template <class T, class X, class Y, class F>
void check_map(const std::vector<X>& x, const std::vector<Y>& y, F map,
               const std::vector<std::vector<T>>& expected) {
  const auto check = [&](const auto& buffers) {
    for (std::size_t k = 0; k < expected.size(); ++k)
      CHECK(buffers.at(k).to_vector() == expected[k]);
  };
  check(Transform<T, 1>{}(zip(x, y), map));
  check(Transform<T, 32>{}(zip(x, y), map));
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto results = replay(map, x[i], y[i]);
    for (std::size_t k = 0; k < expected.size(); ++k) CHECK(results.at(k) == expected[k][i]);
  }
}

}  // namespace

TEST_CASE("integer operations have one answer where C leaves it open") {
  constexpr int least = std::numeric_limits<int>::min();
  constexpr int most = std::numeric_limits<int>::max();
  check_map<int>(
      std::vector{7, -7, least, most, 5}, std::vector{2, 2, -1, 33, 0},
      [](auto x, auto y) {
        return std::array{
            select(y == 0, 0, x / y), select(y == 0, x, x % y), x + y, x << y, x >> y, abs(x)};
      },
      {{3, -3, least, 65075262, 0},
       {1, -1, 0, 1, 5},
       {9, -5, most, least + 32, 5},
       {28, -28, 0, -2, 5},
       {1, -2, -1, most / 2, 5},
       {7, 7, least, most, 5}});
}

TEST_CASE_TEMPLATE("division by a number equals C++'s" * test::is_long, T, std::int32_t,
                   std::uint64_t) {
  std::mt19937_64 random(6);
  const auto any_size = [&] {
    return static_cast<T>((random() >> random() % 64) * (random() % 4 == 0 ? ~0ULL : 1));
  };
  std::vector<T> values{0, 1, std::numeric_limits<T>::max(), std::numeric_limits<T>::min() + 1};
  std::vector<T> divisors{
      1, 2, 3, 7, static_cast<T>(-1), std::numeric_limits<T>::max(), std::numeric_limits<T>::min()};
  std::generate_n(std::back_inserter(values), 200, [&] { return any_size() | 1; });
  std::generate_n(std::back_inserter(divisors), 200, any_size);
  for (const T divisor : divisors) {
    if (divisor == 0) continue;
    CAPTURE(divisor);
    const auto [quotients, remainders] =
        Transform<T, 4>{}(values, [=](auto x) { return std::pair{x / divisor, x % divisor}; });
    std::vector<T> expected;
    std::ranges::transform(values, std::back_inserter(expected), [=](T x) { return x / divisor; });
    REQUIRE(quotients.to_vector() == expected);
    std::ranges::transform(values, expected.begin(), [=](T x) { return x % divisor; });
    REQUIRE(remainders.to_vector() == expected);
  }
}

TEST_CASE("casts saturate, and masks of different sizes combine") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  check_map<std::int64_t>(std::vector{-2.9, 1e19, -1e19, std::nan(""), 300.0},
                          std::vector<std::uint8_t>{200, 0, 1, 255, 3},
                          [](auto x, auto y) {
                            return std::array<Value<std::int64_t>, 4>{
                                select(x == x, cast<std::int64_t>(x), 0),
                                select(x == x, cast<std::uint8_t>(x), 0), y * y + 300,
                                select((x > 0) ^ !(y > 2), 10, cast<int>(y == 1 || x != x))};
                          },
                          {{-2, most, least, 0, 300},
                           {0, 255, 0, 0, 255},
                           {40300, 300, 301, 65325, 309},
                           {0, 0, 10, 1, 10}});
}

TEST_CASE("division of doubles equals the host's, on hard mantissas and over the whole range" *
          test::is_long) {
  std::mt19937_64 random(5);
  const auto number = [&] {
    constexpr std::uint64_t ones = (std::uint64_t{1} << 52U) - 1;
    const std::array mantissas{random() & ones, ones - random() % 3, random() % 3,
                               (ones << random() % 52) & ones};
    const std::uint64_t exponent = random() % 8 == 0 ? random() % 2047 : 523 + random() % 1001;
    return std::bit_cast<double>(random() << 63U | exponent << 52U | mantissas[random() % 4]);
  };
  std::vector<double> a(400000);
  std::vector<double> b(a.size());
  std::generate(a.begin(), a.end(), number);
  std::generate(b.begin(), b.end(), number);
  std::vector<double> expected(a.size());
  std::ranges::transform(a, b, expected.begin(), std::divides{});
  const auto differs = [](auto x, auto y, auto quotient) {
    return (bit_cast<std::uint64_t>(x / y) != bit_cast<std::uint64_t>(quotient)) & !isnan(quotient);
  };
  CHECK(Sum<double, 2>{}(zip(a, b, expected), differs) == 0);
  CHECK(Sum<double, 32>{}(zip(a, b, expected), differs) == 0);
}

TEST_CASE("a negative number meets an unsigned value only where the operation wraps") {
  const auto with = [](auto map) { return replay(map, std::uint32_t{5}); };  // Data, and no index.
  CHECK(with([](auto i) { return i + -1; }) == 4);
  CHECK_THROWS_NAMING(InvalidArgument, "-1", with([](auto i) { return max(i, -1); }));
  CHECK_THROWS_NAMING(InvalidArgument, "-2", with([](auto i) { return i / -2; }));
  CHECK_THROWS_NAMING(InvalidArgument, "-3", with([](auto i) { return select(i > -3, i, 0); }));
}

TEST_CASE("fabs and isinf are those of <cmath>") {
  const auto map = [](auto x) { return select(isinf(x), 1, fabs(x)); };
  CHECK(Sum<float>{}(std::vector{-2.F, -std::numeric_limits<float>::infinity()}, map) == 3);
}

TEST_CASE("only fma is fused") {
  const float x = 1 + 0x1p-12F;
  check_map<float>(std::vector{x}, std::vector{-(1 + 0x1p-11F)},
                   [](auto a, auto b) { return std::array{a * a + b, fma(a, a, b)}; },
                   {{0.F}, {0x1p-24F}});
}

TEST_CASE("loops carry state, nest, and read tables") {
  const Table<int> table{std::array{10, 20, 30}};
  const Buffer<int> buffer{std::array{1, 2, 3, 4}};
  check_map<int>(
      std::vector{0, 1, 2, -5, 9}, std::vector{1, 2, 3, 4, 5},
      [&](auto x, auto y) {
        const auto [a, b] = loop(10, std::pair{0, y}, [](auto, auto state) {
          const auto [older, newer] = state;
          return std::pair{newer, older + newer};
        });
        const auto nested = loop(3, x, [&](auto step, auto outer) {
          return loop(step, outer, [&](auto, auto inner) { return inner + table[step]; });
        });
        return std::array{a, nested, table[clamp(x, 0, 2)] + buffer.slice(1, 3)[clamp(x, 0, 2)],
                          loop(0, b, [](auto, auto) { return 0; })};
      },
      {{55, 110, 165, 220, 275},
       {80, 81, 82, 75, 89},
       {12, 23, 34, 12, 34},
       {89, 178, 267, 356, 445}});
}

TEST_CASE("a map may mention more numbers than a kernel has arguments") {
  const auto sum = Sum<double>{}(indices(10), [](auto i) {
    auto total = cast<double>(i);
    for (int k = 1; k <= 300; ++k) total += select(k % 2 == 0, Value<double>(k), i * 0);
    return total;
  });
  CHECK(sum == 45 + 10 * 150 * 151);
}

TEST_CASE("a lambda runs on plain numbers too") {
  const auto clipped = [](auto x) { return select(x > 1, min(x, 3), abs(x)); };
  CHECK(clipped(5.F) == 3);
  CHECK(clipped(-2) == 2);
}

TEST_CASE("mistakes in a map are refused before anything is built") {
  const auto trace = [](auto map) { return Sum<float>{}.program(std::vector{1}, map); };
  CHECK_THROWS_NAMING(InvalidArgument, "divided by zero", trace([](auto x) { return x % 0; }));
  CHECK_THROWS_NAMING(InvalidArgument, "5000000000",
                      trace([](auto x) { return x < 5'000'000'000; }));
  const auto keep = [](auto, auto state) { return state; };
  CHECK_THROWS_NAMING(InvalidArgument, "negative",
                      trace([&](auto x) { return loop(-1, x, keep); }));
  CHECK_THROWS_NAMING(InvalidArgument, "empty table",
                      trace([](auto x) { return Table{std::vector<int>{}}[x]; }));
  CHECK_THROWS_NAMING(InvalidArgument, "100000 operations", trace([](auto x) {
                        for (int i = 0; i < 200000; ++i) x = x * x;
                        return x;
                      }));
  Value<int> escaped;
  CHECK_THROWS_NAMING(InvalidArgument, "outside", trace([&](auto x) {
                        loop(2, x, [&](auto, auto state) { return escaped = state + 1; });
                        return escaped;
                      }));
  CHECK_THROWS_NAMING(InvalidArgument, "outside", trace([&](auto x) { return x + escaped; }));
}

TEST_CASE("a mask is a factor of 1 or 0, and select takes tuples and arrays") {
  const std::vector values{-2.F, 3.F, 5.F};
  CHECK(Sum<float, 2>{}(values, [](auto x) { return x * (x > 0) + (x < 4) * 100; }) == 208);
  CHECK(Sum<float, 2>{}(values, [](auto x) {
          const auto [pair, flag] = select(x > 0, std::tuple{std::array{x, x * x}, x > 4},
                                           std::pair{std::array{0.5F, 1.F}, x < 0});
          return std::array{pair[0], pair[1], cast<float>(flag)};
        }) == std::array{8.5F, 35.F, 2.F});
}

TEST_CASE("a count may be written as a whole floating number") {
  CHECK(samples(1e6, Philox{}).size() == 1'000'000);
  CHECK(samples(1e3, 3000, Philox{}).index_at(1) == 1001);
  CHECK(indices(1e15).size() == 1'000'000'000'000'000);
  CHECK(midpoints(0, 1, 1e3).size() == 1000);
  for (const double bad : {2.5, -1.0, 1e19, std::nan("")}) {
    CHECK_THROWS_NAMING(InvalidArgument, "whole number", samples(bad, Philox{}));
  }
}
