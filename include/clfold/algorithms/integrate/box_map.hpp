// A box, the change of variables from the unit cube to it, and the point that an integrand gets.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/kronrod.hpp"
#include "clfold/inputs/table.hpp"

namespace clfold {
namespace detail {

inline void check_dimensions(std::size_t dimensions) {
  constexpr std::size_t limit = 1U << 20U;
  if (dimensions > limit) {
    fail<InvalidArgument>({"a box has at most ", limit, " dimensions, not ", dimensions});
  }
}

}  // namespace detail

/// The limits in each dimension, which may be infinite.
struct Box {
  std::vector<double> low;
  std::vector<double> high;

  /// From 0 to 1 in each dimension.
  static Box unit(std::size_t dimensions) {
    detail::check_dimensions(dimensions);
    return {std::vector(dimensions, 0.0), std::vector(dimensions, 1.0)};
  }
};

namespace detail {

/// Takes u in (0, 1) to `origin + width * t`. On a finite axis t is u, with one infinite limit
/// u / (1 - u), and with two (u - 1/2) / (u (1 - u)). Those two are then bent to t + t^3 / 64,
/// under which a tail as slow as x^-4/3 stays bounded.
template <class T>
class BoxMap {
 public:
  explicit BoxMap(const Box& box) : BoxMap(axes_of(box)) {}

  [[nodiscard]] std::size_t size() const { return origins_.size(); }
  [[nodiscard]] bool is_flat() const { return volume_ == 0; }
  [[nodiscard]] bool is_finite() const { return is_finite_; }

  /// The product of the widths, with the sign of the limits' order.
  [[nodiscard]] double volume() const { return volume_; }

  /// The coordinate, and dt/du.
  [[nodiscard]] std::array<Value<T>, 2> at(const Word& axis, const Value<T>& u) const {
    const Value<T> width = widths_[axis];
    if (is_finite_) return {fma(u, width, origins_[axis]), constant(1)};
    const Word ends = open_ends_[axis];
    const Mask is_line = ends == constant(2);
    const Value<T> rest = select(ends == constant(0), constant(1), constant(1) - u);
    const Value<T> room = greater<T>(select(is_line, u * rest, rest), constant(epsilon<T> / 4));
    const Value<T> inverse = constant(1) / room;
    const Value<T> t = select(is_line, u - constant(0.5), u) * inverse;
    const Value<T> bend = select(ends == constant(0), constant(0), t * t * constant(1.0 / 64));
    return {fma(fma(t, bend, t), width, origins_[axis]),
            select(is_line, constant(0.5) - room, constant(1)) * inverse * inverse *
                fma(bend, constant(3), constant(1))};
  }

  /// Whether `u` is so near an end that the type is running out of digits.
  [[nodiscard]] Mask is_at_end(const Word& axis, const Value<T>& u) const {
    const Mask is_high = u > constant(1 - 4 * epsilon<T>);
    if (is_finite_) return is_high;  // NOLINT(performance-no-automatic-move)
    return is_high | ((open_ends_[axis] == constant(2)) & (u < constant(4 * epsilon<T>)));
  }

 private:
  struct Axes {
    std::vector<T> origins;
    std::vector<T> widths;
    std::vector<std::uint32_t> open_ends;
    double volume = 1;
    bool is_finite = true;
  };

  explicit BoxMap(const Axes& axes)
      : origins_(axes.origins),
        widths_(axes.widths),
        open_ends_(axes.open_ends),
        volume_(axes.volume),
        is_finite_(axes.is_finite) {}

  static Axes axes_of(const Box& box) {
    if (box.low.size() != box.high.size() || box.low.empty()) {
      fail<InvalidArgument>({"a box needs two limits in each of its dimensions, but has ",
                             box.low.size(), " low and ", box.high.size(), " high ones"});
    }
    check_dimensions(box.low.size());
    Axes axes;
    bool is_flat = false;
    for (std::size_t i = 0; i < box.low.size(); ++i) {
      const T low = checked_limit<T>(box.low[i], true);
      const T high = checked_limit<T>(box.high[i], true);
      const Span<T> span(low, high);
      const unsigned ends = (std::isinf(low) ? 1U : 0U) + (std::isinf(high) ? 1U : 0U);
      const T width = ends == 0 ? high - low : ends == 1 ? span.inward() : 1;
      axes.origins.push_back(ends == 0 ? low : ends == 1 ? span.finite_limit() : 0);
      axes.widths.push_back(width);
      axes.open_ends.push_back(ends);
      axes.volume *= std::fabs(width) * span.sign;
      axes.is_finite = axes.is_finite && ends == 0;
      is_flat = is_flat || low == high;
    }
    if (is_flat) axes.volume = 0;
    if (!is_flat && !std::isnormal(axes.volume))
      fail<InvalidArgument>({"the volume of the box is beyond the range of double; rescale it"});
    return axes;
  }

  Table<T> origins_;
  Table<T> widths_;
  Table<std::uint32_t> open_ends_;
  double volume_;
  bool is_finite_;
};

/// To ask a generic lambda is to compile it, so that is done only where `Asked`.
template <bool Asked, class F, class... X>
concept TakesIf = Asked && std::is_invocable_v<F&, X...>;

/// Calls `f` with the point, or with its coordinates if it takes two to four or is OpenCL C.
template <class T, std::size_t Count = 1, class F>
auto integrand_in_box(TracedIntegrand<F>& f, const Position& position, const BoxPoint<T>& point) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    constexpr bool is_text = std::is_same_v<F, OpenclMap>;
    const auto otherwise = [&]<class Outputs>(Outputs* /*type*/) -> Outputs {
      if constexpr (Count < 4) {
        using Later = decltype(integrand_in_box<T, Count + 1>(f, position, point));
        if constexpr (std::is_same_v<Later, Outputs>)
          return integrand_in_box<T, Count + 1>(f, position, point);
      }
      fail<InvalidArgument>({"the integrand does not take the ", point.size(),
                             " coordinates of the box; above 4, write a lambda of one point"});
    };
    if constexpr (TakesIf<(Count == 1 && !is_text), F, const BoxPoint<T>&>) {
      return integrand_at<T>(f, position, point);
    } else if constexpr (is_text || TakesIf<(Count > 1), F, decltype(point[I])...>) {
      using Outputs = decltype(integrand_at<T>(f, position, point[I]...));
      if (point.size() != Count) return otherwise(static_cast<Outputs*>(nullptr));
      const std::array<Value<T>, Count> x{point[I]...};
      return integrand_at<T>(f, position, x[I]...);
    } else if constexpr (Count < 4) {
      return integrand_in_box<T, Count + 1>(f, position, point);
    } else {
      return otherwise(static_cast<Value<T>*>(nullptr));
    }
  }(std::make_index_sequence<Count>{});
}

/// `y` times a Jacobian, which far out may overflow where `y` has long been 0.
template <class T>
Value<T> weighted(const Value<T>& y, const Value<T>& jacobian) {
  return select(y == constant(0), y, y * jacobian);
}

}  // namespace detail
}  // namespace clfold
