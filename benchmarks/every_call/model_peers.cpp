// The variance, a logistic likelihood and a European call, in loops that the compiler vectorises.
#include <cmath>
#include <numbers>
#include <numeric>

#include "../speed/peers.hpp"
#include "../support/parallel.hpp"
#include "peers.hpp"

namespace speed::peer {
namespace {

/// Philox4x32-10, written out so that this program needs no package.
inline std::array<std::uint32_t, 4> philox(std::uint32_t counter) {
  std::array<std::uint32_t, 4> words{counter, 0, 0, 0};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t low = std::uint64_t{0xD2511F53U} * words[0];
    const std::uint64_t high = std::uint64_t{0xCD9E8D57U} * words[2];
    words = {static_cast<std::uint32_t>(high >> 32U) ^ words[1] ^ (1 + round * 0x9E3779B9U),
             static_cast<std::uint32_t>(high),
             static_cast<std::uint32_t>(low >> 32U) ^ words[3] ^ (2 + round * 0xBB67AE85U),
             static_cast<std::uint32_t>(low)};
  }
  return words;
}

constexpr std::uint32_t batch = 256;

/// The uniforms of batch `number`. A float takes one word, and a double two.
template <class T>
std::array<T, batch> uniforms(std::size_t number) {
  constexpr std::uint32_t blocks = batch * sizeof(T) / 16;
  const auto leading = [](std::uint32_t word, unsigned bits) {
    return static_cast<T>(static_cast<std::int32_t>(word >> (32 - bits)));
  };
  std::array<T, batch> u;
  for (std::uint32_t i = 0; i < blocks; ++i) {
    const auto words = philox(static_cast<std::uint32_t>(number) * blocks + i);
    for (std::uint32_t k = 0; k < batch / blocks; ++k) {
      if constexpr (std::is_same_v<T, float>) {
        u[k * blocks + i] = leading(words[k], 24) * 0x1p-24F;
      } else {
        u[k * blocks + i] =
            leading(words[2 * k], 26) * 0x1p-26 + leading(words[2 * k + 1], 27) * 0x1p-53;
      }
    }
  }
  return u;
}

/// The sum of the first `count` payoffs of a batch.
template <class T>
T payoffs(std::size_t number, std::size_t count) {
  constexpr T pi = std::numbers::pi_v<T>;
  std::array<T, batch> z = uniforms<T>(number);
  for (std::size_t i = 0; i < batch / 2; ++i) {
    const T radius = std::sqrt(-2 * std::log(1 - z[i]));
    const T angle = 2 * pi * z[batch / 2 + i];
    z[i] = radius * std::cos(angle);
    // The compiler would join sin and cos into a scalar sincos.
    z[batch / 2 + i] = radius * std::cos(angle - pi / 2);
  }
  T total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const T price = Market::spot * std::exp(Market::drift + Market::sigma * z[i]);
    total += std::fmax(price - Market::strike, T{0});
  }
  return total;
}

/// A term of the likelihood, and its two derivatives.
template <class T>
inline std::array<T, 3> logistic_term(T x, T y) {
  const T log_odds = CallConstants::intercept + CallConstants::slope * x;
  const T lesser_odds = std::exp(-std::fabs(log_odds));
  const T residual = y - (log_odds > 0 ? 1 : lesser_odds) / (1 + lesser_odds);
  return {y * log_odds - std::fmax(log_odds, T{0}) - std::log(1 + lesser_odds), residual,
          residual * x};
}

}  // namespace

/// In one pass, about the first element.
template <class T>
double variance(const Aligned<T>& x) {
  const auto [total, squares] = parallel_sums<T, 2>(x.size(), [&x, shift = x[0]](std::size_t i) {
    const T deviation = x[i] - shift;
    return std::array{deviation, deviation * deviation};
  });
  const auto count = static_cast<double>(x.size());
  return (squares - total * total / count) / (count - 1);
}

template <class T>
double logistic(const Aligned<T>& x, const Aligned<T>& y) {
  return parallel_sums<T>(
      x.size(), [&](std::size_t i) { return std::array{logistic_term(x[i], y[i])[0]}; })[0];
}

template <class T>
std::array<double, 3> logistic_gradient(const Aligned<T>& x, const Aligned<T>& y) {
  return parallel_sums<T, 3>(x.size(), [&](std::size_t i) { return logistic_term(x[i], y[i]); });
}

template <class T>
double european(std::size_t paths) {
  std::vector<double> totals(team_size());
  const auto simulate = [&](Part part) {
    double total = 0;
    for (std::size_t first = part.first; first < part.end; first += batch) {
      total += payoffs<T>(first / batch, std::min<std::size_t>(batch, part.end - first));
    }
    totals[part.thread] = total;
  };
  in_parts(paths, simulate, batch);
  return std::reduce(totals.begin(), totals.end()) / static_cast<double>(paths);
}

template double variance(const Aligned<float>&);
template double variance(const Aligned<double>&);
template double logistic(const Aligned<float>&, const Aligned<float>&);
template double logistic(const Aligned<double>&, const Aligned<double>&);
template std::array<double, 3> logistic_gradient(const Aligned<float>&, const Aligned<float>&);
template std::array<double, 3> logistic_gradient(const Aligned<double>&, const Aligned<double>&);
template double european<float>(std::size_t);
template double european<double>(std::size_t);

}  // namespace speed::peer
