#include "support/test.hpp"

#include "support/genz.hpp"

using namespace clfold;
using namespace genz;

TEST_CASE_TEMPLATE("error estimates hold on the Genz families" * test::is_long, G, Sobol, Philox) {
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

TEST_CASE("every form of integrand, width and shape gives the same bits" * test::is_long) {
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

TEST_CASE_TEMPLATE("a box may have infinite limits, and an integrand several outputs" *
                       test::is_long,
                   G, Sobol, Vegas) {
  const auto f = [](auto x, auto y, auto z) {
    const auto density = exp(-x * x - y) * z;
    return std::array{density, density * y, 1 / (1 + x * x) / (y * y * y) * z};
  };
  const Box box{{-HUGE_VAL, HUGE_VAL, 0}, {HUGE_VAL, 2, 2}};  // The second dimension is reversed.
  const double first = -2 * std::sqrt(pi) * std::exp(-2);
  const std::array exact{first, 3 * first, -pi / 4};
  const auto results = Integrate<float>{}(f, box, G{}, {.relative = 1e-3});
  for (std::size_t k = 0; k < 3; ++k) {
    CHECK(results[k].converged);
    CHECK(std::abs(results[k].value - exact[k]) <= results[k].error);
  }
  CHECK(Integrate<float>{}(f, Box{{0, HUGE_VAL, 0}, {1, HUGE_VAL, 1}}, G{})[2].value == 0);
  CHECK(!Integrate<float>{}(f, Box{{0, 0, 0}, {1, 1, HUGE_VAL}}, G{}, {.relative = 0.1}, 1 << 18)[0]
             .converged);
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
  CHECK_THROWS_NAMING(InvalidArgument, "scrambled",
                      integrate(f, Box::unit(2), Sobol::unscrambled()));
  CHECK_THROWS_NAMING(InvalidArgument, "2^32",
                      integrate(f, Box::unit(2), Sobol{}, {}, 1ULL << 38U));
  CHECK_THROWS_NAMING(InvalidArgument, "5 coordinates", integrate(opencl("x"), Box::unit(5)));
}
