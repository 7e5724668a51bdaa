// The axes of a histogram, and the bin of a point among them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "clfold/inputs/interpolate.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/histogram/binning.hpp"
#include "clfold/math/exp_log.hpp"

namespace clfold {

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
      : values_(detail::data_of(edges), detail::data_of(edges) + detail::count_of(edges)) {}
  Edges(std::initializer_list<double> edges) : values_(edges) {}

  /// `count` bins whose edges rise by one factor. A power of 2 or 10 among them is exact.
  template <class Later = void>
  static Edges logarithmic(std::int64_t count, double low, double high) {
    if (count < 1 || count > 1 << 22 || !(low > 0 && low < high && std::isfinite(high))) {
      detail::fail<InvalidArgument>(
          {"logarithmic edges need 1 to 2^22 bins, and finite limits that rise from above 0",
           "; not ", count, " bins from ", detail::decimal(low), " to ", detail::decimal(high)});
    }
    // The library's own functions have the same bits on every host.
    using Number = std::conditional_t<std::is_void_v<Later>, Value<double>, Later>;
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
};

namespace detail {

template <class A>
concept Axis = std::same_as<A, Bins> || std::same_as<A, Edges>;

template <class... A>
concept AxisList = sizeof...(A) >= 1 && sizeof...(A) <= 4;

template <Real T, std::size_t Rank>
class Axes {
  using Key = Value<std::uint32_t>;

 public:
  static constexpr std::uint64_t limit = 1U << 27U;

  template <class... A>
  explicit Axes(const A&... axes) : axes_{axis_of(axes)...} {
    for (const One& axis : axes_) {
      size_ *= axis.edges.size() - 1;
      if (size_ <= limit) continue;
      fail<InvalidArgument>({"a histogram's axes can have 2^27 bins together, but have more"});
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(size_); }

  [[nodiscard]] std::vector<double> edges(std::size_t axis) const {
    return {axes_[axis].edges.begin(), axes_[axis].edges.end()};
  }

  /// A bin's number, or the three that follow for below, above and NaN.
  template <std::size_t K>
  [[nodiscard]] Key key(const std::array<Value<T>, K>& point) const {
    return choose(point, 0, {size(), size() + 1, size() + 2});
  }

  /// The same as one of `Binning`'s slots.
  [[nodiscard]] Key slot(const std::array<Value<T>, Rank>& point) const {
    return choose(point, 1, {0, size() + 3, size() + 2});
  }

 private:
  struct One {
    std::vector<T> edges;
    std::shared_ptr<const Binning<T>> equal{};
    std::optional<Table<T>> table{};
  };

  static One axis_of(const Bins& bins) {
    const auto equal = Binning<T>::of(bins.count, bins.low, bins.high);
    return {equal->edges(), equal};
  }

  static One axis_of(const Edges& given) {
    const std::vector<double>& values = given.values();
    if (values.size() < 2 || values.size() - 1 > Binning<T>::limit) {
      fail<InvalidArgument>({"an axis needs from 2 to 2^22 + 1 edges, not ", values.size()});
    }
    One axis;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i != 0 && !(values[i - 1] < values[i])) {
        fail<InvalidArgument>({"edges must rise, but edge ", i - 1, " is ", decimal(values[i - 1]),
                               " and the next is ", decimal(values[i])});
      }
      axis.edges.push_back(static_cast<T>(values[i]));
    }
    axis.table.emplace(axis.edges);
    return axis;
  }

  template <std::size_t K>
  [[nodiscard]] Key choose(const std::array<Value<T>, K>& point, std::uint32_t first,
                           const std::array<std::uint32_t, 3>& outside) const {
    Key bin = constant(0);
    Mask below(false);
    Mask above(false);
    Mask nan(false);
    for (std::size_t i = 0; i < Rank; ++i) {
      const One& axis = axes_[i];
      const Value<T>& x = point[i];
      const auto count = static_cast<std::uint32_t>(axis.edges.size() - 1);
      const Key passed = axis.table ? convert<std::uint32_t>(count_not_above(*axis.table, x))
                                    : axis.equal->slot(x);
      bin = bin * count + ((min)(passed, count) - constant(1U));
      below = below | (x < axis.edges.front());
      above = above | (x > axis.edges.back());
      nan = nan | isnan(x);
    }
    return select(nan, outside[2],
                  select(below, outside[0], select(above, outside[1], bin + first)));
  }

  std::array<One, Rank> axes_;
  std::uint64_t size_ = 1;
};

}  // namespace detail
}  // namespace clfold
