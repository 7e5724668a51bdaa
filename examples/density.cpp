// Finds a kernel density and the nearest neighbours of each point, and checks some by plain loops.
#include "jobs/density.hpp"

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <numbers>
#include <vector>

#include "support/example.hpp"

int main(int argc, char** argv) {
  CLI::App app{"Estimates the density of normal points in three dimensions, at each of them."};
  constexpr int k = 10;
  int count = 20'000;
  app.add_option("--points", count, "Points")
      ->check(CLI::Range(k, 10'000'000))
      ->capture_default_str();
  return example::run(app, argc, argv, [&] {
    constexpr float bandwidth = 0.3F;
    const std::vector<float> x = density::normal_points(count);
    const density::Cloud cloud{clfold::Table(x)};
    const std::vector<float> densities = density::at_each_point(cloud, bandwidth).to_vector();
    const auto nearest = density::neighbours(cloud, k);
    std::printf("point 0 has the density %.5f, and its nearest neighbour is %.3f away\n",
                densities[0], std::sqrt(nearest[0][1].value));

    const std::size_t n = densities.size();
    int wrong = 0;
    for (std::size_t i = 0; i < n; i += n / k) {
      std::vector<double> distances(n);
      double sum = 0;
      for (std::size_t j = 0; j < n; ++j) {
        distances[j] = std::hypot(x[i] - x[j], x[n + i] - x[n + j], x[2 * n + i] - x[2 * n + j]);
        sum += std::exp(-std::pow(distances[j] / bandwidth, 2) / 2);
      }
      const double known = sum / count / std::pow(std::sqrt(2 * std::numbers::pi) * bandwidth, 3);
      wrong += std::fabs(densities[i] - known) <= 1e-5 * known ? 0 : 1;
      std::vector<double> least(k);
      std::ranges::partial_sort_copy(distances, least);
      for (std::size_t m = 0; m < k; ++m)
        wrong += std::fabs(distances[nearest[i][m].index] - least[m]) <= 1e-6 ? 0 : 1;
    }
    std::printf("%d differ from plain loops\n", wrong);
    return wrong == 0 ? 0 : example::failure_status;
  });
}
