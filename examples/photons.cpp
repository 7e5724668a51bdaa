// Photons scatter in a slab until they leave it or are absorbed. Van de Hulst's tables give the
// shares that are reflected and transmitted. The same run tallies where the others are absorbed.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

constexpr float thickness = 2;  // In mean free paths.
constexpr float albedo = 0.9F;
constexpr float g = 0.75F;  // The mean cosine of a turn.
constexpr int layers = 40;

enum Fate : std::uint8_t { reflected, transmitted, absorbed, fates };

struct Photon {
  Value<float> depth = 0;
  Value<float> cosine = 1;  // Of the angle to the slab's normal.
  Mask is_absorbed = false;

  [[nodiscard]] Mask is_inside() const { return (depth >= 0) & (depth <= thickness); }
};

/// Turns by an angle from Henyey and Greenstein's phase function.
Value<float> scattered(const Value<float>& cosine, auto& rng) {
  const auto ratio = (1 - g * g) / (1 - g + 2 * g * rng.uniform());
  const auto turn = (1 + g * g - ratio * ratio) / (2 * g);
  return cosine * turn +
         sqrt(abs((1 - cosine * cosine) * (1 - turn * turn))) * cospi(rng.uniform());
}

constexpr auto follow = [](auto& rng, auto& by_fate, auto& by_layer) {
  const Photon end = loop_while(
      10'000, Photon{},
      [](const Photon& photon) { return photon.is_inside() & !photon.is_absorbed; },
      [&](auto /*step*/, Photon photon) {
        photon.depth += photon.cosine * rng.exponential();
        photon.is_absorbed = rng.uniform() > albedo;
        photon.cosine = scattered(photon.cosine, rng);
        return photon;
      });
  by_fate.add(select(end.is_inside(), +absorbed, select(end.depth < 0, +reflected, +transmitted)));
  branch(end.is_inside(), [&] {
    by_layer.add(min(cast<int>(end.depth * (layers / thickness)), layers - 1), layers / thickness);
  });
};

/// Each layer's absorption for a unit of depth, with a bar of two standard errors either way.
void draw(const std::vector<Estimate<float>>& profile, const std::string& path) {
  const float top =
      std::ceil(50 * std::ranges::max(profile, {}, &Estimate<float>::mean).mean + 0.5F) / 50;
  const auto height = [&](float value) { return 340 - 300 * value / top; };
  std::ofstream svg(path);
  svg << R"(<svg xmlns="http://www.w3.org/2000/svg" width="700" height="400" font-family="sans-serif" font-size="13">
<rect width="700" height="400" fill="white"/><path d="M60 40V340H660" fill="none" stroke="black"/>
<text x="60" y="24">Share of photons absorbed in a unit of depth, with two standard errors</text>
<text x="360" y="384" text-anchor="middle">depth, in mean free paths</text>
)";
  for (const float tick : {0.F, 0.25F, 0.5F, 0.75F, 1.F}) {
    svg << R"(<text text-anchor="middle" y="360" x=")" << 60 + 600 * tick << "\">"
        << tick * thickness << R"(</text><text text-anchor="end" x="54" y=")"
        << height(tick * top) + 4 << "\">" << tick * top << "</text>\n";
  }
  float x = 60 + 300.F / layers;
  for (const Estimate<float>& layer : profile) {
    const float low = height(layer.mean - 2 * layer.standard_error);
    svg << R"(<circle fill="#2f7ebc" r="2" cx=")" << x << R"(" cy=")" << height(layer.mean)
        << R"("/><path stroke="#2f7ebc" d="M)" << x - 3 << ' ' << low << "h6m-3 0V"
        << height(layer.mean + 2 * layer.standard_error) << "m-3 0h6\"/>\n";
    x += 600.F / layers;
  }
  if (!(svg << "</svg>\n").flush()) throw std::runtime_error("cannot write \"" + path + "\"");
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Follows photons through a scattering slab."};
  const example::Flags flags(app);
  std::uint64_t count = 100'000'000;
  example::add_count(app, "--photons", count, "Photons to follow");
  std::string picture;
  app.add_option("--svg", picture, "Draw the absorption profile in this file")->type_name("FILE");
  return example::run(app, argc, argv, [&] {
    const Target target = flags.target();
    example::Session session;
    const Tally<float> tally{target, session.options({flags.checkpoint, flags.interval})};
    const auto [shares, profile] =
        tally.estimate(samples(count, Philox{1}), {+fates, layers}, follow);
    if (!picture.empty()) draw(profile, picture);
    // The table has five decimals.
    bool agree = example::compare("reflected", shares[reflected], 0.09739, 5e-6);
    agree &= example::compare("transmitted", shares[transmitted], 0.66096, 5e-6);
    agree &= example::compare("absorbed", shares[absorbed], 1 - 0.09739 - 0.66096, 1e-5);
    return agree ? 0 : example::failure_status;
  });
}
