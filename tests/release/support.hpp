// What the job lists of all releases share. It must build with the headers of each.
#pragma once

#include <array>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <functional>
#include <sstream>
#include <string>
#include <tuple>

namespace release {

using namespace clfold;

inline constexpr std::uint64_t size = 5000;

struct Job {
  std::string name;
  std::function<std::string(const Target&, const Options&)> run;
  bool right_in_release = true;
};

/// The numbers, exactly.
std::string text(const auto&... numbers) {
  std::ostringstream out;
  ((out << ' ' << std::hexfloat << +numbers), ...);
  return out.str();
}

template <class T, std::size_t K>
std::string text(const std::array<T, K>& numbers) {
  return std::apply([](const auto&... number) { return text(number...); }, numbers);
}

template <class T>
std::string text(const Estimate<T>& estimate) {
  return text(estimate.mean, estimate.standard_error, estimate.count);
}

inline std::string text(const Counts& counts) {
  std::string out = text(counts.below, counts.above, counts.nan);
  for (const std::uint64_t count : counts.bins) out += text(count);
  return out;
}

template <class Reducer>
Job job(const char* name, auto source, const auto& map, auto... more) {
  return {name, [=](const Target& target, const Options& options) {
            return text(Reducer{target, options}(source, map, more...));
          }};
}

/// A small whole number that depends on every bit of `x`, so that no sum rounds a change away.
template <class T>
Value<T> fingerprint(const Value<T>& x) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return cast<T>(clfold::bit_cast<Bits>(select(isnan(x), 0, x)) % 1021);
}

inline constexpr auto two_draws_a_step = [](auto& rng) {
  return loop(5, 0.0F, [&](auto, auto sum) {
    const auto first = rng.uniform();
    return sum + first * rng.uniform();
  });
};

/// The smallest programs, which are the quickest to build.
inline constexpr Launch quick{.unroll = 1, .width = 8};

}  // namespace release
