// How a user describes an axis of a histogram.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/core/ranges.hpp"
#include "clfold/core/scalar.hpp"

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
  CLFOLD_FUNCTION static Edges logarithmic(std::int64_t count, double low, double high);

  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  friend struct detail::EdgesAccess;

  std::vector<double> values_;
  std::vector<double> rests_;  // What `values_` have lost of 64-bit integers.
};

namespace detail {

template <class A>
concept Axis = std::same_as<A, Bins> || std::same_as<A, Edges>;

template <class... A>
concept AxisList = sizeof...(A) >= 1 && sizeof...(A) <= 4;

struct EdgesAccess {
  /// What edge `i` has beyond its `double`.
  static double rest(const Edges& edges, std::size_t i) {
    return edges.rests_.empty() ? 0 : edges.rests_[i];
  }
};

/// Either kind of axis, with the type of its coordinate.
struct GivenAxis {
  GivenAxis(const Bins& equal, Type type) : bins(&equal), coordinate(type) {}
  GivenAxis(const Edges& given, Type type) : edges(&given), coordinate(type) {}

  const Bins* bins = nullptr;
  const Edges* edges = nullptr;
  Type coordinate;
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/histogram/edges_inl.hpp"
#endif
