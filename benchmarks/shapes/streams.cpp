// Times accumulators, correlated normals, grids and complex functions beside OpenMP loops.
#include <omp.h>

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "../support/record.hpp"

namespace {

using namespace clfold;

constexpr const char* one_call = "one call";

/// Each side returns a number, and the two must be within a relative `tolerance`.
template <class Ours, class Peer>
void row(const speed::Label& label, const Ours& ours, const Peer& peer, double tolerance) {
  double mine = 0;
  double theirs = 0;
  speed::compare(
      label, [&] { mine = ours(); }, [&] { theirs = peer(); },
      label.peer == one_call ? speed::Threads::own : speed::Threads::best,
      [&] { return std::fabs(mine - theirs) <= tolerance * std::fabs(theirs); });
}

template <class T>
std::vector<T> uniforms(std::size_t count) {
  std::minstd_rand random(1);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<double>(random()) / 0x1p31);
  return values;
}

template <class Add>
void in_chunks(std::size_t total, std::size_t chunk, const Add& add) {
  for (std::size_t first = 0; first < total; first += chunk)
    add(first, std::min(chunk, total - first));
}

template <class T, class Term>
T vector_sum(std::size_t first, std::size_t end, Term term) {
  T sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(64)
  for (std::size_t i = first; i < end; ++i) sum += term(i);
  return sum;
}

template <class T, class Term>
T peer_sum(std::size_t count, const Term& term) {
  constexpr std::size_t worth_threads = 20'000;
  if (count < worth_threads) return vector_sum<T>(0, count, term);
  T sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    const auto threads = static_cast<std::size_t>(omp_get_num_threads());
    const auto own = static_cast<std::size_t>(omp_get_thread_num());
    sum += vector_sum<T>(count * own / threads, count * (own + 1) / threads, term);
  }
  return sum;
}

/// Two passes over each chunk, and Chan's update between chunks.
template <class T>
double peer_variance(std::span<const T> all, std::size_t chunk) {
  double mean = 0;
  double squares = 0;
  in_chunks(all.size(), chunk, [&](std::size_t first, std::size_t count) {
    const T* x = all.data() + first;
    const T own = peer_sum<T>(count, [x](std::size_t i) { return x[i]; }) / static_cast<T>(count);
    const double share = static_cast<double>(count) / static_cast<double>(first + count);
    squares += peer_sum<T>(count, [=](std::size_t i) { return (x[i] - own) * (x[i] - own); }) +
               (own - mean) * (own - mean) * static_cast<double>(first) * share;
    mean += (own - mean) * share;
  });
  return squares / static_cast<double>(all.size() - 1);
}

template <class T>
double peer_squares(std::span<const T> all, std::size_t chunk) {
  double total = 0;
  in_chunks(all.size(), chunk, [&](std::size_t first, std::size_t count) {
    total += peer_sum<T>(count, [x = all.data() + first](std::size_t i) { return x[i] * x[i]; });
  });
  return total;
}

template <class T>
void reductions(std::size_t total) {
  const std::vector<T> values = uniforms<T>(total);
  const Buffer<T> buffer(values);
  const auto square = [](auto x) { return x * x; };
  for (const std::size_t chunk : {std::size_t{10'007}, total / 7}) {
    const std::span<const T> all(values.data(), std::min(total, chunk * 1000));
    const std::string length = chunk == total / 7 ? "long" : "short";
    const std::string size = speed::counted_in<T>(chunk);
    const auto variance = [&] {
      auto running = Moments<T>{}.accumulator();
      in_chunks(all.size(), chunk, [&](auto at, auto n) { running.add(all.subspan(at, n)); });
      return running.result().variance;
    };
    row(
        {"a running variance of " + length + " host chunks", size, "OpenMP"}, variance,
        [&] { return peer_variance(all, chunk); }, 1e-2);
    if (chunk == total / 7) {
      row(
          {"a running variance of long host chunks, beside one call", size, one_call}, variance,
          [&] { return Moments<T>{}(all).variance; }, 0);
    }
    const auto squares = [&] {
      auto running = Sum<T>{}.accumulator();
      in_chunks(all.size(), chunk,
                [&](auto at, auto n) { running.add(buffer.slice(at, n), square); });
      return running.result();
    };
    row(
        {"a running sum of squares of " + length + " Buffers", size, "OpenMP"}, squares,
        [&] { return peer_squares(all, chunk); }, 1e-2);
  }
}

void keyed(std::size_t total, std::size_t chunk) {
  constexpr int count = 300'000;
  const std::vector<double> values = uniforms<double>(total);
  const std::span all(values);
  const std::string name = " of 300,000 keys, in chunks of " + speed::counted(chunk);
  const auto histogram = [&] {
    auto running = Histogram<double>{}.accumulator({count, 0, 1});
    in_chunks(total, chunk, [&](auto at, auto n) { running.add(all.subspan(at, n)); });
    return static_cast<double>(running.result().bins[1]);
  };
  const auto at_once = [&] {
    return static_cast<double>(Histogram<double>{}(all, {count, 0, 1}).bins[1]);
  };
  row({"a running histogram" + name, "", one_call}, histogram, at_once, 0);
  const auto body = [&](auto x, auto& sums) { sums.add(cast<int>(x * count), x); };
  const auto tally = [&] {
    auto running = Tally<double>{}.accumulator(count);
    in_chunks(total, chunk, [&](auto at, auto n) { running.add(all.subspan(at, n), body); });
    return running.result().sums[1];
  };
  row(
      {"a running tally" + name, "", one_call}, tally,
      [&] { return Tally<double>{}(all, count, body).sums[1]; }, 0);
}

/// The mean square of the sum of equally correlated normals.
void basket(std::size_t size, std::size_t count) {
  constexpr float rho = 0.3F;
  std::vector<float> matrix(size * size, rho);
  for (std::size_t i = 0; i < size; ++i) matrix[i * size + i] = 1;
  const Correlation<> correlation(matrix);
  std::vector<float> factor(size * size);  // Column by column.
  float rest = 1;
  for (std::size_t j = 0; j < size; ++j) {
    factor[j * size + j] = std::sqrt(rest);
    const float below = (rest - 1 + rho) / std::sqrt(rest);
    for (std::size_t i = j + 1; i < size; ++i) factor[j * size + i] = below;
    rest -= below * below;
  }
  const auto ours = [&] {
    return Sum<float>{}(samples(count, Philox{1}), [&](auto& rng) {
      PrivateArray<float> z(size);
      rng.normals(correlation, z);
      const auto sum = loop(size, 0.F, [&](auto i, auto before) { return before + z[i]; });
      return sum * sum;
    });
  };
  const auto peer = [&] {
    double total = 0;
#pragma omp parallel reduction(+ : total)
    {
      std::mt19937 random(static_cast<unsigned>(omp_get_thread_num()));
      std::normal_distribution<float> normal;
      std::vector<float> z(size);
#pragma omp for
      for (std::size_t sample = 0; sample < count; ++sample) {
        std::ranges::fill(z, 0.F);
        for (std::size_t j = 0; j < size; ++j) {
          const float drawn = normal(random);
          for (std::size_t i = j; i < size; ++i) z[i] += factor[j * size + i] * drawn;
        }
        float sum = 0;
        for (const float x : z) sum += x;
        total += sum * sum;
      }
    }
    return total;
  };
  row({"correlated normals", std::to_string(size) + " at a time", "OpenMP"}, ours, peer, 0.1);
}

template <class T>
struct Trade {
  T notional;
  T rate;
  T years;
};

void look_ups(std::size_t count) {
  const std::vector<float> x = uniforms<float>(count + 1);
  const Buffer<float> buffer(x);
  const auto pairs = zip(buffer.slice(0, count), buffer.slice(1, count));
  const auto compare = [&](const char* name, const auto& map, const auto& term) {
    row(
        {name, "", "OpenMP"}, [&] { return Sum<float>{}(pairs, map); },
        [&] { return peer_sum<double>(count, term); }, 1e-4);
  };
  constexpr std::size_t side = 57;
  std::vector<float> knots(side);
  for (std::size_t i = 0; i < side; ++i)
    knots[i] = std::pow(static_cast<float>(i) / (side - 1), 1.5F);
  const std::vector<float> heights = uniforms<float>(side * side);
  const Table axis(knots);
  const Table grid(heights);
  const auto bilinear = [&](std::size_t k) {
    const auto cell = [&](float v) {
      const auto i = static_cast<std::size_t>(
          std::upper_bound(knots.begin() + 1, knots.end() - 1, v) - knots.begin() - 1);
      return std::pair{i, (v - knots[i]) / (knots[i + 1] - knots[i])};
    };
    const auto [i, s] = cell(x[k]);
    const auto [j, t] = cell(x[k + 1]);
    const float* h = &heights[i * side + j];
    return (1 - s) * (h[0] + t * (h[1] - h[0])) + s * (h[side] + t * (h[side + 1] - h[side]));
  };
  compare(
      "bilinear interpolation, 57 by 57",
      [&](auto u, auto v) { return interpolate(axis, axis, grid, u, v); }, bilinear);

  const auto wave = [](auto z) { return (sqrt(z) + log(z) + pow(z, 0.3F)).imag(); };
  compare(
      "complex sqrt, log and pow", [&](auto u, auto v) { return wave(ComplexValue{u, v}); },
      [&](std::size_t k) { return wave(std::complex(x[k], x[k + 1])); });

  std::vector<Trade<float>> all(1003);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {x[i], x[i + 1], x[i + 2]};
  const Table trades(all);
  const auto worth = [](const auto& trade) { return trade.notional * trade.rate * trade.years; };
  compare(
      "look-ups in a table of structs",
      [&](auto u, auto /*v*/) { return worth(trades[cast<int>(u * 1000)]); },
      [&](std::size_t k) { return worth(all[static_cast<unsigned>(x[k] * 1000)]); });
}

void time_streams(const speed::Arguments& /*arguments*/) {
  const std::size_t scale = device().is_gpu() ? 10 : 1;
  reductions<float>(7'000'021 * scale);
  reductions<double>(5'000'011 * scale);
  keyed(2'000'003, 1009);
  keyed(4'000'037, 500'009);
  basket(11, 100'000 * scale);
  basket(70, 20'000 * scale);
  look_ups(300'007 * scale);
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Shapes", time_streams, {{"--seconds", "0.06"}});
}
