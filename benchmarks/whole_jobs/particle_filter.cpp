// A particle filter.
#include "../../examples/jobs/particle_filter.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

const speed::Row filter("particle filter", [](bool /*on_gpu*/) -> speed::Work {
  constexpr int count = 100'000;
  const particles::LinearGaussian model;
  const std::vector<float> seen = model.observations(200);
  return {"particle_filter",
          {{"count", count}, {"memory", model.memory}, {"noise", model.noise}},
          seen,
          0.4,
          [=] { return particles::log_likelihood(model, seen, count); },
          [=] { return speed::peer::particle_filter(seen, count, model.memory, model.noise); },
          "",
          0.6};
});

}  // namespace
