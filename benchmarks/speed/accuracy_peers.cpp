// GSL's VEGAS with a run for each OpenMP thread, and QuantLib's Sobol points with their bridge.
#include "accuracy_peers.hpp"

#include <gsl/gsl_monte_vegas.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ql/math/distributions/normaldistribution.hpp>
#include <ql/math/randomnumbers/randomizedlds.hpp>
#include <ql/math/randomnumbers/sobolrsg.hpp>
#include <ql/methods/montecarlo/brownianbridge.hpp>

namespace speed {
namespace {

template <Kind K>
double value_at(double* x, std::size_t dimensions, void* given) {
  const Problem& problem = *static_cast<const Problem*>(given);
  const auto fold = [&](double state, const auto& step) {
    for (std::size_t i = 0; i < dimensions; ++i)
      state = step(state, x[i], problem.a[i], problem.u[i]);
    return state;
  };
  return integrand<K>(fold, static_cast<double>(dimensions), problem.phase);
}

}  // namespace

namespace gsl {

/// Each step makes five iterations with more calls. The peer is told which of its estimates are
/// wrong, and drops those as a warm-up. Its grid stiffens as it settles: with the default
/// stiffness the grid decays on a flat integrand, and the run takes a thousand times as long.
double vegas(const Problem& problem) {
  const std::size_t dimensions = problem.a.size();
  const auto functions = []<std::size_t... K>(std::index_sequence<K...>) {
    return std::array{value_at<static_cast<Kind>(K)>...};
  }(std::make_index_sequence<7>{});
  Problem own = problem;
  double weights = 0;
  double sum = 0;
#pragma omp parallel
  {
    gsl_monte_function f{functions[static_cast<std::size_t>(problem.kind)], dimensions, &own};
    std::vector low(dimensions, 0.0);
    std::vector high(dimensions, 1.0);
    const std::unique_ptr<gsl_rng, void (*)(gsl_rng*)> rng(gsl_rng_alloc(gsl_rng_taus2),
                                                           gsl_rng_free);
    const std::unique_ptr<gsl_monte_vegas_state, void (*)(gsl_monte_vegas_state*)> state(
        gsl_monte_vegas_alloc(dimensions), gsl_monte_vegas_free);
    gsl_rng_set(rng.get(), static_cast<unsigned>(omp_get_thread_num()) + 1);
    const double allowed = std::fabs(problem.exact) * problem.tolerance;
    gsl_monte_vegas_params settings;
    gsl_monte_vegas_params_get(state.get(), &settings);
    if (dimensions > 4) settings.mode = GSL_VEGAS_MODE_IMPORTANCE_ONLY;
    settings.alpha = 0.5;
    for (std::size_t calls = 2048; weights * allowed * allowed < 9; calls += calls / 2) {
      double value = 0;
      double error = 0;
      gsl_monte_vegas_params_set(state.get(), &settings);
      gsl_monte_vegas_integrate(&f, low.data(), high.data(), dimensions, calls, rng.get(),
                                state.get(), &value, &error);
      const double weight =
          error > 0 && std::fabs(value - problem.exact) < 5 * error ? 1 / (error * error) : 0;
      settings.stage = 1;
      settings.alpha = weight == 0 || error > std::fabs(value) / 50 ? 1.5
                       : error > std::fabs(value) / 1000            ? 0.5
                                                                    : 0.15;
#pragma omp barrier
#pragma omp critical
      {
        weights += weight;
        sum += weight * value;
      }
#pragma omp barrier
    }
  }
  return sum / weights;
}

}  // namespace gsl

namespace quantlib {

/// The error comes from 32 random shifts, whose points double.
Run asian_call(int dates, double error) {
  using namespace QuantLib;
  using Points = RandomizedLDS<SobolRsg>;
  const auto size = static_cast<Size>(dates);
  const SobolRsg sobol(size, 0, SobolRsg::JoeKuoD6);
  std::vector<Points> shifted;
  for (unsigned seed = 1; seed <= 32; ++seed)
    shifted.emplace_back(sobol, RandomSequenceGenerator<MersenneTwisterUniformRng>(size, seed));
  return [=, bridge = BrownianBridge(size)] {
    std::vector<Points> points = shifted;
    std::array<double, 32> sums{};
    const double step = 1.0 / dates;
    for (int done = 0, count = 128;; done = count, count *= 2) {
#pragma omp parallel for
      for (std::size_t i = 0; i < sums.size(); ++i) {
        std::vector<double> normals(size);
        std::vector<double> steps(size);
        double sum = 0;
        for (int point = done; point < count; ++point) {
          const std::vector<double>& uniforms = points[i].nextSequence().value;
          std::transform(uniforms.begin(), uniforms.end(), normals.begin(),
                         InverseCumulativeNormal::standard_value);
          bridge.transform(normals.begin(), normals.end(), steps.begin());
          double level = 0;
          double logs = 0;
          for (const double z : steps) logs += level += 0.03 * step + 0.2 * std::sqrt(step) * z;
          sum += std::max(100 * std::exp(step * logs) - 100, 0.0);
        }
        sums[i] += sum;
      }
      double mean = 0;
      double squares = 0;
      for (const double sum : sums) mean += sum / count / 32;
      for (const double sum : sums) squares += (sum / count - mean) * (sum / count - mean);
      if (std::sqrt(squares / (32 * 31)) <= error) return mean;
    }
  };
}

}  // namespace quantlib
}  // namespace speed
