// Partial derivatives, and their products with tangents or adjoints.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "clfold/derive/scaled.hpp"
#include "clfold/trace/call.hpp"
#include "clfold/trace/functions.hpp"

namespace clfold::detail {

/// Of a node by one of its inputs.
struct PartialDerivative {
  enum class Kind : std::uint8_t {
    one,
    minus_one,
    factor,        // `node`
    steep_factor,  // The same, and it may be infinite where the value is not.
    where,         // 1 where the mask `node` is set, and elsewhere nothing at all.
    unless,        // The opposite, for the input after one with `where`.
  };
  Kind kind = Kind::one;
  NodeId node = no_node;
  NodeId exponent = no_node;  // Of a factor that is a `Scaled`.
  /// For `where` and `unless`, in place of 1. At a tie it is a half, and both inputs have it.
  NodeId share = no_node;
  std::array<NodeId, 2> scales{no_node, no_node};  // Further factors, where a chain starts.

  [[nodiscard]] bool has_factor() const {
    return kind == Kind::factor || kind == Kind::steep_factor;
  }
};

using PartialDerivatives = std::array<PartialDerivative, 4>;

// Products that decide what 0 times infinity is. Each is a function with a rule of its own, so that
// a second derivative sees both factors.

/// 0 if either factor is.
template <class T>
Value<T> firm_product(const Value<T>& a, const Value<T>& b) {
  const auto body = [](const Value<T>& x, const Value<T>& y) {
    return select((x == T{0}) | (y == T{0}), T{0}, x * y);
  };
  return call("firm_product", body, a, b);
}

/// What does not move adds nothing, however steep the slope. Nor does an `input` that has
/// overflowed, if the function has levelled off there. Any other infinite tangent has come from a
/// singular point, and a slope of 0 cannot undo that.
template <class T>
Value<T> tangent_product(const Value<T>& tangent, const Value<T>& slope, const Value<T>& input) {
  const auto body = [](const Value<T>& t, const Value<T>& s, const Value<T>& x) {
    return select((t == T{0}) | ((s == T{0}) & clfold::isinf(x) & !clfold::isnan(t)), T{0}, t * s);
  };
  return call("tangent_product", body, tangent, slope, input);
}

/// The mirror image of that. An adjoint of -0 is that of a side that was not taken, and stays -0.
/// One that has merely come to 0 is +0.
template <bool Steep, class T>
Value<T> adjoint_product(const Value<T>& adjoint, const Value<T>& slope, const Value<T>& value) {
  const auto body = [](const Value<T>& a, const Value<T>& s, const Value<T>& y) {
    const Mask is_excused = Steep ? (a == T{0}) & clfold::isinf(y) & !clfold::isnan(s) : a == T{0};
    const Value<T> product = select((s == T{0}) | is_excused, T{0}, a * s + T{0});
    return select(clfold::bit_cast<Bits<T>>(a) == std::bit_cast<Bits<T>>(T{-0.0}), a, product);
  };
  return call(Steep ? "steep_adjoint_product" : "adjoint_product", body, adjoint, slope, value);
}

/// Records arithmetic on nodes of one floating type. No node stands for 0.
class Terms {
  using Kind = PartialDerivative::Kind;

 public:
  explicit Terms(Type type) : type_(type) {}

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
    if (!by.has_factor()) return later;
    const auto carry = [&]<class T>(const Value<T>& factor) {
      using Whole = Element<ExponentOf<T>>;
      Scaled<T> own = by.exponent == no_node ? Scaled<T>::split(factor)
                                             : Scaled<T>{factor, value_at<Whole>(by.exponent)};
      if (later != no_node) own = own.times({{}, value_at<Whole>(later)}, own.mantissa);
      by.node = node_of(own.mantissa);
      // After a factor of 0, infinity or NaN, a scale could only spoil what those come to.
      const Value<T> size = clfold::abs(own.mantissa);
      const Mask is_ordinary = size + size > size;
      return select(is_ordinary, own.exponent.value_or(0), 0);
    };
    return typed(carry, by.node);
  }

  /// Multiplies by 2^`exponent`. A factor takes half of that, which saves each tangent a product.
  void apply_exponent(PartialDerivative& by, NodeId exponent) const {
    const auto in = [&]<class T>(T /*type*/) {
      const auto powers = Scaled<T>::powers_of(value_at<Element<ExponentOf<T>>>(exponent));
      return std::array{node_of(powers[0]), node_of(powers[1])};
    };
    by.scales = type_ == Type::f32 ? in(float{}) : in(double{});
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
    const auto product = [](const auto&... x) { return tangent_product(x...); };
    return plus(sum, typed(product, tangent, by.node, input));
  }

  /// An input's share of the `adjoint` of this `value`.
  [[nodiscard]] NodeId backward(const PartialDerivative& by, NodeId adjoint, NodeId value) const {
    if (by.kind == Kind::one) return converted(adjoint);
    adjoint = times(adjoint, by.share);
    if (by.kind == Kind::where) return apply(Code::select, by.node, adjoint, untouched());
    if (by.kind == Kind::unless) return apply(Code::select, by.node, untouched(), adjoint);
    const auto product = [&](const auto&... x) {
      return by.kind == Kind::steep_factor ? adjoint_product<true>(x...)
                                           : adjoint_product<false>(x...);
    };
    return typed(product, adjoint, by.kind == Kind::minus_one ? number(-1) : by.node, value);
  }

  /// The adjoint of what no result has used.
  [[nodiscard]] NodeId untouched() const { return number(-0.0); }

 private:
  /// No `factor` stands for 1.
  [[nodiscard]] NodeId times(NodeId id, NodeId factor) const {
    return id == no_node || factor == no_node ? id : apply(Code::multiply, id, factor);
  }

  template <class Apply, class... Id>
  [[nodiscard]] NodeId typed(const Apply& function, Id... ids) const {
    if (type_ == Type::f32) return node_of(function(value_at<float>(ids)...));
    return node_of(function(value_at<double>(ids)...));
  }

  Type type_;
};

}  // namespace clfold::detail
