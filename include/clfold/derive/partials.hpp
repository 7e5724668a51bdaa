// What the passes of both modes ask of the rules of differentiation.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "clfold/derive/section.hpp"

CLFOLD_BEGIN_WARM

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
  /// False if an adjoint of 0 gives the same whether or not the value has overflowed.
  bool needs_value = true;

  [[nodiscard]] bool has_factor() const {
    return kind == Kind::factor || kind == Kind::steep_factor;
  }
};

using PartialDerivatives = std::array<PartialDerivative, 4>;

/// How a node's slopes are kept in range.
enum class Scaling : std::uint8_t {
  none,
  chain,    // They may be `Scaled`.
  divisor,  // A quotient outside a chain needs only its divisor's power of two.
};

/// Bits for a function's inputs.
enum Inputs : std::uint8_t {
  no_input = 0,
  first_input = 1,
  second_input = 2,
  both_inputs = 3,
  third_input = 4
};

/// How far from 1 a function's slopes can be.
enum class Steepness : std::uint8_t {
  mild,     // As far as a product's.
  steep,    // As far as its values or its arguments.
  steeper,  // Out of range, even where those are not.
};

/// What is known of a function without a look at its arguments.
struct FunctionTraits {
  std::string_view name;
  Steepness steepness = Steepness::steep;
  Inputs steps = no_input;    // Its value jumps as these change.
  Inputs bends = no_input;    // Its derivative does.
  Inputs ignores = no_input;  // No change passes through these.
};

/// Empty for a node that is not a function's result.
inline std::string_view function_name(const Section& section, NodeId id) {
  const Node node = section[id];
  if (node.code == Code::result) return section[node.a].function->name;
  return node.code == Code::driver ? node.name : "";
}

/// Records all the arithmetic of a derivative that depends on the floating type. It is virtual, so
/// that only programs which differentiate instantiate derive/rules.hpp; see core/compiled.hpp.
class Rules {
 public:
  Rules() = default;
  Rules(const Rules&) = delete;
  Rules& operator=(const Rules&) = delete;

  /// Null for a function that has no derivative.
  [[nodiscard]] virtual const FunctionTraits* traits_of(std::string_view name) const = 0;

  /// Of a node whose latest copy is in scope.
  [[nodiscard]] virtual PartialDerivatives partials(const Section& section, const Rewriter& copies,
                                                    NodeId id, bool divisor_changes,
                                                    Scaling scaling) const = 0;

  /// Leaves only the mantissa of a factor, and returns its exponent plus `later`.
  [[nodiscard]] virtual NodeId carry_exponent(PartialDerivative& by, NodeId later) const = 0;

  /// 2^`exponent` as two factors.
  [[nodiscard]] virtual std::array<NodeId, 2> powers_of_two(NodeId exponent) const = 0;

  [[nodiscard]] virtual NodeId relative_exp(NodeId term, NodeId greatest) const = 0;

  // See derive/products.hpp.
  [[nodiscard]] virtual NodeId times_tangent(NodeId tangent, NodeId slope, NodeId input) const = 0;
  [[nodiscard]] virtual NodeId times_adjoint(NodeId adjoint, NodeId slope, NodeId value,
                                             bool is_steep) const = 0;
  [[nodiscard]] virtual NodeId plus_times_adjoint(NodeId sum, NodeId adjoint, NodeId slope,
                                                  bool is_for_seed) const = 0;

 protected:
  ~Rules() = default;
};

CLFOLD_END
