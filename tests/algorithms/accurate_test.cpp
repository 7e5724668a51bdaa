#include "support/test.hpp"

#include <boost/multiprecision/cpp_int.hpp>

#include "support/order.hpp"

using namespace clfold;

namespace {

using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                          boost::multiprecision::et_off>;

constexpr std::array shapes{Shape::cpu, Shape::gpu};

/// `x` times 2^1200, which is whole for every double.
Big scaled(double x) {
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(x, &exponent), 53));
  return mantissa * (Big(1) << static_cast<unsigned>(exponent - 53 + 1200));
}

/// Whether neither neighbour of `sum` is nearer to the exact sum, or as near and even.
template <class T>
bool is_nearest(T sum, const std::vector<T>& values) {
  Big exact = 0;
  for (const T value : values) exact += scaled(value);
  const Big distance = abs(exact - scaled(sum));
  constexpr T most = std::numeric_limits<T>::max();
  return std::isfinite(sum) && std::ranges::all_of(std::array{-most, most}, [&](T direction) {
           const Big other = abs(exact - scaled(std::nextafter(sum, direction)));
           return distance < other || (distance == other && test::bits(sum) % 2 == 0);
         });
}

/// Pairs that cancel, from `binades` binades, among a few terms from the lowest of them.
template <class T>
std::vector<T> ill_conditioned(std::mt19937_64& random, std::size_t pairs, int lowest,
                               int binades) {
  const auto draw = [&](int spread) {
    const auto fraction = static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63;
    return static_cast<T>(
        std::ldexp(fraction, lowest + static_cast<int>(random() % static_cast<unsigned>(spread))));
  };
  std::vector<T> values;
  for (std::size_t i = 0; i < pairs; ++i) {
    values.push_back(draw(binades));
    values.push_back(-values.back());
  }
  for (int i = 0; i < 7; ++i) values.push_back(draw(3));
  std::ranges::shuffle(values, random);
  return values;
}

template <class T, int N>
void check_known_sums(const Launch& launch) {
  static const Buffer<T> data{test::order_data<T>(test::known_sums.back().count)};
  const ExactSum<T, N> sum{Options{.launch = launch}};
  for (const test::KnownSum& known : test::known_sums) {
    CAPTURE(known.count);
    CHECK(sum(data.slice(0, known.count)) == static_cast<T>(known.exact));
  }
}

}  // namespace

TEST_CASE("exact sums equal those of Python's fsum, at every width and in both shapes" *
          test::is_long) {
  test::for_each_width([]<int N>() { check_known_sums<double, N>({}); });
  for (const Shape shape : shapes) {
    for (const std::size_t work_items : {0U, 1U, 300U}) {
      check_known_sums<double, auto_width>({.work_items = work_items, .shape = shape});
      check_known_sums<float, auto_width>({.work_items = work_items, .shape = shape});
    }
    check_known_sums<float, 1>({.group_size = 12, .unroll = 1, .shape = shape});
  }
}

TEST_CASE_TEMPLATE("an exact sum is the nearest number, however ill-conditioned", T, float,
                   double) {
  using Limits = std::numeric_limits<T>;
  constexpr int bottom = Limits::min_exponent - Limits::digits;
  constexpr int range = Limits::max_exponent - bottom;
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 80; ++trial) {
    const int binades = std::array{3, 50, range / 2, range}[random() % 4];
    const int lowest =
        bottom + static_cast<int>(random() % static_cast<unsigned>(range - binades + 1));
    std::vector<T> values = ill_conditioned<T>(random, random() % 2000, lowest, binades);
    // Without its first terms, the sum no longer cancels.
    if (trial % 3 == 0 && binades != range) values.erase(values.begin(), values.begin() + 3);
    const ExactSum<T> sum{
        Options{.launch = {.work_items = random() % 3, .shape = shapes[random() % 2]}}};
    CAPTURE(trial);
    const T result = sum(values);
    CHECK(is_nearest(result, values));
    std::ranges::sort(values);
    CHECK(test::bits(sum(values)) == test::bits(result));
  }
}

TEST_CASE_TEMPLATE("an exact sum rounds, overflows and signs as IEEE 754 does", T, float, double) {
  using Limits = std::numeric_limits<T>;
  constexpr T most = Limits::max();
  constexpr T least = Limits::denorm_min();
  constexpr T infinity = Limits::infinity();
  constexpr T nan = Limits::quiet_NaN();
  constexpr T step = Limits::epsilon();
  const T half_of_last = (most - std::nextafter(most, T{0})) / 2;
  const std::vector<std::pair<std::vector<T>, T>> cases{{{T(1e30), 1, T(-1e30)}, 1},
                                                        {{most, most, -most}, most},
                                                        {{most, most}, infinity},
                                                        {{-most, -half_of_last}, -infinity},
                                                        {{most, half_of_last, -least}, most},
                                                        {{1, step / 2}, 1},
                                                        {{1, step / 2, least}, 1 + step},
                                                        {{1 + step, step / 2}, 1 + 2 * step},
                                                        {{least, least, -3 * least}, -least},
                                                        {{infinity, -most, -most}, infinity},
                                                        {{-infinity, 1}, -infinity},
                                                        {{infinity, -infinity}, nan},
                                                        {{1, -nan}, nan},
                                                        {{T(-0.0)}, T(-0.0)},
                                                        {{T(-0.0), 0}, 0},
                                                        {{-1, 1}, 0}};
  for (const Shape shape : shapes) {
    const ExactSum<T> sum{Options{.launch = {.shape = shape}}};
    CHECK(test::bits(sum(std::vector<T>{})) == 0);
    for (auto [values, known] : cases) {
      const T expected = known;  // Clang 14 cannot capture a binding.
      CAPTURE(expected);
      CHECK(test::bits(sum(values)) == test::bits(expected));
      // Long inputs take the vector path.
      values.resize(9000, T(-0.0));
      CHECK(test::bits(sum(values)) == test::bits(expected));
    }
  }
}

TEST_CASE("a window does not overflow on terms that fill it") {
  // The first block places the window, and the rest are the greatest numbers that it takes.
  std::vector<double> values(1 << 16, std::nextafter(512.0, 0.0));
  for (std::size_t i = 0; i < values.size(); i += 2048) std::fill_n(&values[i], 64, 1.0);
  const ExactSum<double> sum{Options{.launch = {.work_items = 1, .shape = Shape::cpu}}};
  CHECK(is_nearest(sum(values), values));
}

TEST_CASE("an exact sum takes slices, maps and more elements than one launch") {
  const Buffer<float> ones{std::vector<float>(5000, 1)};
  CHECK(ExactSum<float>{Options{.launch = {.shape = Shape::gpu}}}(ones.slice(3, 4990)) == 4990);
  const auto alternating = [](auto i) { return select((i & 1) == 0, 1e30F, -1e30F); };
  const auto with_a_one = [&](auto i) { return select(i == 1U << 30U, 1, alternating(i)); };
  CHECK(ExactSum<float>{}(indices((1U << 30U) + 1), with_a_one) == 1);
}

TEST_CASE("a compensated sum carries its correction through every merge" * test::is_long) {
  const std::vector<double> data = test::order_data<double>(test::known_sums.back().count);
  const std::vector<float> narrow(data.begin(), data.end());
  for (const Shape shape : shapes) {
    const Options options{.launch = {.shape = shape}};
    for (const test::KnownSum& known : test::known_sums) {
      CAPTURE(known.count);
      CHECK(CompensatedSum<double>{options}(std::span(data).first(known.count)) == known.exact);
      CHECK(CompensatedSum<float>{options}(std::span(narrow).first(known.count)) ==
            static_cast<float>(known.exact));
    }
  }
}

TEST_CASE("a compensated sum keeps infinities and signed zeros") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const CompensatedSum<float> sum;
  CHECK(sum(std::vector{1e30F, 1.0F, -1e30F}) == 1);
  CHECK(sum(std::vector{1.0F, infinity, 2.0F}) == infinity);
  CHECK(sum(std::vector{-3e38F, -3e38F}) == -infinity);
  CHECK(test::bits(sum(std::vector{infinity, -infinity})) == 0x7FC00000);
  CHECK(test::bits(sum(std::vector(100, -0.0F))) == 0x80000000);
  CHECK(test::bits(sum(std::vector<float>{})) == 0);
}

TEST_CASE("covariance does not cancel, and agrees with two passes in long double") {
  const Covariance<float> covariance;
  const auto small = covariance(std::vector<float>{100001, 100002, 100003},
                                std::vector<float>{500006, 500004, 500002});
  CHECK(small.covariance == -2);
  CHECK(small.correlation == doctest::Approx(-1));
  CHECK(small.x.variance == 1);
  CHECK(small.y.mean == 500004);

  std::mt19937 random(2);
  std::vector<float> x(10007);
  std::vector<float> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = 1000 + static_cast<float>(random() % 100);
    y[i] = static_cast<float>(random() % 100) - x[i];
  }
  const auto count = static_cast<long double>(x.size());
  const long double mean_x = std::accumulate(x.begin(), x.end(), 0.0L) / count;
  const long double mean_y = std::accumulate(y.begin(), y.end(), 0.0L) / count;
  long double products = 0;
  for (std::size_t i = 0; i < x.size(); ++i) products += (x[i] - mean_x) * (y[i] - mean_y);
  const auto result = covariance(x, y);
  CHECK(result.count == x.size());
  CHECK(std::abs(result.covariance / (products / (count - 1)) - 1) < 1e-5);
  CHECK(result.correlation == doctest::Approx(-std::sqrt(0.5)).epsilon(0.02));

  CHECK(std::isnan(covariance(std::vector{1.0F}, std::vector{2.0F}).covariance));
  CHECK_THROWS_NAMING(InvalidArgument, "empty",
                      covariance(std::vector<float>{}, std::vector<float>{}));
  CHECK_THROWS_NAMING(InvalidArgument, "equal lengths", covariance(x, std::vector{1.0F}));
}
