// Applies the rules of differentiation to the nodes of one floating type.
#pragma once

#include <array>
#include <string_view>

#include "clfold/derive/rules.hpp"
#include "clfold/math/log_sum_exp.hpp"

namespace clfold::detail {

template <Real T>
class TypedRules final : public Rules {  // NOLINT(*-virtual-class-destructor)
  using Whole = Element<ExponentOf<T>>;

 public:
  [[nodiscard]] const FunctionTraits* traits_of(std::string_view name) const override {
    return RuleTable<T>::find(name);
  }

  [[nodiscard]] PartialDerivatives partials(const Section& section, const Rewriter& copies,
                                            NodeId id, bool divisor_changes,
                                            Scaling scaling) const override {
    const Node node = section[id];
    const auto value = [&](NodeId of) { return of != no_node ? value_at<T>(copies.of(of)) : T{0}; };
    const auto [x, y, z, w] = section.inputs(id);
    const Site<T> site{value(x),
                       value(y),
                       value(z),
                       value(w),
                       value(id),
                       node.data,
                       node.code == Code::driver ? node.name : "",
                       scaling,
                       node.code != Code::result || section[node.a].function->shares_ties};
    const std::string_view name = function_name(section, id);
    if (!name.empty()) return RuleTable<T>::find(name)->partials(site);
    return RuleTable<T>::of_expression(node.code, site, copies.of(node.a), divisor_changes);
  }

  [[nodiscard]] NodeId carry_exponent(PartialDerivative& by, NodeId later) const override {
    const Value<T> factor = value_at<T>(by.node);
    Scaled<T> own = by.exponent == no_node ? Scaled<T>::split(factor)
                                           : Scaled<T>{factor, value_at<Whole>(by.exponent)};
    if (later != no_node) own = own.times({{}, value_at<Whole>(later)}, own.mantissa);
    by.node = node_of(own.mantissa);
    // After a factor of 0, infinity or NaN, a scale could only spoil what those come to.
    const Value<T> size = clfold::abs(own.mantissa);
    const Mask is_ordinary = size + size > size;
    return node_of(select(is_ordinary, own.exponent.value_or(0), 0));
  }

  [[nodiscard]] std::array<NodeId, 2> powers_of_two(NodeId exponent) const override {
    const auto powers = Scaled<T>::powers_of(value_at<Whole>(exponent));
    return {node_of(powers[0]), node_of(powers[1])};
  }

  [[nodiscard]] NodeId relative_exp(NodeId term, NodeId greatest) const override {
    return node_of(clfold::exp(gap_to_greatest(value_at<T>(term), value_at<T>(greatest))));
  }

  [[nodiscard]] NodeId times_tangent(NodeId tangent, NodeId slope, NodeId input) const override {
    return node_of(tangent_product(value_at<T>(tangent), value_at<T>(slope), value_at<T>(input)));
  }

  [[nodiscard]] NodeId times_adjoint(NodeId adjoint, NodeId slope, NodeId value,
                                     bool is_steep) const override {
    const auto product = is_steep ? adjoint_product<true, T> : adjoint_product<false, T>;
    return node_of(product(value_at<T>(adjoint), value_at<T>(slope), value_at<T>(value)));
  }

  [[nodiscard]] NodeId plus_times_adjoint(NodeId sum, NodeId adjoint, NodeId slope,
                                          bool is_for_seed) const override {
    const auto add = is_for_seed ? add_adjoint_product<false, T> : add_adjoint_product<true, T>;
    return node_of(add(value_at<T>(sum), value_at<T>(adjoint), value_at<T>(slope)));
  }
};

template <Real T>
const Rules& rules_in() {
  static const TypedRules<T> rules{};
  return rules;
}

CLFOLD_REAL_INSTANCES(rules_in)

}  // namespace clfold::detail
