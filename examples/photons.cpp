// Photons scatter in a slab until they leave it or are absorbed. Van de Hulst's tables give the
// shares that are reflected and transmitted.
#include <array>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>

#include "support/example.hpp"

namespace {

using namespace clfold;

constexpr float thickness = 2;  // In mean free paths.
constexpr float albedo = 0.9F;
constexpr float g = 0.75F;  // The mean cosine of a turn.

struct Photon {
  Value<float> depth = 0;
  Value<float> cosine = 1;  // Of the angle to the slab's normal.
  Mask absorbed = false;

  [[nodiscard]] Mask is_inside() const { return (depth >= 0) & (depth <= thickness); }
};

/// Turns by an angle from Henyey and Greenstein's phase function.
Value<float> scattered(const Value<float>& cosine, auto& rng) {
  const auto ratio = (1 - g * g) / (1 - g + 2 * g * rng.uniform());
  const auto turn = (1 + g * g - ratio * ratio) / (2 * g);
  return cosine * turn +
         sqrt(abs((1 - cosine * cosine) * (1 - turn * turn))) * cospi(rng.uniform());
}

constexpr auto fate = [](auto& rng) {
  const Photon end = loop_while(
      10'000, Photon{}, [](const Photon& photon) { return photon.is_inside() & !photon.absorbed; },
      [&](auto /*step*/, Photon photon) {
        photon.depth += photon.cosine * rng.exponential();
        photon.absorbed = rng.uniform() > albedo;
        photon.cosine = scattered(photon.cosine, rng);
        return photon;
      });
  return std::array{end.depth<0, end.depth> thickness};
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only from a mistaken flag.
  CLI::App app{"Follows photons through a scattering slab."};
  const example::Flags flags(app);
  std::uint64_t count = 100'000'000;
  example::add_count(app, "--photons", count, "Photons to follow");
  return example::run(app, argc, argv, [&] {
    const Target target = flags.target();
    example::Session session;
    const MonteCarlo<float> estimator{target, session.options({flags.checkpoint, flags.interval})};
    const auto [reflected, transmitted] = estimator(samples(count, Philox{1}), fate);
    // The table has five decimals.
    const bool first = example::compare("reflected", reflected, 0.09739, 5e-6);
    return example::compare("transmitted", transmitted, 0.66096, 5e-6) && first
               ? 0
               : example::failure_status;
  });
}
