// Samples two posteriors by Metropolis and by Hamiltonian steps, and checks their means and R-hat.
#include "jobs/chains.hpp"

#include <array>
#include <clfold/clfold.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

constexpr std::array<float, 8> effects{28, 8, -3, 7, -1, 1, 18, 12};
constexpr std::array<float, 8> errors{15, 10, 16, 11, 9, 11, 10, 18};

/// Eight schools, non-centred: mu is normal(0, 5), tau is half-Cauchy(0, 5), and school j has the
/// effect mu + tau z[j]. A point is mu / 5, log tau, and the eight z.
constexpr auto eight_schools = [](auto q) {
  const auto tau = exp(q[1]);
  auto total = q[1] - log1p(tau * tau / 25) - q[0] * q[0] / 2;
  for (std::size_t j = 0; j < effects.size(); ++j) {
    const auto miss = (5 * q[0] + tau * q[2 + j] - effects[j]) / errors[j];
    total -= (miss * miss + q[2 + j] * q[2 + j]) / 2;
  }
  return total;
};

bool check(const char* name, const chains::Summary& summary, double known, double slack = 0) {
  const bool mixed = summary.r_hat < 1.05;
  std::printf("R-hat %.3f%s  ", summary.r_hat, mixed ? "" : " NOT MIXED");
  return example::compare(name, summary.mean, summary.standard_error, known, slack) && mixed;
}

/// The known means are those of posteriordb.
bool check_schools(const auto& method, const chains::Plan& plan) {
  const Buffer<float> draws = chains::sample<10>(eight_schools, method, plan);
  const auto unscaled = [&](auto x, auto i) {
    return select(i / plan.draws % 10 == 1, exp(x), 5 * x);
  };
  const auto summaries =
      chains::summarise(Transform<float>{}(zip(draws, indices(draws.size())), unscaled), plan);
  const bool mu = check("mu", summaries[0], 4.41, 0.03);
  return check("tau", summaries[1], 3.60, 0.03) && mu;
}

/// With two coefficients, a grid gives the known means.
bool check_logistic(const auto& method, const chains::Plan& plan) {
  const auto log_density =
      chains::logistic<2>(Table(chains::logistic_data<2>(100)), chains::by_over);
  const auto [mass, first, second] = Sum<float>{}(indices(100, 100), [&](auto i, auto j) {
    const chains::Point<2> b{0.04F * i - 1.5F, 0.04F * j - 1.5F};
    const auto weight = exp(log_density(b) - log_density(chains::Point<2>{0.5F, 0.5F}));
    return std::array{weight, weight * b[0], weight * b[1]};
  });
  const auto summaries = chains::summarise(chains::sample<2>(log_density, method, plan), plan);
  const bool agree = check("logistic b0", summaries[0], first / mass);
  return check("logistic b1", summaries[1], second / mass) && agree;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Runs Markov chains on the eight schools and on a logistic regression."};
  int count = 128;
  app.add_option("--chains", count, "Chains of each kind")
      ->check(CLI::Range(2, 100'000))
      ->capture_default_str();
  return example::run(app, argc, argv, [&] {
    std::printf("Metropolis\n");
    bool agree = check_schools(chains::Metropolis{0.7F}, {count, 1000, 6000, 1});
    agree = check_logistic(chains::Metropolis{0.4F}, {count, 200, 1000, 1}) && agree;
    std::printf("Hamiltonian\n");
    agree = check_schools(chains::Hamiltonian{0.25F, 8}, {count, 200, 1000, 1}) && agree;
    agree = check_logistic(chains::Hamiltonian{0.1F, 4}, {count, 100, 400, 1}) && agree;
    return agree ? 0 : example::failure_status;
  });
}
