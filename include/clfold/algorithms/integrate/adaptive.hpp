// Adaptive integration in one dimension, of one integrand or of a family with a parameter.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/algorithms/integrate/grouping.hpp"
#include "clfold/algorithms/integrate/search.hpp"
#include "clfold/algorithms/integrate/sweep.hpp"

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
           const Tolerance& tolerance, const Evaluations& evaluations, Mesh<T>* mesh = nullptr)
      : integrator_(integrator),
        integrand_(integrand),
        span_(span),
        brief_{charts_of(span),
               charts_around_zero(span),
               span.surrounds_zero() && std::isfinite(span.finite_limit()),
               tolerance,
               evaluations,
               mesh} {}

  /// The host chooses what to split, and each launch evaluates all new panels of the `open`
  /// integrals. `results` holds their evaluations so far.
  void subdivide(std::span<const P> parameters, std::span<const std::size_t> open,
                 std::vector<Integral<T>>& results) const {
    // Bounds the memory, should every integral reach the cap.
    const std::size_t together = larger((1U << 25U) / larger(brief_.evaluations.most, 4096), 1);
    for (std::size_t first = 0; first < open.size(); first += together) {
      const auto members = open.subspan(first, smaller(together, open.size() - first));
      std::vector<Search<T>> integrals;
      integrals.reserve(members.size());
      for (const std::size_t member : members)
        integrals.emplace_back(brief_, results[member].evaluations);
      for (;;) {
        Batch batch;
        for (std::size_t i = 0; i < members.size(); ++i) {
          batch.add(integrals[i].panels(), integrals[i].charts(), parameters[members[i]]);
        }
        if (batch.centres.empty()) break;
        evaluate(batch, integrals);
      }
      for (std::size_t i = 0; i < members.size(); ++i) {
        results[members[i]] = integrals[i].result();
        results[members[i]].value *= static_cast<T>(span_.sign);
      }
      if (brief_.mesh != nullptr && brief_.mesh->panels.empty()) *brief_.mesh = integrals[0].mesh();
    }
  }

  /// A sweep settles all integrals that are not singular or very hard. The rest are subdivided.
  [[nodiscard]] std::vector<Integral<T>> family(std::span<const P> parameters) const {
    std::vector<Integral<T>> results;
    results.reserve(parameters.size());
    std::vector<std::size_t> open;
    if (brief_.evaluations.least > Kronrod::points) {  // A sweep may stop after one panel.
      results.resize(parameters.size());
      for (std::size_t i = 0; i < parameters.size(); ++i) open.push_back(i);
    }
    // Long enough to hide the cost of a launch. Later pieces reuse its memory.
    constexpr std::size_t piece = 1U << 17U;
    for (std::size_t first = results.size(); first < parameters.size(); first += piece) {
      sweep(parameters.subspan(first, smaller(piece, parameters.size() - first)), results, open);
    }
    subdivide(parameters, open, results);
    return results;
  }

 private:
  /// Appends to `results`, and to `open` the positions of those that have not converged.
  void sweep(std::span<const P> parameters, std::vector<Integral<T>>& results,
             std::vector<std::size_t>& open) const {
    // A lone GPU gains less than the host spends. Ranks must all choose alike.
    const Target& target = integrator_.reducer.target();
    const bool groups = target.device().is_cpu() || TargetAccess::executor(target) != nullptr;
    const auto places = groups ? grouped_places(parameters) : std::vector<std::uint32_t>{};
    std::vector<P> grouped(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) grouped[places[i]] = parameters[i];
    const Partial records =
        integrator_.collect(parameters.size(), 8, [&](const Position& position) {
          const Value<P> parameter = places.empty() ? load_from(parameters) : load_from(grouped);
          return Sweep<T>(span_, brief_.tolerance, brief_.evaluations.most)
              .trace([&](const Value<T>& x) {
                return integrand_(position, span_.inside(x), parameter);
              });
        });
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const auto [value, error, evaluations] =
          CollectJob::record<T, 3>(records, places.empty() ? i : places[i]);
      results.push_back(judged<T>(span_.sign * value, error,
                                  static_cast<std::uint32_t>(evaluations), brief_.tolerance));
      if (!results.back().converged) open.push_back(results.size() - 1);
    }
  }

  struct Batch {
    std::vector<T> centres, halves, origins, scales, is_tail;
    std::vector<P> parameters;

    void add(const std::vector<Panel<T>>& panels, const std::vector<Chart<T>>& charts,
             P parameter) {
      for (const Panel<T>& panel : panels) {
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

  void evaluate(const Batch& batch, std::vector<Search<T>>& integrals) const {
    const Partial records = integrator_.collect(
        batch.centres.size(), 1, [&](const Position& position) { return trace(position, batch); });
    std::size_t taken = 0;
    const auto fill = [&](Panel<T>& panel) {
      const auto [value, error, magnitude, noise, left, right, crest, crest_at, loss, brink] =
          CollectJob::record<T, 10>(records, taken++);
      panel.estimate = {value, error, magnitude, noise, left, right};
      panel.landmarks = {crest, crest_at, loss, brink};
      panel.pending = false;
    };
    for (Search<T>& integral : integrals) integral.advance(fill);
  }

  /// A panel's `PanelEstimate` and `Landmarks`.
  [[nodiscard]] std::array<Value<T>, 10> trace(const Position& position, const Batch& batch) const {
    const Value<T> centre = load_from(batch.centres);
    const Value<T> half = load_from(batch.halves);
    const Value<T> origin = load_from(batch.origins);
    const Value<T> scale = load_from(batch.scales);
    const Mask is_tail = load_from(batch.is_tail) != constant(0);
    const Value<P> parameter = load_from(batch.parameters);
    const auto chart = [&](const Value<T>& t) -> Abscissa<T> {
      const Value<T> inverse = constant(1) / t;
      const Value<T> root = select(is_tail, inverse, t);
      const Value<T> offset = scale * root * root;
      const Value<T> x = origin + offset;
      const Value<T> distance = abs(offset);
      return {x, (half + half) * inverse * distance, abs(x) + distance};
    };
    Value<T> loss;
    const auto f = [&](const Value<T>& x) {
      const auto both = value_and_loss(position, span_.inside(x), parameter, is_tail);
      loss = both[1];
      return both[0];
    };
    const auto zero = [] { return Variable<T>(constant(0)); };
    Landmarks<Variable<T>> seen{zero(), zero(), zero(), zero()};
    Variable<T> last_size = zero();
    Variable<T> last_loss = zero();
    const auto observe = [&](const Value<T>& t, const Value<T>& term) {
      const Value<T> size = abs(term);
      seen.crest_at.set(select(size > seen.crest.get(), t, seen.crest_at.get()));
      seen.crest.set(greater(size, seen.crest.get()));
      seen.loss.set(greater(loss, seen.loss.get()));
      const Value<T> brink = greater(size * last_loss.get(), last_size.get() * loss) * (t / half);
      seen.brink.set(greater(brink, seen.brink.get()));
      last_size.set(size);
      last_loss.set(loss);
    };
    const auto panel = kronrod_panel(centre, half, chart, f, observe);
    return {panel.value,     panel.error,     panel.magnitude,         panel.noise,
            panel.left,      panel.right,     seen.crest.get() / half, seen.crest_at.get(),
            seen.loss.get(), seen.brink.get()};
  }

  /// The integrand, and its `Loss`. That is 0 unless an infinity inside has made it NaN or 0.
  [[nodiscard]] std::array<Value<T>, 2> value_and_loss(const Position& position, const Value<T>& x,
                                                       const Value<P>& parameter,
                                                       const Mask& is_tail) const {
    Inspection<T> inspection;
    const Value<T> y = integrand_(position, x, parameter);
    inspection.close();
    // Nearer than this, an infinity that gives 0 is a sharp step that the integrand is meant to
    // have.
    const Mask is_far = abs(x) >= constant(16);
    Mask excuses_nan = is_far;
    // An unseen cause of a 0 is taken for overflow only where few would put a cut-off.
    Mask explains_zero = is_tail & (abs(x) > constant(sizeof(T) == 4 ? 0x1p20 : 0x1p100));
    T to_nan = Loss<T>::to_unexplained_nan;
    if (!inspection.is_opaque()) {
      const Mask met_infinity = inspection.met_infinity();
      excuses_nan = met_infinity & !inspection.left_domain();
      explains_zero = met_infinity & is_far;
      to_nan = Loss<T>::to_nan;
    }
    const Mask lost_to_nan = excuses_nan & clfold::isnan(y);
    const Value<T> to_zero =
        select(explains_zero & (y == constant(0)), constant(Loss<T>::to_zero), constant(T{0}));
    return {select(lost_to_nan, constant(0), y), select(lost_to_nan, constant(to_nan), to_zero)};
  }

  Integrator<T> integrator_;
  Integrand integrand_;
  Span<T> span_;
  Brief<T> brief_;
};

}  // namespace clfold::detail
