#include "support/test.hpp"

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

using namespace clfold;
using boost::math::digamma;
using boost::math::trigamma;

namespace {

template <class T>
void check_mean(const Estimate<T>& found, double expected) {
  CAPTURE(found.mean);
  CHECK(std::fabs(found.mean - expected) < 4 * found.standard_error);
  CHECK(found.standard_error < std::fabs(expected) / 50);
}

/// Runs `map` on a device, and compares its bits with those of `replay`.
template <class T, int N, class M>
void check_replay(const M& map) {
  const auto outputs = Transform<T, N>{}(samples(100, Philox{3}), map);
  std::vector<std::vector<T>> found;
  found.reserve(outputs.size());
  for (const auto& buffer : outputs) found.push_back(buffer.to_vector());
  for (std::size_t i = 0; i < 100; ++i) {
    const auto on_host = replay<T>(Philox{3}, i, map);
    for (std::size_t k = 0; k < found.size(); ++k)
      CHECK(test::bits(on_host[k]) == test::bits(found[k][i]));
  }
}

constexpr auto log_of_gamma = [](auto& rng, auto p) { return log(rng.gamma(p[0])); };
constexpr auto log_gamma = [](auto& rng, auto p) { return rng.log_gamma(p[0]); };

template <class M>
void check_gradient(std::size_t parameters, const M& map) {
  const auto found = MonteCarlo<float>{}.gradient(samples(300'000, Philox{1}),
                                                  std::vector(parameters, 0.01F), map);
  check_mean(found.value, digamma(0.01));
  check_mean(found.gradient[0], trigamma(0.01));
  CHECK(!found.may_jump);
}

}  // namespace

TEST_CASE("the logarithm of a gamma variate has the right mean and slope at a tiny shape") {
  check_gradient(1, log_gamma);
  check_gradient(1, log_of_gamma);
}

TEST_CASE("so it has in reverse mode" * test::is_long) {
  check_gradient(17, log_gamma);
  check_gradient(17, log_of_gamma);
}

TEST_CASE("log_gamma is the logarithm of the variate that gamma draws") {
  for (const double shape : {0.001, 0.3, 1.0, 2.5, 1e30}) {
    for (std::uint64_t i = 0; i < 50; ++i) {
      const auto draw = [&](auto map) { return replay<double>(Philox{2}, i, map); };
      const auto [variate, logarithm, next] = draw([&](auto& rng) {
        const auto x = rng.gamma(shape);
        return std::array{x, log(x), rng.uniform()};
      });
      const auto direct =
          draw([&](auto& rng) { return std::array{rng.log_gamma(shape), rng.uniform()}; });
      CHECK(direct[1] == next);
      CHECK(direct[0] == doctest::Approx(logarithm).epsilon(1e-14));
      const bool is_clamped = variate == std::numeric_limits<double>::min();
      CHECK(logarithm == (is_clamped ? direct[0] : clfold::log(variate)));
    }
  }
}

TEST_CASE("logarithms see through the clamping of every law, and through factors") {
  const auto map = [](auto& rng) {
    const auto x = rng.gamma(0.01);
    const auto y = rng.chi_squared(0.01);
    const auto share = rng.beta(0.01, 0.02);
    const auto t = rng.student_t(0.01);
    return std::array{log(1e-9F * x), log2(x),    log10(sqrt(x) / 3), log(x * x / y),
                      log(y),         log(share), log(abs(t)),        log(-x * -2)};
  };
  const double of_x = digamma(0.01);
  const double of_y = digamma(0.005) + std::numbers::ln2;
  const std::array expected{of_x + std::log(1e-9),
                            of_x / std::numbers::ln2,
                            (of_x / 2 - std::log(3)) / std::numbers::ln10,
                            2 * of_x - of_y,
                            of_y,
                            of_x - digamma(0.03),
                            (digamma(0.5) - digamma(0.005) + std::log(0.01)) / 2,
                            of_x + std::numbers::ln2};
  const auto found = MonteCarlo<float, 8>{}(samples(50'000, Philox{1}), map);
  for (std::size_t k = 0; k < found.size(); ++k) {
    CAPTURE(k);
    CAPTURE(found[k].mean);
    CHECK(std::fabs(found[k].mean - expected[k]) < 4 * found[k].standard_error);
    CHECK(found[k].standard_error < 2);
  }
}

TEST_CASE("replay sees through just what a device does") {
  check_replay<float, 2>([](auto& rng) {
    const auto x = rng.gamma(0.01);
    const auto summed = loop(2, 0.F, [&](auto /*step*/, auto sum) { return sum + log(3 * x); });
    const auto carried = loop(1, x, [](auto /*step*/, auto state) { return state; });
    const auto t = rng.student_t(rng.gamma(2) / 100);
    const auto share = rng.beta(0.01, 0.01);
    return std::array{summed,
                      log(carried),
                      log(-x),
                      log(x * x),
                      log(x * abs(t) / share),
                      log(rng.noncentral_chi_squared(0.01, 0.1))};
  });
}

TEST_CASE("a sweep's payoff sees through as a map does") {
  const auto source = samples(10'000, Philox{1});
  const auto path = [](auto& rng) { return std::pair{2 * rng.gamma(0.01), 1}; };
  const auto payoff = [](auto end, auto k) { return log(end.first / (k + 1)); };
  const auto whole = [&](auto& rng) { return payoff(path(rng), Value<std::int64_t>(1)); };
  const auto found = MonteCarlo<float>{}.sweep(source, 2, path, payoff)[1];
  check_mean(found, digamma(0.01));
  CHECK(found.mean == MonteCarlo<float>{{.place = Place::host}}(source, whole).mean);
}

TEST_CASE("a variate that is drawn in double has its logarithm in float" * test::is_long) {
  const auto source = samples(50'000, Philox{1});
  const auto map = [](auto& rng) { return log(cast<double>(rng.gamma(0.001))); };
  check_mean(MonteCarlo<float>{}(draw_as<double>(source), map), digamma(0.001));
  check_mean(MonteCarlo<double>{{.place = Place::host}}(source, map), digamma(0.001));
}

TEST_CASE("Student's t with infinite degrees of freedom is the normal that it draws") {
  const auto check = []<class T, int N>() {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const auto source = samples(20'000, Philox{4});
    const auto of = [&](auto map) { return Transform<T, N>{}(source, map).to_vector(); };
    const auto normals = of([](auto& rng) { return rng.normal(); });
    const auto plain = [&](auto& rng) { return rng.student_t(infinity); };
    CHECK((of(plain) == normals));
    CHECK((of([&](auto& rng) { return rng.student_t(infinity + rng.index()); }) == normals));
    CHECK(replay<T>(Philox{4}, 5, plain) == normals[5]);
  };
  check.operator()<float, 8>();
  check.operator()<double, 1>();
}
