// The products of partial derivatives with tangents or adjoints, and their sums.
#pragma once

#include <utility>

#include "clfold/derive/partials.hpp"

CLFOLD_BEGIN_WARM

/// Records arithmetic on nodes of one floating type. No node stands for 0.
class Terms {
  using Kind = PartialDerivative::Kind;

 public:
  Terms(const RuleSet& rules, Type type) : rules_(rules.in(type)), type_(type) {}

  [[nodiscard]] NodeId number(double value) const {
    return Recorder::current().add(
        {.code = Code::literal,
         .type = type_,
         .data = type_ == Type::f32 ? to_bits(static_cast<float>(value)) : to_bits(value)});
  }

  [[nodiscard]] NodeId or_zero(NodeId id) const { return id != no_node ? id : number(0); }

  [[nodiscard]] NodeId apply(Code code, NodeId a, NodeId b = no_node, NodeId c = no_node) const {
    return Recorder::current().add({.code = code, .type = type_, .a = a, .b = b, .c = c});
  }

  [[nodiscard]] NodeId converted(NodeId id) const {
    return Recorder::current().graph()[id].type == type_ ? id : apply(Code::convert, id);
  }

  [[nodiscard]] NodeId plus(NodeId sum, NodeId term) const {
    return sum == no_node ? term : apply(Code::add, sum, term);
  }

  /// A tangent or adjoint times the `scales`.
  [[nodiscard]] NodeId scaled(const PartialDerivative& by, NodeId id) const {
    for (const NodeId scale : by.scales) id = times(id, scale);
    return id;
  }

  /// The tangent of a choice between two inputs, whose own are `first` and `second`.
  [[nodiscard]] NodeId chosen(const PartialDerivatives& by, NodeId first, NodeId second) const {
    const NodeId share = by[0].share;
    if (second == no_node) return apply(Code::select, by[0].node, times(first, share), number(0));
    if (first == no_node) return apply(Code::select, by[1].node, number(0), times(second, share));
    if (share != no_node) {
      const NodeId both = apply(Code::fma, first, share, times(second, share));
      first = apply(Code::select, by[1].node, first, both);
    }
    return apply(Code::select, by[0].node, first, second);
  }

  /// Leaves only the mantissa of a factor, and returns its exponent plus `later`.
  [[nodiscard]] NodeId carry_exponent(PartialDerivative& by, NodeId later) const {
    return by.has_factor() ? rules_.carry_exponent(by, later) : later;
  }

  /// Multiplies by 2^`exponent`. A factor takes half of that, which saves each tangent a product.
  void apply_exponent(PartialDerivative& by, NodeId exponent) const {
    by.scales = rules_.powers_of_two(exponent);
    if (by.has_factor()) by.node = times(by.node, std::exchange(by.scales[1], no_node));
  }

  /// `sum` plus the share of the `tangent` of this `input`.
  [[nodiscard]] NodeId forward(NodeId sum, const PartialDerivative& by, NodeId tangent,
                               NodeId input) const {
    if (by.kind == Kind::one) return plus(sum, converted(tangent));
    if (by.kind == Kind::minus_one)
      return sum == no_node ? apply(Code::negate, tangent) : apply(Code::subtract, sum, tangent);
    if (by.kind == Kind::factor) {
      return sum == no_node ? apply(Code::multiply, tangent, by.node)
                            : apply(Code::fma, tangent, by.node, sum);
    }
    return plus(sum, rules_.times_tangent(tangent, by.node, input));
  }

  /// An input's share of the `adjoint` of this `value`.
  [[nodiscard]] NodeId backward(const PartialDerivative& by, NodeId adjoint, NodeId value) const {
    if (by.kind == Kind::one) return converted(adjoint);
    adjoint = times(adjoint, by.share);
    if (by.kind == Kind::where) return apply(Code::select, by.node, adjoint, untouched());
    if (by.kind == Kind::unless) return apply(Code::select, by.node, untouched(), adjoint);
    const bool is_steep = by.kind == Kind::steep_factor;
    return rules_.times_adjoint(adjoint, by.kind == Kind::minus_one ? number(-1) : by.node,
                                is_steep && by.needs_value ? value : number(0), is_steep);
  }

  /// `sum` plus the share for a plain `factor`, rounded once.
  [[nodiscard]] NodeId plus_backward(NodeId sum, NodeId factor, NodeId adjoint,
                                     bool is_for_seed) const {
    return rules_.plus_times_adjoint(sum != no_node ? sum : untouched(), adjoint, factor,
                                     is_for_seed);
  }

  /// `adjoint`, or nothing in the lanes where no result has used `other`.
  [[nodiscard]] NodeId where_touched(NodeId other, NodeId adjoint) const {
    Recorder& recorder = Recorder::current();
    const auto bits = [&](NodeId of) {
      return recorder.add(
          {.code = Code::reinterpret, .type = integer_type(size_of(type_), false), .a = of});
    };
    const NodeId own = bits(other);
    return apply(Code::select, equal(own, bits(untouched())), other, adjoint);
  }

  /// `share`, or nothing in the lanes where `term` is not the `extremum`. A NaN always is.
  [[nodiscard]] NodeId where_extremum(NodeId term, NodeId extremum, NodeId share) const {
    const NodeId nothing = untouched();
    const NodeId otherwise = apply(Code::select, equal(term, term), nothing, share);
    return apply(Code::select, equal(term, extremum), share, otherwise);
  }

  /// exp(`term` - `greatest`), which is 1 for equal infinities.
  [[nodiscard]] NodeId relative_exp(NodeId term, NodeId greatest) const {
    return rules_.relative_exp(term, greatest);
  }

  /// The adjoint of what no result has used.
  [[nodiscard]] NodeId untouched() const { return number(-0.0); }

 private:
  [[nodiscard]] NodeId equal(NodeId a, NodeId b) const {
    return Recorder::current().add({.code = Code::equal,
                                    .mask_size = static_cast<std::uint8_t>(size_of(type_)),
                                    .a = a,
                                    .b = b});
  }

  /// No `factor` stands for 1.
  [[nodiscard]] NodeId times(NodeId id, NodeId factor) const {
    return id == no_node || factor == no_node ? id : apply(Code::multiply, id, factor);
  }

  const Rules& rules_;
  Type type_;
};

CLFOLD_END
