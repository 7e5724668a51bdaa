// Least squares beside Eigen's pivoted QR and OpenMP's normal equations, and weighted quantiles
// beside a weighted quickselect.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdio>
#include <span>
#include <string>
#include <utility>
#include <vector>

// GCC 12 takes the undefined lanes of its own AVX-512 functions for a mistake.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/QR>

#include "../../tests/support/nist_fits.hpp"
#include "../support/record.hpp"
#include "../support/seeded.hpp"

namespace {

using namespace clfold;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// The last column is the response.
std::vector<double> by_qr(const Matrix<double>& columns, bool has_cutoff = true) {
  const Eigen::Index size = columns.cols() - 1;
  Eigen::ColPivHouseholderQR<Matrix<double>> qr(columns.leftCols(size));
  if (!has_cutoff) qr.setThreshold(0);
  const Eigen::VectorXd found = qr.solve(columns.col(size));
  return {found.begin(), found.end()};
}

/// Sums in `T`, with blocks of rows in the cache. `row(i)` gives the regressors and the response.
template <class T, std::size_t K, class Row>
std::vector<double> by_normal_equations(std::size_t count, const Row& row) {
  constexpr std::size_t block = 256;
  Matrix<double> sums = Matrix<double>::Zero(K + 1, K + 1);
#pragma omp parallel
  {
    Matrix<double> own = Matrix<double>::Zero(K + 1, K + 1);
    alignas(64) std::array<std::array<T, block + 16>, K + 1> columns{};
#pragma omp for schedule(static) nowait
    for (std::size_t first = 0; first < count; first += block) {
      const std::size_t size = std::min(block, count - first);
      for (std::size_t k = 0; k < size; ++k) {
        const std::array<T, K + 1> values = row(first + k);
        for (std::size_t j = 0; j <= K; ++j) columns[j][k] = values[j];
      }
      for (std::size_t i = 0; i <= K; ++i) {
        for (std::size_t j = 0; j <= i; ++j) {
          T sum = 0;
#pragma omp simd reduction(+ : sum)
          for (std::size_t k = 0; k < size; ++k) sum += columns[i][k] * columns[j][k];
          own(static_cast<Eigen::Index>(i), static_cast<Eigen::Index>(j)) += sum;
        }
      }
    }
#pragma omp critical
    sums += own;
  }
  const Eigen::VectorXd found =
      sums.topLeftCorner(K, K).ldlt().solve(sums.row(K).head(K).transpose());
  return {found.begin(), found.end()};
}

template <class T>
double worst_error(const std::vector<T>& found, const std::vector<double>& exact,
                   bool is_relative) {
  double worst = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const double error = std::fabs(found[i] - exact[i]) / (is_relative ? std::fabs(exact[i]) : 1);
    if (!(error <= worst)) worst = error;
  }
  return worst;
}

/// Chebyshev's polynomials, whose normal equations keep enough digits to compare.
template <std::size_t K, class X>
std::array<X, K> basis(const X& x) {
  std::array<X, K> all;
  all[0] = 1;
  all[1] = x;
  for (std::size_t k = 2; k < K; ++k) all[k] = 2 * x * all[k - 1] - all[k - 2];
  return all;
}

/// A step of Longstaff and Schwartz: the paths in the money, on functions of their state.
template <class T, std::size_t K>
void time_fit(std::size_t count, bool has_qr = false) {
  const std::string work =
      "least squares, " + speed::counted(count) + " rows of " + speed::counted(K);
  const speed::Aligned<T> spot = speed::seeded_values<T>(1, count);
  const speed::Aligned<T> cash = speed::seeded_values<T>(2, count);
  const Buffer<T> spots(spot);
  const Buffer<T> flows(cash);
  const auto map = [](auto s, auto y) {
    return std::tuple{basis<K>(4 * s - 1), y + s, s < T{0.5}};
  };
  const auto row = [&](std::size_t i) {
    const T weight = spot[i] < T{0.5} ? 1 : 0;
    const std::array<T, K> x = basis<K>(weight * (4 * spot[i] - 1));
    std::array<T, K + 1> values{};
    for (std::size_t k = 0; k < K; ++k) values[k] = weight * x[k];
    values[K] = weight * (cash[i] + spot[i]);
    return values;
  };
  LinearFit<T> ours;
  const LeastSquares<T> solver{{.place = Place::device}};
  const speed::Timed fit = [&] { ours = solver(zip(spots, flows), map); };
  std::vector<double> peer;
  const auto agree = [&] {
    return worst_error(ours.coefficients, peer, false) < (sizeof(T) == 4 ? 1e-3 : 1e-11);
  };
  const char* type = sizeof(T) == 4 ? "float" : "double";
  speed::compare(
      {work, type, "normal equations in OpenMP"}, fit,
      [&] { peer = by_normal_equations<T, K>(count, row); }, speed::Threads::best, agree);
  if (!has_qr) return;
  Matrix<T> columns(count, K + 1);
  for (std::size_t i = 0; i < count; ++i)
    std::ranges::copy(row(i), columns.row(static_cast<Eigen::Index>(i)).begin());
  const speed::Timed qr = [&] {
    const Matrix<T> found = columns.leftCols(K).colPivHouseholderQr().solve(columns.col(K));
    peer.assign(found.data(), found.data() + K);
  };
  speed::compare({work + ", beside QR", type, "Eigen on one core"}, fit, qr, speed::Threads::all,
                 agree);
}

void compare_digits(const char* name, const test::CertifiedFit& known,
                    const Matrix<double>& columns, const LinearFit<double>& ours) {
  const auto digits = [&](const std::vector<double>& found) {
    return -std::log10(worst_error(found, known.coefficients, true));
  };
  const Matrix<double> x = columns.leftCols(columns.cols() - 1);
  const Eigen::VectorXd normal =
      (x.transpose() * x).ldlt().solve(x.transpose() * columns.rightCols(1));
  const double qr = std::max(digits(by_qr(columns)), digits(by_qr(columns, false)));
  std::fprintf(stderr, "digits on %-7s: %.1f; Eigen's QR %.1f; normal equations %.1f\n", name,
               digits(ours.coefficients), qr, digits({normal.begin(), normal.end()}));
  if (!(digits(ours.coefficients) > qr - 1)) speed::report_failure(name, "fewer digits than QR");
}

/// `x(i, k)` is regressor `k` of observation `i`.
template <std::size_t K, class Regressor>
void check_certified(const char* name, const test::CertifiedFit& known, const Regressor& x) {
  const auto count = static_cast<Eigen::Index>(known.y.size());
  Matrix<double> columns(count, K + 1);
  for (Eigen::Index i = 0; i < count; ++i) {
    const auto at = static_cast<std::size_t>(i);
    for (std::size_t k = 0; k <= K; ++k)
      columns(i, static_cast<Eigen::Index>(k)) = k < K ? x(at, k) : known.y[at];
  }
  const Table<double> table(std::span(columns.data(), static_cast<std::size_t>(columns.size())));
  compare_digits(name, known, columns,
                 LeastSquares<double>{{.place = Place::host}}(indices(count), [&](auto i) {
                   std::array<Value<double>, K> row;
                   for (std::size_t k = 0; k < K; ++k)
                     row[k] = table[i + count * static_cast<Eigen::Index>(k)];
                   return std::pair{row, table[i + count * Eigen::Index{K}]};
                 }));
}

/// Halves the pairs by `nth_element`, which is several times quicker than a sort.
template <class T>
T by_quickselect(std::span<const T> values, std::span<const T> weights, double level) {
  std::vector<std::pair<T, T>> pairs(values.size());
  double lacking = 0;
#pragma omp parallel for reduction(+ : lacking)
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = {values[i], weights[i]};
    lacking += level * weights[i];
  }
  std::span<std::pair<T, T>> left(pairs);
  while (left.size() > 1) {
    const auto lower = left.first(left.size() / 2);
    std::ranges::nth_element(left, left.begin() + std::ssize(lower), {}, &std::pair<T, T>::first);
    double weight = 0;
    for (const auto& pair : lower) weight += pair.second;
    left = weight >= lacking ? lower : left.subspan(lower.size());
    if (weight < lacking) lacking -= weight;
  }
  return left[0].first;
}

template <class T>
void time_quantile(const char* work, std::size_t count) {
  constexpr double level = 0.99;
  const speed::Aligned<T> value = speed::seeded_values<T>(3, count);
  const speed::Aligned<T> weight = speed::seeded_values<T>(4, count);
  const Buffer<T> values(value);
  const Buffer<T> weights(weight);
  const Quantiles<T> find{{.place = Place::device}};
  T ours = 0;
  T peer = 0;
  const speed::Timed quantile = [&] { ours = find.weighted(zip(values, weights), {level})[0]; };
  const speed::Timed select = [&] { peer = by_quickselect<T>(value, weight, level); };
  speed::compare({work, speed::counted_in<T>(count), "quickselect on one core"}, quantile, select,
                 speed::Threads::all, [&] { return ours == peer; });
}

template <class T>
void time_all() {
  time_fit<T, 3>(1'300);
  time_fit<T, 3>(200'000);
  time_fit<T, 10>(200'000, true);
  time_fit<T, 64>(31'000);
  time_quantile<T>("a weighted quantile of few", 1'700);
  time_quantile<T>("a weighted quantile of many", 61'000);
}

void time_fits(const speed::Arguments& /*arguments*/) {
  check_certified<11>("Filip", test::filip, [](std::size_t i, std::size_t k) {
    double power = 1;
    for (; k != 0; --k) power *= test::filip.x[i];
    return power;
  });
  check_certified<7>("Longley", test::longley, [](std::size_t i, std::size_t k) {
    return k == 0 ? 1 : test::longley.x[6 * i + k - 1];
  });
  time_all<float>();
  time_all<double>();
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Shapes", time_fits, {{"--seconds", "0.12"}});
}
