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
  using AtPoint = FunctionRef<std::vector<Value<T>>(const Value<T>&)>;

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

  /// For each of the `outputs`, which share their panels: the value, the error (infinite if the
  /// lane gave up) and the evaluations.
  [[nodiscard]] std::vector<Value<T>> trace(std::size_t outputs, const AtPoint& f) const {
    constexpr std::uint64_t most_panels = 64;
    constexpr std::uint64_t left_for_host = 4;  // The first panels of a subdivision.
    const auto budget = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(cap_ / Kronrod::points - left_for_host, most_panels));
    const auto real = [](const Word& word) { return convert<T>(convert<std::int32_t>(word)); };
    Variable<std::uint32_t> start(constant(0));
    Variable<std::uint32_t> size(constant(whole));  // 0 once the lane has stopped.
    Variable<std::uint32_t> panels(constant(0));
    Variable<T> last_half(constant(0));
    std::vector<Totals> totals(outputs);
    while_any([&] { return size.get() != constant(0); },
              [&] {
                const Word from = start.get();
                const Word length = size.get();
                const Mask active = length != constant(0);
                const Value<T> half =
                    real(select(active, length, constant(1))) * constant(1.0 / whole);
                const Value<T> centre = fma(real(from & constant(whole - 1)), constant(2.0 / whole),
                                            half - constant(1));
                const auto estimates = kronrod_panels<T>(
                    centre, half, outputs, [&](const Value<T>& t) { return substitute(t, half); },
                    f, [](const Value<T>& /*t*/, const Value<T>& /*term*/) {});
                Mask accepted = active;
                for (std::size_t i = 0; i < outputs; ++i)
                  accepted = accepted & accepts(totals[i], estimates[i], length, half);
                const Value<T> gap = half + last_half.get();
                for (std::size_t i = 0; i < outputs; ++i)
                  add(totals[i], estimates[i], accepted, from == constant(0), half, gap);
                last_half.set(select(accepted, half, last_half.get()));

                // After a panel comes the widest one that starts there: its start's lowest set bit.
                const Word next = select(accepted, from + length, from);
                const Word lowest_bit = next & (constant(0) - next) & constant(whole - 1);
                const Word count = panels.get() + select(active, constant(1U), constant(0U));
                const Word wanted = select(accepted, lowest_bit, length >> constant(1));
                start.set(next);
                size.set(select(count < budget, wanted, constant(0)));
                panels.set(count);
              });
    const std::vector<Value<T>> suggested = probe(f, totals);
    std::vector<Value<T>> records;
    for (std::size_t i = 0; i < outputs; ++i) {
      const Value<T> error = totals[i].error.get();
      const Value<T> magnitude = totals[i].magnitude.get();
      // Where these few nodes have seen next to nothing, they may have missed a peak.
      constexpr int least_magnitude_over_error = 4;
      const Mask has_seen = (magnitude > static_cast<T>(tolerance_.absolute)) &
                            (magnitude > error * constant(least_magnitude_over_error));
      const Mask is_sure = has_seen & (suggested[i] <= error);
      records.push_back(totals[i].value.get());
      records.push_back(
          select((start.get() == constant(whole)) & is_sure, error, constant(unbounded<T>)));
      records.push_back(real(panels.get() * constant(Kronrod::points) + probe_count()));
    }
    return records;
  }

 private:
  static constexpr std::uint32_t whole = 1U << 12U;  // In units of the narrowest panel.
  /// Under a lower cap the panels need it all, and there is no room to follow what a probe finds.
  static constexpr std::uint64_t least_cap_for_probes = 2048;
  /// By this factor a probe must top all that the panels have seen.
  static constexpr double margin_at_limit = 1.5;
  /// Inside a panel, a peak that is resolved stands well above the mean.
  static constexpr double margin_at_zero = 8;

  /// A probe suggests a peak if |f(x)| times `weight` tops all that the panels have seen. It stands
  /// for a range of x that is `reach` long.
  enum Column : std::uint32_t { place, weight, reach, columns };

  /// Of one output, over the panels that have been accepted.
  struct Totals {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Variable<T> value{constant(0)};
    Variable<T> error{constant(0)};
    Variable<T> magnitude{constant(0)};
    Variable<T> allowance{constant(0)};
    Variable<T> last_right{constant(0)};
    Variable<T> level{constant(0)};  // The greatest |integrand| in t, over a panel or at its edge.
  };

  [[nodiscard]] Mask accepts(Totals& own, const PanelEstimate<Value<T>>& panel, const Word& length,
                             const Value<T>& half) const {
    // The first estimate sets the error that the panels share, with a margin for its own.
    constexpr double shared = 0.5;
    const Value<T> allowed = max(abs(panel.value) * static_cast<T>(tolerance_.relative),
                                 static_cast<T>(tolerance_.absolute));
    own.allowance.set(
        select(length == constant(whole), allowed * constant(shared), own.allowance.get()));
    return (panel.error <= own.allowance.get() * half) | (panel.error <= panel.roundoff);
  }

  /// `gap` is the way from the last panel's centre to this one's.
  static void add(Totals& own, const PanelEstimate<Value<T>>& panel, const Mask& accepted,
                  const Mask& is_first, const Value<T>& half, const Value<T>& gap) {
    const auto keep = [&](Variable<T>& variable, const Value<T>& next) {
      variable.set(select(accepted, next, variable.get()));
    };
    const Value<T> jump = select(is_first, constant(0), abs(panel.left - own.last_right.get()));
    const Value<T> hidden = jump * gap * constant(2 * Kronrod::margin);
    keep(own.value, own.value.get() + panel.value);
    keep(own.magnitude, own.magnitude.get() + panel.magnitude);
    keep(own.error, own.error.get() + (panel.error + panel.roundoff + hidden));
    keep(own.last_right, panel.right);
    const Value<T> height =
        greater(greater(abs(panel.left), abs(panel.right)), panel.magnitude / (half + half));
    keep(own.level, greater(height, own.level.get()));
  }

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
  [[nodiscard]] std::vector<Value<T>> probe(const AtPoint& f,
                                            const std::vector<Totals>& totals) const {
    std::vector<Value<T>> found(totals.size(), constant(0));
    if (probes_.empty()) return found;
    const Table<T> table(probes_);
    std::vector<Variable<T>> most;
    std::vector<Value<T>> levels;
    for (const Totals& own : totals) {
      most.emplace_back(constant(0));
      levels.push_back(own.level.get());
    }
    loop(probe_count(), [&](const auto& step) {
      const Word row = low_word(step) * constant(std::uint32_t{columns});
      const auto entry = [&](std::uint32_t column) { return table[row + constant(column)]; };
      const std::vector<Value<T>> values = f(entry(place));
      for (std::size_t i = 0; i < most.size(); ++i) {
        const Value<T> height = abs(values[i]);
        const Mask stands_out = (height * entry(weight) > levels[i]) & clfold::isfinite(height);
        most[i].set(
            select(stands_out, greater(height * entry(reach), most[i].get()), most[i].get()));
      }
    });
    for (std::size_t i = 0; i < most.size(); ++i) found[i] = most[i].get();
    return found;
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
