// `derivative`, and through it the rule of every operation.
#include "support/test.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <clfold/derive/special.hpp>

using namespace clfold;
using test::bits;

namespace {

using Long = long double;
using Real64 = Value<double>;
using Traced = Real64 (*)(const Real64&);
constexpr Long pi = std::numbers::pi_v<Long>;

struct Pair {
  const char* text;
  Traced ours;
  Long (*theirs)(Long);
  double at;
};

/// Five points make the error of order h^4.
Long difference(const std::function<Long(Long)>& f, Long x) {
  constexpr Long h = 0x1p-13L;
  return (8 * (f(x + h) - f(x - h)) - (f(x + 2 * h) - f(x - 2 * h))) / (12 * h);
}

// clang-format off
#define BOTH(ours, theirs, at) \
  Pair{#ours, [](const Real64& x) -> Real64 { return ours; }, \
       []([[maybe_unused]] Long x) -> Long { using namespace std; return theirs; }, at}
#define SAME(expression, at) BOTH(expression, expression, at)
#define FAST(call, at) BOTH(fast::call, call, at)

const std::vector<Pair> portable_pairs{
    SAME(x * x - (3 - x) / (1 + x) + -x / 4, 0.7), SAME(fma(x, x + 1, x * 3), 0.7),
    SAME(sqrt(x), 0.7), SAME(abs(x) * x, -0.7), SAME(x * floor(x) + ceil(x) * trunc(x) + rint(x), 1.7),
    SAME(exp(x), 0.7), SAME(exp2(x), 0.7), SAME(expm1(x), -0.7), SAME(log(x), 0.7), SAME(log2(x), 0.7),
    SAME(log10(x), 0.7), SAME(log1p(x), 0.7), SAME(pow(x, x + 1), 0.7), SAME(pow(x, 3), -0.7),
    SAME(cbrt(x), -0.7), SAME(hypot(x, x * x), 0.7), SAME(sin(x), 0.7), SAME(cos(x), 0), SAME(tan(x), 0.7),
    SAME(asin(x), 0.7), SAME(acos(x), 0.7), SAME(atan(x), 0.7), SAME(atan2(x, 1 - x * x), 1.7),
    SAME(sinh(x), 0.7), SAME(cosh(x), 0.7), SAME(tanh(x), 0.7), SAME(asinh(x), 0.7), SAME(acosh(x), 1.7),
    SAME(atanh(x), 0.7), SAME(erf(x), 0.7), SAME(erfc(x), 0.7), SAME(lgamma(x), 0.7), SAME(lgamma(x), 70),
    SAME(lgamma(x), -2.3), SAME(tgamma(x), 3), SAME(x * round(x), 1.7), SAME(fmod(x * 9, x * x), 0.7),
    SAME(copysign(x * x, -x), 0.7), BOTH(min(x, x * x) + 3 * max(x, x * x), x * x + 3 * x, 0.7),
    BOTH(clamp(x * x, 0, x), x * x, 0.7), BOTH(select(x > 1, x, x * x), x * x, 0.7),
    BOTH(sinpi(x), sin(pi * x), 0.7), BOTH(cospi(x), cos(pi * x), 0.7),
    BOTH(normal_cdf(x), erfc(-x / sqrt(2.L)) / 2, 0.7),
    BOTH(inverse_normal_cdf(x), -sqrt(2.L) * boost::math::erfc_inv(2 * x), 0.7),
    BOTH((ComplexValue<double>{x, 1} / ComplexValue<double>{2, x}).real(), 3 * x / (4 + x * x), 0.7),
    BOTH((ComplexValue<double>{1, x} / ComplexValue<double>{x, 2}).imag(), (x * x - 2) / (4 + x * x), 0.7),
    BOTH(exp(ComplexValue<double>{1, x}).imag(), exp(1.L) * sin(x), 0),
    BOTH(smooth_step(x, 2), 0.5L + x * (15 - x * x * (10 - 3 * x * x)) / 16, 0.3)};

const std::vector<Pair> driver_pairs{
    FAST(sin(x), 0.7), FAST(cos(x), 0.7), FAST(erf(x), 0.7), FAST(sqrt(x), 0.7), FAST(fmin(x, x * x), 0.7),
    FAST(fmax(x, x * x), 0.7), FAST(fdim(x, x * x), 0.7), FAST(remainder(x * 9, x * x), 0.7),
    FAST(logb(x) * x, 2.7), BOTH(fast::nextafter(x, -x), x, 0.7), BOTH(fast::exp10(x), pow(10, x), 0.7),
    BOTH(fast::powr(x, x), pow(x, x), 0.7), BOTH(fast::rsqrt(x), 1 / sqrt(x), 0.7),
    BOTH(fast::tanpi(x), tan(pi * x), 0.7), BOTH(fast::asinpi(x), asin(x) / pi, 0.7),
    BOTH(fast::acospi(x), acos(x) / pi, 0.7), BOTH(fast::atanpi(x), atan(x) / pi, 0.7),
    BOTH(fast::atan2pi(x, x * x), atan(1 / x) / pi, 0.7), BOTH(fast::mad(x, x, x), x * x + x, 0.7),
    BOTH(fast::minmag(-x, x * x), x * x, 0.7), BOTH(fast::maxmag(-x, x * x), -x, 0.7)};
// clang-format on

/// The derivative of each function at its point, from one program.
std::vector<double> slopes_on_device(const std::vector<Pair>& pairs) {
  const auto chosen = [&](auto i) {
    Real64 slope = 0;
    for (std::size_t k = 0; k < pairs.size(); ++k)
      slope = select(i == k, derivative(pairs[k].ours, Real64(pairs[k].at)), slope);
    return slope;
  };
  return Transform<double, 1>{}(indices(pairs.size()), chosen).to_vector();
}

double slope_of(const auto& f, double at) {
  return replay([&](auto x) { return derivative(f, x); }, at);
}

}  // namespace

TEST_CASE("first and second derivatives match differences, and a device has the host's bits") {
  const std::vector<double> on_device = slopes_on_device(portable_pairs);
  for (std::size_t k = 0; k < portable_pairs.size(); ++k) {
    const Pair& pair = portable_pairs[k];
    INFO(std::string(pair.text));
    const auto first = [&](Long x) { return difference(pair.theirs, x); };
    CHECK(slope_of(pair.ours, pair.at) == doctest::Approx(double(first(pair.at))).epsilon(1e-11));
    CHECK(slope_of([&](auto x) { return derivative(pair.ours, x); }, pair.at) ==
          doctest::Approx(double(difference(first, pair.at))).epsilon(1e-8));
    CHECK(bits(on_device[k]) == bits(slope_of(pair.ours, pair.at)));
  }
}

TEST_CASE("the driver's functions have derivatives") {
  const std::vector<double> found = slopes_on_device(driver_pairs);
  for (std::size_t k = 0; k < driver_pairs.size(); ++k) {
    const Pair& pair = driver_pairs[k];
    INFO(std::string(pair.text));
    CHECK(found[k] == doctest::Approx(double(difference(pair.theirs, pair.at))).epsilon(1e-9));
  }
  const auto rough = [](auto x) { return fast::divide(fast::native_sin(x), fast::native_exp(x)); };
  CHECK(Sum<float>{}(std::array{0.5F}, [&](auto x) { return derivative(rough, x); }) ==
        doctest::Approx((std::cos(0.5) - std::sin(0.5)) / std::exp(0.5)).epsilon(1e-3));
}

TEST_CASE("what is not taken, or does not move, adds nothing") {
  for (const double x : {-1.0, 0.0})
    CHECK(slope_of([&](auto p) { return select(Real64(x) > 0, sqrt(p * x), 0); }, 2) == 0);
  const auto square = [](auto x) { return pow(x, 2); };
  CHECK(slope_of(square, 0) == 0);
  CHECK(slope_of([&](auto x) { return derivative(square, x); }, 0) == 2);
  CHECK(slope_of([](auto y) { return pow(0.0, y); }, 2) == 0);
  CHECK(slope_of([](auto v) { return sqrt(max(v, 0)); }, -1) == 0);
  CHECK(slope_of([](auto x) { return 1 / (1 + exp(x)); }, 1000) == 0);
  CHECK(std::isinf(slope_of([](auto x) { return sqrt(x); }, 0)));
}

TEST_CASE("nested derivatives keep their points apart, and a function may give several values") {
  const auto inner = [](auto x) { return x * derivative([&](auto y) { return x + y; }, x); };
  CHECK(slope_of(inner, 3) == 1);
  const auto pair = [](auto x) { return std::pair{cast<float>(x * x), x * x * x}; };
  CHECK(replay([&](auto x) { return derivative(pair, x); }, 2.0) == std::tuple{4.F, 12.0});
}

TEST_CASE("a derivative inside loops, of a function with loops that draws, keeps the stream" *
          test::is_long) {
  const auto map = [](auto& rng, bool by_hand) {
    PrivateArray<float> held(3);
    const auto end = loop(3, 1.F, [&](auto step, auto at) {
      const auto walk = [&](auto x) {
        held.set(step, x * at);
        const auto steps = cast<int>(rng.uniform() * 4);
        return loop(steps, held[step], [&](auto, auto y) { return y * rng.uniform(); });
      };
      // It is linear.
      return at + (by_hand ? walk(Value<float>(1)) : derivative(walk, at));
    });
    return end + rng.uniform();
  };
  const auto source = samples(100, Philox{1});
  CHECK(Transform<float>{}(source, [&](auto& rng) { return map(rng, false); }).to_vector() ==
        Transform<float>{}(source, [&](auto& rng) { return map(rng, true); }).to_vector());
  const auto scaled = [](auto& rng) {
    return derivative([&](auto s) { return s * rng.normal(); }, Value<float>(2));
  };
  CHECK(replay<float>(Philox{1}, 5, scaled) ==
        replay<float>(Philox{1}, 5, [](auto& rng) { return rng.normal(); }));
  const auto uneven = [](auto& rng) {
    return derivative([&](auto a) { return rng.gamma(a); }, Value<float>(2));
  };
  CHECK_THROWS_NAMING(InvalidArgument, "replay cannot", replay<float>(Philox{1}, 5, uneven));
}

TEST_CASE("a gamma variate moves as its quantile does") {
  const auto in_float = [](auto x, auto a) { return detail::gamma_slope(x, a); };
  for (const Long shape : {1.L, 1.3L, 7.L, 3000.L}) {
    for (const Long chance : {1e-7L, 0.2L, 0.45L, 0.9L, 1 - 1e-7L}) {
      const auto quantile = [&](Long a) { return boost::math::gamma_p_inv(a, chance); };
      const auto expected = static_cast<double>(difference(quantile, shape));
      CHECK(replay(in_float, double(quantile(shape)), double(shape)) ==
            doctest::Approx(expected).epsilon(1e-8).scale(0));
      CHECK(replay(in_float, float(quantile(shape)), float(shape)) ==
            doctest::Approx(expected).epsilon(1e-4).scale(0));
    }
  }
}

TEST_CASE("replay follows a derivative through the driver's functions") {
  const auto slope = [](auto x) { return derivative([](auto y) { return fast::sin(y); }, x); };
  CHECK(replay(slope, 0.5) == doctest::Approx(std::cos(0.5)));
}

TEST_CASE("what has no derivative is refused by name") {
  const auto count = [](auto& rng) {
    return derivative([&](auto mean) { return mean * rng.poisson(mean); }, rng.uniform());
  };
  CHECK_THROWS_NAMING(InvalidArgument, "poisson", Sum<float>{}(samples(1, Philox{1}), count));
  const auto by_bits = [](auto x) { return bit_cast<double>(bit_cast<std::int64_t>(x) + 1); };
  CHECK_THROWS_NAMING(InvalidArgument, "bit_cast", slope_of(by_bits, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "opencl", slope_of(opencl("x * x"), 1));
  CHECK_THROWS_NAMING(InvalidArgument, "positive width", smooth_step(Real64(1), 0));
}
