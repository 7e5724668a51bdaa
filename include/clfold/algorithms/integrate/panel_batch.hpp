// The panels of one launch, and what a device computes for each.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/charts.hpp"
#include "clfold/trace/private_array.hpp"

namespace clfold::detail {

template <Contiguous Range>
auto load_from(const Range& values) {
  return load<ElementOf<Range>>(as_source(values).array());
}

template <class T, class P>
class PanelBatch {
  using Record = std::array<Value<T>, 10>;  // A `PanelEstimate` and `Landmarks`.

 public:
  void add(const Panel<T>& panel, const Chart<T>& chart, const Span<T>& span, P parameter) {
    centres_.push_back(static_cast<T>((panel.low + panel.high) / 2));
    halves_.push_back(static_cast<T>((panel.high - panel.low) / 2));
    origins_.push_back(chart.origin);
    scales_.push_back(chart.scale);
    is_tail_.push_back(chart.is_tail ? 1 : 0);
    least_.push_back(span.least());
    greatest_.push_back(span.greatest());
    parameters_.push_back(parameter);
  }

  [[nodiscard]] std::size_t size() const { return centres_.size(); }

  /// A record for each of the integrand's outputs.
  template <class Integrand>
  [[nodiscard]] auto trace(const Position& position, const Integrand& integrand) const {
    const Loaded panel{load_from(centres_), load_from(halves_), load_from(origins_),
                       load_from(scales_), load_from(is_tail_) != constant(0)};
    const Value<T> least = load_from(least_);
    const Value<T> greatest = load_from(greatest_);
    const Value<P> parameter = load_from(parameters_);
    const auto evaluate = [&](const Value<T>& near) {
      const Value<T> x = inside(near, least, greatest);
      Inspection<T> inspection;
      const auto y = integrand(position, x, parameter);
      inspection.close();
      return with_losses(y, x, panel.is_tail, inspection);
    };
    constexpr std::uint32_t outputs = std::tuple_size_v<decltype(evaluate(least))>;
    if constexpr (outputs == 1) {
      return record_of(panel, [&](const Value<T>& x) { return evaluate(x)[0]; });
    } else {
      static_assert(outputs <= 64, "clfold: an adaptive integral takes up to 64 outputs");
      // The rule goes over the nodes once to evaluate, and then once for each output.
      PrivateArray<T> kept(2 * Kronrod::points * outputs);
      const auto over_nodes = [&](const auto& at_node) {
        Variable<std::uint32_t> place(constant(0), Lanes::uniform);
        return record_of(panel, [&](const Value<T>& x) {
          const Word first = place.get();
          place.set(first + constant(2 * outputs));
          return at_node(x, first);
        });
      };
      over_nodes([&](const Value<T>& x, const Word& first) {
        const auto all = evaluate(x);
        for (std::uint32_t i = 0; i < 2 * outputs; ++i)
          kept.set(first + constant(i), all[i / 2][i % 2]);
        return all[0];
      });
      return array_of<outputs>([&](std::size_t k) {
        return over_nodes([&](const Value<T>& /*x*/, const Word& first) {
          const Word own = first + constant(static_cast<std::uint32_t>(2 * k));
          return std::array<Value<T>, 2>{kept[own], kept[own + constant(1)]};
        });
      });
    }
  }

  static void read(const Partial& records, std::size_t index, Panel<T>& panel) {
    const auto [value, error, magnitude, noise, left, right, crest, crest_at, loss, brink] =
        CollectJob::record<T, 10>(records, index);
    panel.estimate = {value, error, magnitude, noise, left, right};
    panel.landmarks = {crest, crest_at, loss, brink};
    panel.pending = false;
  }

 private:
  struct Loaded {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Value<T> centre, half, origin, scale;
    Mask is_tail;
  };

  /// `node(x)` gives the integrand and its `Loss`.
  template <class AtNode>
  static Record record_of(const Loaded& own, const AtNode& node) {
    const Value<T>& half = own.half;
    const auto chart = [&](const Value<T>& t) -> Abscissa<T> {
      const Value<T> inverse = constant(1) / t;
      const Value<T> root = select(own.is_tail, inverse, t);
      const Value<T> offset = own.scale * root * root;
      const Value<T> x = own.origin + offset;
      const Value<T> distance = abs(offset);
      return {x, (half + half) * inverse * distance, abs(x) + distance};
    };
    Value<T> loss;
    const auto f = [&](const Value<T>& x) {
      const auto both = node(x);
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
    const auto panel = kronrod_panel(own.centre, half, chart, f, observe);
    return {panel.value,     panel.error,     panel.magnitude,         panel.noise,
            panel.left,      panel.right,     seen.crest.get() / half, seen.crest_at.get(),
            seen.loss.get(), seen.brink.get()};
  }

  /// Each output, and its `Loss`. That is 0 unless an infinity inside has made it NaN or 0.
  template <std::size_t K>
  static auto with_losses(const std::array<Value<T>, K>& y, const Value<T>& x, const Mask& is_tail,
                          const Inspection<T>& inspection) {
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
    return array_of<K>([&](std::size_t k) {
      const Mask lost_to_nan = excuses_nan & clfold::isnan(y[k]);
      const Value<T> to_zero =
          select(explains_zero & (y[k] == constant(0)), constant(Loss<T>::to_zero), constant(T{0}));
      return std::array<Value<T>, 2>{select(lost_to_nan, constant(0), y[k]),
                                     select(lost_to_nan, constant(to_nan), to_zero)};
    });
  }

  std::vector<T> centres_, halves_, origins_, scales_, is_tail_, least_, greatest_;
  std::vector<P> parameters_;
};

}  // namespace clfold::detail
