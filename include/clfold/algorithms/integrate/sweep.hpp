// An adaptive integral that one lane does alone, without a word from the host.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/kronrod.hpp"

namespace clfold::detail {

/// Bisects from left to right, and gives up on all that is singular, very hard or suspect.
template <class T>
class Sweep {
 public:
  Sweep(const Span<T>& span, const Tolerance& tolerance, std::uint64_t cap)
      : span_(span), tolerance_(tolerance), cap_(cap) {
    if (cap < 2048) return;  // The panels need it all, and there is no room to follow a lead.
    const bool is_finite = std::isfinite(span.low) && std::isfinite(span.high);
    const double width = is_finite                            ? span.half_width()
                         : std::isfinite(span.finite_limit()) ? std::fabs(span.inward())
                                                              : 1;
    for (const auto& [limit, inward] : {std::array<double, 2>{span.low, 1}, {span.high, -1}}) {
      if (std::isfinite(limit)) {
        add_probes(limit, inward * width, 1.5);
      } else {
        add_far_probes(-inward);
      }
    }
    // Inside a panel, a peak that is resolved stands well above the mean.
    if (span.surrounds_zero()) {
      add_probes(0, std::min<double>(width, span.high), 8);
      add_probes(0, std::max<double>(-width, span.low), 8);
    }
  }

  /// The value, the error (infinite if the lane gave up) and the evaluations.
  template <class F>
  [[nodiscard]] std::array<Value<T>, 3> trace(const F& f) const {
    constexpr std::uint32_t whole = 1U << 12U;  // In units of the narrowest panel.
    // Leaves the host its four first panels.
    const auto budget =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(cap_ / Kronrod::points - 4, 64));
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
          const auto panel = kronrod_panel(
              centre, half, [&](const Value<T>& t) { return whole_chart(t, half); }, f,
              [](const auto&... /*node*/) {});

          // The first estimate sets the error that the panels share, with a margin for its own.
          const Mask is_whole = length == constant(whole);
          const Value<T> allowed = max(abs(panel.value) * static_cast<T>(tolerance_.relative),
                                       static_cast<T>(tolerance_.absolute));
          allowance.set(select(is_whole, allowed * constant(0.5), allowance.get()));
          const Mask accepted =
              active & ((panel.error <= allowance.get() * half) | (panel.error <= panel.noise));
          const Value<T> jump =
              select(from == constant(0), constant(0), abs(panel.left - last_right.get()));
          const Value<T> hidden = jump * (half + last_half.get()) * constant(2 * Kronrod::margin);
          value.set(select(accepted, value.get() + panel.value, value.get()));
          magnitude.set(select(accepted, magnitude.get() + panel.magnitude, magnitude.get()));
          error.set(
              select(accepted, error.get() + (panel.error + panel.noise + hidden), error.get()));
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
    const Mask has_seen = (magnitude.get() > static_cast<T>(tolerance_.absolute)) &
                          (magnitude.get() > error.get() * constant(4));
    const Mask is_sure = has_seen & (probe(f, level.get()) <= error.get());
    return {value.get(),
            select((start.get() == constant(whole)) & is_sure, error.get(), constant(unbounded<T>)),
            real(panels.get() * constant(Kronrod::points) + probe_count())};
  }

 private:
  /// A probe is a lead if |f(x)| times `weight` tops all that the panels have seen. It stands for
  /// a stretch of x that is `reach` long.
  enum Column : std::uint32_t { place, weight, reach, columns };

  [[nodiscard]] std::uint32_t probe_count() const {
    return static_cast<std::uint32_t>(probes_.size() / columns);
  }

  /// A few single points beside `origin`, which show a layer or peak that is narrower than the gap
  /// to the first node. The last is very near, where a layer of any width has its full height.
  void add_probes(double origin, double scale, double margin) {
    const double size = std::fabs(scale);
    double last = size * 0x1p-7;
    for (const double distance : {size * 0x1p-13, size * 0x1p-21, std::min(size, 1.0) * 0x1p-40}) {
      add_probe(origin + std::copysign(distance, scale), margin, last);
      last = distance;
    }
  }

  void add_far_probes(double direction) {
    const bool is_line = !std::isfinite(span_.finite_limit());
    const double size = is_line ? 1 : std::fabs(span_.inward());
    for (const double distance : {size * 0x1p14, size * 0x1p22, size * 0x1p32}) {
      add_probe((is_line ? 0 : span_.finite_limit()) + std::copysign(distance, direction), 1.5,
                distance * 256);
    }
  }

  void add_probe(double x, double margin, double length) {
    const double weighed = slope_at(x) / margin;
    constexpr double greatest = std::numeric_limits<T>::max();
    if (!(std::fabs(x) < greatest && weighed < greatest && length < greatest)) return;
    for (const double entry : {x, weighed, length}) probes_.push_back(static_cast<T>(entry));
  }

  /// The most mass that a lead suggests. A value that is not finite is no lead: the integral
  /// does not need these points, and a formula may fail there that is sound elsewhere.
  template <class F>
  [[nodiscard]] Value<T> probe(const F& f, const Value<T>& level) const {
    if (probes_.empty()) return constant(0);
    const Table<T> table(probes_);
    const Value<T> none = constant(0);
    return loop(probe_count(), none, [&](const auto& step, const Value<T>& most) {
      const Word row = low_word(step) * constant(std::uint32_t{columns});
      const auto entry = [&](std::uint32_t column) { return table[row + constant(column)]; };
      const Value<T> height = abs(f(entry(place)));
      const Mask is_lead = (height * entry(weight) > level) & clfold::isfinite(height);
      return select(is_lead, greater(height * entry(reach), most), most);
    });
  }

  /// dx/dt of `whole_chart`, and on the whole line a rough lower bound.
  [[nodiscard]] double slope_at(double x) const {
    if (std::isfinite(span_.low) && std::isfinite(span_.high)) return span_.half_width();
    if (!std::isfinite(span_.finite_limit())) return std::max(2 * x * x, 1.0);
    const double inverse = (x - span_.finite_limit()) / span_.inward() + 1;
    return inverse * inverse * std::fabs(span_.inward()) / 2;
  }

  /// Takes t in (-1, 1) to the whole span.
  [[nodiscard]] Abscissa<T> whole_chart(const Value<T>& t, const Value<T>& half) const {
    Value<T> x;
    Value<T> slope;
    if (std::isfinite(span_.low) && std::isfinite(span_.high)) {
      slope = span_.half_width();
      x = fma(t, slope, span_.low + span_.half_width());
    } else if (std::isfinite(span_.finite_limit())) {
      const Value<T> inverse = constant(1) / (constant(1) - t);
      x = fma((t + constant(1)) * inverse, span_.inward(), span_.finite_limit());
      slope = inverse * inverse * (2 * std::fabs(span_.inward()));
    } else {
      const Value<T> inverse = constant(1) / fma(-t, t, constant(1));
      x = t * inverse;
      slope = fma(t, t, constant(1)) * (inverse * inverse);
    }
    return {x, slope * half, abs(x) + slope};
  }

  Span<T> span_;
  Tolerance tolerance_;
  std::uint64_t cap_;
  std::vector<T> probes_;
};

}  // namespace clfold::detail
