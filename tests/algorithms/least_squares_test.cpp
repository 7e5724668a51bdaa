#include "support/test.hpp"

#include "clfold/jobs/gram/job.hpp"
#include "clfold/jobs/partial_results.hpp"
#include "support/arrangements.hpp"
#include "support/nist_fits.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::on_host;

namespace {

template <class T>
std::vector<std::uint64_t> bits_of(const LinearFit<T>& fit) {
  std::vector<std::uint64_t> all{test::bits(fit.residual_sum), fit.rank, fit.count};
  for (const T x : fit.coefficients) all.push_back(test::bits(x));
  for (const T x : fit.standard_errors) all.push_back(test::bits(x));
  return all;
}

/// The correct digits of the worst number.
template <class T, class Exact>
double digits(const std::vector<T>& found, const std::vector<Exact>& exact) {
  REQUIRE(found.size() == exact.size());
  long double worst = 1e-17L;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const long double error = std::fabs(found[i] / static_cast<long double>(exact[i]) - 1);
    worst = error <= worst ? worst : std::isnan(error) ? 1 : error;
  }
  return static_cast<double>(-std::log10(worst));
}

/// By modified Gram-Schmidt. The last column is the response.
LinearFit<double> plain_fit(std::vector<std::vector<long double>> columns) {
  const std::size_t size = columns.size() - 1;
  const auto dot = [&](std::size_t i, std::size_t j) {
    return std::inner_product(columns[i].begin(), columns[i].end(), columns[j].begin(), 0.0L);
  };
  // What each column now is, in terms of the given ones.
  std::vector mix(size + 1, std::vector<long double>(size + 1));
  std::vector<long double> variances(size);
  for (std::size_t i = 0; i <= size; ++i) mix[i][i] = 1;
  for (std::size_t i = 0; i < size; ++i) {
    const long double square = dot(i, i);
    for (std::size_t k = 0; k <= i; ++k) variances[k] += mix[i][k] * mix[i][k] / square;
    for (std::size_t j = i + 1; j <= size; ++j) {
      const long double share = dot(i, j) / square;
      for (std::size_t k = 0; k < columns[j].size(); ++k) columns[j][k] -= share * columns[i][k];
      for (std::size_t k = 0; k <= i; ++k) mix[j][k] -= share * mix[i][k];
    }
  }
  LinearFit<double> fit{{}, {}, static_cast<double>(dot(size, size)), size, columns[0].size()};
  for (std::size_t i = 0; i < size; ++i) {
    fit.coefficients.push_back(static_cast<double>(-mix[size][i]));
    fit.standard_errors.push_back(std::sqrt(static_cast<double>(variances[i]) * fit.residual_sum /
                                            static_cast<double>(fit.count - size)));
  }
  return fit;
}

template <std::size_t K, class X>
std::array<X, K> powers(const X& x) {
  std::array<X, K> all;
  all[0] = 1;
  for (std::size_t k = 1; k < K; ++k) all[k] = all[k - 1] * x;
  return all;
}

/// Regressors of very different sizes, and weights with exact roots, some of them 0.
template <class T, std::size_t K>
struct Observed {
  explicit Observed(std::size_t rows) : count(rows) {
    std::mt19937 random(K);
    std::uniform_real_distribution<T> uniform(-1, 2);
    std::vector<std::vector<long double>> columns(K + 1);
    for (std::size_t i = 0; i < count; ++i) {
      const auto root = static_cast<T>(random() % 3);
      T y = uniform(random);
      for (std::size_t k = 0; k <= K; ++k) {
        const T x = uniform(random);
        y += x;
        numbers.push_back(k == K ? y : std::ldexp(x, static_cast<int>(k % 5) * 20 - 40));
        if (root != 0) columns[k].push_back(root * numbers.back());
      }
      numbers.push_back(root * root);
    }
    expected = plain_fit(columns);
  }

  template <class Solver>
  [[nodiscard]] LinearFit<T> fit(const Solver& solver) const {
    const Table<T> table(numbers);
    return solver(indices(count), [&](auto i) {
      const auto at = [&](std::size_t k) { return table[i * int{K + 2} + static_cast<int>(k)]; };
      std::array<Value<T>, K> x;
      for (std::size_t k = 0; k < K; ++k) x[k] = at(k);
      return std::tuple{x, at(K), at(K + 1)};
    });
  }

  void check(const LinearFit<T>& found) const {
    const double enough = std::numeric_limits<T>::digits10 - 0.5;
    CHECK(found.rank == K);
    CHECK(found.count == expected.count);
    CHECK(digits(found.coefficients, expected.coefficients) > enough);
    CHECK(digits(found.standard_errors, expected.standard_errors) > enough);
    CHECK(digits(std::vector{found.residual_sum}, std::vector{expected.residual_sum}) > enough);
  }

  std::size_t count;
  std::vector<T> numbers;
  LinearFit<double> expected;
};

/// An ill-conditioned fit shows the last bits of its sums.
constexpr auto noisy_curve = [](auto& rng) {
  const auto x = rng.uniform() + 3;
  return std::tuple{powers<7>(x), x + rng.uniform(), rng.uniform()};
};

template <class T, int N>
void check_same_bits(Shape shape) {
  for (const int count : {1, 255, 256, 257, 1'000, 7'777}) {
    CAPTURE(count);
    const auto source = samples(count, Philox{3});
    const auto expected = bits_of(LeastSquares<T>{on_host}(source, noisy_curve));
    for (const std::size_t items : {0U, 1U, 3U, 500U}) {
      const LeastSquares<T, N> solver{{.launch = {.work_items = items, .shape = shape}}};
      CHECK(bits_of(solver(source, noisy_curve)) == expected);
    }
  }
}

}  // namespace

TEST_CASE("NIST's certified fits") {
  const auto check = [](const LinearFit<double>& fit, const test::CertifiedFit& known,
                        double least) {
    CHECK(fit.rank == known.coefficients.size());
    CHECK(digits(fit.coefficients, known.coefficients) > least);
    CHECK(digits(fit.standard_errors, known.standard_errors) > least);
    CHECK(digits(std::vector{fit.residual_sum}, std::vector{known.residual_sum}) > least);
  };
  // The rounding of the data and the powers to double leaves no more digits.
  const LeastSquares<double> solver(on_host);
  check(solver(zip(test::filip.x, test::filip.y),
               [](auto x, auto y) { return std::pair{powers<11>(x), y}; }),
        test::filip, 7.5);
  const Table<double> x(test::longley.x);
  check(solver(zip(indices(16), test::longley.y),
               [&](auto i, auto y) {
                 const auto at = [&](int k) { return x[6 * i + k]; };
                 return std::tuple{std::tuple{1, at(0), at(1), at(2), at(3), at(4), at(5)}, y};
               }),
        test::longley, 14);
}

TEST_CASE("weighted fits of badly scaled regressors are those of a QR factorisation") {
  const Observed<float, 3> floats(1'000);
  floats.check(floats.fit(LeastSquares<float>{on_host}));
  const Observed<double, 64> most(300);
  most.check(most.fit(LeastSquares<double>{on_host}));
  const Observed<double, 22> doubles(1'300);
  const LinearFit<double> fit = doubles.fit(LeastSquares<double>{on_host});
  doubles.check(fit);
  const Options two_groups{.launch = {.work_items = 512, .shape = Shape::gpu}};
  CHECK(bits_of(doubles.fit(LeastSquares<double>{two_groups})) == bits_of(fit));
}

TEST_CASE("a fit has the same bits on every width, shape and grid") {
  check_same_bits<double, auto_width>(Shape::cpu);
  check_same_bits<float, 4>(Shape::cpu);
  check_same_bits<double, 2>(Shape::gpu);
}

TEST_CASE("more widths, and the most regressors" * test::is_long) {
  check_same_bits<float, 32>(Shape::cpu);
  check_same_bits<double, 1>(Shape::cpu);
  check_same_bits<float, 1>(Shape::gpu);
  const Observed<float, 64> most(700);
  for (const Options& options : test::both_shapes)
    most.check(most.fit(LeastSquares<float>{options}));
}

TEST_CASE("a fit of sums that teams compute" * test::is_long) {
  const auto map = [](auto i) {
    const auto x = Sum<float>::over(3'000, [&](auto j) { return 1 / cast<float>(i + j + 1); });
    return std::tuple{std::tuple{1, x}, i};
  };
  const auto expected = bits_of(LeastSquares<float>{on_host}(indices(9), map));
  for (const Options& options : test::both_shapes)
    CHECK(bits_of(LeastSquares<float>{options}(indices(9), map)) == expected);
}

TEST_CASE("Gram sums are the same however the source is cut") {
  using namespace detail;
  constexpr std::uint64_t count = 1'000;
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    GramJob job(Type::f64, count, {.shape = shape});
    record_job<double>(job.map, [](const Position& position) {
      const auto x = 1 / (cast<double>(position.index()) + 1);
      output(std::array<Value<double>, 3>{x, x - 0.01, constant(1)});
    });
    const HostContext host{device()};
    const Partial whole = job.prepare_on_host(host)->run({0, count});
    const auto runner = device().is_host() ? job.prepare_on_host(host) : job.prepare(device());
    for (const std::uint64_t size : {32U, 128U, 256U, 512U}) {
      PartialResults done(job);
      for (std::uint64_t first = 0; first < count; first += size) {
        const Part part{first, std::min(size, count - first)};
        const Partial partial = runner->run(part);
        CHECK(job.is_sound(partial));
        CHECK(!job.is_sound(partial.substr(8)));
        done.add(part, partial);
      }
      const auto same = [](const DoubleDouble& a, const DoubleDouble& b) {
        return a.high == b.high && a.low == b.low;
      };
      CHECK(std::ranges::equal(job.sums(done.total()), job.sums(whole), same));
    }
  }
}

TEST_CASE("a fit with loops in its map is the same on two devices, and after a checkpoint") {
  const auto source = samples(20'011, Philox{5});
  const auto map = [](auto& rng) {
    const auto x = test::uneven_walk(rng);
    return std::tuple{powers<4>(x), x + rng.uniform(), x > 1};
  };
  const auto expected = bits_of(LeastSquares<float>{on_host}(source, map));
  if (test::may_share_floats())
    CHECK(bits_of(LeastSquares<float>{test::twins(2)}(source, map)) == expected);
  const test::Scratch scratch;
  const auto interrupt = [](const Progress& progress) {
    if (progress.done != 0) throw Cancelled("enough");
  };
  const LeastSquares<float> interrupted{
      {.progress = interrupt, .checkpoint = scratch.path("fit"), .place = Place::host}};
  CHECK_THROWS_AS(interrupted(source, map), Cancelled);
  Report report;
  const LeastSquares<float> resumed{{.report = &report, .checkpoint = scratch.path("fit")}};
  CHECK(bits_of(resumed(source, map)) == expected);
  CHECK(report.resumed > 0);
}

TEST_CASE("a deficient rank is reported, and the rest is fitted") {
  const auto check = [&]<class T>(const LeastSquares<T>& solver) {
    const auto fit = solver(indices(1'000), [](auto i) {
      const auto x = cast<T>(i) / 700;
      return std::tuple{std::tuple{1, x, 0, x, x * x, x / 3 + T{0.1F}}, 2 + 3 * x * x};
    });
    CHECK(fit.rank == 3);
    CHECK(std::ranges::count_if(fit.standard_errors, [](T x) { return std::isnan(x); }) == 3);
    const std::vector<T>& c = fit.coefficients;
    CHECK(c[2] == 0);
    CHECK(c[3] == 0);
    for (const T x : {T{0}, T{0.5}, T{1}}) {
      CHECK(c[0] + c[1] * x + c[4] * x * x + c[5] * (x / 3 + T{0.1F}) ==
            doctest::Approx(2 + 3 * x * x).epsilon(1e-6));
    }
    for (const int in_the_money : {0, 1, 2, 3}) {
      const auto few = solver(indices(1'000), [&](auto i) {
        const auto x = cast<T>(i) + 30;
        return std::tuple{powers<3>(x), select(i < in_the_money, 1 / x, NAN), i < in_the_money};
      });
      CHECK(few.rank == in_the_money);
      CHECK(few.count == in_the_money);
      CHECK(few.residual_sum == 0);
      CHECK(std::isnan(few.standard_errors[0]));
      CHECK(std::ranges::count(few.coefficients, 0) == 3 - in_the_money);
      for (int i = 0; i < in_the_money; ++i) {
        const double x = i + 30;
        CHECK(few.coefficients[0] + x * (few.coefficients[1] + x * few.coefficients[2]) ==
              doctest::Approx(1 / x).epsilon(1e-6));
      }
    }
  };
  check(LeastSquares<float>{on_host});
  check(LeastSquares<double>{on_host});
}

TEST_CASE("columns whose squares leave the range of double") {
  const std::vector<double> x{1, 2, 3, 4};
  const std::vector<double> y{1, 3, 2, 5};
  const auto fit_with = [&](double first, double second, double response) {
    return LeastSquares<double>{on_host}(zip(x, y), [&](auto a, auto b) {
      return std::tuple{std::tuple{first, a * second}, b * response};
    });
  };
  const LinearFit<double> plain = fit_with(1, 1, 1);
  CHECK(std::fabs(plain.coefficients[0]) < 1e-25);
  CHECK(plain.coefficients[1] == 1.1);
  for (const double scale : {0x1p-1060, 0x1p-600, 0x1p600, 0x1p1021}) {
    const LinearFit<double> fit = fit_with(0x1p-500, scale, scale);
    CHECK(fit.coefficients[1] == 1.1);
    CHECK(fit.standard_errors[1] == plain.standard_errors[1]);
  }
}

TEST_CASE("a zip needs no map, and bad input is refused or shown") {
  std::vector<float> x{1, 2, 3};
  const std::vector<int> z{1, 0, 1};
  const std::vector<float> y{7, 4, 11};
  const LeastSquares<float> solver(on_host);
  CHECK(solver(zip(x, z, y)).coefficients == std::vector{2.F, 5.F});
  const LinearFit<float> empty = solver(zip(indices(0), indices(0)));
  CHECK(empty.rank == 0);
  CHECK(empty.coefficients == std::vector{0.F});
  const auto weighted = [](auto w, auto v) { return std::tuple{std::array{v}, v, w}; };
  x[1] = -2;
  CHECK_THROWS_NAMING(InvalidArgument, "element 1 gives the weight -2",
                      LeastSquares<float>{}(zip(x, y), weighted));
  for (const float bad : {NAN, INFINITY}) {
    x[1] = bad;
    CHECK_THROWS_NAMING(InvalidArgument, "must be finite", solver(zip(x, y), weighted));
    CHECK(std::isnan(solver(zip(x, z, y)).coefficients[1]));
    CHECK(std::isnan(LeastSquares<double>{on_host}(zip(z, x)).residual_sum));
  }
}
