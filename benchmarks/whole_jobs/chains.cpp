// Markov chains on a logistic regression, with recorded draws and R-hat.
#include "../../examples/jobs/chains.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

using speed::features;

constexpr auto by_loop = [](int count, auto term) {
  return clfold::loop(count, 0.F, [&](auto j, auto sum) { return sum + term(j); });
};

speed::Work logistic_chains(const auto& method, const auto& sum, bool on_gpu, int steps, int leaps,
                            double must) {
  const chains::Plan plan{on_gpu ? 4096 : 256, steps / 2, steps / 2, 0.1F};
  const std::vector<float> data = chains::logistic_data<features>(1000);
  const auto log_density = chains::logistic<features>(clfold::Table(data), sum);
  const auto ours = [=] {
    double total = 0;
    for (const chains::Summary& summary :
         chains::summarise(chains::sample<features>(log_density, method, plan), plan))
      total += summary.mean + summary.r_hat;
    return total;
  };
  const speed::ChainPlan same{plan.chains, plan.warm_up, plan.draws,
                              plan.spread, method.step,  leaps};
  return {"logistic_chains",
          {{"chains", plan.chains},
           {"warm_up", plan.warm_up},
           {"draws", plan.draws},
           {"spread", plan.spread},
           {"step", method.step},
           {"leaps", leaps}},
          data,
          4 / std::sqrt(plan.chains),
          ours,
          [=] { return speed::peer::logistic_chains(data, same); },
          speed::counted(static_cast<std::size_t>(plan.chains)) + " chains",
          must};
}

constexpr chains::Metropolis walk{0.06F};
constexpr chains::Hamiltonian leapfrog{0.03F, 5};

const speed::Row metropolis("Metropolis chains", [](bool on_gpu) {
  return logistic_chains(walk, chains::by_over, on_gpu, 500, 0, 1.3);
});
const speed::Row looped("Metropolis chains, by loop", [](bool on_gpu) {
  return logistic_chains(walk, by_loop, on_gpu, 500, 0, 0.15);
});
const speed::Row hamiltonian("Hamiltonian chains", [](bool on_gpu) {
  return logistic_chains(leapfrog, chains::by_over, on_gpu, 100, leapfrog.leaps, 0);
});

}  // namespace
