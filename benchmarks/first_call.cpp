// The time of a first call, which builds the program, for maps of growing size. Run it with empty
// caches; scripts/benchmark does. An argument chooses the rows whose name has it.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <clfold/core/clock.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

#include "../examples/support/heston.hpp"

namespace {

using namespace clfold;

double seconds_of(const std::function<void()>& call) {
  const double start = detail::now();
  call();
  return detail::now() - start;
}

template <std::size_t K>
auto calls_on(const Value<float>& price) {
  std::array<Value<float>, K> payoffs;
  for (std::size_t k = 0; k < K; ++k) payoffs.at(k) = max(price - (80 + static_cast<float>(k)), 0);
  return payoffs;
}

template <std::size_t K>
void monte_carlo() {
  MonteCarlo<float>{}(samples(4096, Philox{1}),
                      [](auto& rng) { return calls_on<K>(100 * exp(0.2 * rng.normal())); });
}

template <std::size_t K>
void sum() {
  Sum<float>{}(std::vector<float>(4096, 100), [](auto x) { return calls_on<K>(x); });
}

/// The count and the sums of the coordinates of the points nearest to each centre.
template <std::size_t K>
void k_means() {
  const std::vector<float> coordinates(4096, 1);
  Sum<float>{}(zip(coordinates, coordinates), [](auto x, auto y) {
    Value<float> least = 1e30F;
    Value<int> nearest = 0;
    for (int k = 0; k < static_cast<int>(K); ++k) {
      const auto dx = x - static_cast<float>(k);
      const auto dy = y + static_cast<float>(k);
      const auto distance = dx * dx + dy * dy;
      nearest = select(distance < least, k, nearest);
      least = min(least, distance);
    }
    std::array<Value<float>, 3 * K> sums;
    for (std::size_t k = 0; k < K; ++k) {
      const Mask is_own = nearest == static_cast<int>(k);
      sums.at(3 * k) = cast<float>(is_own);
      sums.at(3 * k + 1) = select(is_own, x, 0);
      sums.at(3 * k + 2) = select(is_own, y, 0);
    }
    return sums;
  });
}

constexpr std::size_t steps = 252;

void looped_path() {
  MonteCarlo<float>{}(samples(4096, Philox{1}), [](auto& rng) {
    const auto [w, total] = loop(steps, std::array{0.F, 0.F}, [&](auto /*step*/, auto state) {
      const auto next = state[0] + rng.normal();
      return std::array{next, state[1] + exp(0.01 * next)};
    });
    return max(total / steps - 1, 0);
  });
}

void unrolled_bridge() {
  MonteCarlo<float>{}(samples(4096, Philox{1}), [](auto& rng) {
    std::vector<Value<float>> w(steps + 1, 0.F);
    w[steps] = std::sqrt(double{steps}) * rng.normal();
    std::vector<std::array<std::size_t, 2>> spans{{0, steps}};
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const auto [left, right] = spans[i];
      const std::size_t middle = (left + right) / 2;
      if (middle == left) continue;
      const double share = static_cast<double>(middle - left) / static_cast<double>(right - left);
      w[middle] = (1 - share) * w[left] + share * w[right] +
                  std::sqrt(share * static_cast<double>(right - middle)) * rng.normal();
      spans.push_back({left, middle});
      spans.push_back({middle, right});
    }
    Value<float> total = 0;
    for (std::size_t k = 1; k <= steps; ++k) total += exp(0.01 * w[k]);
    return max(total / steps - 1, 0);
  });
}

/// With more than 16 parameters it goes in reverse.
template <std::size_t K>
void greeks() {
  std::array<float, K> market{};
  std::ranges::copy(heston::market, market.begin());
  MonteCarlo<float>{}.gradient(samples(4096, Philox{1}), market, heston::call);
}

void heston_price() {
  MonteCarlo<float>{}(samples(4096, Philox{1}),
                      [](auto& rng) { return heston::call(rng, heston::market); });
}

struct Row {
  const char* name;
  std::function<void()> call;
  const char* beside = "";
  std::function<void()> other{};
  double most = 0;  // Times the other.
};

}  // namespace

int main(int argc, char** argv) try {
  // The host would do jobs this small, and build nothing.
  setenv("CLFOLD_PLACE", "device", 1);  // NOLINT(concurrency-mt-unsafe)
  const auto grid = midpoints(-1.0, 1.0, 4096);
  const std::vector<Row> rows{
      {"a sum", [] { Sum<float>{}(std::vector<float>(4096)); }},
      {"pi", [&] { Sum<double>{}(grid, [](auto x) { return 4 / (1 + x * x); }); }},
      {"MonteCarlo, 1 output", monte_carlo<1>},
      {"MonteCarlo, 50 outputs", monte_carlo<50>, "4 outputs", monte_carlo<4>, 3},
      {"MonteCarlo, 64 outputs", monte_carlo<64>, "4 outputs", monte_carlo<4>, 3},
      {"Sum, 200 outputs", sum<200>, "4 outputs", sum<4>, 3},
      {"k-means, 32 centres", k_means<32>, "4 centres", k_means<4>, 10},
      {"252 normals and a bridge, unrolled", unrolled_bridge, "the looped path", looped_path, 10},
      {"Heston's 7 Greeks", greeks<7>, "the price", heston_price, 10},
      {"the same in reverse", greeks<17>, "the price", heston_price, 10},
      {"x > 0 ? cos(x) : 1.0", [&] { Sum<float>{}(grid, opencl("x > 0 ? cos(x) : 1.0")); },
       "its lambda", [&] { Sum<float>{}(grid, [](auto x) { return select(x > 0, cos(x), 1.0); }); },
       2},
      {"pow(cos(x), 2)", [] { Sum<float>{}(indices(4096), opencl("pow(cos(x), 2)")); },
       "its lambda",
       [] { Sum<float>{}(indices(4096), [](auto i) { return pow(cos(cast<float>(i)), 2); }); }, 2}};

  Sum<int, 1>{}(indices(1));  // Starts the driver and its compiler.
  std::printf(
      "%s\n\n| map | first call | beside | ratio | at most |\n| --- | --- | --- | --- | --- |\n",
      device().name().c_str());
  bool missed = false;
  double other = 0;
  for (const Row& row : rows) {
    if (argc > 1 && !detail::contains(row.name, argv[1])) continue;
    const std::uint64_t built = device().programs_built();
    const double again = row.other ? seconds_of(row.other) : 0;
    if (device().programs_built() != built) other = again;
    const double own = seconds_of(row.call);
    std::printf("| %s | %.2f s |", row.name, own);
    if (row.other) {
      std::printf(" %s, %.2f s | %.1f | %g |\n", row.beside, other, own / other, row.most);
    } else {
      std::puts(" | | |");
    }
    std::fflush(stdout);
    missed = missed || (row.other && own > row.most * other);
  }
  return missed ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
