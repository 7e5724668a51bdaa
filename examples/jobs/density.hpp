// A Gaussian kernel density at each point of a cloud, and each point's nearest neighbours.
#pragma once

#include <clfold/clfold.hpp>
#include <cmath>
#include <numbers>
#include <vector>

namespace density {

using namespace clfold;

/// Points in three dimensions: all x, then all y, then all z.
struct Cloud {
  Table<float> coordinates;

  [[nodiscard]] int size() const { return static_cast<int>(coordinates.size() / 3); }

  [[nodiscard]] Value<float> squared_distance(auto i, auto j) const {
    Value<float> square = 0;
    for (int d = 0; d < 3; ++d) {
      const auto apart = coordinates[i + d * size()] - coordinates[j + d * size()];
      square = fma(apart, apart, square);
    }
    return square;
  }

  /// What point `j` adds to the density at point `i`, before `scale`.
  [[nodiscard]] auto kernel(float bandwidth) const {
    const float rate = -std::numbers::log2e_v<float> / (2 * bandwidth * bandwidth);
    return [this, rate](auto i, auto j) { return exp2(rate * squared_distance(i, j)); };
  }

  [[nodiscard]] double scale(float bandwidth) const {
    return std::pow(2 * std::numbers::pi * bandwidth * bandwidth, -1.5) / size();
  }
};

inline Buffer<float> at_each_point(const Cloud& cloud, float bandwidth) {
  const auto kernel = cloud.kernel(bandwidth);
  return Transform<float>{}(indices(cloud.size()), [&](auto i) {
    return cloud.scale(bandwidth) *
           Sum<float>::over(cloud.size(), [&](auto j) { return kernel(i, j); });
  });
}

/// For each point its `k` nearest, from itself on, with their squared distances.
inline std::vector<std::vector<Extreme<float>>> neighbours(const Cloud& cloud, int k) {
  const auto distance = [&](auto i, auto j) { return cloud.squared_distance(i, j); };
  return BottomK<float>{}.rows(indices(cloud.size(), cloud.size()), cloud.size(), distance, k);
}

inline std::vector<float> normal_points(int count) {
  const auto draw = [](auto& rng) { return rng.normal(); };
  return Transform<float>{}(samples(3 * count, Philox{1}), draw).to_vector();
}

}  // namespace density
