// Notes how the multiples of clamped variates were made, and traces their true logarithms.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "clfold/math/exp_log.hpp"
#include "clfold/random/clamped.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold::detail {

/// `otherwise`, but where `mask` is set what `compute` gives, which is seldom run.
template <class T>
Value<T> where(const Mask& mask, const Value<T>& otherwise,
               const FunctionRef<Value<T>()>& compute) {
  Variable<T> result(otherwise);
  when(mask, [&] { result.set(compute()); }, 0);
  return result.get();
}

/// Whether `x` has been clamped, has underflowed or has overflowed.
template <class T>
Mask is_at_range_end(const Value<T>& x) {
  const Value<T> size = abs(x);
  return (size <= constant(std::numeric_limits<T>::min())) |
         (size >= constant(std::numeric_limits<T>::max()));
}

/// Whether 1 / x, the slope of its logarithm, may overflow in a product.
template <class T>
Mask is_tiny(const Value<T>& x) {
  return abs(x) < constant(sizeof(T) == 4 ? 0x1p-63 : 0x1p-511);
}

class ClampedVariates : public ClampedValues {
 public:
  Operand follow(Code code, const Typed& result, std::initializer_list<Typed> operands) override {
    Note made{code, result, {*operands.begin(), operands.end()[-1]}};
    bool is_known = false;
    for (const Typed& operand : operands) {
      const std::optional<Note> known = find(operand);
      is_known = is_known || known.has_value();
      made.size += known ? known->size : 1;
    }
    return is_known && made.size <= most_operations ? add(made) : result.value;
  }

  [[nodiscard]] bool knows(const Typed& x) const override { return find(x).has_value(); }

  Operand add(const Typed& x, const Facts& facts) override { return add({given, x, facts}); }

 protected:
  template <class T>
  using Other = std::conditional_t<sizeof(T) == 4, double, float>;

  /// The code of a note whose operands are `Facts`.
  static constexpr Code given = Code::input;

  /// How `result` was made.
  struct Note {
    Code code;
    Typed result;
    std::array<Typed, 2> operands;
    int size = 1;
  };

  [[nodiscard]] std::optional<Note> find(const Typed& x) const {
    const Note* found = nullptr;
    if (x.value.node >= 0) {
      const auto at = first_from(x.value.node);
      if (at != traced_.end() && node_of_note(*at) == x.value.node) found = &*at;
    } else if (x.value.node < Operand::own) {
      const std::size_t at = index_of(Operand::own - x.value.node - 1);
      if (at < on_host_.size()) found = &on_host_[at];
    }
    // A value that was kept from an earlier replay may have any mark.
    if (found == nullptr || found->result.value.bits != x.value.bits) return std::nullopt;
    return *found;
  }

  /// Whether `x` is wrong, since it or a factor has left the range.
  template <class T>
  [[nodiscard]] Mask is_lost(const Typed& x) const {
    const std::optional<Note> note = find(x);
    if (!note) return Access::host(false, true);
    const auto& [a, b] = note->operands;
    if (note->code == given) return Access::from<bool>(a.value);
    Mask lost = is_at_range_end(Access::from<T>(x.value));
    lost = lost | (note->code == Code::convert ? is_lost<Other<T>>(a) : is_lost<T>(a));
    return row_of(note->code).arity == 1 ? lost : lost | is_lost<T>(b);
  }

  /// The true log |x| where `x` is lost or tiny, and elsewhere NaN.
  template <class T>
  [[nodiscard]] Value<T> true_logarithm(const Note& note) const {
    const Typed& a = note.operands[0];
    const Typed& b = note.operands[1];
    if (note.code == given) return Access::from<T>(b.value);
    const Mask lost = is_lost<T>(note.result);
    const Mask is_needed = lost | is_tiny(Access::from<T>(note.result.value));
    return where<T>(is_needed, constant(Format<T>::nan), [&]() -> Value<T> {
      if (note.code == Code::convert) return convert<T>(log_magnitude<Other<T>>(a));
      const Value<T> first = log_magnitude<T>(a);
      if (note.code == Code::multiply) return first + log_magnitude<T>(b);
      if (note.code == Code::divide) return first - log_magnitude<T>(b);
      return note.code == Code::sqrt ? first * constant(0.5) : first;
    });
  }

  template <class T>
  [[nodiscard]] Value<T> log_magnitude(const Typed& x) const {
    const Value<T> plain = real_function<log_of<T>>("log", abs(Access::from<T>(x.value)));
    const std::optional<Note> note = find(x);
    if (!note) return plain;
    const Value<T> exact = true_logarithm<T>(*note);
    return select(isnan(exact), plain, exact);
  }

  template <class T>
  [[nodiscard]] Facts facts_in(const Typed& x) const {
    const Mask lost = is_lost<T>(x);
    // NOLINTNEXTLINE(*-optional-access): the caller has asked.
    return {Access::typed(lost), Access::typed(true_logarithm<T>(*find(x)))};
  }

  template <class T>
  [[nodiscard]] Operand mend(const Typed& x, const Operand& logarithm, double factor) const {
    const Value<T> value = Access::from<T>(x.value);
    const Value<T> plain = Access::from<T>(logarithm);
    const Mask lost = is_lost<T>(x);
    const auto mended = [&] {
      const Value<T> exact = log_magnitude<T>(x) * constant(factor);
      // A tiny value keeps the bits of its logarithm, and takes only the slope of the true one.
      // Their difference is exact, and `rint` passes it on without a slope.
      const Value<T> difference = rint((plain - exact) * constant(0x1p60)) * constant(0x1p-60);
      const Mask is_positive = constant(1) / value >= constant(0);  // Which -0 is not.
      return select(is_positive & !isnan(plain), select(lost, exact, exact + difference), plain);
    };
    return Access::typed(where<T>(lost | is_tiny(value), plain, mended)).value;
  }

 private:
  /// Each logarithm writes the operations out again, and repeated squaring doubles them.
  static constexpr int most_operations = 64;

  static NodeId node_of_note(const Note& note) { return note.result.value.node; }

  /// The first traced note whose node is not before this one.
  [[nodiscard]] std::vector<Note>::const_iterator first_from(NodeId node) const {
    return std::partition_point(traced_.begin(), traced_.end(),
                                [&](const Note& note) { return node_of_note(note) < node; });
  }

  Operand add(Note note) {
    NodeId& node = note.result.value.node;
    if (node >= 0) {
      traced_.insert(first_from(node + 1), note);
    } else {
      node = Operand::own - static_cast<NodeId>(on_host_.size() + 1);
      on_host_.push_back(note);
    }
    return note.result.value;
  }

  std::vector<Note> traced_;  // In the order of their nodes.
  std::vector<Note> on_host_;
};

template <Real T>
Value<T> note_clamped(const Value<T>& x, const FunctionRef<Value<T>()>& logarithm) {
  // Local, so that only programs with such variates instantiate the logarithms.
  struct WithLogarithms final : ClampedVariates {
    [[nodiscard]] Operand mend_logarithm(const Typed& x, const Operand& plain,
                                         double factor) const override {
      if (!knows(x)) return plain;
      return with_smoothness(Smoothness::smooth, [&] {
        return x.type == Type::f32 ? mend<float>(x, plain, factor) : mend<double>(x, plain, factor);
      });
    }

    [[nodiscard]] Facts facts_of(const Typed& x) const override {
      return x.type == Type::f32 ? facts_in<float>(x) : facts_in<double>(x);
    }
  };
  const auto facts = [&]() -> ClampedValues::Facts {
    const Mask lost = is_at_range_end(x);
    const Value<T> exact = where<T>(lost | is_tiny(x), constant(Format<T>::nan), logarithm);
    return {Access::typed(lost), Access::typed(exact)};
  };
  Recorder& recorder = *Recorder::innermost();
  if (!recorder.clamped_values) recorder.clamped_values = std::make_shared<WithLogarithms>();
  return Access::from<T>(recorder.clamped_values->add(
      Access::typed(x), Recorder::recording() ? recorder.without_work(facts) : facts()));
}

CLFOLD_REAL_INSTANCES(note_clamped)

}  // namespace clfold::detail
