#include "support/test.hpp"

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <numbers>

#include "clfold/algorithms/integrate/adaptive/kronrod.hpp"
#include "support/scratch.hpp"

using namespace clfold;

namespace {

constexpr double pi = std::numbers::pi;
constexpr double infinity = std::numeric_limits<double>::infinity();

// A few families with captured numbers cover all the cases, and each builds one program.

/// |x|^p |1 - x|^q exp(-r x) (s + t log|x|)
auto power(double p, double q = 0, double r = 0, double s = 1, double t = 0) {
  return [=](auto x) {
    return pow(abs(x), p) * pow(abs(1 - x), q) * exp(-r * x) * (s + t * log(abs(x)));
  };
}

/// cos(k x) exp(-r (x - c)^2) / (w + s (x - c)^2), and 0 above `cut`
auto wave(double k, double r, double c = 0, double w = 1, double s = 0, double cut = infinity) {
  return [=](auto x) {
    const auto square = (x - c) * (x - c);
    return select(x > cut, 0, cos(k * x) * exp(-r * square) / (w + s * square));
  };
}

template <class T>
void check_holds(const Integral<T>& result, double exact) {
  CAPTURE(exact);
  CAPTURE(result.evaluations);
  CHECK(std::abs(result.value - exact) <= result.error);
}

template <class T>
void check_converges(const Integral<T>& result, double exact) {
  check_holds(result, exact);
  CHECK_MESSAGE(result.converged, exact, " has the error ", result.error);
}

template <class T>
bool same_bits(const Integral<T>& a, const Integral<T>& b) {
  return test::bits(a.value) == test::bits(b.value) && test::bits(a.error) == test::bits(b.error) &&
         a.evaluations == b.evaluations;
}

}  // namespace

TEST_CASE("the nodes and weights are Boost's") {
  using Theirs = boost::math::quadrature::gauss_kronrod<double, 21>;
  CHECK(detail::Kronrod::nodes == Theirs::abscissa());
  CHECK(detail::Kronrod::weights == Theirs::weights());
  CHECK(detail::Kronrod::gauss_weights == boost::math::quadrature::gauss<double, 10>::weights());
}

TEST_CASE_TEMPLATE("closed forms lie within the reported error", T, float, double) {
  const Integrate<T> integrate;
  SUBCASE("smooth") {
    check_converges(integrate(power(3), 0, 2), 4);
    check_converges(integrate(power(0, 0, -1), -1, 3), std::exp(3) - std::exp(-1));
    check_converges(integrate(wave(0, 0, 0, 1, 1), 0, 1), pi / 4);
    check_converges(integrate(power(-1), 1000, 1001), std::log1p(1e-3));
  }
  SUBCASE("peaked") {
    check_converges(integrate(wave(0, 0, 0.25, 1e-4, 1), 0, 1),
                    100 * (std::atan(75) + std::atan(25)));
    check_converges(integrate(wave(0, 4096, 0.375), 0, 1), std::sqrt(pi) / 64);
    check_converges(integrate(power(0, 0, 1000), 0, 1), 1e-3);
  }
  SUBCASE("oscillating") {
    check_converges(integrate(wave(100, 0), 0, 1), std::sin(100) / 100);
    check_converges(integrate(wave(1, 0), -8, 8), 2 * std::sin(8));
    check_converges(integrate(wave(3, 1), -infinity, infinity), std::sqrt(pi) * std::exp(-2.25));
  }
  SUBCASE("singular") {
    check_converges(integrate(power(0.5), 0, 1), 2.0 / 3);
    check_converges(integrate(power(-0.5), 0, 1), 2);
    check_converges(integrate(power(-0.75), -1, 0), 4);
    check_converges(integrate(power(0, 0, 0, 0, 1), 0, 1), -1);
    check_converges(integrate(power(-0.5, 0, 0, 0, 1), 0, 1), -4);
    check_converges(integrate(power(1), -1, 2), 2.5);
    const Tolerance reachable{.relative = sizeof(T) == 4 ? 1e-3 : 1e-10};
    check_converges(integrate(power(-0.5, -0.5), 0, 1, reachable), pi);
    check_converges(integrate(power(-0.875), 0, 1, reachable), 8);
  }
  SUBCASE("infinite") {
    check_converges(integrate(wave(0, 1), 0, infinity), std::sqrt(pi) / 2);
    check_converges(integrate(wave(0, 0, 0, 1, 1), -infinity, infinity), pi);
    check_converges(integrate(power(0, 0, -1), -infinity, 2), std::exp(2));
    check_converges(integrate(power(-0.5, 0, 1), 0, infinity), std::sqrt(pi));
    check_converges(integrate(power(-1.25), 1, infinity), 4);
  }
  SUBCASE("singularities that the type cannot resolve") {
    check_holds(integrate(power(0, -0.75), 0, 1), 4);
    check_holds(integrate(power(0, -0.9375), 0, 1), 16);
    check_holds(integrate(power(-0.9921875), 0, 1), 128);
  }
}

TEST_CASE("a smooth integral has the value of release 1.0, for at most twice its evaluations") {
  constexpr std::uint64_t cap = 8000;  // Too low for a cross-check.
  const auto check = []<class T>(const Integrate<T>& integrate, const auto& f, double a, double b,
                                 double value, std::uint64_t evaluations) {
    const auto result = integrate(f, a, b, integrate.default_tolerance, cap);
    CHECK(result.converged);
    CHECK(result.value == value);
    CHECK(result.evaluations <= 2 * evaluations);
    const auto checked = integrate(f, a, b);
    CHECK(checked.value == value);
    CHECK(checked.error == result.error);
  };
  const Integrate<double> integrate;
  check(integrate, wave(1, 0), 0, 1, 0x1.aed548f090ceep-1, 168);
  // NOLINTNEXTLINE(modernize-use-std-numbers): 1.0 gave this, 2 ulp from pi.
  check(integrate, wave(0, 0, 0, 1, 1), -infinity, infinity, 0x1.921fb54442d1ap+1, 336);
  check(integrate, wave(3, 1), -infinity, infinity, 0x1.7e98fff2d10a3p-3, 588);
  check(integrate, wave(5, 2, 1), 0, infinity, 0x1.e00a9ca166349p-11, 294);
  check(integrate, wave(100, 0), -1, 2, -0x1.c41683ff7e2abp-7, 1806);
  check(Integrate<float>{}, wave(3, 1), -infinity, infinity, 0x1.7e98fep-3, 336);
  check(Integrate<float>{}, wave(0, 0, 0.25, 1e-4, 1), 0, 1, 0x1.34d404p+8, 294);
  // The steep flank of a bell is not taken for a peak, wherever it crosses the edge of a panel.
  for (int i = 1; i <= 60; ++i)
    CHECK(integrate(wave(0, i / 20.0), 0, infinity, integrate.default_tolerance, cap).evaluations <
          900);
}

TEST_CASE_TEMPLATE("mass that the first nodes miss is found", T, float, double) {
  const Integrate<T> integrate;
  check_converges(integrate(wave(0, 0.5, 100), 0, infinity), std::sqrt(2 * pi));
  check_converges(integrate(wave(0, 0.5, -150), -infinity, infinity), std::sqrt(2 * pi));
  check_converges(integrate(wave(0, 0.5, 3), -1e9, 1e12), std::sqrt(2 * pi));
  check_converges(integrate(power(0, 0, 1), 0, 1e9), 1);
  const auto starved = integrate(wave(0, 0.5, 100), 0, infinity, {.absolute = 1e-4}, 200);
  CHECK(!starved.converged);
  CHECK(starved.shortfall == Shortfall::evaluations);
}

TEST_CASE_TEMPLATE("a true 0 converges", T, float, double) {
  const Integrate<T> integrate;
  check_converges(integrate(wave(pi, 0), 0, 1), 0);
  check_converges(integrate(wave(20, 1), -infinity, infinity), std::sqrt(pi) * std::exp(-100));
  check_converges(integrate(wave(0, 0, 0, 1, 0, -1), 0, infinity), 0);
}

TEST_CASE("a result that has not converged says why") {
  const Integrate<double> integrate;
  CHECK(integrate(wave(2000, 0), 0, 1, {.relative = 1e-10}, 1000).shortfall ==
        Shortfall::evaluations);
  CHECK(integrate(wave(1, 0), 0, 1, {.relative = 1e-20}).shortfall == Shortfall::rounding);
  CHECK(integrate(power(-1), 0, 1).shortfall == Shortfall::singularity);
  CHECK(integrate(power(std::nan("")), 2, 3).shortfall == Shortfall::not_finite);
  CHECK(std::string_view(integrate(power(-1), 0, 1).reason()).find("diverge") !=
        std::string_view::npos);
  CHECK(integrate(wave(1, 0), 0, 1).shortfall == Shortfall::none);
  CHECK(std::string_view(integrate(wave(1, 0), 0, 1).reason()).empty());
}

TEST_CASE("a result is still an aggregate that binds to four names") {
  Integral<float> result{1, 2, 3, false};
  auto& [value, error, evaluations, converged] = result;
  value = 5;
  CHECK((result.value == 5 && error == 2 && evaluations == 3 && !converged));
  const auto [a, b, c, d] = Integral<double>{.value = 4, .evaluations = 7};
  static_assert(std::is_same_v<decltype(a), const double>);
  CHECK((a == 4 && b == 0 && c == 7 && d));
}

TEST_CASE("a jump is found wherever it lies") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 100; ++trial) {
    const double cut = 0.01 + 0.98 * static_cast<double>(random()) * 0x1p-32;
    check_converges(Integrate<double>{}(wave(1, 0, 0, 1, 0, cut), 0, 1), std::sin(cut));
  }
}

TEST_CASE("the error holds on kinks and singularities inside the range" * test::is_long) {
  for (int i = 1; i < 200; ++i) {
    const double c = std::fmod(i * 0.6180339887498949, 1);
    check_converges(Integrate<double>{}(power(1), -c, 1 - c), (c * c + (1 - c) * (1 - c)) / 2);
    check_holds(Integrate<double>{}(power(0, -0.5), 1 - c, 2), 2 * (std::sqrt(c) + 1));
  }
}

TEST_CASE("divergent and NaN integrands end promptly, and not converged") {
  const Integrate<double> integrate;
  const Tolerance loose{.absolute = 0.1, .relative = 0.1};
  for (const Integral<double>& result :
       {integrate(power(-1), 0, 1, loose), integrate(power(-2), 0, 1, loose),
        integrate(power(0, -1), 0, 1, loose), integrate(power(-1), 1, infinity, loose),
        integrate(wave(1, 0), 0, infinity), integrate(power(0, -1), 0, 3)}) {
    CAPTURE(result.value);
    CHECK(!result.converged);
    CHECK(result.evaluations <= 100'000);
  }
  const auto undefined = integrate(power(std::nan("")), 2, 3);
  CHECK(std::isnan(undefined.value));
  CHECK(undefined.error == infinity);
  CHECK(!undefined.converged);
  CHECK(undefined.evaluations < 200);
}

TEST_CASE_TEMPLATE("a divergent integrand that overflows to 0 does not converge", T, float,
                   double) {
  const auto f = [](auto x) { return x / (1 + x * x); };
  CHECK(!Integrate<T>{}(f, 0, infinity).converged);
  CHECK(!Integrate<T>{}(f, -infinity, infinity).converged);
}

TEST_CASE("the cap holds, and a tolerance below the precision is not chased") {
  for (const std::uint64_t cap : {128U, 200U, 1000U}) {
    const auto capped = Integrate<double>{}(wave(2000, 0), 0, 1, {.relative = 1e-10}, cap);
    CHECK(capped.evaluations <= cap);
    CHECK(!capped.converged);
    check_holds(capped, std::sin(2000) / 2000);
  }
  const auto fine = Integrate<float>{}(wave(1, 0), 0, 1, {.relative = 1e-12});
  CHECK(!fine.converged);
  CHECK(fine.evaluations < 500);
  CHECK(fine.error < 1e-5);
  check_holds(fine, std::sin(1));
}

TEST_CASE("limits may be reversed or equal, and bad arguments are refused") {
  const Integrate<double> integrate;
  const auto f = wave(0, 1);
  CHECK(integrate(f, infinity, 1).value == -integrate(f, 1, infinity).value);
  CHECK(same_bits(integrate(f, 2, 2), {}));
  CHECK(integrate(f, infinity, infinity).converged);
  CHECK_THROWS_NAMING(InvalidArgument, "NaN", integrate(f, 0, std::nan("")));
  CHECK_THROWS_NAMING(InvalidArgument, "negative", integrate(f, 0, 1, {.absolute = -1}));
  CHECK_THROWS_NAMING(InvalidArgument, "max_evaluations", integrate(f, 0, 1, Tolerance{}, 5));
  CHECK_THROWS_NAMING(InvalidArgument, "range of float", Integrate<float>{}(f, 0, 1e300));
  CHECK_THROWS_NAMING(InvalidArgument, "infinite", integrate(f, 0, infinity, Rule::midpoint, 4));
  CHECK_THROWS_NAMING(InvalidArgument, "even", integrate(f, 0, 1, Rule::simpson, 5));
  CHECK_THROWS_NAMING(InvalidArgument, "steps", integrate(f, 0, 1, Rule::trapezoid, 0));
}

TEST_CASE("fixed rules give their textbook sums") {
  const Integrate<double> integrate;
  const auto quartic = [](auto x) { return x * x * x * x; };
  CHECK(integrate(quartic, 0, 4, Rule::midpoint, 2).value == 2 * (1 + 81));
  CHECK(integrate(quartic, 4, 0, Rule::trapezoid, 4).value == -(1 + 16 + 81 + 128));
  CHECK(integrate(quartic, 0, 6, Rule::simpson, 2).value == 4 * 81 + 1296);
  CHECK(integrate(quartic, 0, 6, Rule::simpson, 2).error == infinity);
  for (const Rule rule : {Rule::midpoint, Rule::trapezoid, Rule::simpson}) {
    for (const int steps : {6, 1000, 100'002})
      check_holds(integrate(quartic, 1, 2, rule, steps), 6.2);
  }
  CHECK(integrate(quartic, 1, 2, Rule::simpson, 1000).converged);
  CHECK(!integrate(quartic, 1, 2, Rule::midpoint, 1000).converged);
}

TEST_CASE("a family is integrated in one call, its singular members too") {
  std::vector<double> exponents;
  for (int i = -70; i < 2000; i += 3) exponents.push_back(i / 100.0);
  exponents.push_back(-1);
  const auto results =
      Integrate<double>{}([](auto x, auto p) { return pow(x, p); }, 1, 0, exponents);
  REQUIRE(results.size() == exponents.size());
  CHECK(!results.back().converged);
  for (std::size_t i = 0; i + 1 < results.size(); ++i)
    check_converges(results[i], -1 / (exponents[i] + 1));
  CHECK(results[results.size() - 2].evaluations < 168);  // The first launch settled it.
}

TEST_CASE("a family finds the narrow peaks that a single integral finds" * test::is_long) {
  std::vector<double> centres(200);
  for (std::size_t i = 0; i < centres.size(); ++i)
    centres[i] = 0.1 + 0.004 * static_cast<double>(i);
  const auto peak = [](auto x, auto centre) { return exp(-62500 * (x - centre) * (x - centre)); };
  for (const auto& result : Integrate<double>{}(peak, 0, 1, centres)) {
    check_converges(result, std::sqrt(pi) / 250);
  }
}

TEST_CASE("the order of a family's parameters changes no result" * test::is_long) {
  std::vector<double> exponents(500);
  std::mt19937 random(4);
  for (double& exponent : exponents) exponent = static_cast<double>(random() % 1000) / 100 - 0.5;
  exponents[0] = infinity;
  exponents[17] = std::nan("");
  const auto f = [](auto x, auto p) { return pow(x, p); };
  const auto results = Integrate<double>{}(f, 0, 1, exponents);
  for (std::size_t i = 0; i < exponents.size(); ++i) {
    const std::vector copies(17, exponents[i]);  // Fewer would be cross-checked.
    CHECK(same_bits(results[i], Integrate<double>{}(f, 0, 1, copies)[0]));
    if (std::isfinite(exponents[i])) check_converges(results[i], 1 / (exponents[i] + 1));
  }
}

TEST_CASE("a family may have infinite limits, integer parameters and OpenCL C" *
          test::needs_driver) {
  const Integrate<float> integrate;
  const std::vector rates{1, 2, 50};
  const auto f = opencl("1 / (1 + y * y * x * x)");
  const auto half = integrate(f, -infinity, 0, rates);
  const auto whole = integrate(f, -infinity, infinity, rates);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    check_converges(half[i], pi / 2 / rates[i]);
    check_converges(whole[i], pi / rates[i]);
  }
  CHECK(integrate(f, 0, 1, std::vector<int>{}).empty());
}

TEST_CASE("a fixed rule resumes from its checkpoint") {
  const test::Scratch folder;
  Report report;
  const Integrate<double> integrate{Options{.report = &report, .checkpoint = folder.path("rule")}};
  const auto quartic = [](auto x) { return x * x * x * x; };
  const auto first = integrate(quartic, 0, 1, Rule::midpoint, 1000);
  CHECK(same_bits(integrate(quartic, 0, 1, Rule::midpoint, 1000), first));
  CHECK(report.resumed == 1000);
  CHECK_THROWS_NAMING(InvalidArgument, "another job", integrate(quartic, 0, 1));
}

TEST_CASE("width, shape and devices do not change a result" * test::is_long) {
  if (!test::may_share_floats()) return;
  std::vector<float> parameters(100);
  std::iota(parameters.begin(), parameters.end(), 0.F);
  const auto f = [](auto x, auto p) { return 1 / sqrt(x + p * p * 1e-4); };
  const auto expected = Integrate<float>{}(f, 0, 1, parameters);
  const Integrate<float> shared{std::vector{device(), device()}};
  CHECK(std::ranges::equal(shared(f, 0, 1, parameters), expected, same_bits<float>));
  const Integrate<float, 2> narrow{Options{.launch = {.shape = Shape::gpu}}};
  CHECK(std::ranges::equal(narrow(f, 0, 1, parameters), expected, same_bits<float>));
  CHECK(
      std::ranges::equal(Integrate<float, 32>{}(f, 0, 1, parameters), expected, same_bits<float>));
}
