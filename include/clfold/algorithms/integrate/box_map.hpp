// The change of variables from the unit cube to a box.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/common.hpp"
#include "clfold/inputs/table.hpp"
#include "clfold/random/generator.hpp"

namespace clfold::detail {

/// Takes u in (0, 1) to `origin + width * t`. On a finite axis t is u, with one infinite limit
/// u / (1 - u), and with two (u - 1/2) / (u (1 - u)). Those two are then bent to t + bend t^3,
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
    const Value<T> room = greater<T>(select(is_line, u * rest, rest), constant(least_room));
    const Value<T> inverse = constant(1) / room;
    const Value<T> t = select(is_line, u - constant(0.5), u) * inverse;
    const Value<T> cubic = select(ends == constant(0), constant(0), t * t * constant(bend));
    return {fma(fma(t, cubic, t), width, origins_[axis]),
            select(is_line, constant(0.5) - room, constant(1)) * inverse * inverse *
                fma(cubic, constant(3), constant(1))};
  }

  /// Whether `u` is so near an end that the type is running out of digits.
  [[nodiscard]] Mask is_at_end(const Word& axis, const Value<T>& u) const {
    const Mask is_high = u > constant(1 - end_width);
    if (is_finite_) return is_high;  // NOLINT(performance-no-automatic-move)
    return is_high | ((open_ends_[axis] == constant(2)) & (u < constant(end_width)));
  }

 private:
  static constexpr double bend = 1.0 / 64;
  static constexpr T least_room = epsilon<T> / 4;  // Keeps t finite where u rounds to an end.
  static constexpr T end_width = 4 * epsilon<T>;   // The last few numbers of the type.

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
      const Interval<T> interval(low, high);
      const unsigned ends = (std::isinf(low) ? 1U : 0U) + (std::isinf(high) ? 1U : 0U);
      const T width = ends == 0 ? high - low : ends == 1 ? interval.inward() : 1;
      axes.origins.push_back(ends == 0 ? low : ends == 1 ? interval.finite_limit() : 0);
      axes.widths.push_back(width);
      axes.open_ends.push_back(ends);
      axes.volume *= std::fabs(width) * interval.sign;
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

/// `y` times a Jacobian, which far out may overflow where `y` has long been 0.
template <class T>
Value<T> weighted(const Value<T>& y, const Value<T>& jacobian) {
  return select(y == constant(0), y, y * jacobian);
}

}  // namespace clfold::detail
