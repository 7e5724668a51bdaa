// Keeps lanes busy in a loop whose elements take very different numbers of steps.
//
// A work-item computes a batch of its tiles ahead, and hands them out in their order. So only the
// order of the work changes, and not that of the results.
//
// Vectors take a few steps each, and then the elements that go on are packed together. They have
// all taken equally many steps, so what is the same in all lanes stays so. A single lane, whose
// neighbours on a GPU are other work-items, starts its next element as soon as one is done.
#pragma once

#include <cstdint>
#include <string>

#include "clfold/codegen/emitter.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* batch_of_vectors =
    R"(  $declarations
  $masktype places[$tiles], done_places[$tiles + 1];
  for (uint k = 0; k < tiles * WIDTH; ++k) ((int*)places)[k] = k;
  const $masktype lanes = places[0];
  for (uint tile = 0; tile < tiles; ++tile) {
    $opening
    $before
    $enqueue
  }
  for (uint alive = tiles * WIDTH, done = 0; alive != 0;) {
    const uint turns = alive <= WIDTH ? ~0u : batch->turns + $least;
    uint kept = 0;
    for (uint tile = 0; tile * WIDTH < alive; ++tile) {
      const int filled = min(alive - tile * WIDTH, (uint)WIDTH);
      $dequeue
      $masktype $active = $filled;
      for (uint turn = 0;; ++turn) {
        $test
        if (turn == turns) break;
        $loop
      }
      const $masktype place = places[tile], active = $active;
      const uint staying = lane_bits((const int*)&active), leaving = ~staying & ~0u >> (32 - filled);
      PACK(int, places, kept, place, staying);
      PACK(int, done_places, done, place, leaving);
      $moves
      kept += popcount(staying);
      done += popcount(leaving);
      if (staying != 0) {$shared }
    }
    $advance
    // Rounds should be long enough to pay for the packing, and lose few of their lanes.
    if (alive > 4 * WIDTH && 16 * kept > 15 * alive) batch->turns += min(batch->turns / 2 + 1, 1u << 20);
    if (alive > 4 * WIDTH && 4 * kept < 3 * alive) batch->turns = batch->turns * 2 / 3;
    alive = kept;
  }
  for (uint k = 0; k < tiles * WIDTH; ++k) {
    const int place = ((const int*)done_places)[k];
    $returns
  }
  for (uint tile = 0; tile < tiles; ++tile) {
    $results
    State$stage state;
    $after
    batch->states[tile] = state;
  }
)";

// If the compiler could tell that a lane that is not idle passes the test, it would make the steps
// an inner loop, at whose end a GPU's work-items wait for each other. `end` is never 2^63.
inline constexpr const char* batch_of_scalars = R"(  $declarations
  uint idle = 1;
  for (uint tile = 0;;) {
    if (idle) {
      if (tile != 0) {
        $results
        State$stage state;
        $after
        batch->states[tile - 1] = state;
      }
      if (tile == tiles) return;
      $opening
      $before
      $enqueue
      ++tile;
    }
    $dequeue
    for (uint turn = 0; turn < $period; ++turn) {
      $test
      $loop
    }
    $moves
    idle = $going ? end >> 63 : 1 - (end >> 63);
  }
)";

/// Writes the body of `fill_batch`.
class BatchWriter {
 public:
  /// Leaves the writer unusable if the map has no loop that suits.
  BatchWriter(Emitter& emitter, const Graph& map, unsigned tiles)
      : emitter_(emitter), width_(emitter.width()), tiles_(tiles) {
    optimise(map, map.outputs.size(), optimised_);
    if (width_ > 1 && !let_rows_differ()) return;
    if (width_ > 1) RegionMasker::apply(optimised_, masked_);
    for (NodeId id = 0; index_of(id) < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.code != Code::end || node.scope != no_node || graph_[node.a].data == 0) continue;
      if (!graph_[node.a].varying || id - node.a <= end_ - begin_) continue;
      begin_ = node.a;
      end_ = id;
    }
    if (end_ != 0) find_carried();
  }

  [[nodiscard]] bool is_usable() const { return end_ != 0 && can_move_; }

  /// `opening` makes the inputs of tile number `tile`. `stage` ends the name of the State.
  std::string text(std::string_view opening, const char* stage, const BodyStyle& style) {
    for (NodeId id = 0; id < begin_; ++id) {
      if (uses_[index_of(id)] != 0 && id != graph_[begin_].a) carry(id);
    }
    const auto part = [&](NodeId first, NodeId last) {
      return emitter_.statements(writer_, first, last, style.each_step);
    };
    // A round takes at least twice as long as the packing that follows it.
    const NodeId packing = packing_cost + static_cast<NodeId>(moved_);
    const NodeId least_turns = 1 + 2 * packing / (end_ - begin_ + call_cost * calls_);
    return fill(
        width_ > 1 ? batch_of_vectors : batch_of_scalars,
        {{"declarations", declarations_},
         {"opening", opening},
         {"stage", stage},
         {"tiles?", tiles_},
         {"before", part(0, begin_)},
         {"enqueue", enqueue_},
         {"dequeue", dequeue_},
         {"test", part(begin_ + 1, test_ + 1)},
         {"loop", cat({part(test_ + 1, end_), "  ", style.each_step, "\n"})},
         {"moves", moves_},
         {"results", results_},
         {"after", cat({graph_.nodes.back().code != Code::raise ? ""
                        : width_ > 1 ? "  const ulong tile_start = first + tile * STRIDE;\n"
                                     : "  const ulong tile_start = first + (tile - 1) * STRIDE;\n",
                        part(end_ + 1, static_cast<NodeId>(graph_.nodes.size())),
                        Emitter::outputs(writer_, width_, style)})},
         {"going?", writer_.name(going_)},
         {"least?", least_turns},
         {"period?", graph_[begin_].data},
         {"returns?", returns_},
         {"filled?", width_ == 32 ? "{lanes.lo < filled, lanes.hi < filled}" : "lanes < filled"},
         {"masktype?", emitter_.type_name(Type::mask, width_)},
         {"active?", width_ > 1 ? writer_.name(graph_[begin_].a) : ""},
         {"shared?", shared_},
         {"advance?", advance_}});
  }

 private:
  static constexpr NodeId packing_cost = 16;  // In operations, besides one for each moved value.
  static constexpr NodeId call_cost = 16;
  static constexpr std::size_t most_carried_bytes = 128;  // More would cost more than it saves.

  enum Use : std::uint8_t { inside = 1, changed = 2, after = 4 };

  /// Packed vectors mix rows, so what depends on the row may differ between lanes. Fails if that
  /// would reach something that all lanes share.
  bool let_rows_differ() {
    for (Node& node : optimised_.nodes) {
      bool varies = node.code == Code::input && node.data < 3;
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i) {
        const NodeId operand = optimised_.operand(node, i);
        varies = varies || (operand != no_node && optimised_[operand].varying);
      }
      const Role role = row_of(node.code).role;
      if (role == Role::changes && varies && !optimised_[node.a].varying) return false;
      if (role == Role::declares && varies && !node.varying) return false;
      node.varying = node.varying || varies;
    }
    return true;
  }

  void note(NodeId id, int use) {
    if (id == no_node || id >= begin_) return;
    const Node& node = graph_[id];
    if (row_of(node.code).role == Role::leaf && (node.code != Code::input || node.data >= 3))
      return;
    if (uses_[index_of(id)] == 0) bytes_ += size_of(node.type);
    can_move_ = can_move_ && node.code != Code::cells;
    uses_[index_of(id)] = static_cast<char>(uses_[index_of(id)] | use);
  }

  /// Finds what the code before the loop hands on to the loop, and to the code after it.
  void find_carried() {
    uses_.assign(index_of(begin_), '\0');
    for (NodeId id = begin_ + 1; index_of(id) < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i) {
        note(graph_.operand(node, i), id < end_ ? inside : after);
      }
      if (node.code == Code::saved) can_move_ = false;  // It would need the tile's position.
      if (id > end_) continue;
      if (row_of(node.code).role == Role::changes) note(node.a, changed);
      if (node.code == Code::call) ++calls_;
      if (node.code == Code::leave_unless && node.a == begin_) test_ = id;
      if (test_ == 0 && node.code == Code::read) going_ = node.a;
    }
    for (const NodeId id : graph_.outputs) note(id, after);
    can_move_ = can_move_ && bytes_ <= most_carried_bytes;
  }

  /// Adds to each part of the text what it does with one carried value.
  void carry(NodeId id) {
    const auto use = static_cast<unsigned char>(uses_[index_of(id)]);
    const bool is_variable = graph_[id].code == Code::variable;
    const std::string name = writer_.name(id);
    const std::string type = emitter_.type_name(writer_.element(id), writer_.width(id));
    const auto add = [&](bool applies, std::string& part, const char* pattern) {
      if (!applies) return;
      part += fill(pattern, {{"v", name},
                             {"type?", type},
                             {"tiles?", tiles_},
                             {"scalar?", name_of(writer_.element(id))},
                             {"const?", is_variable ? "" : "const "}});
    };
    const bool is_inside = (use & inside) != 0;
    const bool is_changed = (use & changed) != 0;
    const bool is_after = (use & after) != 0;
    if (is_variable && graph_[id].data != 0) {
      add(true, dequeue_, "$type $v;\n");
    } else if (writer_.width(id) == 1) {
      add(true, declarations_, "$type $v_kept;\n");
      add(true, enqueue_, "$v_kept = $v;\n");
      add(is_inside, dequeue_, "$const$type $v = $v_kept;\n");
      add(is_after, results_, "$const$type $v = $v_kept;\n");
      add(is_changed && width_ == 1, moves_, "$v_kept = $v;\n");
      add(is_changed && width_ > 1, declarations_, "$type $v_next;\n");
      add(is_changed, shared_, " $v_next = $v;");
      add(is_changed, advance_, "if (kept != 0) $v_kept = $v_next;\n");
    } else {
      moved_ += is_inside ? 1 : 0;
      add(is_inside, declarations_, "$type $v_queued[$tiles];\n");
      add(is_inside, enqueue_, "$v_queued[tile] = $v;\n");
      add(is_inside, dequeue_, "$const$type $v = $v_queued[tile];\n");
      add(is_inside, moves_,
          "{ const $type all = $v; PACK($scalar, $v_queued, kept, all, staying); }\n");
      add(is_after, declarations_, "$type $v_kept[$tiles];\n");
      add(is_after, results_, "$const$type $v = $v_kept[tile];\n");
      add(is_after && !is_changed, enqueue_, "$v_kept[tile] = $v;\n");
      const bool returns = is_after && is_changed;
      add(returns, declarations_, "$type $v_done[$tiles + 1];\n");
      add(returns, moves_,
          "{ const $type all = $v; PACK($scalar, $v_done, done, all, leaving); }\n");
      add(returns, returns_, "(($scalar*)$v_kept)[place] = ((const $scalar*)$v_done)[k];\n");
    }
  }

  Emitter& emitter_;
  int width_;
  unsigned tiles_;
  Graph optimised_;
  Graph masked_;
  const Graph& graph_ = width_ > 1 ? masked_ : optimised_;
  ExpressionWriter writer_{graph_, width_};
  NodeId begin_ = 0;  // Of the longest loop that no other region holds.
  NodeId test_ = 0;
  NodeId end_ = 0;
  NodeId going_ = 0;  // The variable that the test reads.
  NodeId calls_ = 0;
  std::size_t moved_ = 0;
  std::size_t bytes_ = 0;
  bool can_move_ = true;
  std::string uses_;  // Of each node before the loop.
  std::string declarations_, enqueue_, dequeue_, moves_, shared_, advance_, returns_, results_;
};

CLFOLD_END
