// Runs a graph on the host, one element at a time, with the bits of a device.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/ir/liveness.hpp"

namespace clfold::detail {

/// Numbers travel as their bits; see `to_bits`. Arrays must be on the host, and the graph can have
/// neither users' text nor `fast::` functions, whose bits only a driver knows.
class Interpreter {
 public:
  using Numbers = std::vector<std::uint64_t>;

  /// `bound` has the arrays and parameters, which a graph that comes from a pass lacks.
  Interpreter(const Graph& graph, const Graph& bound)
      : graph_(graph),
        bound_(bound),
        live_(live_nodes(graph)),
        values_(graph.nodes.size()),
        stores_(graph.nodes.size()),
        ends_(graph.nodes.size()) {
    for (NodeId id = 0; index_of(id) < live_.size(); ++id) {
      if (graph[id].code == Code::end) ends_[index_of(graph[id].a)] = id;
    }
  }
  explicit Interpreter(const Graph& graph) : Interpreter(graph, graph) {}

  /// The outputs for these inputs. Loads read element `element` of the source.
  Numbers run(const Numbers& inputs, std::uint64_t element = 0) {
    for (NodeId id = 0; index_of(id) < live_.size(); ++id) {
      if (live_[index_of(id)] == '\0') continue;
      const Node& node = graph_[id];
      if (row_of(node.code).role <= Role::reads) {
        at(id) = value(node, id, inputs, element);
      } else {
        id = statement(node, id);
      }
    }
    Numbers outputs;
    for (const NodeId id : graph_.outputs) outputs.push_back(at(id));
    return outputs;
  }

 private:
  std::uint64_t& at(NodeId id) { return values_[index_of(id)]; }
  Numbers& store(NodeId id) { return stores_[index_of(id)]; }

  std::uint64_t value(const Node& node, NodeId id, const Numbers& inputs, std::uint64_t element) {
    switch (node.code) {
      case Code::input:
        return inputs.at(node.data);
      case Code::parameter:
        return bound_.parameters[node.data].bits;
      case Code::literal:
        return node.data;
      case Code::load:
        return fetch(node, element - bound_.arrays[node.data].origin);
      case Code::gather:
        return fetch(node, at(node.a));
      case Code::call: {
        Numbers arguments;
        for (std::size_t i = 0; i < node.data; ++i)
          arguments.push_back(at(graph_.operand(node, 3 + i)));
        store(id) = Interpreter(node.function->graph).run(arguments);
        return 0;
      }
      case Code::result:
        return store(node.a)[node.data];
      case Code::read:
        return at(node.a);
      case Code::read_cell:
        return store(node.a).at(at(node.b));
#define CLFOLD_CASE(code, ...) \
  case Code::code:             \
    return expression<Code::code>(node);
        CLFOLD_EXPRESSIONS(CLFOLD_CASE)
#undef CLFOLD_CASE
      default:
        fail<InvalidArgument>({"only a device can compute opencl(...) text and fast:: functions"});
    }
  }

  /// Returns the node after which to go on.
  NodeId statement(const Node& node, NodeId id) {
    switch (node.code) {
      case Code::variable:
        at(id) = at(node.a);
        return id;
      case Code::assign:
        at(node.a) = at(node.b);
        return id;
      case Code::cells:
        store(id).assign(node.data, at(node.a));
        return id;
      case Code::assign_cell:
        store(node.a).at(at(node.c)) = at(node.b);
        return id;
      case Code::begin_if:
      case Code::begin_loop:
        at(id) = 0;
        return at(node.a) != 0 ? id : ends_[index_of(id)];
      case Code::begin_repeat:
        return id;
      case Code::leave_unless:
        return at(node.b) != 0 ? id : ends_[index_of(node.a)];
      case Code::end: {
        const Node& region = graph_[node.a];
        const bool again = region.code == Code::begin_repeat ||
                           (region.code == Code::begin_loop && ++at(node.a) < at(region.a));
        return again ? node.a : id;
      }
      default:
        fail<InvalidArgument>({"only a device can write to a buffer"});
    }
  }

  [[nodiscard]] std::uint64_t fetch(const Node& node, std::uint64_t position) const {
    const Array& array = bound_.arrays[node.data];
    if (array.host == nullptr) fail<InvalidArgument>({"only a device can read a buffer"});
    const std::uint64_t member = array.write_loads != nullptr ? graph_[node.a].data : 0;
    const std::uint64_t byte = (array.offset + position * array.stride) * size_of(array.type);
    std::uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(array.host) + byte + member, size_of(node.type));
    return bits;
  }

  template <Code code>
  std::uint64_t expression(const Node& node) {
    constexpr const OperationRow& row = row_of(code);
    const NodeId last = graph_.operand(node, row.arity - 1);
    return with_type(graph_[last].type, [&]<class T>(T /*operand*/) {
      if constexpr (row.gives == Gives::stated) {
        return with_type(node.type, [&]<class R>(R /*result*/) { return apply<code, R, T>(node); });
      } else {
        return apply<code, std::conditional_t<row.gives == Gives::mask, bool, T>, T>(node);
      }
    });
  }

  template <Code code, class R, class T>
  std::uint64_t apply(const Node& node) {
    if constexpr (is_well_typed(code, type_of<R>, type_of<T>)) {
      using First = std::conditional_t<code == Code::select, bool, T>;
      const auto operand = [&](NodeId id) { return from_bits<T>(id != no_node ? at(id) : 0); };
      return to_bits(HostValue<code>::template of<R>(from_bits<First>(at(node.a)), operand(node.b),
                                                     operand(node.c)));
    } else {
      fail<Error>(
          {"clfold's graph applies ", row_of(code).spelling, " to a ", name_of(type_of<T>)});
    }
  }

  /// `use(T{})` for the C++ type `T` of `type`.
  template <class Use>
  static std::uint64_t with_type(Type type, const Use& use) {
    return [&]<class... T>(T... /*types*/) {
      std::uint64_t bits = 0;
      ((type == type_of<T> ? bits = use(T{}) : 0), ...);
      return bits;
    }(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{},
           std::uint32_t{}, std::int64_t{}, std::uint64_t{}, float{}, double{}, bool{});
  }

  const Graph& graph_;
  const Graph& bound_;
  std::string live_;
  Numbers values_;
  std::vector<Numbers> stores_;  // Of private arrays, and the outputs of calls.
  std::vector<NodeId> ends_;
};

}  // namespace clfold::detail
