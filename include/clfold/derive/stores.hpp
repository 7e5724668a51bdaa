// Records variables and private arrays of any type, and copies between them.
#pragma once

#include <cstdint>

#include "clfold/derive/section.hpp"

CLFOLD_BEGIN_WARM

/// A variable, or a private array, of the current trace.
class Store {
 public:
  explicit Store(NodeId id) : id_(id), node_(Recorder::current().graph()[id]) {}

  /// With `size` 0, a variable. An array without a `start` holds anything.
  static Store make(Type type, bool varying, std::uint64_t size, NodeId start) {
    Recorder& recorder = Recorder::current();
    add_private_bytes(recorder.graph(), size * size_of(type));
    return Store(recorder.add({.code = size == 0 ? Code::variable : Code::cells,
                               .type = type,
                               .varying = varying,
                               .a = start,
                               .data = size}));
  }

  static void add_private_bytes(Graph& graph, std::uint64_t bytes) {
    graph.private_bytes += bytes;
    if (graph.private_bytes <= Graph::derived_limit) return;
    fail<InvalidArgument>(
        {"with their derivatives and the saved states of loops, a map's private "
         "arrays can take at most ",
         Graph::derived_limit, " bytes"});
  }

  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] bool is_array() const { return node_.code == Code::cells; }
  [[nodiscard]] std::uint64_t size() const { return is_array() ? node_.data : 1; }

  /// A variable takes no `place`.
  [[nodiscard]] NodeId get(NodeId place = no_node) const {
    return Recorder::current().add({.code = is_array() ? Code::read_cell : Code::read,
                                    .type = node_.type,
                                    .a = id_,
                                    .b = is_array() ? place : no_node});
  }

  void set(NodeId value, NodeId place = no_node) const {
    Recorder::current().add({.code = is_array() ? Code::assign_cell : Code::assign,
                             .type = node_.type,
                             .a = id_,
                             .b = value,
                             .c = is_array() ? place : no_node});
  }

  /// Records `visit(place)` for each place, which is a 64-bit number.
  template <class Visit>
  void for_each_place(const Visit& visit) const {
    Recorder& recorder = Recorder::current();
    const NodeId count =
        recorder.add({.code = Code::literal, .type = Type::u64, .data = is_array() ? size() : 0});
    if (!is_array()) return visit(count);
    const Recorder::Block block = recorder.begin(Code::begin_loop, count, 1);
    visit(recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}));
    recorder.end(block);
  }

  /// Another that holds what this one does now.
  [[nodiscard]] Store duplicate() const {
    if (!is_array()) return make(node_.type, node_.varying, 0, get());
    const Store twin = make(node_.type, node_.varying, size(), no_node);
    for_each_place([&](NodeId place) { twin.set(get(place), place); });
    return twin;
  }

 private:
  NodeId id_;
  Node node_;
};

CLFOLD_END
