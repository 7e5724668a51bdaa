// Each distribution against Boost.Math's. Neighbouring lanes have different parameters.
#include "support/test.hpp"

#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/non_central_chi_squared.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <numbers>

#include "support/fit.hpp"

using namespace clfold;
using test::Policy;
using test::unlikely;

namespace {

constexpr std::size_t cases = 16;
constexpr std::size_t draws_each = 50'000;
template <class T>
using Row = std::array<T, cases>;

// Boost's series do not converge at huge parameters, where the laws are normal to within 1e-4.
constexpr double huge = 1e8;

double gamma_below(double shape, double x) {
  if (shape > huge) return test::normal_below((x - shape) / std::sqrt(shape));
  return boost::math::gamma_p(shape, x, Policy());
}

double poisson_at_most(double mean, std::int64_t k) {
  if (k < 0) return 0;
  if (mean <= huge) return boost::math::gamma_q(static_cast<double>(k + 1), mean, Policy());
  const auto distance = static_cast<double>(k - static_cast<std::int64_t>(mean));
  return test::normal_below((distance + 0.5) / std::sqrt(mean));
}

double binomial_at_most(std::int64_t n, double p, std::int64_t k) {
  if (k < 0 || k >= n) return k < 0 ? 0 : 1;
  const long double mean = static_cast<long double>(n) * p;
  const auto variance = static_cast<double>(mean * (1 - p));
  if (variance > huge) {
    const auto distance = static_cast<double>(static_cast<long double>(k) - mean);
    return test::normal_below((distance + 0.5) / std::sqrt(variance));
  }
  if (p < 1e-9) return poisson_at_most(static_cast<double>(mean), k);
  return boost::math::ibetac(static_cast<double>(k + 1), static_cast<double>(n - k), p, Policy());
}

double student_below(double k, double t) {
  if (std::fabs(t) < 1e100) return cdf(boost::math::students_t_distribution<double, Policy>(k), t);
  // Boost squares t. This far out, the tail is a power.
  const double tail = student_below(k, -1e99) * std::pow(std::fabs(t) / 1e99, -k);
  return t < 0 ? tail : 1 - tail;
}

/// The greatest number that rounds to `x`.
template <class T>
double reach(T x) {
  return x + (double{std::nextafter(x, std::numeric_limits<T>::infinity())} - x) / 2;
}

template <class T>
Row<T> in_type(const Row<double>& numbers) {
  Row<T> row{};
  for (std::size_t i = 0; i < cases; ++i) row[i] = static_cast<T>(numbers[i]);
  return row;
}

/// Every word of sample i is words[i].
struct Stuck {
  Table<std::uint32_t> words;
  [[nodiscard]] auto start(const Value<std::uint64_t>& sample) const { return words[sample]; }
  static auto next(const Value<std::uint32_t>& word, const Value<std::uint64_t>& /*block*/) {
    return word;
  }
};

}  // namespace

TEST_CASE_TEMPLATE("the continuous laws fit from tiny to huge parameters" * test::is_long, T, float,
                   double) {
  const double largest = sizeof(T) == 4 ? 1e12 : 1e24;
  const auto shapes = in_type<T>(
      {0.001, 0.01, 0.1, 0.5, 0.999, 1, 1.001, 1.5, 2, 2.5, 7, 30, 1e3, 1e6, 1e9, largest});
  const auto a =
      in_type<T>({1e-30, 0.001, 0.01, 0.1, 0.5, 0.5, 1, 1, 2, 2.5, 7, 30, 1e3, 1e5, 1, 1e4});
  const auto b =
      in_type<T>({3e-30, 0.002, 5, 0.1, 0.5, 3, 1, 0.2, 5, 0.7, 7, 1e3, 2, 2e5, 1e9, 0.9});
  const auto k =
      in_type<T>({0.01, 0.01, 0.1, 0.5, 0.5, 1, 1, 1.001, 1.5, 2, 3, 4, 10, 30, 1e3, 1e5});
  const auto lambda = in_type<T>({0, 3, 19, 21, 1e4, 0.1, 50, 2, 0, 1e-6, 7, 1e5, 10, 1, 1e3, 5});
  const auto buffers = Transform<T, 4>{}(samples(cases * draws_each, Philox{3}), [&](auto& rng) {
    const auto of = [&](const Row<T>& row) { return Table(row)[rng.index() % cases]; };
    return std::array{rng.gamma(of(shapes)),
                      rng.chi_squared(of(shapes)),
                      rng.beta(of(a), of(b)),
                      rng.student_t(of(k)),
                      rng.noncentral_chi_squared(of(k), of(lambda)),
                      rng.uniform_open()};
  });
  std::vector<std::vector<T>> draws;
  draws.reserve(buffers.size());
  for (const auto& buffer : buffers) draws.push_back(buffer.to_vector());
  for (std::size_t law = 0; law < draws.size(); ++law) {
    CAPTURE(law);
    const T low = law == 3 ? -std::numeric_limits<T>::infinity() : 0;
    const T high = law == 2 || law == 5 ? 1 : std::numeric_limits<T>::infinity();
    CHECK(std::all_of(draws[law].begin(), draws[law].end(),
                      [&](T x) { return x > low && x < high; }));
  }
  const T below_one = std::nextafter(T{1}, T{0}) - static_cast<T>(1e-12);
  for (std::size_t i = 0; i < cases; ++i) {
    CAPTURE(i);
    const auto fit = [&](std::size_t law, const std::function<double(double)>& below,
                         T top = std::numeric_limits<T>::max()) {
      return test::fit<T>(draws[law], i, cases, [&](T x) { return below(reach(x)); }, top);
    };
    const boost::math::beta_distribution<double, Policy> beta(a[i], b[i]);
    const boost::math::non_central_chi_squared_distribution<double, Policy> shifted(k[i],
                                                                                    lambda[i]);
    CHECK(fit(0, [&](double x) { return gamma_below(shapes[i], x); }) > unlikely);
    CHECK(fit(1, [&](double x) { return gamma_below(shapes[i] / 2.0, x / 2); }) > unlikely);
    CHECK(fit(2, [&](double x) { return cdf(beta, x); }, below_one) > unlikely);
    CHECK(fit(3, [&](double x) { return student_below(k[i], x); }) > unlikely);
    CHECK(fit(4, [&](double x) { return cdf(shifted, x); }) > unlikely);
  }
  CHECK(test::fit<T>(draws[5], 0, 4, reach<T>) > unlikely);
  // The test can fail: a shape that is 2% off does.
  CHECK(test::fit<T>(draws[0], 9, cases, [](T x) { return gamma_below(2.55, x); }) < unlikely);
}

TEST_CASE_TEMPLATE("the counts fit from tiny to huge parameters", T, float, double) {
  const auto means = in_type<T>(
      {0.002, 0.1, 1, 3, 9.99, 10, 14.04, 30, 100, 1e3, 1e5, 1.6e7, 7e7, 1e10, 1e15, 4e18});
  const Row<std::int64_t> n{1,
                            5,
                            19,
                            20,
                            21,
                            100,
                            100,
                            100,
                            60,
                            1000,
                            1000,
                            100'000,
                            1'000'000'007,
                            1LL << 50,
                            (1LL << 62) + 12345,
                            1LL << 60};
  const auto p = in_type<T>({0.3, 0.5, 0.5, 0.5, 0.52, 0.001, 0.099, 0.97, 0.7, 0.011, 0.4, 0.999,
                             0.3, 1e-15, 0.7, 1e-16});
  const auto buffers = Transform<std::int64_t, 4>{}(
      draw_as<T>(samples(cases * draws_each, Philox{4})), [&](auto& rng) {
        const auto of = [&](const auto& row) { return Table(row)[rng.index() % cases]; };
        return std::array{rng.poisson(of(means)), rng.binomial(of(n), of(p))};
      });
  const auto poisson = buffers[0].to_vector();
  const auto binomial = buffers[1].to_vector();
  for (std::size_t i = 0; i < cases; ++i) {
    CAPTURE(i);
    using Count = std::int64_t;
    CHECK(test::fit<Count>(poisson, i, cases,
                           [&](Count x) { return poisson_at_most(means[i], x); }) > unlikely);
    CHECK(test::fit<Count>(binomial, i, cases,
                           [&](Count x) { return binomial_at_most(n[i], p[i], x); }) > unlikely);
    std::size_t outside = 0;
    std::array<std::vector<double>, 2> last_bits{std::vector<double>(64), std::vector<double>(64)};
    for (std::size_t at = i; at < poisson.size(); at += cases) {
      outside += poisson[at] < 0 || binomial[at] < 0 || binomial[at] > n[i] ? 1U : 0U;
      last_bits[0][static_cast<std::size_t>(poisson[at] & 63)] += 1;
      last_bits[1][static_cast<std::size_t>(binomial[at] & 63)] += 1;
    }
    CHECK(outside == 0);
    // No count is skipped, though the type has fewer digits than the counts.
    const std::vector<double> even(64, 1.0 / 64);
    if (means[i] > 1e4) CHECK(test::fit(last_bits[0], even) > unlikely);
    if (static_cast<double>(n[i]) * p[i] > 1e8) CHECK(test::fit(last_bits[1], even) > unlikely);
  }
}

TEST_CASE("a mean is not rounded to float, and the variance of a huge one does not cancel") {
  for (const double mean : {1e15, 1e15 + 3e7}) {
    const auto draws = Transform<std::int64_t, 1>{}(samples(200'000, Philox{5}), [&](auto& rng) {
                         return rng.poisson(mean);
                       }).to_vector();
    double sum = 0;
    double squares = 0;
    for (const std::int64_t count : draws) {
      const double z = (static_cast<double>(count) - mean) / std::sqrt(mean);
      sum += z;
      squares += z * z;
    }
    CHECK(std::fabs(sum / 200'000) < 0.01);
    CHECK(std::fabs(squares / 200'000 - 1) < 0.013);
  }
}

TEST_CASE("float keeps each count's chance, and the tails out to one in a million" *
          test::is_long) {
  const auto fit = [](const auto& map, double width, const std::function<double(double)>& below) {
    const Counts counts =
        Histogram<float, 16>{}(samples(1 << 23, Philox{6}), map, Bins{128, 0, 128 * width});
    CHECK(counts.below + counts.above + counts.nan == 0);
    std::vector<double> chances;
    chances.reserve(128);
    for (int i = 0; i < 128; ++i) chances.push_back(below((i + 1) * width) - below(i * width));
    return test::fit({counts.bins.begin(), counts.bins.end()}, chances);
  };
  const auto before = [](double x) { return static_cast<std::int64_t>(x) - 1; };
  for (const double mean : {0.01, 9.9, 10.0, 14.043, 30.0}) {
    CAPTURE(mean);
    CHECK(fit([&](auto& rng) { return rng.poisson(mean); }, 1,
              [&](double x) { return poisson_at_most(mean, before(x)); }) > unlikely);
  }
  for (const int n : {19, 20, 120}) {
    CAPTURE(n);
    CHECK(fit([&](auto& rng) { return rng.binomial(n, 0.5); }, 1,
              [&](double x) { return binomial_at_most(n, 0.5, before(x)); }) > unlikely);
  }
  for (const double shape : {0.3, 1.0, 2.5}) {
    CAPTURE(shape);
    CHECK(fit([&](auto& rng) { return rng.gamma(shape); }, 0.25,
              [&](double x) { return gamma_below(shape, x); }) > unlikely);
  }
}

TEST_CASE_TEMPLATE("inversion gives the exact quantile at both ends", T, float, double) {
  const std::vector<std::uint32_t> words{0,   1,     100,      70'000,      1U << 30U,  ~0U,
                                         ~1U, ~100U, ~70'000U, ~4'000'000U, ~5'000'000U};
  const Stuck stuck{Table(words)};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const double u = words[i] * 0x1p-32 + (sizeof(T) == 4 ? 0x1p-33 : (words[i] + 0.5) * 0x1p-64);
    if (u == 1) continue;
    for (const double mean : {1e-30, 1e-8, 0.5, 3.0, 9.9}) {
      CAPTURE(u);
      CAPTURE(mean);
      const auto [k, j] = replay<T>(stuck, i, [&](auto& rng) {
        return std::array{rng.poisson(mean), rng.binomial(20, mean / 20)};
      });
      CHECK((poisson_at_most(mean, k - 1) < u && u <= poisson_at_most(mean, k)));
      CHECK(
          (binomial_at_most(20, mean / 20, j - 1) < u && u <= binomial_at_most(20, mean / 20, j)));
    }
    const T open = replay<T>(stuck, i, [](auto& rng) { return rng.uniform_open(); });
    CHECK((open > 0 && open < 1));
  }
}

TEST_CASE_TEMPLATE("the rejection test has the true probabilities", T, float, double) {
  for (const double mean : {10.0, 30.0, 1e4}) {
    const double deviation = std::sqrt(mean);
    for (double k = std::max(0.0, mean - 6 * deviation); k < mean + 6 * deviation; ++k) {
      const T weight = replay(detail::poisson_log_weight<T>, static_cast<T>(k - mean),
                              static_cast<T>(mean), static_cast<T>(1 / mean));
      const double exact = std::log(boost::math::gamma_p_derivative(k + 1, mean, Policy()) *
                                    deviation * std::sqrt(2 * std::numbers::pi));
      REQUIRE(std::fabs(weight - exact) < (sizeof(T) == 4 ? 2e-5 : 1e-12));
    }
  }
}

TEST_CASE("words that are always rejected give NaN or -1, and no hang") {
  // The least word proposes a count far outside.
  const Stuck stuck{Table(std::vector<std::uint32_t>{0})};
  CHECK(replay<float>(stuck, 0, [](auto& rng) { return rng.poisson(30); }) == -1);
  CHECK(replay<float>(stuck, 0, [](auto& rng) { return rng.binomial(100, 0.7); }) == -1);
  struct Low {  // Its normals are -4.8.
    static auto start(const Value<std::uint64_t>& sample) { return cast<std::uint32_t>(sample); }
    static auto next(const Value<std::uint32_t>& word, const Value<std::uint64_t>& /*block*/) {
      return std::array<Value<std::uint32_t>, 4>{word, word + 0xE0000000U, word, word};
    }
  };
  CHECK(std::isnan(replay<float>(Low{}, 0, [](auto& rng) { return rng.gamma(1); })));
}
