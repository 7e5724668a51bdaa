#include <complex>

#include "support/test.hpp"

using namespace clfold;

namespace {

using Exact = std::complex<long double>;

template <class T, class F>
std::complex<T> at(const F& f, std::complex<T> z) {
  const auto [re, im] = replay(
      [&](auto x, auto y) {
        const auto w = f(ComplexValue{x, y});
        return std::pair{w.re, w.im};
      },
      z.real(), z.imag());
  return {re, im};
}

constexpr auto root = [](auto z) { return sqrt(z); };
constexpr auto logarithm = [](auto z) { return log(z); };

template <class T>
double ulps(T found, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(found) ? 0 : HUGE_VAL;
  if (exact == 0 || std::isinf(rounded))
    return test::bits(found) == test::bits(rounded) ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent) - Limits::digits;
  return static_cast<double>(std::fabs(std::ldexp(found - exact, -exponent)));
}

/// Of every size, of ordinary size, near the unit circle, and special.
template <class T>
std::vector<std::complex<T>> points() {
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(3);
  std::uniform_real_distribution<T> unit(-1, 1);
  const auto any = [&](int reach) {
    return std::ldexp(unit(random), static_cast<int>(unit(random) * static_cast<T>(reach)));
  };
  std::vector<std::complex<T>> all;
  for (int i = 0; i < 300; ++i) {
    for (const int reach : {Limits::max_exponent, 3}) all.push_back({any(reach), any(reach)});
    all.push_back(std::polar(1 + unit(random) / 1000, 4 * unit(random)));
  }
  std::vector<T> special{Limits::quiet_NaN()};
  for (const T size : {T{0}, T{1}, Limits::denorm_min(), Limits::max(), Limits::infinity()})
    special.insert(special.end(), {size, -size});
  for (const T x : special) {
    for (const T y : special) all.emplace_back(x, y);
  }
  return all;
}

}  // namespace

TEST_CASE_TEMPLATE("complex roots and logarithms are those of <complex>", T, float, double) {
  for (const std::complex<T> z : points<T>()) {
    CAPTURE(z);
    const std::complex<T> r = at(root, z);
    const std::complex<T> l = at(logarithm, z);
    const Exact exact_root = std::sqrt(Exact(z));
    const Exact exact_log = std::log(Exact(z));
    // C leaves one sign open.
    const bool is_open = std::isnan(z.imag()) && std::isinf(r.imag());
    const double worst = std::max(
        {ulps(r.real(), exact_root.real()), is_open ? 0 : ulps(r.imag(), exact_root.imag()),
         ulps(l.real(), exact_log.real()), ulps(l.imag(), exact_log.imag())});
    CHECK(worst <= 3);
  }
}

TEST_CASE("complex powers") {
  using Z = std::complex<double>;
  const Z z{-1.5, 0.75};
  const Z w{0.3, -2};
  const auto near = [](Z a, Z b) { return std::abs(a - b) < 2e-15 * std::abs(b); };
  CHECK(near(at([&](auto x) { return pow(x, w); }, z), std::pow(z, w)));
  CHECK(near(at([&](auto x) { return pow(z, x); }, w), std::pow(z, w)));
  CHECK(near(at([](auto x) { return pow(x, x); }, z), std::pow(z, z)));
  CHECK(near(at([](auto x) { return pow(x, 2.5); }, z), std::pow(z, 2.5)));
  CHECK(near(at([](auto x) { return pow(-2, x); }, w), std::pow(Z(-2), w)));
  CHECK(near(at([&](auto x) { return pow(x.re, w); }, z), std::pow(Z(-1.5), w)));
  CHECK(at([](auto x) { return pow(x, 10); }, Z(1, 1)) == Z(0, 32));
  CHECK(at([](auto x) { return pow(x, -3); }, Z(0, 2)) == Z(0, 0.125));
  CHECK(at([](auto x) { return pow(x, 0); }, z) == Z(1));
  CHECK(at([](auto x) { return pow(x, 0.0); }, Z(0)) == Z(1));
  CHECK(at([&](auto x) { return pow(x, w); }, Z(0)) == Z(0));
  CHECK(std::isinf(at([](auto x) { return pow(x, -0.5); }, Z(0)).real()));
}

TEST_CASE("a device gives the bits of replay for complex powers") {
  const auto all = [](auto z) {
    const auto r = sqrt(z);
    const auto l = log(z);
    const auto p = pow(z, r);
    return std::array{r.re, r.im, l.re, l.im, p.re, p.im};
  };
  const std::vector<std::complex<float>> z = points<float>();
  std::vector<std::vector<float>> found;
  for (const Buffer<float>& part : Transform<float>{}(z, all)) found.push_back(part.to_vector());
  int differences = 0;
  for (std::size_t i = 0; i < z.size(); i += 3) {
    const auto expected =
        replay([&](auto x, auto y) { return all(ComplexValue{x, y}); }, z[i].real(), z[i].imag());
    for (std::size_t k = 0; k < found.size(); ++k)
      differences += test::bits(found[k][i]) != test::bits(expected[k]) ? 1 : 0;
  }
  CHECK(differences == 0);
}

TEST_CASE("complex powers have the derivatives of their formulas, on the axes too") {
  using Z = std::complex<double>;
  const Z w{0.3, -2};
  for (const Z z : {Z(2, 0), Z(0, 3), Z(-4, 0), Z(-1, -0.5), Z(0.6, 0.8), Z(1e140, -3e140)}) {
    for (const Z direction : {Z(1, 0), Z(0, 1)}) {
      CAPTURE(z);
      CAPTURE(direction);
      const auto error = [&](const auto& f, Z expected) {
        const auto slope = [&](auto x) {
          return derivative([&](auto t) { return f(x + t * direction); }, x.re * 0);
        };
        return std::abs(at(slope, z) / (expected * direction) - 1.0);
      };
      CHECK(error(root, 0.5 / std::sqrt(z)) < 1e-14);
      CHECK(error(logarithm, 1.0 / z) < 1e-14);
      CHECK(error([&](auto x) { return pow(x, w); }, w * std::pow(z, w) / z) < 1e-12);
    }
  }
  const auto sum = [](auto x, auto& p) {
    const ComplexValue z{p[0] * x, p[16]};
    return (sqrt(z) + log(z) + pow(z, 1.5)).re;
  };
  const auto reverse = Sum<double>{{.place = Place::host}}.gradient(std::vector{0.0, 1.0},
                                                                    std::vector(17, 2.0), sum);
  const auto slope = [](Z z) { return 0.5 / std::sqrt(z) + 1.0 / z + 1.5 * std::sqrt(z); };
  CHECK(reverse.gradient[0] == doctest::Approx(slope({2, 2}).real()).epsilon(1e-13));
  CHECK(reverse.gradient[16] ==
        doctest::Approx(-(slope({0, 2}) + slope({2, 2})).imag()).epsilon(1e-13));
}
