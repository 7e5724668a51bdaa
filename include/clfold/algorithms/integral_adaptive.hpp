// Adaptive integration in one dimension, of one integrand or of a family with a parameter.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/algorithms/integral_grouping.hpp"
#include "clfold/algorithms/integral_panels.hpp"

namespace clfold::detail {

template <Contiguous Range>
auto load_from(const Range& values) {
  return load<ElementOf<Range>>(as_source(values).array());
}

/// `integrand(position, x, parameter)` traces the family's member for a parameter of type `P`.
template <class T, class P, class Integrand>
class Adaptive {
 public:
  Adaptive(const Integrator<T>& integrator, const Integrand& integrand, const Span<T>& span,
           const Tolerance& tolerance, std::uint64_t cap)
      : integrator_(integrator),
        integrand_(integrand),
        span_(span),
        tolerance_(tolerance),
        cap_(cap) {}

  /// The host chooses what to split, and each launch evaluates all new panels of the `open`
  /// integrals. `results` holds their evaluations so far.
  void subdivide(std::span<const P> parameters, std::span<const std::size_t> open,
                 std::vector<Integral<T>>& results) const {
    const std::vector<Chart<T>> charts = charts_of(span_);
    // Bounds the memory, should every integral reach the cap.
    const std::size_t together = larger((1U << 25U) / larger(cap_, 4096), 1);
    for (std::size_t first = 0; first < open.size(); first += together) {
      const auto members = open.subspan(first, smaller(together, open.size() - first));
      std::vector<Panels<T>> integrals;
      integrals.reserve(members.size());
      for (const std::size_t member : members)
        integrals.emplace_back(charts, results[member].evaluations, cap_);
      for (;;) {
        Batch batch;
        for (std::size_t i = 0; i < members.size(); ++i) {
          batch.add(integrals[i].all(), charts, parameters[members[i]]);
        }
        if (batch.centres.empty()) break;
        evaluate(batch, integrals);
      }
      for (std::size_t i = 0; i < members.size(); ++i) {
        results[members[i]] = integrals[i].result();
        results[members[i]].value *= static_cast<T>(span_.sign);
      }
    }
  }

  /// A sweep settles all integrals that are not singular or very hard. The rest are subdivided.
  [[nodiscard]] std::vector<Integral<T>> family(std::span<const P> parameters) const {
    std::vector<Integral<T>> results;
    results.reserve(parameters.size());
    std::vector<std::size_t> open;
    // Long enough to hide the cost of a launch. Later pieces reuse its memory.
    constexpr std::size_t piece = 1U << 17U;
    for (std::size_t first = 0; first < parameters.size(); first += piece) {
      sweep(parameters.subspan(first, smaller(piece, parameters.size() - first)), results, open);
    }
    subdivide(parameters, open, results);
    return results;
  }

 private:
  /// Each lane bisects its own integral from left to right, without a word from the host. Appends
  /// to `results`, and to `open` the positions of those that have not converged.
  void sweep(std::span<const P> parameters, std::vector<Integral<T>>& results,
             std::vector<std::size_t>& open) const {
    // A lone GPU gains less than the host spends. Ranks must all choose alike.
    const Target& target = integrator_.reducer.target();
    const bool groups = target.device().is_cpu() || TargetAccess::site(target) != nullptr;
    const auto places = groups ? grouped_places(parameters) : std::vector<std::uint32_t>{};
    std::vector<P> grouped(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) grouped[places[i]] = parameters[i];
    const Partial records =
        integrator_.collect(parameters.size(), 8, [&](const Position& position) {
          return trace_sweep(position, places.empty() ? load_from(parameters) : load_from(grouped));
        });
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const auto [value, error, panels] =
          CollectJob::record<T, 3>(records, places.empty() ? i : places[i]);
      const auto evaluations = static_cast<std::uint32_t>(panels) * Kronrod::points;
      results.push_back(judged<T>(span_.sign * value, error, evaluations, tolerance_));
      if (!results.back().converged) open.push_back(results.size() - 1);
    }
  }

  struct Batch {
    std::vector<T> centres, halves, origins, scales, is_tail;
    std::vector<P> parameters;

    void add(const std::vector<Panel>& panels, const std::vector<Chart<T>>& charts, P parameter) {
      for (const Panel& panel : panels) {
        if (!panel.pending) continue;
        centres.push_back(static_cast<T>((panel.low + panel.high) / 2));
        halves.push_back(static_cast<T>((panel.high - panel.low) / 2));
        origins.push_back(charts[panel.chart].origin);
        scales.push_back(charts[panel.chart].scale);
        is_tail.push_back(charts[panel.chart].is_tail ? 1 : 0);
        parameters.push_back(parameter);
      }
    }
  };

  void evaluate(const Batch& batch, std::vector<Panels<T>>& integrals) const {
    const Partial records =
        integrator_.collect(batch.centres.size(), 1, [&](const Position& position) {
          const Value<T> centre = load_from(batch.centres);
          const Value<T> half = load_from(batch.halves);
          const Value<T> origin = load_from(batch.origins);
          const Value<T> scale = load_from(batch.scales);
          const Mask is_tail = load_from(batch.is_tail) != constant(0);
          const auto chart = [&](const Value<T>& t) -> Abscissa<T> {
            const Value<T> inverse = constant(1) / t;
            const Value<T> root = select(is_tail, inverse, t);
            const Value<T> offset = scale * root * root;
            const Value<T> x = origin + offset;
            const Value<T> distance = abs(offset);
            return {x, (half + half) * inverse * distance, abs(x) + distance};
          };
          const auto panel = rule(position, load_from(batch.parameters), centre, half, chart);
          return std::array{panel.value, panel.error, panel.magnitude,
                            panel.noise, panel.left,  panel.right};
        });
    std::size_t taken = 0;
    const auto next = [&]() -> PanelEstimate<double> {
      const auto [value, error, magnitude, noise, left, right] =
          CollectJob::record<T, 6>(records, taken++);
      return {value, error, magnitude, noise, left, right};
    };
    for (Panels<T>& integral : integrals) integral.advance(next, tolerance_);
  }

  template <class ChartOf>
  auto rule(const Position& position, const Value<P>& parameter, const Value<T>& centre,
            const Value<T>& half, const ChartOf& chart) const {
    return kronrod_panel(centre, half, chart, [&](const Value<T>& x) {
      return integrand_(position, span_.inside(x), parameter);
    });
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

  /// The value, the error (infinite if the lane gave up) and the number of panels.
  [[nodiscard]] std::array<Value<T>, 3> trace_sweep(const Position& position,
                                                    const Value<P>& parameter) const {
    constexpr std::uint32_t whole = 1U << 12U;  // In units of the narrowest panel.
    // Leaves `subdivide` its four first panels.
    const auto budget = static_cast<std::uint32_t>(smaller(cap_ / Kronrod::points - 4, 64));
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
    while_any(
        [&] { return size.get() != constant(0); },
        [&] {
          const Word from = start.get();
          const Word length = size.get();
          const Mask active = length != constant(0);
          const Value<T> half = real(select(active, length, constant(1))) * constant(1.0 / whole);
          const Value<T> centre =
              fma(real(from & constant(whole - 1)), constant(2.0 / whole), half - constant(1));
          const auto panel = rule(position, parameter, centre, half,
                                  [&](const Value<T>& t) { return whole_chart(t, half); });

          // The first estimate sets the error that the panels share, with a margin for its own.
          const Mask is_whole = length == constant(whole);
          const Value<T> allowed = (max)(abs(panel.value) * static_cast<T>(tolerance_.relative),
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
    const Mask has_seen = magnitude.get() > static_cast<T>(tolerance_.absolute);
    return {
        value.get(),
        select((start.get() == constant(whole)) & has_seen, error.get(), constant(unbounded<T>)),
        real(panels.get())};
  }

  Integrator<T> integrator_;
  Integrand integrand_;
  Span<T> span_;
  Tolerance tolerance_;
  std::uint64_t cap_;
};

}  // namespace clfold::detail
