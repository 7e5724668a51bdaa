// The portable functions on the host, built with the options most likely to change their results.
// CLFOLD_MATH_SAMPLES sets the number of seeded arguments, and prints the worst errors.
#include <doctest/doctest.h>

#include <array>
#include <clfold/math/exp_log.hpp>
#include <clfold/math/portable.hpp>
#include <clfold/math/trigonometric.hpp>
#include <clfold/trace/value.hpp>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string>
#include <string_view>

#include "math/cases.hpp"
#include "math/reference.hpp"

namespace test {
// Declared again because support/test.hpp would have this file optimise the whole library.
void skip(std::string_view reason);  // NOLINT(misc-use-internal-linkage)
}  // namespace test

namespace {

namespace math = test::math;
using clfold::detail::number_of;

const char* const requested = std::getenv("CLFOLD_MATH_SAMPLES");  // NOLINT(concurrency-mt-unsafe)

std::size_t sample_count() { return requested == nullptr ? 50'000 : std::stoull(requested); }

template <class T>
bool has_reference() {
  const bool wider = std::numeric_limits<math::Exact>::digits > std::numeric_limits<T>::digits + 8;
  if (!wider) test::skip("long double is too narrow to judge double");
  return wider;
}

template <class T>
struct Worst {
  math::Exact error = 0;
  std::array<T, 2> at{};

  void add(T result, math::Exact truth, const std::array<T, 2>& arguments) {
    const math::Exact found = math::ulp_error(result, truth);
    if (found > error) *this = {found, arguments};
  }

  void check(const char* name, double bound) const {
    if (requested != nullptr || error >= bound) {
      std::printf("%-20s %-6s %.3Lf ulp at %a, %a\n", name, sizeof(T) == 4 ? "float" : "double",
                  error, double{at[0]}, double{at[1]});
    }
    CHECK(error < bound);
  }
};

}  // namespace

TEST_CASE("the measure of error counts last places, and forgives no wrong sign or NaN") {
  CHECK(math::ulp_error(1 + 0x3p-23F, 1.0L) == 3);
  CHECK(math::ulp_error(1.0F, 1 - 0x1p-25L) == 0.5);
  CHECK(math::ulp_error(0.0F, 0x5p-149L) == 5);
  CHECK(math::ulp_error(-0.0F, 0.0L) == math::exact_infinity);
  CHECK(math::ulp_error(std::nanf(""), 1.0L) == math::exact_infinity);
}

TEST_CASE_TEMPLATE("each function keeps its error bound", T, float, double) {
  if (!has_reference<T>()) return;
  for (const math::Case& one : math::cases) {
    Worst<T> worst;
    const auto measure = [&](const std::array<T, 2>& at) {
      worst.add(math::evaluate(one.function, at[0], at[1]), math::exact(one.function, at[0], at[1]),
                at);
    };
    const auto specials = math::arguments_of<T>(one.function, 0);
    for (std::size_t i = 0; i < specials.x.size(); ++i) measure({specials.x[i], specials.y[i]});
    math::Sampler<T> sampler(one.function);
    for (std::size_t i = sample_count(); i > 0; --i) measure(sampler.next());
    worst.check(one.name, one.bound);
  }
}

TEST_CASE_TEMPLATE("lgamma keeps its bound at the numbers nearest to its zeros", T, float, double) {
  if (!has_reference<T>()) return;
  Worst<T> worst;
  const auto measure_around = [&](T x) {
    for (int i = 0; i < 200; ++i) x = std::nextafter(x, T{-100});
    for (int i = 0; i < 400; ++i, x = std::nextafter(x, T{100})) {
      worst.add(clfold::portable::lgamma(x), math::exact(math::lgamma, x, 0), {x, 0});
    }
  };
  measure_around(1);
  measure_around(2);
  // Below -2, one zero lies on each side of each half of a unit.
  for (int half = 5; half < 44; half += 2) {
    for (const T side : {T{-0.5}, T{0.5}}) {
      T negative = static_cast<T>(half) / -2;
      T positive = negative + side;
      for (int step = 0; step < 60; ++step) {
        const T middle = (negative + positive) / 2;
        (math::exact(math::lgamma, middle, 0) < 0 ? negative : positive) = middle;
      }
      measure_around(negative);
    }
  }
  worst.check("lgamma at zeros", 4);
}

TEST_CASE_TEMPLATE("results that the type can hold are exact", T, float, double) {
  namespace portable = clfold::portable;
  using Limits = std::numeric_limits<T>;
  for (int k = Limits::min_exponent - Limits::digits; k < Limits::max_exponent; ++k) {
    CHECK(portable::exp2(static_cast<T>(k)) == std::ldexp(T{1}, k));
    CHECK(portable::log2(std::ldexp(T{1}, k)) == static_cast<T>(k));
  }
  T power = 1;
  T factorial = 1;
  for (T n = 0; n <= (sizeof(T) == 4 ? 10 : 22); power *= 10, factorial *= ++n) {
    CHECK(portable::log10(power) == n);
    CHECK(portable::tgamma(n + 1) == factorial);
  }
  for (T n = -255; n <= 255; ++n) {
    CHECK(portable::cbrt(n * n * n) == n);
    CHECK(portable::hypot(3 * n, 4 * n) == std::fabs(5 * n));
  }
}

TEST_CASE_TEMPLATE("the cores for variates are accurate on their ranges", T, float, double) {
  if (!has_reference<T>()) return;
  constexpr int steps = 99'991;
  Worst<T> quarter;
  math::Exact half = 0;
  int logs_that_differ = 0;
  for (int i = -steps; i <= steps; i += 2) {
    const T r = static_cast<T>(i) / (2 * steps);
    const auto narrow = clfold::detail::sincospi_reduced<T>(r / 2);
    quarter.add(number_of(narrow[0]), math::exact_sinpi(r / 2), {r / 2, 0});
    quarter.add(number_of(narrow[1]), math::exact_cospi(r / 2), {r / 2, 1});
    const auto wide = clfold::detail::sincospi_half<T>(r);
    half = std::fmax(half, std::fabs(number_of(wide[0]) - math::exact_sinpi(r)));
    half = std::fmax(half, std::fabs(number_of(wide[1]) - math::exact_cospi(r)));
    const T x = std::ldexp(std::fabs(r), i % 100);
    logs_that_differ += number_of(clfold::detail::log_of_normal<T>(x)) != clfold::log(x) ? 1 : 0;
  }
  quarter.check("sincospi_reduced", 2);
  CHECK(half / std::numeric_limits<T>::epsilon() < 2);
  CHECK(logs_that_differ == 0);
}

TEST_CASE_TEMPLATE("optimisation and contraction leave the results alone", T, float, double) {
  for (const math::Case& one : math::cases) {
    INFO(std::string(one.name));
    const auto results = math::on_host(one.function, math::arguments_of<T>(one.function));
    CHECK(math::checksum(results) == math::expected_checksum<T>(one));
  }
}
