// The whole jobs in plain C++ with OpenMP. Each returns the number that its row compares.
#pragma once

#include <vector>

namespace speed {

inline constexpr int features = 10;

struct ChainPlan {
  int chains, warm_up, draws;
  float spread, step;
  int leaps;  ///< 0 for Metropolis steps.
};

}  // namespace speed

namespace speed::peer {

/// Spot 36, strike 40, rate 6%, volatility 0.2, one year.
double american_put(int paths, int dates);
double particle_filter(const std::vector<float>& seen, int count, float memory, float noise);

/// The sum of all parameters' means and R-hats.
double logistic_chains(const std::vector<float>& table, const ChainPlan& plan);

double mean_density(const std::vector<float>& points, float bandwidth);
/// The mean squared distance to the `k`th nearest, of a multiple of 16 points.
double neighbours(const std::vector<float>& points, int k);

/// The standard deviation of the resampled means.
double bootstrap(const std::vector<float>& data, int count);
double paired_p_value(std::vector<float> differences, int count);

/// `paths` is a multiple of 32.
double lorenz_mean(int paths, float end, float tolerance);
/// The mean of all quantiles.
double lorenz_bands(int paths, int times, float interval, float tolerance);

}  // namespace speed::peer
