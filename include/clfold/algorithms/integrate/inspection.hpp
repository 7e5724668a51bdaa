// What the recorded operations of an integrand tell that its values cannot.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/integrand.hpp"
#include "clfold/trace/functions.hpp"

namespace clfold::detail {

/// What it means if an output has the same value at all the points that were tried.
enum class Dependence : std::uint8_t {
  general,     // Nothing: a peak may hide between them.
  polynomial,  // It has that value everywhere, if they were many.
  constant,    // It does not depend on the point.
};

/// The operations that the current trace records from construction until `close`.
template <class T>
class Inspection {
 public:
  Inspection() : first_(recorded()) {}

  void close() { end_ = recorded(); }

  /// Whether `met_infinity` is blind: to OpenCL C, to the inside of a loop or a derivative, or
  /// because watching so many operations would slow the build.
  [[nodiscard]] bool is_opaque() const {
    for (NodeId id = first_; id < end_; ++id) {
      if (at(id).code == Code::foreign || at(id).code == Code::slope || at(id).scope >= first_)
        return true;
    }
    constexpr NodeId most_watched = 2000;
    return end_ - first_ > most_watched;
  }

  /// The lanes in which an operation gave an infinity. Not for an opaque integrand.
  [[nodiscard]] Mask met_infinity() const {
    Mask met = false;
    for (NodeId id = first_; id < end_; ++id) {
      if (!is_kind(at(id), "arithmetic") && !is_function(at(id))) continue;
      met = met | ask(id, [](const auto& value) { return clfold::isinf(value); });
    }
    return met;
  }

  /// The lanes in which a function gave NaN for finite arguments, as the root of -1 does.
  [[nodiscard]] Mask left_domain() const {
    Mask left = false;
    for (NodeId id = first_; id < end_; ++id) {
      const Node node = at(id);  // A copy, since the graph grows.
      if (!is_real(node) || !is_function(node)) continue;
      Mask is_born = ask(id, [](const auto& value) { return clfold::isnan(value); });
      const auto excuse = [&](NodeId argument) {
        if (argument == no_node) return;
        is_born =
            is_born & !ask(argument, [](const auto& value) { return !clfold::isfinite(value); });
      };
      if (node.code != Code::result) {
        for (const NodeId argument : {node.a, node.b, node.c}) excuse(argument);
      } else {
        const Node call = at(node.a);
        for (std::size_t i = 0; i < call.data; ++i) excuse(graph().arguments[call.first + i]);
      }
      left = left | is_born;
    }
    return left;
  }

  /// By the operations that lead to this output alone.
  [[nodiscard]] Dependence dependence_of(const Value<T>& output) const {
    if (!Access::traced(output) || !at(node_of(output)).varying) return Dependence::constant;
    const auto sources = sources_of(node_of(output));
    return std::all_of(sources.begin(), sources.end(), keeps_polynomial) ? Dependence::polynomial
                                                                         : Dependence::general;
  }

 private:
  /// The recorded nodes on which `output` may depend. Through a variable, those are all that lead
  /// to any statement.
  [[nodiscard]] std::vector<NodeId> sources_of(NodeId output) const {
    std::vector<NodeId> sources;
    std::vector<bool> is_known(index_of(end_));
    const auto add = [&](NodeId id) {
      if (id < first_ || id >= end_ || is_known[index_of(id)]) return;
      is_known[index_of(id)] = true;
      sources.push_back(id);
    };
    add(output);
    bool has_statements = false;
    for (std::size_t next = 0; next < sources.size();) {
      const Node& node = at(sources[next++]);
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i) add(graph().operand(node, i));
      if (!is_statement(node) || std::exchange(has_statements, true)) continue;
      for (NodeId id = first_; id < end_; ++id) {
        if (is_statement(at(id))) add(id);
      }
    }
    return sources;
  }

  static bool keeps_polynomial(NodeId id) {
    const Node& node = at(id);
    if (node.code == Code::foreign && !is_plain_text()) return false;
    const bool may_step = is_kind(node, "compare") || node.code == Code::reinterpret ||
                          (node.code == Code::convert && !is_real(node));
    if (may_step && is_real(at(node.a))) return false;
    if (!is_real(node)) return true;
    return node.code == Code::divide ? !at(node.b).varying
                                     : !is_function(node) || node.code == Code::fma;
  }

  /// False for a node that is not a floating-point number.
  template <class Test>
  static Mask ask(NodeId id, const Test& test) {
    if (at(id).type == Type::f32) return test(value_at<float>(id));
    if (at(id).type == Type::f64) return test(value_at<double>(id));
    return false;
  }

  static const Graph& graph() { return Recorder::current().graph(); }
  static const Node& at(NodeId id) { return graph()[id]; }
  static NodeId recorded() { return static_cast<NodeId>(graph().nodes.size()); }
  static bool is_plain_text() {
    const std::string_view text = graph().foreign->text;
    return text.find_first_not_of("xyzw+-*() 0123456789.ef") == std::string_view::npos;
  }
  static bool is_kind(const Node& node, std::string_view kind) {
    return row_of(node.code).kind == kind;
  }
  static bool is_function(const Node& node) {
    return node.code == Code::result || is_kind(node, "builtin");
  }
  static bool is_statement(const Node& node) {
    return row_of(node.code).role != Role::leaf && row_of(node.code).role != Role::pure;
  }
  static bool is_real(const Node& node) { return node.type == Type::f32 || node.type == Type::f64; }

  NodeId first_;
  NodeId end_ = 0;
};

template <class T>
struct InspectedOutputs {
  std::vector<Value<T>> values;
  std::vector<Dependence> dependences;
};

/// Traces `f`, and finds how each of its outputs depends on the point.
template <class T, class... Arguments>
InspectedOutputs<T> inspect(const Integrand<T, Arguments...>& f, const Position& position,
                            const Arguments&... arguments) {
  Inspection<T> inspection;
  InspectedOutputs<T> outputs{f.trace(position, arguments...), {}};
  inspection.close();
  for (const Value<T>& y : outputs.values)
    outputs.dependences.push_back(inspection.dependence_of(y));
  return outputs;
}

}  // namespace clfold::detail
