// Partial derivatives, and their products with tangents or adjoints.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/trace/call.hpp"
#include "clfold/trace/operators.hpp"

namespace clfold::detail {

/// Of a node by one of its inputs.
struct PartialDerivative {
  enum class Kind : std::uint8_t {
    none,
    one,
    minus_one,
    factor,       // `node`
    firm_factor,  // The same, in a `firm_product`.
    where,        // 1 where the mask `node` is set, and elsewhere nothing at all.
    unless,       // The opposite, for the input after one with `where`.
  };
  Kind kind = Kind::none;
  NodeId node = no_node;
};

using PartialDerivatives = std::array<PartialDerivative, 4>;

struct FirmProduct {
  template <class T>
  Value<T> operator()(const Value<T>& a, const Value<T>& b) const {
    return select((a == T{0}) | (b == T{0}), T{0}, a * b);
  }
};

/// 0 if either factor is, even beside infinity or NaN. What does not move, or does not matter, then
/// adds nothing. It is a function with a rule of its own, so that a second derivative sees both
/// factors.
template <class T>
Value<T> firm_product(const Value<T>& a, const Value<T>& b) {
  return call("firm_product", FirmProduct{}, a, b);
}

/// Records arithmetic on nodes of one floating type. No node stands for 0.
template <class Later>
class Terms {
  using Kind = PartialDerivative::Kind;
  template <class T>
  using Put = std::conditional_t<std::is_void_v<Later>, T, Later>;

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

  /// `sum` plus `by` times `change`.
  [[nodiscard]] NodeId plus(NodeId sum, const PartialDerivative& by, NodeId change) const {
    switch (by.kind) {
      case Kind::none:
        return sum;
      case Kind::one:
        return plus(sum, converted(change));
      case Kind::minus_one:
        return sum == no_node ? apply(Code::negate, change) : apply(Code::subtract, sum, change);
      case Kind::factor:
        return sum == no_node ? apply(Code::multiply, change, by.node)
                              : apply(Code::fma, change, by.node, sum);
      case Kind::firm_factor:
        return plus(sum, type_ == Type::f32 ? firmly<Put<float>>(change, by.node)
                                            : firmly<Put<double>>(change, by.node));
      case Kind::where:
        return plus(sum, apply(Code::select, by.node, change, number(0)));
      case Kind::unless:
        break;
    }
    return plus(sum, apply(Code::select, by.node, number(0), change));
  }

 private:
  template <class T>
  static NodeId firmly(NodeId a, NodeId b) {
    return node_of(firm_product(value_at<T>(a), value_at<T>(b)));
  }

  Type type_;
};

}  // namespace clfold::detail
