// The axes of a histogram, and the bin of a point among them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "clfold/inputs/interpolate.hpp"
#include "clfold/jobs/histogram/binning.hpp"
#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/jobs/histogram/integer_axis.hpp"

namespace clfold::detail {

/// One axis, for a coordinate of type `X`, which is `T` or an integer.
template <Real T, class X>
class OneAxis {
  using Key = Value<std::uint32_t>;

 public:
  /// Where a coordinate lies. `passed` is one more than its bin, or two on the last edge.
  struct Place {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Key passed;
    Mask below;
    Mask above;
    Mask nan;
  };

  explicit OneAxis(const Bins& bins) {
    if (Real<X> || holds_integers_of(bins)) {
      equal_ = Binning<T>::of(bins.count, bins.low, bins.high);
      edges_.assign(equal_->edges().begin(), equal_->edges().end());
    }
    if constexpr (!Real<X>) {
      Binning<T>::require_count(bins.count);
      if (!(bins.low < bins.high && std::isfinite(bins.high - bins.low)))
        Binning<T>::refuse_range(bins.low, bins.high);
      const ExactEdges<T> exact(bins.count, bins.low, bins.high);
      if (equal_ && exact.agree_with(equal_->edges())) return;
      equal_.reset();
      std::vector<Pair> edges;
      for (std::int64_t k = 0; k <= bins.count; ++k) edges.push_back(exact[k]);
      use(edges, exact.is_exact());
    }
  }

  explicit OneAxis(const Edges& given) {
    const std::size_t size = given.values().size();
    if (size < 2 || size - 1 > Binning<T>::limit) {
      fail<InvalidArgument>({"an axis needs from 2 to 2^22 + 1 edges, not ", size});
    }
    std::vector<Pair> edges{EdgesAccess::exact(given, 0)};
    for (std::size_t i = 1; i < size; ++i) {
      const Pair before = edges.back();
      const Pair edge = edges.emplace_back(EdgesAccess::exact(given, i));
      if (before.high < edge.high || (before.high == edge.high && before.low < edge.low)) continue;
      fail<InvalidArgument>({"edges must rise, but edge ", i - 1, " is ", decimal(before.high),
                             " and the next is ", decimal(edge.high)});
    }
    use(edges, false);
  }

  [[nodiscard]] std::uint32_t count() const {
    return static_cast<std::uint32_t>(edges_.size() - 1);
  }
  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }

  /// Null unless a coordinate's slot is that of its value in `T` among equal bins.
  [[nodiscard]] const Binning<T>* binning() const { return equal_.get(); }

  [[nodiscard]] Place place(const Value<X>& coordinate) const {
    if constexpr (!Real<X>) {
      if (integers_) {
        const Key passed = integers_->passed(coordinate);
        return {passed, passed == constant(0), passed > count(), false};
      }
    }
    const Value<T> x = cast<T>(coordinate);
    return {table_ ? convert<std::uint32_t>(count_not_above(*table_, x)) : equal_->slot(x),
            x<static_cast<T>(edges_.front()), x> static_cast<T>(edges_.back()), isnan(x)};
  }

 private:
  /// Whether `T` holds every integer up to the limits and just beyond, and tells the limits apart.
  static bool holds_integers_of(const Bins& bins) {
    constexpr double greatest = static_cast<double>(Format<T>::implicit_bit) * 2 - 1;
    return -greatest <= bins.low && bins.high <= greatest &&
           static_cast<T>(bins.low) < static_cast<T>(bins.high);
  }

  void use(const std::vector<Pair>& edges, bool are_equally_spaced) {
    edges_.clear();
    if constexpr (Real<X>) {
      std::vector<T> rounded;
      rounded.reserve(edges.size());
      for (const Pair& edge : edges) rounded.push_back(static_cast<T>(edge.high));
      edges_.assign(rounded.begin(), rounded.end());
      table_.emplace(rounded);
    } else {
      for (const Pair& edge : edges) edges_.push_back(edge.high);
      integers_.emplace(edges, are_equally_spaced, std::is_signed_v<X>);
    }
  }

  std::vector<double> edges_;
  // One of these three finds the bin.
  std::shared_ptr<const Binning<T>> equal_;
  std::optional<Table<T>> table_;
  std::optional<IntegerAxis<T>> integers_;
};

/// The axes for the first values of the tuple `Point`.
template <Real T, class Point, class Numbers>
class AxesOf;

template <Real T, class Point, std::size_t Rank>
using Axes = AxesOf<T, Point, std::make_index_sequence<Rank>>;

template <Real T, class Point, std::size_t... I>
class AxesOf<T, Point, std::index_sequence<I...>> {
  using Key = Value<std::uint32_t>;

 public:
  static constexpr std::uint64_t limit = 1U << 27U;

  template <class... A>
  explicit AxesOf(const A&... axes) : axes_(axes...) {
    for (const std::uint32_t count : {std::get<I>(axes_).count()...}) {
      size_ *= count;
      if (size_ <= limit) continue;
      fail<InvalidArgument>({"a histogram's axes can have 2^27 bins together, but have more"});
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(size_); }

  [[nodiscard]] std::array<std::vector<double>, sizeof...(I)> edges() const {
    return {std::get<I>(axes_).edges()...};
  }

  /// A bin's number, or the three that follow for below, above and NaN.
  [[nodiscard]] Key key(const Point& point) const {
    return choose(point, 0, {size(), size() + 1, size() + 2});
  }

  /// The same as one of `Binning`'s slots.
  [[nodiscard]] Key slot(const Point& point) const {
    const Binning<T>* only = sizeof...(I) == 1 ? std::get<0>(axes_).binning() : nullptr;
    if (only != nullptr) return only->slot(cast<T>(std::get<0>(point)));
    return choose(point, 1, {0, size() + 3, size() + 2});
  }

 private:
  [[nodiscard]] Key choose(const Point& point, std::uint32_t first,
                           const std::array<std::uint32_t, 3>& outside) const {
    Key bin = constant(0);
    Mask below(false);
    Mask above(false);
    Mask nan(false);
    const auto add = [&](const auto& axis, const auto& coordinate) {
      const auto place = axis.place(coordinate);
      bin = bin * axis.count() + (min(place.passed, axis.count()) - constant(1U));
      below = below | place.below;
      above = above | place.above;
      nan = nan | place.nan;
    };
    (add(std::get<I>(axes_), std::get<I>(point)), ...);
    return select(nan, outside[2],
                  select(below, outside[0], select(above, outside[1], bin + first)));
  }

  std::tuple<OneAxis<T, Element<std::tuple_element_t<I, Point>>>...> axes_;
  std::uint64_t size_ = 1;
};

}  // namespace clfold::detail
