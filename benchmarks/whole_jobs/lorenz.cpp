// An ensemble of ODEs with adaptive steps.
#include "../../examples/jobs/lorenz.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

constexpr float tolerance = 1e-6F;

const speed::Row ends("Lorenz paths with adaptive steps", [](bool on_gpu) -> speed::Work {
  constexpr float end = 4;
  const int paths = on_gpu ? 1 << 22 : 1 << 18;
  return {"lorenz_mean",
          {{"paths", paths}, {"end", end}, {"tolerance", tolerance}},
          {},
          50 / std::sqrt(paths),
          [=] { return lorenz::mean_height(paths, end, tolerance).mean; },
          [=] { return speed::peer::lorenz_mean(paths, end, tolerance); },
          on_gpu ? "2^22 paths" : "2^18 paths",
          13};
});

const speed::Row bands("Lorenz paths, with quantiles at 20 times", [](bool on_gpu) -> speed::Work {
  constexpr int times = 20;
  constexpr float interval = 0.2F;
  const int paths = on_gpu ? 1 << 20 : 1 << 17;
  const auto ours = [=] {
    double total = 0;
    for (const auto& band : lorenz::bands(paths, times, interval, tolerance))
      for (const float quantile : band) total += quantile;
    return total / (3 * times);
  };
  return {"lorenz_bands",
          {{"paths", paths}, {"times", times}, {"interval", interval}, {"tolerance", tolerance}},
          {},
          10 / std::sqrt(paths),
          ours,
          [=] { return speed::peer::lorenz_bands(paths, times, interval, tolerance); },
          on_gpu ? "2^20 paths" : "2^17 paths"};
});

}  // namespace
