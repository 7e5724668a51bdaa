// Samples that go their own ways, and many results from one simulation.
#include <numeric>

#include "contest.hpp"
#include "peers.hpp"

namespace speed {
namespace {

using namespace clfold;

struct Photon {
  Value<float> depth, cosine;
  Mask is_on_its_way;
};

/// `rows` go through the loop together; with 1, no lane is refilled.
Run photons(const Device& device, std::int64_t count, unsigned rows = 0) {
  const auto transmitted = [](auto& rng) {
    const Photon end = loop_while(
        10'000, Photon{0, 1, true}, [](const Photon& photon) { return photon.is_on_its_way; },
        [&](auto /*step*/, const Photon& photon) {
          const auto depth = fma(photon.cosine, rng.exponential(), photon.depth);
          const Mask survives = rng.uniform() < Slab::albedo;
          const auto ratio = Slab::numerator / fma(rng.uniform(), 2 * Slab::g, 1 - Slab::g);
          const auto turn = fma(ratio * ratio, -Slab::scale, Slab::offset);
          const auto sines = sqrt(abs(fma(-turn, turn, 1) * fma(-photon.cosine, photon.cosine, 1)));
          const auto cosine = fma(sines, cospi(rng.uniform()), photon.cosine * turn);
          return Photon{depth, cosine, survives & (depth >= 0) & (depth <= Slab::thickness)};
        });
    return cast<float>(end.depth > Slab::thickness);
  };
  const Sum<float> sum{device, {.launch = {.unroll = rows}}};
  return [=] { return sum(samples(count, Philox{1}), transmitted) / static_cast<double>(count); };
}

constexpr auto mean_price = [](auto& rng) {
  return loop(Market::days, std::array{0.F, 0.F},
              [&](auto /*day*/, auto state) {
                const auto next =
                    state[0] + fma(Market::daily_sigma, rng.normal(), Market::daily_drift);
                return std::array{next, state[1] + exp(next)};
              })[1] *
         (Market::spot / Market::days);
};

Rivals ladder(const Device& device, std::int64_t paths) {
  std::vector<float> strikes(200);
  std::iota(strikes.begin(), strikes.end(), 1.F);
  const MonteCarlo<float> estimator{device};
  const auto source = samples(paths, Philox{1});
  return {
      .ours =
          [=, table = Table(strikes)] {
            const auto call = [&](auto price, auto k) { return max(price - table[k], 0); };
            return estimator.sweep(source, 200, mean_price, call)[99].mean;
          },
      .peer =
          [=] {
            return estimator(source, [](auto& rng) { return max(mean_price(rng) - 100, 0); }).mean;
          },
      .is_own_peer = true};
}

constexpr std::int64_t cpu_photons = 1 << 25;
constexpr std::int64_t gpu_photons = 1 << 28;
constexpr const char* slab = "photons in a slab";
constexpr const char* refilling = "photons in a slab, the gain from refilling lanes";

const bool entered = enter(
    "Monte Carlo",
    {
        {"cpu", slab, "Random123 with OpenMP, vectorised and refilled", 2, 4,
         [](const Device& on) {
           return Rivals{photons(on, cpu_photons),
                         [] { return openmp::photons_in_lanes(cpu_photons); }, Slab::transmittance};
         }},
        {"cpu", slab, "Random123 with OpenMP, one at a time", 2, 4,
         [](const Device& on) {
           return Rivals{photons(on, cpu_photons), [] { return openmp::photons(cpu_photons); },
                         Slab::transmittance};
         }},
        {"cpu", refilling, "clfold without refilling", 0, 0,
         [](const Device& on) {
           return Rivals{.ours = photons(on, cpu_photons),
                         .peer = photons(on, cpu_photons, 1),
                         .is_own_peer = true};
         }},
        {"cpu", "200 strikes on 10^6 Asian paths", "one strike", 0.4, 0.7,
         [](const Device& on) { return ladder(on, 1'000'000); }},
        {"gpu", refilling, "clfold without refilling", 0, 0,
         [](const Device& on) {
           return Rivals{.ours = photons(on, gpu_photons),
                         .peer = photons(on, gpu_photons, 1),
                         .is_own_peer = true};
         }},
        {"gpu", "200 strikes on 10^6 Asian paths", "one strike", 0.4, 0.7,
         [](const Device& on) { return ladder(on, 1'000'000); }},
        {"gpu", "200 strikes on 10^7 Asian paths", "one strike", 0.4, 0.7,
         [](const Device& on) { return ladder(on, 10'000'000); }},
#ifdef CLFOLD_CUDA_PEERS
        {"gpu", slab, "cuRAND with CUB, refilled", 0.7, 1,
         [](const Device& on) {
           return Rivals{photons(on, gpu_photons), cuda::photons_refilled(gpu_photons),
                         Slab::transmittance};
         }},
        {"gpu", slab, "cuRAND with CUB, one at a time", 0.7, 1,
         [](const Device& on) {
           return Rivals{photons(on, gpu_photons), cuda::photons(gpu_photons), Slab::transmittance};
         }},
#endif
    });

}  // namespace
}  // namespace speed
