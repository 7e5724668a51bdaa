// The time to a given accuracy: VEGAS in double against GSL's, and an Asian call against QuantLib.
#include <stdexcept>

#include "accuracy_peers.hpp"
#include "contest.hpp"
#include "support/asian.hpp"
#include "support/genz.hpp"

namespace speed {
namespace {

using namespace clfold;

template <Kind K>
Rivals vegas(const Device& device, const Problem& problem) {
  const auto f = [problem, a = Table(problem.a), u = Table(problem.u)](const auto& x) {
    const auto fold = [&](double start, const auto& step) {
      return loop(x.size(), start,
                  [&](auto i, auto state) { return step(state, x[i], a[i], u[i]); });
    };
    return integrand<K>(fold, static_cast<double>(x.size()), problem.phase);
  };
  const auto ours = [=, seed = std::uint64_t{0}]() mutable {
    const auto result = Integrate<double>{device}(f, Box::unit(problem.a.size()), Vegas{++seed},
                                                  {.relative = problem.tolerance}, 1U << 30U);
    if (!result.converged) throw std::runtime_error(result.reason());
    return result.value;
  };
  return {ours, [=] { return gsl::vegas(problem); }, problem.exact};
}

template <Kind K>
Rivals family(const Device& device) {
  std::mt19937 random(1);
  genz::Genz f(static_cast<genz::Family>(K), 6, random);
  const double exact = f.exact();
  if (K == Kind::discontinuous) std::fill(f.u.begin() + 2, f.u.end(), 1);
  return vegas<K>(device, {K, f.a, f.u, 2 * genz::pi * f.u[0], exact,
                           K == Kind::oscillatory || K == Kind::discontinuous ? 1e-3 : 1e-4});
}

template <Kind K>
auto peaks(genz::Peaks f, double tolerance) {
  return [=](const Device& device) {
    return vegas<K>(device, {K, std::vector(f.dimensions, std::sqrt(0.5) / f.width),
                             std::vector<double>(f.dimensions, f.centres[0]), 0,
                             f.exact() / f.height(), tolerance});
  };
}

Rivals asian_call(const Device& device) {
  constexpr asian::Call call;
  constexpr double error = 2e-4;
  const auto ours = [=, seed = std::uint64_t{0}]() mutable {
    return MonteCarlo<float>{device}(replicates(32, samples(1 << 24, Sobol{++seed})), call,
                                     {.absolute = error})
        .mean;
  };
  return {ours, quantlib::asian_call(call.dates, error), call.exact()};
}

bool enter_on(const std::string& device) {
  const auto against_gsl = [&](const char* work, auto prepare) {
    return Contest{device, std::string("VEGAS, ") + work, "GSL", device == "cpu" ? 3.0 : 0, 10,
                   prepare};
  };
  return enter(
      "Integrals",
      {
          against_gsl("6-D oscillatory to 1e-3", family<Kind::oscillatory>),
          against_gsl("6-D product peak to 1e-4", family<Kind::product_peak>),
          against_gsl("6-D corner peak to 1e-4", family<Kind::corner_peak>),
          against_gsl("6-D Gaussian to 1e-4", family<Kind::gaussian>),
          against_gsl("6-D continuous to 1e-4", family<Kind::continuous>),
          against_gsl("6-D discontinuous to 1e-3", family<Kind::discontinuous>),
          against_gsl("7-D peak of width 0.03 to 1e-3", peaks<Kind::gaussian>({7, 0.03F}, 1e-3)),
          against_gsl("6-D peak of width 0.02 to 1e-3", peaks<Kind::gaussian>({6, 0.02F}, 1e-3)),
          against_gsl("4-D diagonal peaks to 1e-3",
                      peaks<Kind::two_peaks>({4, 0.07F, {1.F / 3, 2.F / 3}, 1}, 1e-3)),
          {device, "Asian call, bridged Sobol to 2e-4", "QuantLib", device == "cpu" ? 3.0 : 0, 10,
           asian_call},
      });
}

const bool entered = enter_on("cpu") && enter_on("gpu");

}  // namespace
}  // namespace speed
