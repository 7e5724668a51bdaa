// Special values, result types and overloads of the math functions on the host.
#include "support/test.hpp"

#include <math.h>  // NOLINT(modernize-deprecated-headers): its global overloads are under test.

#include <complex>
#include <type_traits>

namespace {

template <class T>
bool same(T result, double expected) {
  return test::bits(result) == test::bits(static_cast<T>(expected));
}

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace

#define CHECK_AT(function, x, expected) CHECK(same(clfold::function(static_cast<T>(x)), expected))

TEST_CASE_TEMPLATE("exp and log meet their limits exactly", T, float, double) {
  CHECK_AT(exp, 0, 1);
  CHECK_AT(exp, -inf, 0);
  CHECK_AT(exp, inf, inf);
  CHECK_AT(exp, 710, inf);
  CHECK_AT(exp, -746, 0);
  CHECK_AT(exp, -no_number, no_number);
  CHECK_AT(exp, sizeof(T) == 4 ? -103.5 : -744.7, std::numeric_limits<T>::denorm_min());
  CHECK_AT(log, 1, 0);
  CHECK_AT(log, 0, -inf);
  CHECK_AT(log, -0.0, -inf);
  CHECK_AT(log, inf, inf);
  CHECK_AT(log, -1, no_number);
}

TEST_CASE_TEMPLATE("sine and cosine are exact where their values are", T, float, double) {
  CHECK_AT(sin, -0.0, -0.0);
  CHECK_AT(sin, 0x1p-140, 0x1p-140);
  CHECK_AT(sin, inf, no_number);
  CHECK_AT(cos, 0, 1);
  CHECK_AT(cos, -inf, no_number);
  for (const double n : {0.0, 1.0, 2.0, 7.0, 0x1p22 + 1}) {
    const double sign = std::fmod(n, 2) == 0 ? 1 : -1;
    CHECK_AT(sinpi, n, 0);
    CHECK_AT(sinpi, -n, -0.0);
    CHECK_AT(sinpi, n + 0.5, sign);
    CHECK_AT(cospi, -n, sign);
    CHECK_AT(cospi, n + 0.5, 0);
  }
  CHECK_AT(cospi, 1e30, 1);
}

TEST_CASE_TEMPLATE("pow has C's special cases", T, float, double) {
  const std::vector<double> values{0, -0.0, 1, -1, 0.25, -0.25, 4, -4, inf, -inf, no_number};
  for (const double x : values) {
    for (const double y : {0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 0.5, -0.5, 1e30, -1e30, inf,
                           -inf, no_number}) {
      CAPTURE(x);
      CAPTURE(y);
      const double expected = std::pow(x, y);
      CHECK(same(clfold::pow(static_cast<T>(x), static_cast<T>(y)),
                 std::isnan(expected) ? no_number : expected));
    }
  }
}

TEST_CASE_TEMPLATE("a power that the type can hold is exact", T, float, double) {
  for (int base = -40; base <= 40; ++base) {
    double power = 1;
    for (int n = 0; n < 60 && std::fabs(power) < 1 / std::numeric_limits<T>::epsilon(); ++n) {
      CHECK(same(clfold::pow(static_cast<T>(base), n), power));
      power *= base;
    }
    CHECK(same(clfold::pow(static_cast<T>(base * base), T{0.5}), std::abs(base)));
  }
}

TEST_CASE_TEMPLATE("the normal functions meet their limits exactly", T, float, double) {
  CHECK_AT(erfc, 0, 1);
  CHECK_AT(erfc, inf, 0);
  CHECK_AT(erfc, -inf, 2);
  CHECK_AT(normal_cdf, 0, 0.5);
  CHECK_AT(normal_cdf, -inf, 0);
  CHECK_AT(normal_cdf, inf, 1);
  CHECK_AT(inverse_normal_cdf, 0.5, 0);
  CHECK_AT(inverse_normal_cdf, 0, -inf);
  CHECK_AT(inverse_normal_cdf, -0.0, -inf);
  CHECK_AT(inverse_normal_cdf, 1, inf);
  CHECK_AT(inverse_normal_cdf, -0.1, no_number);
  CHECK_AT(inverse_normal_cdf, 1.1, no_number);
  CHECK(clfold::inverse_normal_cdf(T(0.975)) == doctest::Approx(1.959963984540054).epsilon(1e-6));
}

TEST_CASE("numbers take the type of the value that they meet, and integers become double") {
  using clfold::Value;
  static_assert(std::is_same_v<decltype(exp(Value<float>{})), Value<float>>);
  static_assert(std::is_same_v<decltype(exp(Value<int>{})), Value<double>>);
  static_assert(std::is_same_v<decltype(pow(Value<float>{}, 0.5)), Value<float>>);
  static_assert(std::is_same_v<decltype(clfold::pow(2.0F, 3)), float>);
  static_assert(std::is_same_v<decltype(clfold::fast::hypot(3, Value<float>{})), Value<float>>);
  CHECK(clfold::replay([](auto i) { return pow(2, i); }, 10) == 1024);
}

TEST_CASE("calls on plain numbers stay unambiguous beside <cmath>") {
  using namespace clfold;
  const auto calls = [] {
    return pow(2.0F, 3) + pow(2, 3.0) + pow(2, 3) + exp(0) + cos(0.0F) + erfc(0.0);
  };
  CHECK(calls() == 27);
  using namespace std;
  CHECK(pow(2.0F, 3) + pow(2.0F, 3.0) + pow(2.0F, 3.0F) + exp(0) + log(1.0F) + sin(0.0L) == 25);
  static_assert(is_same_v<decltype(pow(2.0L, 3.0)), long double>);
  CHECK(pow(complex<double>(0, 1), 2).real() == -1);
  CHECK(replay([](auto x) { return pow(x, x) + pow(x, 2) + exp(x - x); }, 3.0F) == 37);
}

namespace own {

using Float = clfold::Value<float>;

// As programs wrote them before the library had these names.
Float erf(const Float& /*x*/) { return 1; }  // NOLINT(misc-use-internal-linkage)
Float clamp(const Float& /*x*/, const Float& /*low*/, const Float& /*high*/) {
  return 2;
}  // NOLINT(misc-use-internal-linkage)
auto tanh(auto x) { return 0 * x + 4; }
auto hypot(auto x, auto /*y*/) { return 0 * x + 8; }

const auto calls = [](auto x) { return erf(x) + clamp(x, 0.0F, 1) + tanh(x) + hypot(x, 3); };

}  // namespace own

TEST_CASE("a user's own function of a library name is the one that is called") {
  CHECK(clfold::replay(own::calls, 0.5F) == 15);
}

TEST_CASE("a name from fast:: outranks the portable function") {
  using namespace clfold;
  const auto source_of = [](const auto& map) {
    return Transform<float, 1>{}.program(std::vector{1.0F}, map).source;
  };
  const std::string portable_source = source_of([](auto x) { return atan2(tan(x), 2); });
  CHECK(portable_source.find("tan_float(") != std::string::npos);
  CHECK(portable_source.find("atan2_float(") != std::string::npos);
  using namespace clfold::fast;
  CHECK(source_of([](auto x) { return atan2(tan(x), 2); }) ==
        source_of([](auto x) { return fast::atan2(fast::tan(x), 2); }));
}

TEST_CASE("the further functions leave plain numbers to <cmath>, and take values beside it") {
  using namespace clfold;
  using namespace std;
  static_assert(is_same_v<decltype(tan(0.25F)), float>);
  static_assert(is_same_v<decltype(clamp(1, 2, 3)), const int&>);
  static_assert(is_same_v<decltype(hypot(3, Value<float>{})), Value<float>>);
  static_assert(is_same_v<decltype(hypot(Value<double>{}, Value<float>{})), Value<double>>);
  static_assert(is_same_v<decltype(round(Value<int>{})), Value<double>>);
  CHECK(round(2.5) + hypot(3, 4) + hypot(1.0, 2.0, 2.0) == 11);
  CHECK(replay([](auto x) { return round(x) + hypot(x + 0.5, 4) + clamp(x, 0, 1.5); }, 2.5F) ==
        9.5F);
}

TEST_CASE("portable:: takes plain numbers for every function") {
  namespace portable = clfold::portable;
  CHECK(portable::exp(0.0F) + portable::pow(2.0, 3) + portable::sqrt(4.0) + portable::fabs(-1.0) ==
        12);
  CHECK((portable::isnan(no_number) && portable::isinf(-inf) && !portable::isfinite(inf)));
  CHECK(same(portable::copysign(2.0, -0.0), -2));
  CHECK(same(portable::copysign(-2.0, -no_number), 2));
}

TEST_CASE("clamp keeps NaN and integers, and reads an index as signed") {
  using namespace clfold;
  CHECK(std::isnan(portable::clamp(no_number, 0, 1)));
  CHECK(portable::clamp(-7, -3, 5) == -3);
  const auto previous = [](auto i) { return clamp(i - 2, -1, 3); };
  CHECK(Transform<int, 4>{}(indices(7), previous).to_vector() ==
        std::vector{-1, -1, 0, 1, 2, 3, 3});
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit", clamp(Value<int>(1), 0, 5'000'000'000));
}
