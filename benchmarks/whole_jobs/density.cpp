// A kernel density, and nearest neighbours.
#include "../../examples/jobs/density.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

using namespace clfold;

constexpr float bandwidth = 0.3F;

/// `total` gives the sum of the densities at a cloud's points.
speed::Work mean_density(bool on_gpu, double must, double (*total)(const density::Cloud&)) {
  const std::vector<float> points = density::normal_points(on_gpu ? 100'000 : 20'000);
  return {"mean_density",
          {{"bandwidth", bandwidth}},
          points,
          1e-6,
          [total, cloud = density::Cloud{Table(points)}] { return total(cloud) / cloud.size(); },
          [=] { return speed::peer::mean_density(points, bandwidth); },
          on_gpu ? "10^5 points" : "20,000 points",
          must};
}

const speed::Row by_over("kernel density", [](bool on_gpu) {
  return mean_density(on_gpu, 1.2, [](const density::Cloud& cloud) -> double {
    return Sum<float>{}(density::at_each_point(cloud, bandwidth));
  });
});

const speed::Row by_rows("kernel density, by rows", [](bool on_gpu) {
  return mean_density(on_gpu, 0.8, [](const density::Cloud& cloud) {
    const auto n = static_cast<std::size_t>(cloud.size());
    const Buffer<float> sums(device(), n);
    Sum<float>{}.rows_into(sums, indices(n, n), n, cloud.kernel(bandwidth));
    return cloud.scale(bandwidth) * Sum<float>{}(sums);
  });
});

const speed::Row nearest("nearest neighbours", [](bool on_gpu) -> speed::Work {
  constexpr int k = 10;
  const std::vector<float> points = density::normal_points(on_gpu ? 50'000 : 20'000);
  const auto ours = [cloud = density::Cloud{Table(points)}] {
    double total = 0;
    for (const auto& found : density::neighbours(cloud, k)) total += found.back().value;
    return total / cloud.size();
  };
  return {"neighbours",
          {{"k", k}},
          points,
          1e-6,
          ours,
          [=] { return speed::peer::neighbours(points, k); },
          on_gpu ? "50,000 points" : "20,000 points"};
});

}  // namespace
