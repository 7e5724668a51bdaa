// The work of the contests as other libraries do it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace speed {

/// Does the work once, on data that is already on its device, and returns the result.
using Run = std::function<double()>;

/// A call on a stock at 100, struck at 100, for one year at 5% interest and 20% volatility.
struct Market {
  static constexpr float spot = 100;
  static constexpr float strike = 100;
  static constexpr float drift = 0.03F;
  static constexpr float sigma = 0.2F;
  static constexpr int days = 252;
  static constexpr float daily_drift = drift / days;
  static constexpr float daily_sigma = 0.012598816F;  // sigma / sqrt(days)
};

/// Photons that scatter by Henyey and Greenstein's law. The result is the share that gets through.
struct Slab {
  static constexpr float thickness = 2;
  static constexpr float albedo = 0.9F;
  static constexpr float g = 0.75F;
  // A turn's cosine is offset - scale (numerator / (1 - g + 2 g u))^2.
  static constexpr float numerator = 1 - g * g;
  static constexpr float scale = 1 / (2 * g);
  static constexpr float offset = (1 + g * g) * scale;
  static constexpr double transmittance = 0.66096;  // From van de Hulst's tables.
};

// Monte Carlo work takes four words or normals from each sample, and returns the mean.
namespace openmp {
bool has_avx512();
double sum(const std::vector<float>& values);
double sum(const std::vector<double>& values);
double sum_of_squares(const std::vector<float>& values);
/// Returns the square of the residual.
double conjugate_gradients(int side, int steps);
double pi(std::int64_t steps);
double circle(std::int64_t samples);
double european_call(std::int64_t samples);
double asian_call(std::int64_t paths);
double photons(std::int64_t count);
double photons_in_lanes(std::int64_t count);
/// 256 bins on [0, 1]; returns the count of bin 128.
double histogram(const std::vector<float>& values);
}  // namespace openmp

namespace cuda {
Run sum(const std::vector<float>& values);
Run sum(const std::vector<double>& values);
/// `values` must outlive the run.
Run copy_from_host(const std::vector<float>& values);
Run copy(const std::vector<float>& values);
Run pi(int steps);
Run circle(std::int64_t samples);
Run european_call(std::int64_t samples);
Run asian_call(std::int64_t paths);
Run photons(std::int64_t count);
Run photons_refilled(std::int64_t count);
Run histogram(const std::vector<float>& values);
}  // namespace cuda

/// Seeded multiples of 2^-24 in [0, 1), of which a double holds the sum of 2^29 exactly.
template <class T>
std::vector<T> uniform_values(std::size_t count) {
  std::vector<T> values(count);
  std::uint64_t state = 1;
  for (T& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>(static_cast<int>(state >> 40U)) * T{0x1p-24};
  }
  return values;
}

}  // namespace speed
