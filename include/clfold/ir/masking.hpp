// Makes a graph safe for vectors whose lanes go different ways.
#pragma once

#include <vector>

#include "clfold/ir/copier.hpp"

CLFOLD_BEGIN_COLD

/// A vector runs a region if any lane does. Each region has a mask of the lanes that are really in
/// it, made from that of the region around it, and every change and effect obeys that mask. One
/// lane by itself needs none of this.
class RegionMasker {
 public:
  static void apply(const Graph& from, Graph& to) {
    RegionMasker masker(from, to);
    for (NodeId id = 0; index_of(id) < from.nodes.size(); ++id) masker.copy(id);
    masker.copier_.finish(from);
  }

 private:
  RegionMasker(const Graph& from, Graph& to)
      : from_(from), to_(to), copier_(from, to), masks_(from.nodes.size()) {}

  void copy(NodeId id) {
    Node node = copier_.translated(id);
    scope_ = node.scope;
    masks_[index_of(id)] = mask_;
    const NodeId target = from_[id].a;
    if (node.code == Code::end) {
      mask_ = masks_[index_of(target)];
    } else if (node.code == Code::begin_if && node.varying) {
      node.a = mask_ = and_mask(node.a);
    } else if (node.code == Code::begin_repeat && node.varying) {
      const NodeId all = add({.code = Code::literal, .data = 1});
      node.a = add({.code = Code::variable, .varying = true, .a = mask_ != no_node ? mask_ : all});
    } else if (node.code == Code::leave_unless && from_[target].varying) {
      node.b = mask_ = and_mask(node.b);
      add({.code = Code::assign, .a = to_[node.a].a, .b = mask_});
    } else if (row_of(node.code).role == Role::effect) {
      node.c = mask_;
    } else if (row_of(node.code).role == Role::changes && from_[target].varying &&
               mask_ != masks_[index_of(target)]) {
      const NodeId old = add({.code = node.code == Code::assign ? Code::read : Code::read_cell,
                              .type = node.type,
                              .varying = true,
                              .a = node.a,
                              .b = node.c});
      node.b = add({.code = Code::select,
                    .type = node.type,
                    .varying = true,
                    .a = mask_,
                    .b = node.b,
                    .c = old});
    }
    copier_.place(id, node);
    if (node.code == Code::begin_repeat && node.varying) {
      scope_ = copier_.of(id);
      mask_ = add({.code = Code::read, .varying = true, .a = node.a});
    }
  }

  NodeId and_mask(NodeId condition) {
    if (mask_ == no_node) return condition;
    return add({.code = Code::bit_and, .varying = true, .a = mask_, .b = condition});
  }

  NodeId add(Node node) {
    node.scope = scope_;
    return copier_.add(node);
  }

  const Graph& from_;
  const Graph& to_;
  GraphCopier copier_;
  std::vector<NodeId> masks_;  // At each node; so for a region, that of the one around it.
  NodeId mask_ = no_node;      // None while all lanes are there.
  NodeId scope_ = no_node;
};

CLFOLD_END
