// An adaptive integral that one lane does alone, without a word from the host.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/kronrod.hpp"

namespace clfold::detail {

/// Bisects from left to right, and gives up on all that is singular, very hard or suspect.
template <class T>
class LaneBisection {
 public:
  using AtPoint = FunctionRef<Value<T>(const Value<T>&)>;

  LaneBisection(const Interval<T>& interval, const Tolerance& tolerance, std::uint64_t cap)
      : interval_(interval), tolerance_(tolerance), cap_(cap) {
    if (cap < least_cap_for_probes) return;
    const double width = interval.is_finite() ? interval.half_width() : tail_scale();
    for (const auto& [limit, inward] :
         {std::array<double, 2>{interval.low, 1}, {interval.high, -1}}) {
      if (std::isfinite(limit)) {
        add_probes(limit, inward * width, margin_at_limit);
      } else {
        add_far_probes(-inward);
      }
    }
    if (interval.surrounds_zero()) {
      add_probes(0, std::min<double>(width, interval.high), margin_at_zero);
      add_probes(0, std::max<double>(-width, interval.low), margin_at_zero);
    }
  }

  /// The value, the error (infinite if the lane gave up) and the evaluations.
  [[nodiscard]] std::vector<Value<T>> trace(const AtPoint& f) const {
    constexpr std::uint32_t whole = 1U << 12U;  // In units of the narrowest panel.
    constexpr std::uint64_t most_panels = 64;
    constexpr std::uint64_t left_for_host = 4;  // The first panels of a subdivision.
    const auto budget = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(cap_ / Kronrod::points - left_for_host, most_panels));
    const auto real = [](const Word& word) { return convert<T>(convert<std::int32_t>(word)); };
    Variable<std::uint32_t> start(constant(0));
    Variable<std::uint32_t> size(constant(whole));  // 0 once the lane has stopped.
    Variable<std::uint32_t> panels(constant(0));
    Variable<T> value(constant(0));
    Variable<T> error(constant(0));
    Variable<T> magnitude(constant(0));
    Variable<T> allowance(constant(0));
    Variable<T> last_right(constant(0));
    Variable<T> last_half(constant(0));
    Variable<T> level(constant(0));  // The greatest |integrand| in t, over a panel or at its edge.
    while_any(
        [&] { return size.get() != constant(0); },
        [&] {
          const Word from = start.get();
          const Word length = size.get();
          const Mask active = length != constant(0);
          const Value<T> half = real(select(active, length, constant(1))) * constant(1.0 / whole);
          const Value<T> centre =
              fma(real(from & constant(whole - 1)), constant(2.0 / whole), half - constant(1));
          const auto panel = kronrod_panel<T>(
              centre, half, [&](const Value<T>& t) { return substitute(t, half); }, f,
              [](const Value<T>& /*t*/, const Value<T>& /*term*/) {});

          // The first estimate sets the error that the panels share, with a margin for its own.
          constexpr double shared = 0.5;
          const Mask is_whole = length == constant(whole);
          const Value<T> allowed = max(abs(panel.value) * static_cast<T>(tolerance_.relative),
                                       static_cast<T>(tolerance_.absolute));
          allowance.set(select(is_whole, allowed * constant(shared), allowance.get()));
          const Mask accepted =
              active & ((panel.error <= allowance.get() * half) | (panel.error <= panel.roundoff));
          const Value<T> jump =
              select(from == constant(0), constant(0), abs(panel.left - last_right.get()));
          const Value<T> hidden = jump * (half + last_half.get()) * constant(2 * Kronrod::margin);
          value.set(select(accepted, value.get() + panel.value, value.get()));
          magnitude.set(select(accepted, magnitude.get() + panel.magnitude, magnitude.get()));
          error.set(
              select(accepted, error.get() + (panel.error + panel.roundoff + hidden), error.get()));
          last_right.set(select(accepted, panel.right, last_right.get()));
          last_half.set(select(accepted, half, last_half.get()));
          const Value<T> height =
              greater(greater(abs(panel.left), abs(panel.right)), panel.magnitude / (half + half));
          level.set(select(accepted, greater(height, level.get()), level.get()));

          // After a panel comes the widest one that starts there: its start's lowest set bit.
          const Word next = select(accepted, from + length, from);
          const Word lowest_bit = next & (constant(0) - next) & constant(whole - 1);
          const Word count = panels.get() + select(active, constant(1U), constant(0U));
          const Word wanted = select(accepted, lowest_bit, length >> constant(1));
          start.set(next);
          size.set(select(count < budget, wanted, constant(0)));
          panels.set(count);
        });
    // Where these few nodes have seen next to nothing, they may have missed a peak.
    constexpr int least_magnitude_over_error = 4;
    const Mask has_seen = (magnitude.get() > static_cast<T>(tolerance_.absolute)) &
                          (magnitude.get() > error.get() * constant(least_magnitude_over_error));
    const Mask is_sure = has_seen & (probe(f, level.get()) <= error.get());
    return {value.get(),
            select((start.get() == constant(whole)) & is_sure, error.get(), constant(unbounded<T>)),
            real(panels.get() * constant(Kronrod::points) + probe_count())};
  }

 private:
  /// Under a lower cap the panels need it all, and there is no room to follow what a probe finds.
  static constexpr std::uint64_t least_cap_for_probes = 2048;
  /// By this factor a probe must top all that the panels have seen.
  static constexpr double margin_at_limit = 1.5;
  /// Inside a panel, a peak that is resolved stands well above the mean.
  static constexpr double margin_at_zero = 8;

  /// A probe suggests a peak if |f(x)| times `weight` tops all that the panels have seen. It stands
  /// for a range of x that is `reach` long.
  enum Column : std::uint32_t { place, weight, reach, columns };

  [[nodiscard]] std::uint32_t probe_count() const {
    return static_cast<std::uint32_t>(probes_.size() / columns);
  }

  /// A few single points beside `origin`, which show a layer or peak that is narrower than the gap
  /// to the first node. The last is very near, where a layer of any width has its full height.
  void add_probes(double origin, double scale, double margin) {
    const double size = std::fabs(scale);
    // As shares of the size: about the gap to the first node, and the places of two probes in it.
    constexpr double gap = 0x1p-7;
    constexpr double outer = 0x1p-13;
    constexpr double inner = 0x1p-21;
    double last = size * gap;
    for (const double distance :
         {size * outer, size * inner, std::min(size, 1.0) * least_common_scale}) {
      add_probe(origin + std::copysign(distance, scale), margin, last);
      last = distance;
    }
  }

  /// Of a range that is not finite.
  [[nodiscard]] double tail_scale() const {
    return interval_.is_whole_line() ? 1 : std::fabs(interval_.inward());
  }

  /// A few single points along a tail, beyond its last node.
  void add_far_probes(double direction) {
    constexpr std::array places{0x1p14, 0x1p22, 0x1p32};  // In units of the tail's scale.
    constexpr double spacing = 256;  // Each stands for the range up to about the next.
    const double origin = interval_.is_whole_line() ? 0 : interval_.finite_limit();
    for (const double factor : places) {
      const double distance = tail_scale() * factor;
      add_probe(origin + std::copysign(distance, direction), margin_at_limit, distance * spacing);
    }
  }

  void add_probe(double x, double margin, double length) {
    const double weighed = slope_at(x) / margin;
    constexpr double greatest = std::numeric_limits<T>::max();
    if (!(std::fabs(x) < greatest && weighed < greatest && length < greatest)) return;
    for (const double entry : {x, weighed, length}) probes_.push_back(static_cast<T>(entry));
  }

  /// The most mass that a probe suggests. A value that is not finite suggests none: the integral
  /// does not need these points, and a formula may fail there that is sound elsewhere.
  [[nodiscard]] Value<T> probe(const AtPoint& f, const Value<T>& level) const {
    if (probes_.empty()) return constant(0);
    const Table<T> table(probes_);
    const Value<T> none = constant(0);
    return loop(probe_count(), none, [&](const auto& step, const Value<T>& most) {
      const Word row = low_word(step) * constant(std::uint32_t{columns});
      const auto entry = [&](std::uint32_t column) { return table[row + constant(column)]; };
      const Value<T> height = abs(f(entry(place)));
      const Mask stands_out = (height * entry(weight) > level) & clfold::isfinite(height);
      return select(stands_out, greater(height * entry(reach), most), most);
    });
  }

  /// dx/dt of `substitute`, and on the whole line a rough lower bound.
  [[nodiscard]] double slope_at(double x) const {
    if (interval_.is_finite()) return interval_.half_width();
    if (interval_.is_whole_line()) return std::max(2 * x * x, 1.0);
    const double inverse = (x - interval_.finite_limit()) / interval_.inward() + 1;
    return inverse * inverse * std::fabs(interval_.inward()) / 2;
  }

  /// Takes t in (-1, 1) to the whole interval.
  [[nodiscard]] Abscissa<T> substitute(const Value<T>& t, const Value<T>& half) const {
    Value<T> x;
    Value<T> slope;
    if (interval_.is_finite()) {
      slope = interval_.half_width();
      x = fma(t, slope, interval_.low + interval_.half_width());
    } else if (!interval_.is_whole_line()) {
      const Value<T> inverse = constant(1) / (constant(1) - t);
      x = fma((t + constant(1)) * inverse, interval_.inward(), interval_.finite_limit());
      slope = inverse * inverse * (2 * std::fabs(interval_.inward()));
    } else {
      const Value<T> inverse = constant(1) / fma(-t, t, constant(1));
      x = t * inverse;
      slope = fma(t, t, constant(1)) * (inverse * inverse);
    }
    return {x, slope * half, abs(x) + slope};
  }

  Interval<T> interval_;
  Tolerance tolerance_;
  std::uint64_t cap_;
  std::vector<T> probes_;
};

}  // namespace clfold::detail
