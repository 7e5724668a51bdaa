// The axes of a histogram, and the bin of a point among them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "clfold/inputs/interpolate.hpp"
#include "clfold/jobs/histogram/binning.hpp"
#include "clfold/jobs/histogram/coordinates.hpp"
#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/jobs/histogram/integer_axis.hpp"

namespace clfold::detail {

/// One axis, for a coordinate that is a `T` or an integer.
template <Real T>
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

  explicit OneAxis(const GivenAxis& given) : type_(given.coordinate) {
    if (given.bins != nullptr) {
      use_bins(*given.bins);
    } else {
      use_edges(*given.edges);
    }
  }

  [[nodiscard]] std::uint32_t count() const {
    return static_cast<std::uint32_t>(edges_.size() - 1);
  }
  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }

  /// Null unless a coordinate's slot is that of its value in `T` among equal bins.
  [[nodiscard]] const Binning<T>* binning() const { return equal_.get(); }

  [[nodiscard]] Place place(const Coordinate<T>& coordinate) const {
    if (integers_) {
      const Key passed = integers_->passed(coordinate.bits);
      return {passed, passed == constant(0), passed > count(), false};
    }
    const Value<T>& x = coordinate.rounded;
    return {table_ ? convert<std::uint32_t>(count_not_above(*table_, x)) : equal_->slot(x),
            (x < static_cast<T>(edges_.front())), (x > static_cast<T>(edges_.back())), isnan(x)};
  }

 private:
  /// Whether `T` holds every integer up to the limits and just beyond, and tells the limits apart.
  static bool holds_integers_of(const Bins& bins) {
    constexpr double greatest = static_cast<double>(Format<T>::implicit_bit) * 2 - 1;
    return -greatest <= bins.low && bins.high <= greatest &&
           static_cast<T>(bins.low) < static_cast<T>(bins.high);
  }

  void use_bins(const Bins& bins) {
    if (is_real(type_) || holds_integers_of(bins)) {
      equal_ = Binning<T>::of(bins.count, bins.low, bins.high);
      edges_.assign(equal_->edges().begin(), equal_->edges().end());
    }
    if (is_real(type_)) return;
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

  void use_edges(const Edges& given) {
    const std::size_t size = given.values().size();
    if (size < 2 || size - 1 > Binning<T>::limit) {
      fail<InvalidArgument>({"an axis needs from 2 to 2^22 + 1 edges, not ", size});
    }
    const auto exact = [&](std::size_t i) {
      return Pair{given.values()[i], EdgesAccess::rest(given, i)};
    };
    std::vector<Pair> edges{exact(0)};
    for (std::size_t i = 1; i < size; ++i) {
      const Pair before = edges.back();
      const Pair edge = edges.emplace_back(exact(i));
      if (before.high < edge.high || (before.high == edge.high && before.low < edge.low)) continue;
      fail<InvalidArgument>({"edges must rise, but edge ", i - 1, " is ", decimal(before.high),
                             " and the next is ", decimal(edge.high)});
    }
    use(edges, false);
  }

  void use(const std::vector<Pair>& edges, bool are_equally_spaced) {
    edges_.clear();
    if (is_real(type_)) {
      std::vector<T> rounded;
      rounded.reserve(edges.size());
      for (const Pair& edge : edges) rounded.push_back(static_cast<T>(edge.high));
      edges_.assign(rounded.begin(), rounded.end());
      table_.emplace(rounded);
    } else {
      for (const Pair& edge : edges) edges_.push_back(edge.high);
      integers_.emplace(edges, are_equally_spaced, is_signed_integer(type_));
    }
  }

  Type type_;
  std::vector<double> edges_;
  // One of these three finds the bin.
  std::shared_ptr<const Binning<T>> equal_;
  std::optional<Table<T>> table_;
  std::optional<IntegerAxis<T>> integers_;
};

/// A point is the outputs of a `CoordinateMap`, of which each axis takes one.
template <Real T>
class Axes {
  using Key = Value<std::uint32_t>;
  using Point = std::vector<Typed>;

 public:
  static constexpr std::uint64_t limit = 1U << 27U;

  explicit Axes(std::span<const GivenAxis> given) : axes_(given.begin(), given.end()) {
    for (const OneAxis<T>& axis : axes_) {
      size_ *= axis.count();
      if (size_ <= limit) continue;
      fail<InvalidArgument>({"a histogram's axes can have 2^27 bins together, but have more"});
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(size_); }

  [[nodiscard]] const std::vector<OneAxis<T>>& axes() const { return axes_; }

  /// A bin's number, or the three that follow for below, above and NaN.
  [[nodiscard]] Key key(const Point& point) const {
    return choose(point, 0, {size(), size() + 1, size() + 2});
  }

  /// The same as one of `Binning`'s slots.
  [[nodiscard]] Key slot(const Point& point) const {
    const Binning<T>* only = axes_.size() == 1 ? axes_[0].binning() : nullptr;
    if (only != nullptr) return only->slot(Coordinate<T>(point, 0).rounded);
    return choose(point, 1, {0, size() + 3, size() + 2});
  }

 private:
  [[nodiscard]] Key choose(const Point& point, std::uint32_t first,
                           const std::array<std::uint32_t, 3>& outside) const {
    Key bin = constant(0);
    Mask below(false);
    Mask above(false);
    Mask nan(false);
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const OneAxis<T>& axis = axes_[i];
      const auto place = axis.place({point, i});
      bin = bin * axis.count() + (min(place.passed, axis.count()) - constant(1U));
      below = below | place.below;
      above = above | place.above;
      nan = nan | place.nan;
    }
    return select(nan, outside[2],
                  select(below, outside[0], select(above, outside[1], bin + first)));
  }

  std::vector<OneAxis<T>> axes_;
  std::uint64_t size_ = 1;
};

}  // namespace clfold::detail
