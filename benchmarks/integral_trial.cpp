// Counts how often integrals converge, and how often they then miss by more than their error,
// beside Boost.Math and GSL. Exits with 1 if clfold's misses reach 1 in 200, or 1 in 100 of the
// hidden peaks that it cross-checks. Boost's tanh-sinh asserts that no node rounds to a limit,
// which is harmless with these integrands.
#define BOOST_DISABLE_ASSERTS

#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>
#include <cmath>
#include <cstdio>
#include <exception>

#include "support/genz.hpp"
#include "support/hard_integrals.hpp"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>

namespace {

using namespace clfold;
using hard::Tally;

enum Method { one_call, small_family, large_family, boost_kronrod, boost_tanh_sinh, gsl, methods };
using Row = std::array<Tally, methods>;

constexpr int draws = 250;  // For each row and type.

template <class T>
constexpr double digits = Integrate<T>::default_tolerance.relative;

/// Boost gives no verdict, so its error is held to the tolerance that the others get.
template <class T, class Case, class Call>
void try_boost(Tally& tally, const Case& f, const Call& call) {
  T error = 0;
  T value = std::numeric_limits<T>::quiet_NaN();
  try {
    value = call([&](T x) { return f(x, f.parameter); }, &error);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its way to report a NaN.
  }
  const bool claims = std::isfinite(value) && error <= digits<T> * std::fmax(1, std::fabs(value));
  // Its error leaves out rounding, which is not held against it.
  tally.add(claims, value, error + 50 * std::numeric_limits<T>::epsilon() * std::fabs(value),
            f.exact());
}

/// GSL works in double, also on the cases and tolerances of float.
template <class T, class Case>
void try_gsl(Tally& tally, Case f) {
  constexpr std::size_t panels = 2400;  // About 100,000 evaluations.
  static gsl_integration_workspace* const space = gsl_integration_workspace_alloc(panels);
  gsl_set_error_handler_off();
  gsl_function function{[](double x, void* data) -> double {
                          const Case& given = *static_cast<const Case*>(data);
                          return given(x, double{given.parameter});
                        },
                        &f};
  double value = 0;
  double error = 0;
  const auto run = [&](auto routine, auto... limits) {
    return routine(&function, limits..., digits<T>, digits<T>, panels, space, &value, &error);
  };
  const int status = std::isinf(f.low) && std::isinf(f.high) ? run(gsl_integration_qagi)
                     : std::isinf(f.high)                    ? run(gsl_integration_qagiu, f.low)
                     : std::isinf(f.low)                     ? run(gsl_integration_qagil, f.high)
                                         : run(gsl_integration_qags, f.low, f.high);
  tally.add(status == GSL_SUCCESS && std::isfinite(value), value, error, f.exact());
}

template <class T, class Case>
void try_line(Row& row, std::uint32_t seed, const Evaluations& evaluations) {
  namespace quadrature = boost::math::quadrature;
  static quadrature::tanh_sinh<T> tanh_sinh;
  constexpr auto tolerance = static_cast<T>(digits<T>);
  hard::Dice dice(seed);
  for (int draw = 0; draw < draws; ++draw) {
    const Case f(dice);
    row[one_call].add(hard::alone<T>(f, evaluations), f.exact());
    row[small_family].add(hard::in_family<T>(f, evaluations, 4), f.exact());
    row[large_family].add(hard::in_family<T>(f, evaluations), f.exact());
    try_boost<T>(row[boost_kronrod], f, [&](const auto& g, T* error) {
      return quadrature::gauss_kronrod<T, 21>::integrate(g, f.low, f.high, 15, tolerance, error);
    });
    try_boost<T>(row[boost_tanh_sinh], f, [&](const auto& g, T* error) {
      return tanh_sinh.integrate(g, f.low, f.high, tolerance, error);
    });
    try_gsl<T>(row[gsl], f);
  }
}

template <class T>
void try_boxes(Row& row, std::uint32_t seed) {
  hard::Dice dice(seed);
  for (int draw = 0; draw < draws / 2; ++draw) {
    const hard::BoxPeak<T> f(dice);
    const double tolerance = dice.by_scale(1e-4, 1e-1);
    const Sobol points{dice.below(1U << 30U)};
    row[one_call].add(
        Integrate<T>{}(f, Box::unit(f.centre.size()), points, {tolerance, tolerance}, 1U << 20U),
        f.exact());
  }
}

void print(const char* name, const Row& row) {
  std::printf("| %s | %d |", name, row[one_call].cases);
  for (const Tally& tally : row) {
    if (tally.cases != 0) std::printf(" %d (%d)", tally.converged, tally.wrong);
    std::printf(" |");
  }
  std::printf("\n");
  std::fflush(stdout);
}

template <template <class> class Case>
Row line(const char* name, std::uint32_t seed, const Evaluations& evaluations = {}) {
  Row row;
  try_line<float, Case<float>>(row, seed, evaluations);
  try_line<double, Case<double>>(row, seed + 100, evaluations);
  print(name, row);
  return row;
}

template <class T>
using Normal = hard::Peak<T, hard::Normal>;
template <class T>
using Cauchy = hard::Peak<T, hard::Cauchy>;
template <class T>
using Laplace = hard::Peak<T, hard::Laplace>;
template <class T>
using Logistic = hard::Peak<T, hard::Logistic>;
template <class T>
using Layer = hard::PeakOnFloor<T, 3>;
template <class T>
using Hidden = hard::PeakOnFloor<T, 1000>;

/// Returns how many results are wrong.
int try_vegas(const char* name, const genz::Peaks& f) {
  Tally tally;
  double evaluations = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto result = Integrate<float>{}(f, Box::unit(f.dimensions), Vegas{seed});
    tally.add(result, f.exact());
    evaluations += static_cast<double>(result.evaluations) / 20;
  }
  std::printf("| %s | %.1e | %d (%d) |\n", name, evaluations, tally.converged, tally.wrong);
  return tally.wrong;
}

}  // namespace

int main() try {
  std::printf(
      "| converged (wrongly) | cases | clfold | in a family of 4 | of 17 | Boost Kronrod | "
      "Boost tanh-sinh | GSL |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n");
  Row total;
  for (const Row& row :
       {line<Normal>("normal peaks", 1), line<Cauchy>("Cauchy peaks", 2),
        line<Laplace>("Laplace peaks", 3), line<Logistic>("logistic peaks", 4),
        line<hard::PeakAtLimit>("normal peaks near a limit other than 0", 9),
        line<hard::SlowTail>("slow tails", 5), line<Layer>("peaks on a floor, to 3 widths", 6)}) {
    for (std::size_t i = 0; i < methods; ++i) {
      total[i].cases += row[i].cases;
      total[i].converged += row[i].converged;
      total[i].wrong += row[i].wrong;
    }
  }
  print("all of these", total);
  Row boxes;
  try_boxes<float>(boxes, 7);
  try_boxes<double>(boxes, 107);
  print("peaks in a box", boxes);
  // Only a cross-check finds these, so for a large family they show the limit and its remedy.
  const Row hidden = line<Hidden>("peaks on a floor, to 1,000 widths", 8);
  line<Hidden>("the same, `least` 10,000", 8, {.least = 10'000});
  int wrong =
      std::max({total[one_call].wrong, total[small_family].wrong, total[large_family].wrong}) +
      boxes[one_call].wrong;
  std::printf("\n| Vegas to 1e-3 | evaluations | converged (wrongly) |\n| --- | --- | --- |\n");
  wrong += try_vegas("a peak of width 0.03 in 7 dimensions", {7, 0.03F});
  wrong += try_vegas("of width 0.02 in 6", {6, 0.02F});
  wrong += try_vegas("the same plus 1", {.dimensions = 6, .width = 0.02F, .floor = 1});
  wrong += try_vegas("two on the diagonal, of width 0.02 in 4", {4, 0.02F, {0.33F, 0.67F}, 1});
  wrong += try_vegas("two on the diagonal, of width 0.07 in 8", {8, 0.07F, {0.33F, 0.67F}, 1});
  const bool finds_hidden =
      100 * std::max(hidden[one_call].wrong, hidden[small_family].wrong) < hidden[one_call].cases;
  return finds_hidden && 200 * wrong < total[one_call].cases + boxes[one_call].cases ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
