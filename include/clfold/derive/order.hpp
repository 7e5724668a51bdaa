// The order in which reverse mode sums adjoints, which is the same under every C++ compiler.
//
// Compilers evaluate a function's arguments in different orders, so a trace's own order will not
// do. A walk from the result takes each operation's inputs from left to right.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "clfold/derive/flow.hpp"

CLFOLD_BEGIN_WARM

class BlockOrder {
 public:
  BlockOrder(const Section& section, const Flow& flow, NodeId result)
      : section_(section), flow_(flow), ranks_(section) {
    Notes<std::vector<NodeId>> assignments(section);
    for (NodeId id = section.first; id < section.end; ++id) {
      if (is_assignment(section[id].code)) assignments[section[id].a].push_back(id);
    }
    Notes<char> is_seen(section);
    std::vector<std::pair<NodeId, bool>> pending{{result, false}};
    for (std::size_t rank = 0; !pending.empty();) {
      const auto [id, has_inputs] = pending.back();
      pending.pop_back();
      if (has_inputs) ranks_[id] = ++rank;
      if (flow.active(id) == 0 || std::exchange(is_seen[id], 1) != 0) continue;
      const std::vector<NodeId>& own = assignments.at(id);
      for (std::size_t i = own.size(); i-- > 0;) pending.emplace_back(own[i], false);
      pending.emplace_back(id, true);
      for (std::size_t i = flow.sources(id).size(); i-- > 0;)
        pending.emplace_back(flow.sources(id)[i], false);
    }
  }

  /// The active nodes and regions of a block, each after all that it depends on. `ends` has the
  /// last node of each region that is active.
  [[nodiscard]] std::vector<NodeId> of(NodeId first, NodeId end, const Notes<NodeId>& ends) const {
    Block block{first, std::vector<Item>(index_of(end - first)), {}};
    for (NodeId id = first; id < end; ++id) {
      const NodeId item = id;
      const NodeId last = std::max(id, ends.at(id));
      for (; id <= last; ++id) {
        if (flow_.active(id) != 0) note(block, item, id);
      }
      id = last;
    }
    std::vector<NodeId> ready;  // A heap, with the least rank on top.
    const auto is_later = [&](NodeId a, NodeId b) {
      return block[a].rank != block[b].rank ? block[a].rank > block[b].rank : a > b;
    };
    const auto offer = [&](NodeId id) {
      if (!block.has(id) || block[id].awaited != 0) return;
      ready.push_back(id);
      std::push_heap(ready.begin(), ready.end(), is_later);
    };
    for (NodeId id = first; id < end; ++id) offer(id);
    std::vector<NodeId> order;
    while (!ready.empty()) {
      std::pop_heap(ready.begin(), ready.end(), is_later);
      order.push_back(ready.back());
      ready.pop_back();
      for (const NodeId id : block[order.back()].later) {
        --block[id].awaited;
        offer(id);
      }
    }
    return order;
  }

 private:
  /// A node, or a region with all that is in it.
  struct Item {
    bool is_active = false;
    std::size_t rank = 0;
    std::size_t awaited = 0;
    std::vector<NodeId> later;
  };

  /// The items that have last changed a variable or array, and read it since.
  struct Accesses {
    NodeId store = no_node;
    NodeId writer = no_node;
    std::vector<NodeId> readers{};
  };

  struct Block {
    [[nodiscard]] bool has(NodeId id) const {
      return id >= first && index_of(id - first) < items.size() &&
             items[index_of(id - first)].is_active;
    }
    Item& operator[](NodeId id) { return items[index_of(id - first)]; }

    Accesses& accesses_to(NodeId store) {
      for (Accesses& known : accesses) {
        if (known.store == store) return known;
      }
      return accesses.emplace_back(Accesses{store});
    }

    NodeId first;
    std::vector<Item> items;
    std::vector<Accesses> accesses;
  };

  /// Node `id` is `item`, or inside it.
  void note(Block& block, NodeId item, NodeId id) const {
    Item& own = block[item];
    own.is_active = true;
    // Which of its uses first reads a parameter depends on the compiler.
    if (id == item || !section_.is_own_seed(id)) own.rank = std::max(own.rank, ranks_.at(id));
    const auto await = [&](NodeId earlier) {
      if (earlier == item || !block.has(earlier)) return;
      block[earlier].later.push_back(item);
      ++own.awaited;
    };
    for (const NodeId source : flow_.sources(id)) await(source);
    const Node node = section_[id];
    if (row_of(node.code).role != Role::reads && !is_assignment(node.code)) return;
    Accesses& accesses = block.accesses_to(node.a);
    await(accesses.writer);
    if (!is_assignment(node.code)) {
      accesses.readers.push_back(item);
      return;
    }
    for (const NodeId reader : std::exchange(accesses.readers, {})) await(reader);
    accesses.writer = item;
  }

  const Section& section_;
  const Flow& flow_;
  Notes<std::size_t> ranks_;
};

CLFOLD_END
