// How a user describes an axis of a histogram.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

#include "clfold/core/equal_steps.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/math/exp_log.hpp"

namespace clfold {
namespace detail {

struct EdgesAccess;

}  // namespace detail

/// `count` equal bins from `low` to `high`. Each holds its lower edge; the last holds `high` too.
struct Bins {
  std::int64_t count = 0;
  double low = 0;
  double high = 1;
};

/// The bins between rising edges, which may be infinite. Each holds its lower edge; the last holds
/// its upper one too.
class Edges {
 public:
  template <detail::Contiguous Range>
    requires Scalar<detail::ElementOf<Range>>
  explicit Edges(const Range& edges)
      : values_(detail::data_of(edges), detail::data_of(edges) + detail::count_of(edges)) {
    using E = detail::ElementOf<Range>;
    if constexpr (std::integral<E> && sizeof(E) == 8) {
      for (std::size_t i = 0; i < values_.size(); ++i) {
        const E edge = detail::data_of(edges)[i];
        const E last_digits = edge % 4096;  // Without them, a double holds it.
        rests_.push_back((static_cast<double>(edge - last_digits) - values_[i]) +
                         static_cast<double>(last_digits));
      }
    }
  }
  Edges(std::initializer_list<double> edges) : values_(edges) {}

  /// `count` bins whose edges rise by one factor. A power of 2 or 10 among them is exact.
  static Edges logarithmic(std::int64_t count, double low, double high) {
    if (count < 1 || count > 1 << 22 || !(low > 0 && low < high && std::isfinite(high))) {
      detail::fail<InvalidArgument>(
          {"logarithmic edges need 1 to 2^22 bins, and finite limits that rise from above 0",
           "; not ", count, " bins from ", detail::decimal(low), " to ", detail::decimal(high)});
    }
    // The library's own functions have the same bits on every host.
    using Number = Value<double>;
    const detail::Recorder suspended(nullptr);
    const Number first = log(Number(low));
    const Number step = (log(Number(high)) - first) / static_cast<double>(count);
    Edges edges{low};
    for (std::int64_t k = 1; k < count; ++k) {
      edges.values_.push_back(tidy(detail::number_of(exp(first + step * static_cast<double>(k)))));
    }
    edges.values_.push_back(high);
    return edges;
  }

  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  friend struct detail::EdgesAccess;

  /// The power of 2 or the short decimal that `edge` misses by its rounding errors alone.
  static double tidy(double edge) {
    const double binary = std::ldexp(1, std::ilogb(edge * 1.25));
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.7e", edge);
    const double decimal = std::strtod(text.data(), nullptr);
    for (const double near : {binary, decimal}) {
      if (std::fabs(near / edge - 1) < 1e-12) return near;
    }
    return edge;
  }

  std::vector<double> values_;
  std::vector<double> rests_;  // What `values_` have lost of 64-bit integers.
};

namespace detail {

template <class A>
concept Axis = std::same_as<A, Bins> || std::same_as<A, Edges>;

template <class... A>
concept AxisList = sizeof...(A) >= 1 && sizeof...(A) <= 4;

struct EdgesAccess {
  static Pair exact(const Edges& edges, std::size_t i) {
    return {edges.values_[i], edges.rests_.empty() ? 0 : edges.rests_[i]};
  }
};

}  // namespace detail
}  // namespace clfold
