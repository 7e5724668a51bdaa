#include "support/test.hpp"

using namespace clfold;

namespace {

using Exact = long double;
constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T, int N = auto_width>
using LogSumExp = Reduce<T, N, op::LogSumExp>;

Exact exact_logaddexp(Exact a, Exact b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  if (std::isinf(a) || std::isinf(b)) return std::max(a, b);
  return std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

/// In last places of `size`.
template <class T>
double error_of(T found, Exact expected, Exact size) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(expected)) return std::isnan(found) ? 0 : infinity;
  if (std::isinf(expected)) return found == expected ? 0 : infinity;
  const int exponent = std::max(std::ilogb(size), Limits::min_exponent - 1) + 1 - Limits::digits;
  const auto error = static_cast<double>(std::ldexp(std::fabs(found - expected), -exponent));
  return std::isnan(error) ? HUGE_VAL : error;
}

template <class T, int N>
void check_functions() {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> special{0,
                               T{-0.0},
                               Limits::infinity(),
                               -Limits::infinity(),
                               Limits::quiet_NaN(),
                               Limits::max(),
                               Limits::lowest(),
                               Limits::denorm_min(),
                               -100,
                               -740};
  std::vector<T> as;
  std::vector<T> bs;
  for (const T a : special) {
    as.insert(as.end(), special.size(), a);
    bs.insert(bs.end(), special.begin(), special.end());
  }
  std::mt19937_64 random(1);
  const auto any = [&] {
    const std::uint64_t word = random();
    if (word % 8 == 0) return std::bit_cast<T>(static_cast<detail::Bits<T>>(random()));
    return std::ldexp(static_cast<T>(static_cast<std::int64_t>(random())),
                      static_cast<int>(word / 8 % 24) - 76);
  };
  while (as.size() < 5000) {
    as.push_back(any());
    bs.push_back(as.size() % 4 == 0 ? as.back() + any() : any());
  }
  const auto both = [](auto a, auto b) { return std::array{softplus(a), logaddexp(a, b)}; };
  const auto [first, second] = Transform<T, N>{}(zip(as, bs), both);
  const std::array found{first.to_vector(), second.to_vector()};
  std::array<double, 2> worst{};
  std::size_t differences = 0;
  for (std::size_t i = 0; i < as.size(); ++i) {
    const Exact soft = exact_logaddexp(as[i], 0);
    const Exact sum = exact_logaddexp(as[i], bs[i]);
    const Exact size = std::max<Exact>(std::fabs(sum), std::fabs(std::max(as[i], bs[i])));
    worst[0] = std::max(worst[0], error_of(found[0][i], soft, soft));
    worst[1] = std::max(worst[1], error_of(found[1][i], sum, size));
    const auto on_host = replay(both, as[i], bs[i]);
    for (std::size_t k = 0; k < 2; ++k)
      differences += test::bits(on_host[k]) != test::bits(found[k][i]) ? 1U : 0U;
  }
  CHECK(differences == 0);
  if (std::numeric_limits<Exact>::digits < Limits::digits + 8) return;
  CHECK(worst[0] < 2);
  CHECK(worst[1] < 4);
}

namespace own {

auto softplus(auto x) { return x * 0 + 7; }
double logaddexp(double a, double b) { return a + b; }

}  // namespace own

}  // namespace

TEST_CASE("softplus and logaddexp are accurate everywhere, and the same in replay") {
  check_functions<float, 16>();
  check_functions<double, 1>();
}

TEST_CASE("they take a number beside a value, and yield to a user's own") {
  CHECK(replay([](auto x) { return logaddexp(x, 0) - softplus(x); }, 0.3F) == 0);
  using namespace own;
  CHECK(replay([](auto x) { return softplus(x) + logaddexp(1.0, 2.0); }, 0.5) == 10);
}

TEST_CASE("the logarithm of a sum of exponentials, with infinities and NaN") {
  for (const Place place : {Place::host, Place::device}) {
    const LogSumExp<float> reduce{{.place = place}};
    // Far apart, the values meet in the kernel; side by side, on the host.
    for (const std::size_t gap : {1U, 4096U}) {
      const auto of = [&](std::initializer_list<float> values) {
        std::vector<float> all(values.size() * gap, -infinity);
        for (std::size_t i = 0; i < values.size(); ++i) all[i * gap] = values.begin()[i];
        return reduce(all);
      };
      CHECK(of({-infinity, -infinity, 0, 0}) == std::numbers::ln2_v<float>);
      CHECK(of({}) == -infinity);
      CHECK(of({-infinity, -infinity}) == -infinity);
      CHECK(of({infinity, 1, infinity}) == infinity);
      CHECK(of({3e38F, -3e38F, 3e38F}) == 3e38F);
      CHECK(of({-30, 0}) / std::exp(-30.0) == doctest::Approx(1).epsilon(1e-6));
      CHECK(std::isnan(of({std::nanf(""), infinity})));
      CHECK(std::isnan(of({1, std::nanf(""), 2})));
      CHECK(std::isnan(of({std::nanf("")})));
    }
  }
}

TEST_CASE("it has the same bits at any width and in any line") {
  std::mt19937 random(2);
  std::vector<double> values(std::size_t{100} * 100);
  for (double& value : values) value = static_cast<double>(random() % 10'000) / 1000 + 5000;
  Exact sum = 0;
  for (const double value : values) sum += std::exp(value - 5000.0L);
  const double found = LogSumExp<double, 1>{}(values);
  CHECK(error_of(found, 5000 + std::log(sum), 5000) < 1);
  CHECK(LogSumExp<double, 8>{}(values) == found);

  const LogSumExp<double> reduce;
  const LogSumExp<double> on_host{{.place = Place::host}};
  const double row = on_host(std::span(values).first(100));
  CHECK(reduce.rows(values, 100)[0] == row);
  CHECK(reduce.segments(values, std::vector<std::uint64_t>{0, 100, 100}) ==
        std::vector<double>{row, -infinity});
  CHECK(reduce.columns(values, 100)[0] == on_host(strided(values, 0, 100)));
  const auto [keys, results] = reduce.by_key(zip(indices(values.size()), values),
                                             [](auto i, auto x) { return std::pair{i / 100, x}; });
  CHECK(results[0] == row);
}

TEST_CASE("it stays accurate over 1e8 floats" * test::is_long) {
  // A geometric series, whose greatest element rises all the way.
  const auto ramp = [](auto i) { return cast<float>(i >> 4) * 0x1p-20F - 22; };
  const Exact sum = 16 * std::expm1(6'250'000 * 0x1p-20L) / std::expm1(0x1p-20L);
  CHECK(std::fabs(LogSumExp<float>{}(indices(100'000'000), ramp) - (std::log(sum) - 22)) < 3e-6);
}
