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
