// The time of a first call, which builds the program, for maps of growing size. Run it with empty
// caches; scripts/benchmark does.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <functional>
#include <vector>

#include "../examples/support/heston.hpp"
#include "support/record.hpp"

namespace {

using namespace clfold;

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

void time_first_calls(const speed::Arguments& /*arguments*/) {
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
      {"Heston's Greeks in reverse mode", greeks<17>, "the price", heston_price, 10},
      {"OpenCL text with a condition", [&] { Sum<float>{}(grid, opencl("x > 0 ? cos(x) : 1.0")); },
       "its lambda", [&] { Sum<float>{}(grid, [](auto x) { return select(x > 0, cos(x), 1.0); }); },
       2},
      {"OpenCL text with a power", [] { Sum<float>{}(indices(4096), opencl("pow(cos(x), 2)")); },
       "its lambda",
       [] { Sum<float>{}(indices(4096), [](auto i) { return pow(cos(cast<float>(i)), 2); }); }, 2}};

  Sum<int, 1>{}(indices(1));  // Starts the driver and its compiler.
  double other = 0;
  for (const Row& row : rows) {
    const std::string work = std::string("building ") + row.name;
    if (!speed::is_chosen(work)) continue;
    const std::uint64_t built = device().programs_built();
    const double again = row.other ? speed::seconds_of(row.other) : 0;
    if (device().programs_built() != built) other = again;
    speed::record({work, "", row.beside, row.other ? 1 / row.most : 0},
                  {speed::seconds_of(row.call), row.other ? other : 0});
  }
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "First calls", time_first_calls);
}
