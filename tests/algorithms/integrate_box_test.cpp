#include "support/test.hpp"

#include <complex>
#include <numbers>

using namespace clfold;

namespace {

constexpr double pi = std::numbers::pi;

enum Family { oscillatory, product_peak, corner_peak, gaussian, continuous, discontinuous };

/// One of Genz's test integrands on the unit cube, with difficulties `a` and centres `u`.
struct Genz {
  Family family;
  std::vector<double> a;
  std::vector<double> u;

  Genz(Family kind, std::size_t dimensions, std::mt19937& random) : family(kind) {
    const auto uniform = [&] { return 0.1 + 0.8 * static_cast<double>(random()) * 0x1p-32; };
    for (std::size_t i = 0; i < dimensions; ++i) {
      a.push_back(uniform());
      u.push_back(uniform());
    }
    const double total = std::accumulate(a.begin(), a.end(), 0.0);
    for (double& each : a) each *= std::array{9.0, 7.25, 1.85, 7.03, 20.4, 4.3}[family] / total;
  }

  /// All families in all dimensions are one program.
  template <class Point>
  auto operator()(const Point& x) const {
    const Table difficulty(a);
    const Table centre(u);
    const auto add = [&](auto i, auto state) {
      const auto& [dot, peak, squares, distance, inside] = state;
      const auto at = x[i];
      const auto offset = difficulty[i] * (at - centre[i]);
      return std::array{dot + difficulty[i] * at,
                        peak * difficulty[i] * difficulty[i] / (1 + offset * offset),
                        squares + offset * offset, distance + abs(offset),
                        select(i < 2 && offset > 0, 0, inside)};
    };
    const auto [dot, peak, squares, distance, inside] =
        loop(x.size(), std::array{0., 1., 0., 0., 1.}, add);
    const auto only = [&](Family kind, const auto& y) { return y * (family == kind ? 1 : 0); };
    return only(oscillatory, cos(2 * pi * u[0] + dot)) + only(product_peak, peak) +
           only(corner_peak, pow(1 + dot, -1.0 - static_cast<double>(a.size()))) +
           only(gaussian, exp(-squares)) + only(continuous, exp(-distance)) +
           only(discontinuous, inside * exp(dot));
  }

  [[nodiscard]] double exact() const {
    if (family == corner_peak) return exact_corner_peak();
    std::complex<double> product = family == oscillatory ? std::polar(1.0, 2 * pi * u[0]) : 1;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double left = a[i] * u[i];
      const double right = a[i] - left;
      const std::array<std::complex<double>, 6> factors{
          std::polar(1.0, a[i] / 2) * 2.0 * std::sin(a[i] / 2),
          a[i] * a[i] * (std::atan(left) + std::atan(right)),
          0,
          std::sqrt(pi) / 2 * (std::erf(left) + std::erf(right)),
          2 - std::exp(-left) - std::exp(-right),
          std::expm1(i < 2 ? left : a[i])};
      product *= factors[family] / a[i];
    }
    return product.real();
  }

  [[nodiscard]] double exact_corner_peak() const {
    long double sum = 0;
    for (unsigned corner = 0; corner < 1U << a.size(); ++corner) {
      long double base = 1;
      for (std::size_t i = 0; i < a.size(); ++i) base += (corner >> i & 1U) * a[i];
      sum += (std::popcount(corner) % 2 == 0 ? 1 : -1) / base;
    }
    for (std::size_t i = 0; i < a.size(); ++i) sum /= a[i] * static_cast<long double>(i + 1);
    return static_cast<double>(sum);
  }
};

}  // namespace

TEST_CASE_TEMPLATE("error estimates hold on the Genz families", G, Sobol, Philox) {
  std::mt19937 random(4);
  constexpr int draws = 20;
  int all_held = 0;
  for (const Family family :
       {oscillatory, product_peak, corner_peak, gaussian, continuous, discontinuous}) {
    for (const std::size_t dimensions : {2U, 5U, 10U}) {
      int held = 0;
      for (int draw = 0; draw < draws; ++draw) {
        const Genz f(family, dimensions, random);
        const auto result =
            Integrate<double>{}(f, Box::unit(dimensions), G{random()}, {}, 1U << 15U);
        held += std::abs(result.value - f.exact()) <= result.error ? 1 : 0;
      }
      INFO("family ", family, " in ", dimensions, " dimensions");
      CHECK(held >= draws - 2);
      all_held += held;
    }
  }
  MESSAGE(all_held, " of ", 18 * draws, " estimates hold");
  CHECK(all_held >= 18 * draws * 97 / 100);
}

TEST_CASE("on a smooth integrand in 5 dimensions, Sobol's error is 30 times below Monte Carlo's") {
  std::mt19937 random(5);
  const Genz f(gaussian, 5, random);
  const auto quasi = Integrate<double>{}(f, Box::unit(5), Sobol{1}, {}, 1U << 20U);
  const auto plain = Integrate<double>{}(f, Box::unit(5), Philox{1}, {}, 1U << 20U);
  MESSAGE("the errors are ", quasi.error, " and ", plain.error);
  CHECK(quasi.evaluations == 1U << 20U);
  CHECK(std::abs(quasi.value - f.exact()) <= quasi.error);
  CHECK(30 * quasi.error < plain.error);
}

TEST_CASE("a run stops at its tolerance, in a thousand dimensions too") {
  const auto mean_square = [](const auto& x) {
    const auto add = [&](auto i, auto sum) { return sum + x[i] * x[i]; };
    return loop(x.size(), 0.F, add) / static_cast<float>(x.size());
  };
  const auto result = Integrate<float>{}(mean_square, Box::unit(1000));
  CHECK(result.converged);
  CHECK(result.evaluations < 1U << 16U);
  CHECK(std::abs(result.value - 1.0 / 3) <= result.error);
}

TEST_CASE("every form of integrand, width and shape gives the same bits") {
  const Box box{{0, 3}, {2, 1}};  // The second dimension is reversed.
  const auto of_two = [](auto x, auto y) { return x * y; };
  const auto expected = Integrate<float>{}(of_two, box);
  CHECK(expected.converged);
  CHECK(std::abs(expected.value + 8) <= expected.error);
  const Integrate<float, 2> narrow{Options{.launch = {.shape = Shape::gpu}}};
  CHECK(narrow(opencl("x * y"), box).value == expected.value);
  CHECK(Integrate<float, 32>{}([](const auto& x) { return x[0] * x[1]; }, box).error ==
        expected.error);
  const auto plain = Integrate<float>{}(of_two, box, Philox{}, {.relative = 0.01});
  CHECK(std::abs(plain.value + 8) <= plain.error);
}

TEST_CASE("bad boxes and integrands are refused or reported") {
  const Integrate<float> integrate;
  const auto f = [](const auto& x) { return sqrt(x[1]); };
  const auto undefined = integrate(f, Box{{0, -1}, {1, 1}});
  CHECK(!undefined.converged);
  CHECK(undefined.evaluations < 10000);
  CHECK(integrate(f, Box{{0, 1}, {1, 1}}).value == 0);
  CHECK(!integrate(f, Box::unit(2), Sobol{}, {.relative = 1e-12}, 1ULL << 37U).converged);
  CHECK_THROWS_NAMING(InvalidArgument, "coordinate 1", integrate(f, Box::unit(1)));
  CHECK_THROWS_NAMING(InvalidArgument, "3667 dimensions", integrate(f, Box::unit(3668)));
  CHECK_THROWS_NAMING(InvalidArgument, "2 low and 1 high", integrate(f, Box{{0, 0}, {1}}));
  CHECK_THROWS_NAMING(InvalidArgument, "NaN", integrate(f, Box{{0, 0}, {1, std::nan("")}}));
  CHECK_THROWS_NAMING(InvalidArgument, "infinite", integrate(f, Box{{0, 0}, {1, HUGE_VAL}}));
  CHECK_THROWS_NAMING(InvalidArgument, "scrambled",
                      integrate(f, Box::unit(2), Sobol::unscrambled()));
  CHECK_THROWS_NAMING(InvalidArgument, "2^32",
                      integrate(f, Box::unit(2), Sobol{}, {}, 1ULL << 38U));
  CHECK_THROWS_NAMING(InvalidArgument, "5 coordinates", integrate(opencl("x"), Box::unit(5)));
}
