// Compensated and exact sums of 1 GiB, against the library's plain sum.
#include <cmath>
#include <limits>
#include <vector>

#include "contest.hpp"

namespace speed {
namespace {

using namespace clfold;

/// Both signs, full precision, and exponents spread evenly over `binades`.
template <class T>
Buffer<T> spread_values(const Device& device, int binades) {
  using Bits = detail::Bits<T>;
  constexpr int fraction = std::numeric_limits<T>::digits - 1;
  const auto lowest = static_cast<Bits>(std::numeric_limits<T>::max_exponent - 1 - binades / 2);
  return Transform<T>{device}(samples((1U << 30U) / sizeof(T), Philox{1}), [&](auto& rng) {
    const auto sign = cast<Bits>(rng.bits()) << (8 * sizeof(T) - 1);
    const auto exponent = (cast<Bits>(rng.below(binades)) + lowest) << fraction;
    const auto mantissa = bit_cast<Bits>(rng.uniform() + 1) & ((Bits{1} << fraction) - 1);
    return bit_cast<T>(sign | exponent | mantissa);
  });
}

template <template <class, int> class Reducer, class T, int Binades>
Rivals against_sum(const Device& device) {
  const Buffer<T> values = spread_values<T>(device, Binades);
  return {.ours = [=] { return Reducer<T, auto_width>{device}(values); },
          .peer = [=] { return Sum<T>{device}(values); },
          .bytes = 1U << 30U,
          .is_own_peer = true};
}

template <class T, int N>
using Compensated = CompensatedSum<T, N>;
template <class T, int N>
using Exact = ExactSum<T, N>;

bool enter_on(const char* device, double exact, double full_range) {
  return enter("Accurate sums", {
                                    {device, "compensated sum, float", "a plain sum", 0.8, 0.95,
                                     against_sum<Compensated, float, 50>},
                                    {device, "compensated sum, double", "a plain sum", 0.8, 0.95,
                                     against_sum<Compensated, double, 50>},
                                    {device, "exact sum, float, 50 binades", "a plain sum", exact,
                                     0.95, against_sum<Exact, float, 50>},
                                    {device, "exact sum, double, 50 binades", "a plain sum", exact,
                                     0.95, against_sum<Exact, double, 50>},
                                    {device, "exact sum, float, full range", "a plain sum",
                                     full_range, 0.5, against_sum<Exact, float, 254>},
                                    {device, "exact sum, double, full range", "a plain sum",
                                     full_range, 0.5, against_sum<Exact, double, 2046>},
                                });
}

const bool entered = enter_on("cpu", 0.25, 0.25) && enter_on("gpu", 0.7, 0.15);

}  // namespace
}  // namespace speed
