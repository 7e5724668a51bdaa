// Lloyd's k-means with 32 clusters, until no centre moves. Each step is one tally, whose sums are
// exact, so every device takes the same steps to the same bits.
#include <array>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <tuple>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

constexpr int clusters = 32;

struct Centres {
  std::vector<float> x;
  std::vector<float> y;
  int steps = 0;

  bool operator==(const Centres&) const = default;
};

/// Blobs of width 0.2 at the whole points of an 8 by 4 grid.
constexpr auto point = [](auto& rng) {
  const auto blob = rng.index() % clusters;
  const auto x = blob % 8 + 0.2 * rng.normal();
  const auto y = blob / 8 + 0.2 * rng.normal();
  return std::array{x, y};
};

Centres cluster(const Device& device, std::uint64_t count) {
  const auto [xs, ys] = Transform<float>{device}(samples(count, Philox{1}), point);
  Centres centres{xs.slice(0, clusters).to_vector(), ys.slice(0, clusters).to_vector()};
  for (Centres before; centres.x != before.x || centres.y != before.y; ++centres.steps) {
    before = centres;
    const Table centre_x(centres.x);
    const Table centre_y(centres.y);
    const auto assign = [&](auto x, auto y, auto& sum_x, auto& sum_y) {
      const auto closer = [&](auto k, auto best) {
        const auto across = x - centre_x[k];
        const auto up = y - centre_y[k];
        const auto distance = across * across + up * up;
        return select(distance < std::get<0>(best), std::tuple{distance, cast<int>(k)}, best);
      };
      const auto start = std::tuple{std::numeric_limits<float>::infinity(), 0};
      const auto nearest = std::get<1>(loop(clusters, start, closer));
      sum_x.add(nearest, x);
      sum_y.add(nearest, y);
    };
    const auto [x, y] = Tally<float>{device}(zip(xs, ys), {clusters, clusters}, assign);
    for (std::size_t k = 0; k < clusters; ++k) {
      if (x.counts[k] == 0) continue;
      centres.x[k] = x.sums[k] / static_cast<float>(x.counts[k]);
      centres.y[k] = y.sums[k] / static_cast<float>(y.counts[k]);
    }
  }
  return centres;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Finds 32 clusters on each device, and compares the bits."};
  std::uint64_t count = 4'000'000;
  example::add_count(app, "--points", count, "Points to cluster");
  return example::run(app, argc, argv, [&] {
    std::vector<Device> all = devices("all");
    if (all.size() == 1 && all[0].info().max_sub_devices > 1) all.push_back(all[0].split(2)[0]);
    std::vector<Centres> found;
    for (const Device& device : all) {
      const double seconds = example::seconds_of([&] { found.push_back(cluster(device, count)); });
      std::printf("%s: %d steps in %.2f s, %s\n", device.name().c_str(), found.back().steps,
                  seconds, found.back() == found[0] ? "the same bits" : "OTHER BITS");
      if (found.back() != found[0]) return example::failure_status;
    }
    double farthest = 0;
    for (std::size_t k = 0; k < clusters; ++k) {
      const std::size_t row = k / 8;
      farthest = std::fmax(farthest, std::hypot(found[0].x[k] - static_cast<double>(k % 8),
                                                found[0].y[k] - static_cast<double>(row)));
    }
    std::printf("every centre is within %.4f of its blob's\n", farthest);
    return farthest < 0.05 ? 0 : example::failure_status;
  });
}
