// Chi-square tests of draws against a distribution function.
#pragma once

#include <boost/math/distributions/chi_squared.hpp>
#include <numbers>

#include "support/test.hpp"

namespace test {

/// Without long double, Boost.Math compiles and runs in half the time.
using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

/// The chance of counts that fit `chances` as badly as these. Cells are joined until they
/// expect 10.
inline double fit(const std::vector<double>& counts, const std::vector<double>& chances) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  double cells = 0;
  double seen = 0;
  double expected = 0;
  double left = total;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    seen += counts[i];
    expected += chances[i] * total;
    left -= chances[i] * total;
    if ((expected < 10 || left < 10) && i + 1 < counts.size()) continue;
    statistic += (seen - expected) * (seen - expected) / expected;
    cells += 1;
    seen = expected = 0;
  }
  REQUIRE(cells > 1);
  return cdf(
      complement(boost::math::chi_squared_distribution<double, Policy>(cells - 1), statistic));
}

/// The same for every `stride`th draw from `first` on. `at_most(x)` is the chance of a draw up to
/// x. The first 2,000 draws place the cells, out into both tails; those above `top` place none.
template <class T>
double fit(const std::vector<T>& draws, std::size_t first, std::size_t stride,
           const std::function<double(T)>& at_most, T top = std::numeric_limits<T>::max()) {
  std::vector<T> pilot;
  for (; pilot.size() < 2000; first += stride) pilot.push_back(draws[first]);
  std::sort(pilot.begin(), pilot.end());
  std::vector<T> edges;
  for (std::size_t rank = 0; rank < 2000; ++rank) {
    const std::size_t from_end = std::min(rank, 1999 - rank);
    const bool marks = rank % 100 == 0 || (from_end < 100 && std::has_single_bit(from_end));
    if (marks && pilot[rank] < top && (edges.empty() || edges.back() < pilot[rank]))
      edges.push_back(pilot[rank]);
  }
  std::vector<double> counts(edges.size() + 1);
  const T* edge = edges.data();
  const std::size_t size = edges.size();
  for (; first < draws.size(); first += stride) {
    const T x = draws[first];
    std::size_t cell = 0;
    while (cell < size && !(x <= edge[cell])) ++cell;
    counts[cell] += 1;
  }
  std::vector<double> chances;
  double before = 0;
  for (const T x : edges) {
    const double reached = at_most(x);
    chances.push_back(reached - std::exchange(before, reached));
  }
  chances.push_back(1 - before);
  return fit(counts, chances);
}

/// Seeds are fixed, so this is the chance that a sound change of method fails one check.
inline constexpr double unlikely = 1e-4;

inline double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

}  // namespace test
