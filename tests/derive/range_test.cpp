// Derivatives at ties, and where the slopes on the way leave the range of the type.
#include "support/test.hpp"

#include "support/compositions.hpp"

using namespace clfold;
using test::bits;

namespace {

/// By the first of 1 parameter, which goes forward, and of 17, which go in reverse.
template <class T, int N = auto_width>
std::array<T, 2> in_both_modes(const auto& source, T parameter, const auto& map) {
  return {Sum<T, N>{}.gradient(source, std::vector{parameter}, map).gradient[0],
          Sum<T, N>{}.gradient(source, std::vector(17, parameter), map).gradient[0]};
}

void check_slope(const auto& f, float x, float p, double expected) {
  CAPTURE(x);
  const auto map = [&](auto at, auto parameters) { return f(at, parameters[0]); };
  const auto slopes = in_both_modes<float, 4>(std::vector{x}, p, map);
  for (const float slope : slopes) CHECK(slope / expected == doctest::Approx(1).epsilon(1e-4));
  const auto on_host = [&](auto at, auto q) {
    return derivative([&](auto moved) { return f(at, moved); }, q);
  };
  CHECK(bits(replay(on_host, x, p)) == bits(slopes[0]));
}

}  // namespace

TEST_CASE("a smooth function that is written with kinks has its true slope at the kink") {
  const std::vector x{1.0, 2.0, 3.0};
  const std::vector y{0.0, 1.0, 0.0};
  const auto loss = [](auto at, auto label, auto p) {
    const auto z = p[0] * at;
    return max(z, 0) - label * z + log1p(exp(-abs(z)));
  };
  CHECK(in_both_modes(zip(x, y), 0.0, loss) == std::array{1.0, 1.0});
  const auto whole = [](auto at, auto p) {
    return min(p[0] * at, at) + max(at, p[0] * at) + max(p[0] * 3, p[0] + 2) + min(p[0], p[0]);
  };
  CHECK(in_both_modes(x, 1.0, whole) == std::array{15.0, 15.0});
  const auto drivers = [](auto at, auto p) {
    return fast::fmax(p[0], at) + 2 * fast::fmin(at, p[0]) + 4 * fast::fdim(p[0], at);
  };
  CHECK(in_both_modes(std::vector{1.0}, 1.0, drivers) == std::array{3.5, 3.5});
}

TEST_CASE("a slope neither overflows nor vanishes on the way") {
  check_slope([](auto x, auto p) { return 1 / (1 + exp(-p * x)); }, -86, 1, -86 * std::exp(-86.0));
  check_slope([](auto x, auto p) { return log(1 + exp(p * x)); }, 87, 1, 87);
  check_slope([](auto x, auto p) { return log(1 / (1 + exp(-p * x))); }, -60, 1, -60);
  check_slope([](auto x, auto p) { return log(normal_cdf(x - p)); }, -13.25F, 0, -13.3246);
  check_slope([](auto x, auto p) { return log(exp(p * x) + exp(p * -x)); }, 87, 1, 87);
  check_slope([](auto x, auto p) { return softplus(p * x) + logaddexp(p * x, x); }, 1e9F, 1, 1.5e9);
  check_slope([](auto x, auto p) { return log(softplus(p * x)); }, -80, 1, -80);
}

TEST_CASE("what does not move has no slope, however steep the chain") {
  const auto steep = [](auto x, auto p) {
    return 1 / (1e-30F + x * exp(p[0])) + sqrt(sqrt(x * exp(p[0] * 9)));
  };
  CHECK(in_both_modes(std::vector{0.F}, 1.F, steep) == std::array{0.F, 0.F});
}

TEST_CASE("a long chain, in a loop and out of it, has the slope of its product") {
  const auto step = [](auto x) { return log(1 + exp(x * 1.9F)) * 0.52F; };
  const auto unrolled = [&](auto x, auto p) {
    auto y = p[0] * x;
    for (int k = 0; k < 40; ++k) y = step(y);
    return y;
  };
  const auto looped = [&](auto x, auto p) {
    return loop(40, p[0] * x, [&](auto /*k*/, auto y) { return step(y); });
  };
  const auto slopes = in_both_modes<float, 1>(std::vector{46.F}, 1.F, unrolled);
  for (const float slope : slopes) CHECK(slope == doctest::Approx(46 * std::pow(1.9 * 0.52, 40)));
  CHECK(in_both_modes<float, 8>(std::vector{46.F}, 1.F, looped) == slopes);
}

TEST_CASE_TEMPLATE("seeded compositions have their slopes over the whole range" * test::is_long, T,
                   float, double) {
  const compositions::Score score = compositions::score<T>(1, 20, 100);
  CHECK(score.cases > 300);
  CHECK(score.right[0] >= score.cases * 99 / 100);
  CHECK(score.right[1] >= score.cases * 99 / 100);
}
