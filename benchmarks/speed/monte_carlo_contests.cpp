// Random numbers and option prices, against Random123 with OpenMP and cuRAND with CUB.
#include <numbers>

#include "contest.hpp"
#include "peers.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr std::int64_t cpu_samples = 1 << 26;
constexpr std::int64_t gpu_samples = 1 << 30;
constexpr double call_mean = 10.986396449700798;  // Black-Scholes, before discounting.

Run circle(const Device& device, std::int64_t count) {
  const auto hit = [](auto& rng) {
    const auto x = rng.uniform();
    const auto y = rng.uniform();
    return cast<float>(fma(x, x, y * y) < 1);
  };
  return [=] {
    const double hits = Sum<float>{device}(samples(count, Philox{1}), [=](auto& rng) {
      const auto first = hit(rng);
      return first + hit(rng);
    });
    return hits / static_cast<double>(2 * count);
  };
}

template <bool Fast>
auto four_payoffs() {
  return [](auto& rng) {
    const auto payoff = [&] {
      const auto z = Fast ? fast::normal(rng) : rng.normal();
      const auto exponent = fma(Market::sigma, z, Market::drift);
      const auto growth = Fast ? fast::exp(exponent) : exp(exponent);
      return max(fma(Market::spot, growth, -Market::strike), 0);
    };
    auto sum = payoff();
    for (int i = 1; i < 4; ++i) sum += payoff();
    return sum;
  };
}

template <bool Fast>
Run european_call(const Device& device, std::int64_t count) {
  return [=] {
    return Sum<float>{device}(samples(count, Philox{1}), four_payoffs<Fast>()) /
           static_cast<double>(4 * count);
  };
}

[[maybe_unused]] Run european_call_with_error(const Device& device, std::int64_t count) {
  return [=] {
    return MonteCarlo<float>{device}(samples(count, Philox{1}), four_payoffs<false>()).mean / 4;
  };
}

Run asian_call(const Device& device, std::int64_t paths) {
  const auto payoff = [](auto& rng) {
    const auto [level, prices] =
        loop(Market::days, std::array{0.F, 0.F}, [&](auto /*day*/, auto state) {
          const auto next = state[0] + fma(Market::daily_sigma, rng.normal(), Market::daily_drift);
          return std::array{next, state[1] + exp(next)};
        });
    return max(prices * (Market::spot / Market::days) - Market::strike, 0);
  };
  return [=] { return MonteCarlo<float>{device}(samples(paths, Philox{1}), payoff).mean; };
}

/// `peer` either does the work or returns a `Run` that does.
template <class Peer>
auto versus(Run (*ours)(const Device&, std::int64_t), Peer peer, std::int64_t count,
            double exact = std::numeric_limits<double>::quiet_NaN()) {
  return [=](const Device& device) {
    if constexpr (std::is_same_v<decltype(peer(count)), Run>) {
      return Rivals{ours(device, count), peer(count), exact};
    } else {
      return Rivals{ours(device, count), [=] { return peer(count); }, exact};
    }
  };
}

constexpr double quarter_pi = std::numbers::pi / 4;
// The peer gains more from AVX-512 than the library does.
const double philox_must = openmp::has_avx512() ? 1.3 : 2;

const bool entered =
    enter("Monte Carlo",
          {
              {"cpu", "Philox points in a circle", "Random123 with OpenMP", philox_must, 4,
               versus(circle, openmp::circle, cpu_samples, quarter_pi)},
              {"cpu", "European call", "Random123 with OpenMP", 1.4, 3,
               versus(european_call<false>, openmp::european_call, cpu_samples, call_mean)},
              {"cpu", "Asian call, 10^5 paths", "Random123 with OpenMP", 2, 4,
               versus(asian_call, openmp::asian_call, 100000)},
              {"cpu", "Asian call, 10^7 paths", "Random123 with OpenMP", 2, 4,
               versus(asian_call, openmp::asian_call, 10000000)},
#ifdef CLFOLD_CUDA_PEERS
              {"gpu", "Philox points in a circle", "cuRAND with CUB", 0.92, 1.1,
               versus(circle, cuda::circle, gpu_samples, quarter_pi)},
              {"gpu", "European call", "cuRAND with CUB", 0.95, 1.1,
               versus(european_call<false>, cuda::european_call, gpu_samples, call_mean)},
              {"gpu", "European call with its standard error", "cuRAND with CUB", 0, 0,
               versus(european_call_with_error, cuda::european_call, gpu_samples, call_mean)},
              {"gpu", "European call, fast:: math", "cuRAND with CUB", 0.95, 1.2,
               versus(european_call<true>, cuda::european_call, gpu_samples, call_mean)},
              {"gpu", "Asian call, 10^5 paths", "cuRAND with CUB", 0.9, 1.1,
               versus(asian_call, cuda::asian_call, 100000)},
              {"gpu", "Asian call, 10^7 paths", "cuRAND with CUB", 0.9, 1.1,
               versus(asian_call, cuda::asian_call, 10000000)},
#endif
          });

}  // namespace
}  // namespace speed
