// Keeps the result of a timed call, to compare it with the peer's once the clock has stopped.
#pragma once

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

namespace speed {

using Digest = std::vector<double>;

/// A number itself. Of an array or a Buffer, its size and a window at its start, middle and end.
template <class Result>
Digest digest_of(const Result& result) {
  if constexpr (std::is_arithmetic_v<Result>) {
    return {static_cast<double>(result)};
  } else {
    const std::size_t size = result.size();
    const std::size_t window = std::min<std::size_t>(size, 1000);
    Digest digest{static_cast<double>(size)};
    const auto append = [&](const auto& values) {
      for (const auto value : values) digest.push_back(static_cast<double>(value));
    };
    for (const std::size_t first : {std::size_t{0}, (size - window) / 2, size - window}) {
      if constexpr (requires { result.to_vector(); }) {
        append(result.slice(first, window).to_vector());
      } else {
        append(std::span(result).subspan(first, window));
      }
    }
    return digest;
  }
}

/// `tolerance` is relative.
inline bool digests_agree(const Digest& ours, const Digest& peer, double tolerance) {
  return std::ranges::equal(
      ours, peer, [=](double a, double b) { return std::fabs(a - b) <= tolerance * std::fabs(b); });
}

/// For sums that are rounded in different orders.
template <class T>
constexpr double rounding_tolerance = std::is_same_v<T, float> ? 1e-4 : 1e-11;

/// One side of a comparison.
class KeptCall {
 public:
  template <std::invocable Call>
  KeptCall(const Call& call) {
    const auto last = std::make_shared<std::optional<decltype(call())>>();
    run = [call, last] { last->emplace(call()); };
    digest = [last] { return last->has_value() ? digest_of(**last) : Digest{}; };
  }

  std::function<void()> run;
  std::function<Digest()> digest;  ///< Of the last run.
};

}  // namespace speed
