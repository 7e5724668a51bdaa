// A bootstrap particle filter with systematic resampling.
#pragma once

#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

namespace particles {

using namespace clfold;

/// The logarithm of the likelihood of `seen`. `model.start(rng)` and `model.move(rng, x)` draw a
/// hidden state, and `model.log_density(y, x)` weighs an observation of it.
template <class Model>
double log_likelihood(const Model& model, const std::vector<float>& seen, int count) {
  Buffer<float> states =
      Transform<float>{}(samples(count, Philox{0}), [&](auto& rng) { return model.start(rng); });
  Buffer<float> moved(device(), states.size());
  const Buffer<float> cdf(device(), states.size());
  const Buffer<float> log_sums(device(), seen.size());
  std::mt19937 offsets(1);
  const Queue queue;  // No step waits for the device.
  for (std::uint64_t step = 0; step < seen.size(); ++step) {
    const auto log_weight = [model, y = seen[step]](auto x) { return model.log_density(y, x); };
    const Buffer<float> log_sum = log_sums.slice(step, 1);
    reduce_into(queue, log_sum, Reduce<float, auto_width, op::LogSumExp>{}, states, log_weight);

    const auto weight = [=](auto x) { return exp(log_weight(x) - log_sum[0]); };
    reduce_into(queue, cdf, Scan<float>{}, states, weight);
    const float offset = std::uniform_real_distribution<float>{}(offsets);
    const auto offspring = [=](auto& rng) {
      const auto level = (cast<float>(rng.index()) + offset) / count;
      return model.move(rng, states[min(search(cdf, level), count - 1)]);
    };
    reduce_into(queue, moved, Transform<float>{}, samples(count, Philox{step + 1}), offspring);
    std::swap(states, moved);
  }
  double total = 0;
  for (const float log_sum : queue.read(log_sums).get()) total += log_sum - std::log(count);
  return total;
}

/// x' = memory x + a standard normal, seen with a normal error of deviation `noise`.
struct LinearGaussian {
  float memory = 0.9F;
  float noise = 1;

  auto start(auto& rng) const { return rng.normal(); }
  auto move(auto& rng, auto x) const { return memory * x + rng.normal(); }
  [[nodiscard]] auto log_density(float y, auto x) const {
    const auto z = (y - x) * (1 / noise);
    return -0.5F * z * z - std::log(noise * std::sqrt(2 * std::numbers::pi_v<float>));
  }

  /// One run of the model.
  [[nodiscard]] std::vector<float> observations(int steps) const {
    const auto run = [&](auto& rng, auto& row) {
      loop(steps, start(rng), [&](auto step, auto x) {
        row.set(step, x + noise * rng.normal());
        return move(rng, x);
      });
    };
    return Transform<float>{}.rows(samples(1, Threefry{1}), steps, run).to_vector();
  }
};

}  // namespace particles
