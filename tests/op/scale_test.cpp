// Statistics are right at any scale at which the result fits the type.
#include "support/test.hpp"

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

constexpr Launch quick{.unroll = 1};
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Whether `result` is near `expected`, or as near as the range of `T` allows.
template <class T>
bool is_near(T result, long double expected, long double scale = 0) {
  using Limits = std::numeric_limits<T>;
  if (std::fabs(expected) > Limits::max()) return std::isinf(result);
  return std::fabs(result - expected) <=
         64 * Limits::epsilon() * std::max(std::fabs(expected), scale) +
             8.0L * Limits::denorm_min();
}

template <class T>
void check_all_scales() {
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(3);
  const auto exponent = [&] {
    return std::uniform_int_distribution(Limits::min_exponent, Limits::max_exponent - 1)(random);
  };
  for (int round = 0; round < 300; ++round) {
    const std::size_t count = 2 + random() % 700;
    const std::array exponents{round % 10 == 0 ? Limits::max_exponent - 1 : exponent(), exponent()};
    CAPTURE(exponents[0]);
    CAPTURE(exponents[1]);
    std::vector<T> x;
    std::vector<T> y;
    for (std::size_t i = 0; i < count; ++i) {
      const T shared = std::uniform_real_distribution<T>(-1, 1)(random);
      x.push_back(std::ldexp(shared * static_cast<T>(1.9), exponents[0]));
      y.push_back(std::ldexp(shared + static_cast<T>(i % 3) / 3, exponents[1]));
    }
    const auto n = static_cast<long double>(count);
    const auto products = [&](const std::vector<T>& a, const std::vector<T>& b) {
      const long double a_mean = std::accumulate(a.begin(), a.end(), 0.0L) / n;
      const long double b_mean = std::accumulate(b.begin(), b.end(), 0.0L) / n;
      long double sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += (a[i] - a_mean) * (b[i] - b_mean);
      return sum / (n - 1);
    };
    const long double spread = std::sqrt(products(x, x) * products(y, y));
    const auto joint = Covariance<T, 2>{{.launch = quick}}(x, y);
    CHECK(is_near(joint.correlation, products(x, y) / spread, 1));
    CHECK(is_near(joint.covariance, products(x, y), spread));
    CHECK(is_near(joint.y.variance, products(y, y)));
    const auto moments = Moments<T, 2>{{.launch = quick}}(x);
    CHECK(is_near(moments.mean, std::accumulate(x.begin(), x.end(), 0.0L) / n,
                  std::ldexp(1.0L, exponents[0])));
    CHECK(is_near(moments.variance, products(x, x)));
    const auto estimate = MonteCarlo<T, 2>{{.launch = quick}}(x, [](auto value) { return value; });
    CHECK(estimate.mean == moments.mean);
    CHECK(is_near(estimate.standard_error, std::sqrt(products(x, x) / n)));
  }
}

}  // namespace

TEST_CASE("moments agree with long double's at every scale" * test::is_long) {
  check_all_scales<float>();
  if (std::numeric_limits<long double>::max_exponent > 4096) check_all_scales<double>();
}

TEST_CASE("squares and differences may leave the range of the type") {
  const Covariance<float, 2> joint{{.launch = quick}};
  CHECK(joint(std::vector{1e20F, 2e20F, 3e20F}, std::vector{1.F, 2.F, 3.F}).correlation ==
        doctest::Approx(1));
  CHECK(joint(std::vector{1e-24F, 2e-24F, 3e-24F}, std::vector{1.F, 3.F, 2.F}).correlation ==
        doctest::Approx(0.5));
  CHECK(std::isnan(joint(std::vector{0.F, 0.F}, std::vector{1.F, 3.F}).correlation));
  const Moments<float, 2> moments{{.launch = quick}};
  CHECK(moments(std::vector{3e38F, -3e38F}).mean == 0);
  CHECK(moments(std::vector{2.F, infinity, 5.F}).mean == infinity);
  CHECK(std::isnan(moments(std::vector{-infinity, 2.F, infinity}).mean));
}

TEST_CASE("rows and combined operations are mended too") {
  using Both = Reduce<float, 2, op::All<op::Max, op::Moments>>;
  const auto rows = Both{{.launch = quick}}.rows(std::vector{1.F, 3.F, 3e38F, -3e38F}, 2);
  CHECK(std::get<1>(rows[0]).variance == 2);
  CHECK(std::get<0>(rows[1]) == 3e38F);
  CHECK(std::get<1>(rows[1]).mean == 0);
}

TEST_CASE("a tiny or huge payoff stops where an ordinary one does, shared and resumed") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const auto run = [](float scale, const Target& target, const Options& options) {
    return MonteCarlo<float, 2>{target, options}(samples(1 << 20, Philox{1}),
                                                 [=](auto& rng) { return scale * rng.uniform(); },
                                                 {.relative = 3e-3});
  };
  const auto ordinary = run(1, {}, {.launch = quick});
  for (const float scale : {0x1p-90F, 0x1p120F}) {
    const Options options{.launch = quick, .checkpoint = scratch.path(scale < 1 ? "tiny" : "huge")};
    for (const Target& target : {Target(), Target(test::twins(2))}) {
      const auto scaled = run(scale, target, options);
      CHECK(scaled.count == ordinary.count);
      CHECK(scaled.mean == ordinary.mean * scale);
      CHECK(scaled.standard_error == ordinary.standard_error * scale);
    }
  }
}

TEST_CASE("only a payoff that needs a second pass gets one") {
  Report report;
  const auto run = [&](const std::vector<float>& values) {
    return MonteCarlo<float, 2>{{.launch = quick, .report = &report}}(values);
  };
  std::vector<float> values(100'000);
  CHECK(test::bits(run(values).standard_error) == 0);
  CHECK(report.shares[0].elements == values.size());
  values[0] = 1e-30F;
  values[32] = -1e-30F;
  CHECK(is_near(run(values).standard_error, std::sqrt(2e-60L / 99'999 / 100'000)));
  CHECK(report.shares[0].elements == 2 * values.size());
  values[5] = infinity;
  CHECK(run(values).mean == infinity);
  CHECK(run(values).stopped_by == StoppedBy::not_finite);
}
