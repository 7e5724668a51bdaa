// Integrals that look settled before they are. Each integrand is a family, to keep programs few.
#include "support/test.hpp"

#include <numbers>

#include "support/hard_integrals.hpp"

using namespace clfold;

namespace {

using hard::infinity;
using Bell = hard::Peak<double, hard::Normal>;

constexpr double root_two_pi = 2.5066282746310005024;

template <class T>
void check_converges(const Integral<T>& result, long double exact) {
  CAPTURE(exact);
  CAPTURE(result.value);
  CHECK(result.converged);
  CHECK(std::fabs(result.value - exact) <= result.error);
}

template <class T>
void check_spoilt(const Integral<T>& result) {
  CHECK(std::isnan(result.value));
  CHECK(!result.converged);
  CHECK(result.shortfall == Shortfall::not_finite);
}

template <class T>
auto bits_of(const Integral<T>& result) {
  return std::array<std::uint64_t, 4>{test::bits(result.value), test::bits(result.error),
                                      result.evaluations,
                                      static_cast<std::uint64_t>(result.shortfall)};
}

/// A normal density on a floor, in [0, 1].
Bell on_floor(double centre, double width) {
  hard::Dice dice(0);
  Bell f(dice);
  f.parameter = centre;
  f.width = width;
  f.height = 1 / (width * root_two_pi);
  f.low = 0;
  f.floor = f.high = 1;
  return f;
}

hard::BoxPeak<float> in_cube(std::size_t dimensions, float width, float floor) {
  hard::Dice dice(0);
  hard::BoxPeak<float> f(dice);
  f.centre.assign(dimensions, 0.5F);
  f.width = width;
  f.floor = floor;
  return f;
}

}  // namespace

TEST_CASE("seeded peaks of any width, in ranges of any length, are found") {
  hard::Dice dice(11);
  for (int draw = 0; draw < 60; ++draw) {
    CAPTURE(draw);
    const Bell f = draw % 2 == 0 ? Bell(dice) : Bell(hard::PeakAtLimit<double>(dice));
    check_converges(hard::alone<double>(f), f.exact());
  }
}

TEST_CASE("a family finds distant peaks, and layers on a floor") {
  Bell f = on_floor(0, 1e-6);
  check_converges(hard::in_family<double>(f), 1.5);
  f.floor = 0;
  f.high = 1e9;
  const std::vector centres{1e-5, 1e-4, 1e-3};
  for (const auto& result : Integrate<double>{}(f, f.low, f.high, centres)) {
    check_converges(result, 1);
  }
}

TEST_CASE("the least evaluations are spent, and find a peak that hides on a floor") {
  for (const double centre : {0.4321, 3e-7}) {
    const Bell f = on_floor(centre, centre / 1000);
    for (const auto& result : {hard::alone<double>(f, {.least = 10'000}),
                               hard::in_family<double>(f, {.least = 10'000})}) {
      check_converges(result, 2);
      CHECK(result.evaluations >= 10'000);
    }
  }
  const Bell f = on_floor(0.5, 1);
  CHECK(hard::alone<double>(f, {.least = 5000, .most = 5100}).converged);
  CHECK_THROWS_NAMING(InvalidArgument, "exceed",
                      hard::alone<double>(f, {.least = 999, .most = 998}));
  CHECK_THROWS_NAMING(InvalidArgument, "2^26", hard::alone<double>(f, {.least = 1ULL << 40U}));
}

TEST_CASE_TEMPLATE("seeded peaks on a floor are found by default", T, float, double) {
  hard::Dice dice(21);
  hard::Tally tally;
  for (int draw = 0; draw < 60; ++draw) {
    const hard::PeakOnFloor<T, 1000> f(dice);
    tally.add(hard::alone<T>(f), f.exact());
  }
  CHECK(tally.wrong == 0);
  CHECK(tally.converged >= 55);  // A float has too few digits for the farthest.
}

TEST_CASE("the cross-check looks inside, beside 0 and a break, and serves families and gradients") {
  const Integrate<double> integrate;
  Bell f = on_floor(0.2012, 4e-4);
  CHECK(hard::alone<double>(f, {.most = 8000}).value < 1.5);  // Nothing else finds it.
  check_converges(hard::alone<double>(f), 2);
  const auto family = integrate(f, 0, 1, std::vector{0.2012, 0.7988, -1.0});
  for (std::size_t i = 0; i < 3; ++i) check_converges(family[i], i < 2 ? 2 : 1);
  CHECK(family[2].error == hard::in_family<double>(on_floor(-1, 4e-4)).error);

  const auto scaled = [&](auto x, auto p) { return p[0] * f(x, f.parameter); };
  const auto slope = integrate.gradient(scaled, 0, 1, std::array{3.0});
  check_converges(slope.value, 6);
  check_converges(slope.gradient[0], 2);

  f = on_floor(-3e-6, 1e-8);
  f.low = -0.75;
  check_converges(hard::alone<double>(f), 2.75);
  f = on_floor(0.25 + 3e-4, 1e-6);
  check_converges(integrate([&](auto x) { return f(x, f.parameter); }, Breaks{0, 0.25, 1}), 2);
}

TEST_CASE("the cross-check keeps to a cap, and spares costly integrands and large families") {
  const Bell f = on_floor(0.2012, 4e-4);
  for (const std::uint64_t most : {8192U, 9000U, 14'000U}) {
    CHECK(hard::alone<double>(f, {.most = most}).evaluations <= most);
    CHECK(hard::in_family<double>(f, {.most = most}, 4).evaluations <= most);
  }
  CHECK(hard::in_family<double>(on_floor(0.5, 1)).evaluations < 100);
  const auto sum_of_roots = [](int terms) {
    return [=](auto x) {
      return loop(terms, 0.0, [&](auto /*step*/, auto sum) { return sum + sqrt(1 + x); });
    };
  };
  CHECK(Integrate<double>{}(sum_of_roots(10), 0, 1).evaluations > 5000);
  CHECK(Integrate<double>{}(sum_of_roots(1000), 0, 1).evaluations < 500);
}

TEST_CASE("the cross-check does not chase the rounding errors of a formula that cancels") {
  const auto f = [](auto x) { return (exp(x) - 1 - x) / (x * x); };
  long double exact = 0;  // The series of x^k / (k + 2)!, term by term.
  for (int k = 0; k < 20; ++k) exact += 1 / (std::tgamma(k + 3.0L) * (k + 1));
  const Tolerance tolerance{.relative = 1e-6};
  const auto checked = Integrate<double>{}(f, 0, 1, tolerance);
  CHECK(checked.converged);
  CHECK(std::fabs(checked.value - exact) < 1e-6);
  CHECK(checked.value == Integrate<double>{}(f, 0, 1, tolerance, 8000).value);

  const auto member = [](auto x, auto k) { return (1 - cos(k * x)) / (k * x * k * x); };
  const auto small = Integrate<double>{}(member, 0, 0.4, std::vector{1.0})[0];
  const auto large = Integrate<double>{}(member, 0, 0.4, std::vector(hard::large_family, 1.0))[0];
  CHECK(small.converged);
  CHECK(small.value == large.value);
}

TEST_CASE("inf times 0 is harmless where the integrand has died away, and no other NaN is") {
  // The root is 1 up to `end`, and NaN beyond.
  const auto tilted = [](float curve, float end) {
    return [=](auto x) { return exp(x) * exp(-curve * x * x) * sqrt(select(x < end, 1.F, -1.F)); };
  };
  const Integrate<float> integrate;
  check_converges(integrate(tilted(0.5F, 3e38F), -infinity, infinity), root_two_pi * std::exp(0.5));
  check_spoilt(integrate(tilted(0.5F, 30), -infinity, infinity));
  check_spoilt(integrate(tilted(0.5F, 1000), -infinity, infinity));  // Behind the overflow.
  CHECK(!integrate(tilted(0.01F, 3e38F), 0, infinity).converged);    // Overflows while it matters.
}

TEST_CASE("in OpenCL C, a NaN is harmless only beyond an underflow") {
  const auto tilted = [](float slope, float curve, float end) {
    return opencl("exp(slope * x) * exp(-curve * x * x) * sqrt(x < end ? 1.0f : -1.0f)")
        .with("slope", slope)
        .with("curve", curve)
        .with("end", end);
  };
  const Integrate<float> integrate;
  check_converges(integrate(tilted(1, 0.5F, 3e38F), -infinity, infinity),
                  root_two_pi * std::exp(0.5));
  check_spoilt(integrate(tilted(-1, 0, 60), 0, infinity));
}

TEST_CASE("a slow tail that overflow cuts off does not pass for converged") {
  hard::Dice dice(12);
  hard::SlowTail<float> f(dice);
  f.parameter = 0.875F;
  f.rate = 10;
  const auto cut = hard::alone<float>(f);
  CHECK(cut.shortfall == Shortfall::overflow);
  CHECK(!cut.converged);
  CHECK(std::fabs(cut.value - f.exact()) <= cut.error);
  f.parameter = 0.5F;
  check_converges(hard::alone<float>(f), f.exact());
}

TEST_CASE("an estimate that few points carry is not converged") {
  const Integrate<float> integrate;
  const Tolerance loose{.absolute = 1e-2, .relative = 1e-2};
  for (const float floor : {0.F, 1.F}) {
    for (const float width : {0.02F, 0.002F}) {
      const auto missed =
          integrate(in_cube(6, width, floor), Box::unit(6), Sobol{}, loose, 1U << 18U);
      CHECK(!missed.converged);
      CHECK(missed.shortfall == Shortfall::few_points);
    }
    const auto f = in_cube(2, 0.003F, floor);
    check_converges(integrate(f, Box::unit(2), Sobol{}, loose), f.exact());
  }
  const auto wide = in_cube(3, 0.3F, 0);
  CHECK(integrate(wide, Box::unit(3), Sobol{}, loose).evaluations == 1U << 13U);
  CHECK(integrate(wide, Box::unit(3), Sobol{}, loose, {.least = 50'000}).evaluations == 1U << 16U);
  CHECK_THROWS_NAMING(InvalidArgument, "power of two",
                      integrate(wide, Box::unit(3), Sobol{}, loose, {.least = 5000, .most = 6000}));
}

TEST_CASE("a constant converges over a box, and a rule that has seen only zeros does not") {
  const Integrate<float> integrate;
  const auto constant = [](auto x, auto /*y*/) { return 0 * x + 3; };
  check_converges(integrate(constant, Box::unit(2), Sobol{}, {.relative = 1e-4}, 1U << 14U), 3);
  const auto spike = [](auto x) { return select(x < 1e-3F, 1000.F, 0.F); };
  CHECK(integrate(spike, 0, 1, Rule::midpoint, 10).shortfall == Shortfall::few_points);
}

TEST_CASE_TEMPLATE("constant outputs converge beside others, and do not prolong a run", G, Sobol,
                   Vegas) {
  const auto f = [](auto x, auto y) { return std::tuple{2.0, exp(x * y), 0.0}; };
  const auto [two, other, zero] = Integrate<double>{}(f, Box::unit(2), G{});
  check_converges(two, 2);
  CHECK(two.value == 2);
  check_converges(other, 1.3179021514544038949L);  // The sum of 1 / (k k!).
  check_converges(zero, 0);
  CHECK(two.evaluations < 1U << 20U);
}

TEST_CASE_TEMPLATE("an output that only looks constant is not believed beside one that is" *
                       test::is_long,
                   G, Sobol, Philox, Vegas) {
  const auto f = [](auto x, auto y) {
    const auto spot = select(abs(x - 0.3F) + abs(y - 0.6F) < 1e-5F, 1e10F, 0.F);
    return std::array{0 * x + 2, spot, 1 + spot};
  };
  const auto [two, bare, raised] =
      Integrate<float>{}(f, Box::unit(2), G{}, {.relative = 1e-3}, 1U << 15U);
  check_converges(two, 2);
  CHECK(bare.shortfall == Shortfall::few_points);
  CHECK(raised.shortfall == Shortfall::few_points);
}

TEST_CASE("constant outputs converge on a line, and 0 does in an infinite box" * test::is_long) {
  const Integrate<float> integrate;
  const auto f = [](auto x) { return std::tuple{2.F, 0.F, select(x < 1e-3F, exp(x), 0.F)}; };
  const auto by_rule = integrate(f, 0, 1, Rule::midpoint, 10);
  CHECK(by_rule[2].shortfall == Shortfall::few_points);
  for (const auto& results : {by_rule, integrate(f, 0, 1)}) {
    check_converges(results[0], 2);
    check_converges(results[1], 0);
  }
  const auto g = [](auto x, auto y) { return std::tuple{2.F, 0.F, exp(-x - y)}; };
  const Box quadrant{{0, 0}, {infinity, infinity}};
  const Tolerance loose{.relative = 1e-2};
  for (const auto& results : {integrate(g, quadrant, Sobol{}, loose, 1U << 16U),
                              integrate(g, quadrant, Vegas{}, loose, 1U << 16U)}) {
    CHECK(!results[0].converged);
    check_converges(results[1], 0);
  }
}

TEST_CASE("width, shape and devices do not change a search") {
  if (!test::may_share_floats()) return;
  const auto f = [](auto x) { return exp(x - 60) * exp(-(x - 60) * (x - 60)); };
  const auto expected = Integrate<float>{}(f, -infinity, infinity);
  check_converges(expected, std::sqrt(std::numbers::pi) * std::exp(0.25));
  const Integrate<float> shared{std::vector{device(), device()}};
  CHECK(bits_of(shared(f, -infinity, infinity)) == bits_of(expected));
  const Integrate<float, 2> narrow{Options{.launch = {.shape = Shape::gpu}}};
  CHECK(bits_of(narrow(f, -infinity, infinity)) == bits_of(expected));
}

TEST_CASE("place, width, shape and devices do not change what a cross-check finds" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  const auto f = [bell = on_floor(0.2012, 4e-4)](auto x) { return bell(x, bell.parameter); };
  const auto expected = Integrate<double>{Options{.place = Place::host}}(f, 0, 1);
  check_converges(expected, 2);
  CHECK(bits_of(Integrate<double>{std::vector{device(), device()}}(f, 0, 1)) == bits_of(expected));
  const Integrate<double, 2> narrow{Options{.launch = {.shape = Shape::gpu}}};
  CHECK(bits_of(narrow(f, 0, 1)) == bits_of(expected));
}
