// The panels of one launch, and what a device computes for each.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/panel.hpp"
#include "clfold/algorithms/integrate/inspection.hpp"
#include "clfold/algorithms/integrate/jobs.hpp"
#include "clfold/trace/private_array.hpp"

namespace clfold::detail {

/// Traces each element's own among `count` numbers on the host.
inline NodeId load_node(Type type, const void* numbers, std::size_t count) {
  const std::uint64_t array = add_array({.type = type, .size = count, .host = numbers});
  return Recorder::current().add(
      {.code = Code::load, .type = type, .varying = true, .data = array});
}

template <class T>
Value<T> load_from(const T* numbers, std::size_t count) {
  return value_at<T>(load_node(type_of<T>, numbers, count));
}

template <class T>
class PanelBatch {
 public:
  explicit PanelBatch(const Array& parameters) : all_parameters_(parameters) {}

  void add(const Panel<T>& panel, const Substitution<T>& substitution,
           const std::array<T, 2>& outermost, std::size_t member) {
    centres_.push_back(static_cast<T>((panel.low + panel.high) / 2));
    halves_.push_back(static_cast<T>((panel.high - panel.low) / 2));
    origins_.push_back(substitution.origin);
    scales_.push_back(substitution.scale);
    is_tail_.push_back(substitution.is_tail ? 1 : 0);
    least_.push_back(outermost[0]);
    greatest_.push_back(outermost[1]);
    members_.push_back(member);
  }

  [[nodiscard]] std::size_t size() const { return centres_.size(); }

  /// A record for each of the integrand's outputs: a `PanelEstimate`, and then `NodeExtremes`.
  [[nodiscard]] std::vector<Value<T>> trace(const Position& position, const LineIntegrand<T>& f) {
    const auto own = [&](const std::vector<T>& all) { return load_from(all.data(), size()); };
    const Loaded panel{own(centres_), own(halves_), own(origins_), own(scales_),
                       own(is_tail_) != constant(0)};
    const Value<T> least = own(least_);
    const Value<T> greatest = own(greatest_);
    const NodeId parameter = load_parameter();
    const auto evaluate = [&](const Value<T>& near) {
      const Value<T> x = inside(near, least, greatest);
      Inspection<T> inspection;
      const std::vector<Value<T>> y = f.trace(position, x, parameter);
      inspection.close();
      return with_overflows(y, x, panel.is_tail, inspection);
    };
    if (f.outputs == 1) return record_of(panel, [&](const Value<T>& x) { return evaluate(x)[0]; });

    // The rule goes over the nodes once to evaluate, and then once for each output.
    const auto per_node = static_cast<std::uint32_t>(2 * f.outputs);
    PrivateArray<T> kept(FixedSize{Kronrod::points * per_node});
    const auto over_nodes = [&](const FunctionRef<AtNode(const Value<T>&, const Word&)>& at_node) {
      Variable<std::uint32_t> place(constant(0), Lanes::uniform);
      return record_of(panel, [&](const Value<T>& x) {
        const Word first = place.get();
        place.set(first + constant(per_node));
        return at_node(x, first);
      });
    };
    over_nodes([&](const Value<T>& x, const Word& first) {
      const std::vector<AtNode> all = evaluate(x);
      for (std::uint32_t i = 0; i < per_node; ++i) kept.set(first + constant(i), all[i / 2][i % 2]);
      return all[0];
    });
    std::vector<Value<T>> records;
    for (std::uint32_t i = 0; i < per_node; i += 2) {
      const auto look_up = [&](const Value<T>& /*x*/, const Word& first) {
        const Word place = first + constant(i);
        return AtNode{kept[place], kept[place + constant(1)]};
      };
      for (const Value<T>& field : over_nodes(look_up)) records.push_back(field);
    }
    return records;
  }

  static void read(const Partial& records, std::size_t index, Panel<T>& panel) {
    const auto [value, error, magnitude, roundoff, left, right, peak, peak_at, overflow,
                at_cutoff] = CollectJob::record<T, 10>(records, index);
    panel.estimate = {value, error, magnitude, roundoff, left, right};
    panel.extremes = {peak, peak_at, overflow, at_cutoff};
    panel.pending = false;
  }

 private:
  using AtNode = std::array<Value<T>, 2>;  // The integrand and its `OverflowWeight`.

  struct Loaded {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Value<T> centre, half, origin, scale;
    Mask is_tail;
  };

  NodeId load_parameter() {
    const std::size_t bytes = size_of(all_parameters_.type);
    const auto* all = static_cast<const char*>(all_parameters_.host);
    parameters_.resize(size() * bytes);
    for (std::size_t i = 0; i < size(); ++i)
      std::memcpy(&parameters_[i * bytes], all + members_[i] * bytes, bytes);
    return load_node(all_parameters_.type, parameters_.data(), size());
  }

  static std::vector<Value<T>> record_of(const Loaded& own,
                                         const FunctionRef<AtNode(const Value<T>&)>& at_node) {
    const Value<T>& half = own.half;
    const auto substitute = [&](const Value<T>& t) -> Abscissa<T> {
      const Value<T> inverse = constant(1) / t;
      const Value<T> root = select(own.is_tail, inverse, t);
      const Value<T> offset = own.scale * root * root;
      const Value<T> x = own.origin + offset;
      const Value<T> distance = abs(offset);
      return {x, (half + half) * inverse * distance, abs(x) + distance};
    };
    Value<T> overflow;
    const auto f = [&](const Value<T>& x) {
      const AtNode both = at_node(x);
      overflow = both[1];
      return std::vector{both[0]};
    };
    const auto zero = [] { return Variable<T>(constant(0)); };
    NodeExtremes<Variable<T>> seen{zero(), zero(), zero(), zero()};
    Variable<T> last_size = zero();
    Variable<T> last_overflow = zero();
    const auto observe = [&](const Value<T>& t, const Value<T>& term) {
      const Value<T> size = abs(term);
      seen.peak_at.set(select(size > seen.peak.get(), t, seen.peak_at.get()));
      seen.peak.set(greater(size, seen.peak.get()));
      seen.overflow.set(greater(overflow, seen.overflow.get()));
      const Value<T> at_cutoff =
          greater(size * last_overflow.get(), last_size.get() * overflow) * (t / half);
      seen.at_cutoff.set(greater(at_cutoff, seen.at_cutoff.get()));
      last_size.set(size);
      last_overflow.set(overflow);
    };
    const auto panel = kronrod_panels<T>(own.centre, half, 1, substitute, f, observe)[0];
    return {panel.value,         panel.error,         panel.magnitude,        panel.roundoff,
            panel.left,          panel.right,         seen.peak.get() / half, seen.peak_at.get(),
            seen.overflow.get(), seen.at_cutoff.get()};
  }

  /// An output's weight is 0 unless an infinity inside has made it NaN or 0.
  static std::vector<AtNode> with_overflows(const std::vector<Value<T>>& outputs, const Value<T>& x,
                                            const Mask& is_tail, const Inspection<T>& inspection) {
    // Nearer than this, an infinity that gives 0 is a sharp step that the integrand is meant to
    // have.
    constexpr int far_out = 16;
    // An unseen cause of a 0 is taken for overflow only where few would put a cut-off.
    constexpr double beyond_cutoffs = sizeof(T) == 4 ? 0x1p20 : 0x1p100;
    const Mask is_far = abs(x) >= constant(far_out);
    Mask excuses_nan = is_far;
    Mask explains_zero = is_tail & (abs(x) > constant(beyond_cutoffs));
    T to_nan = OverflowWeight<T>::to_unexplained_nan;
    if (!inspection.is_opaque()) {
      const Mask met_infinity = inspection.met_infinity();
      excuses_nan = met_infinity & !inspection.left_domain();
      explains_zero = met_infinity & is_far;
      to_nan = OverflowWeight<T>::to_nan;
    }
    std::vector<AtNode> all;
    all.reserve(outputs.size());
    for (const Value<T>& y : outputs) {
      const Mask lost_to_nan = excuses_nan & clfold::isnan(y);
      const Value<T> to_zero = select(explains_zero & (y == constant(0)),
                                      constant(OverflowWeight<T>::to_zero), constant(T{0}));
      all.push_back(
          {select(lost_to_nan, constant(0), y), select(lost_to_nan, constant(to_nan), to_zero)});
    }
    return all;
  }

  const Array& all_parameters_;
  std::vector<T> centres_, halves_, origins_, scales_, is_tail_, least_, greatest_;
  std::vector<std::size_t> members_;
  std::vector<char> parameters_;  // Those of the `members_`.
};

}  // namespace clfold::detail
