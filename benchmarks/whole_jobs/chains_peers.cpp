// Markov chains with OpenMP: a thread takes a chain, and vectors run along the table's rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <vector>

#include "../support/seeded.hpp"
#include "draws.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

constexpr std::size_t dimensions = features;
using Point = std::array<float, dimensions>;

/// Each pass is a loop of its own, since a call of a vector function spills all registers.
class Logistic {
 public:
  explicit Logistic(const std::vector<float>& table)
      : rows_(table.size() / dimensions), stride_((rows_ + 15) / 16 * 16) {
    for (std::size_t d = 0; d < dimensions; ++d)
      std::copy_n(&table[d * rows_], rows_, &table_[d * stride_]);
  }

  float log_density(const Point& b) {
    const float* score = scores(b);
    float total = 0;
    for (std::size_t j = 0; j < stride_; ++j) {
      const float term = std::min(score[j], 0.F) - std::log(1 + std::exp(-std::fabs(score[j])));
      total += term;
    }
    total +=
        static_cast<float>(stride_ - rows_) * std::numbers::ln2_v<float>;  // The rows of zeros.
    for (const float part : b) total -= part * part / 2;
    return total;
  }

  Point gradient(const Point& b) {
    float* weight = scores(b);
    for (std::size_t j = 0; j < stride_; ++j) weight[j] = 1 / (1 + std::exp(weight[j]));
    Point slopes{};
    for (std::size_t j = 0; j < stride_; ++j)
      for (std::size_t d = 0; d < dimensions; ++d) slopes[d] += weight[j] * table_[d * stride_ + j];
    for (std::size_t d = 0; d < dimensions; ++d) slopes[d] -= b[d];
    return slopes;
  }

 private:
  float* scores(Point b) {
    float* out = scores_.data();
    const float* x = table_.data();
#pragma omp simd
    for (std::size_t j = 0; j < stride_; ++j) {
      float score = 0;
#pragma GCC unroll 16
      for (std::size_t d = 0; d < dimensions; ++d) score += x[d * stride_ + j] * b[d];
      out[j] = score;
    }
    return out;
  }

  std::size_t rows_;
  std::size_t stride_;
  Aligned<float> table_ = Aligned<float>(dimensions * stride_);
  Aligned<float> scores_ = Aligned<float>(stride_);
};

/// Moves `q`, and returns what that adds to the logarithm of the acceptance ratio.
float propose(Logistic& model, const ChainPlan& plan, Point& q, Point p) {
  const auto drift = [&](float time) {
    for (std::size_t d = 0; d < dimensions; ++d) q[d] += time * p[d];
  };
  if (plan.leaps == 0) drift(plan.step);
  float lost = 0;
  for (const float part : p) lost += part * part / 2;
  for (int leap = 0; leap < plan.leaps; ++leap) {
    drift(plan.step / 2);
    const Point slopes = model.gradient(q);
    for (std::size_t d = 0; d < dimensions; ++d) p[d] += plan.step * slopes[d];
    drift(plan.step / 2);
  }
  for (const float part : p) lost -= part * part / 2;
  return lost;
}

void run_chain(Logistic& model, const ChainPlan& plan, std::size_t chain, float* row) {
  Draws draws(chain);
  Draws::Reals normals;
  std::size_t used = Draws::batch;
  const auto normal = [&] {
    if (used == Draws::batch) {
      normals = draws.normals();
      used = 0;
    }
    return normals[used++];
  };
  Point at;
  for (float& part : at) part = plan.spread * normal();
  float height = -std::numeric_limits<float>::max() / 2;
  for (int step = -plan.warm_up; step < plan.draws; ++step) {
    Point push;
    for (float& part : push) part = normal();
    Point next = at;
    const float correction = propose(model, plan, next, push);
    const float next_height = model.log_density(next);
    const float u = normal();
    const float v = normal();
    if (next_height - height + correction > -(u * u + v * v) / 2) {  // An exponential variate.
      at = next;
      height = next_height;
    }
    for (int d = 0; d < features && step >= 0; ++d)
      row[d * plan.draws + step] = at[static_cast<std::size_t>(d)];
  }
}

}  // namespace

double logistic_chains(const std::vector<float>& table, const ChainPlan& plan) {
  const auto chains = static_cast<std::size_t>(plan.chains);
  const auto length = static_cast<std::size_t>(plan.draws / 2);
  static Aligned<float> recorded;
  recorded.resize(chains * dimensions * 2 * length);
  std::vector<std::array<float, 2>> halves(chains * dimensions * 2);
#pragma omp parallel
  {
    Logistic model(table);
#pragma omp for schedule(dynamic)
    for (std::size_t chain = 0; chain < chains; ++chain) {
      run_chain(model, plan, chain, &recorded[chain * dimensions * 2 * length]);
      for (std::size_t half = chain * dimensions * 2; half < (chain + 1) * dimensions * 2; ++half) {
        const float* x = &recorded[half * length];
        float mean = 0;
        float squares = 0;
        for (std::size_t k = 0; k < length; ++k) mean += x[k] / static_cast<float>(length);
        for (std::size_t k = 0; k < length; ++k) squares += (x[k] - mean) * (x[k] - mean);
        halves[half] = {mean, squares / static_cast<float>(length - 1)};
      }
    }
  }
  const double count = 2.0 * plan.chains;
  double total = 0;
  for (std::size_t d = 0; d < dimensions; ++d) {
    double mean = 0;
    double square = 0;
    double within = 0;
    for (std::size_t k = 0; k < 2 * chains; ++k) {
      const auto [own, variance] = halves[(k / 2 * dimensions + d) * 2 + k % 2];
      mean += own / count;
      square += double{own} * own / count;
      within += variance / count;
    }
    const double between = (square - mean * mean) * count / (count - 1);
    total += mean + std::sqrt(1 - 1 / static_cast<double>(length) + between / within);
  }
  return total;
}

}  // namespace speed::peer
