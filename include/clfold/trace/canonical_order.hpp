// Rewrites each `over` of a graph, which over.hpp has recorded as a fold from the left, into loops
// that have the canonical order; see term_order.hpp. Outside the terms, the members of a team all
// compute the same.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/ir/liveness.hpp"
#include "clfold/trace/term_order.hpp"

CLFOLD_BEGIN_COLD

class CanonicalOrder {
 public:
  static void apply(const Graph& from, Graph& to, Sharing sharing) {
    to.numbers_are_constants = true;
    const Recorder recorder(&to);
    const LoopBody::Unwatched not_users;
    CanonicalOrder order(from, sharing);
    order.copy_all(0, static_cast<NodeId>(from.nodes.size()));
    for (const NodeId id : from.outputs) to.outputs.push_back(order.of(id));
    to.foreign = from.foreign;
    to.size = from.size;
  }

  /// The private memory for one field of a state.
  static std::size_t stack_bytes(Type type) {
    return std::size_t{TermOrder::row_levels + TermOrder::lane_levels} *
           std::max(size_of(type), 4U);
  }

 private:
  using Word = Value<std::uint32_t>;
  using State = PairwiseLoop::State;

  /// The nodes of one `over`.
  struct Over {
    NodeId loop;
    NodeId merge = no_node;         // The `if`.
    std::vector<NodeId> variables;  // Of the state.
    std::vector<NodeId> lefts;      // Their reads before the `if`.
    unsigned unroll = 1;

    [[nodiscard]] std::size_t field_of(NodeId variable) const {
      return static_cast<std::size_t>(std::find(variables.begin(), variables.end(), variable) -
                                      variables.begin());
    }
    [[nodiscard]] bool uses_state(const Node& node) const {
      return (node.code == Code::read || node.code == Code::assign) &&
             field_of(node.a) < variables.size();
    }
  };

  /// A term whose `j & rows_of_four` is known.
  struct Placed {
    NodeId j = no_node;
    unsigned place = 0;
  };

  CanonicalOrder(const Graph& from, Sharing sharing)
      : from_(from),
        is_wanted_(live_nodes(from)),
        copies_(from.nodes.size(), no_node),
        ends_(from.nodes.size()),
        sharing_(sharing),
        is_shared_(sharing != Sharing::alone) {
    for (NodeId id = 0; index_of(id) < from.nodes.size(); ++id) {
      if (from[id].code == Code::end) ends_[index_of(from[id].a)] = id;
    }
  }

  [[nodiscard]] NodeId of(NodeId id) const { return id == no_node ? id : copies_[index_of(id)]; }
  [[nodiscard]] bool is_wanted(NodeId id) const { return is_wanted_[index_of(id)] != '\0'; }
  [[nodiscard]] NodeId end_of(NodeId region) const { return ends_[index_of(region)]; }

  /// Copies node `id`, with all its region if it opens an `over`. Returns the last that it took.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as `over`s are nested.
  NodeId copy_next(NodeId id) {
    if (!is_wanted(id)) return id;
    if (is_over(from_[id])) {
      rewrite(id);
      return end_of(id);
    }
    if (is_shared_ && from_[id].code == Code::scatter) {
      when(TermOrder::is_writer(sharing_), [&] { copy(from_[id]); });
    } else {
      copies_[index_of(id)] = copy(from_[id]);
    }
    return id;
  }

  void copy_all(NodeId first, NodeId end) {
    for (NodeId id = first; id < end; ++id) id = copy_next(id);
  }

  /// Whether the copy varies follows from its operands: `j` is one number unless a team shares it.
  NodeId copy(const Node& given) {
    Recorder& recorder = Recorder::current();
    if (given.code == Code::check) return of(checked_value(given));
    Node node = given;
    for (NodeId* operand : {&node.a, &node.b, &node.c}) *operand = of(*operand);
    node.first = 0;
    const bool varies_by_itself = node.a == no_node
                                      ? node.code != Code::call
                                      : node.code == Code::variable || node.code == Code::cells ||
                                            node.code == Code::load || node.code == Code::saved;
    node.varying = node.varying && varies_by_itself && !is_shared_;
    if (is_shared_ && node.code == Code::input && node.data == 2) node.data = own_lane_input;
    if (node.code == Code::convert) {  // Undoes the widening of `j`.
      const Node& wide = recorder.graph()[node.a];
      if (wide.code == Code::convert && wide.type == Type::u64 && node.type == Type::u32 &&
          recorder.graph()[wide.a].type == Type::u32)
        return wide.a;
    }
    // The driver's compiler then sees what four terms have in common.
    if (is_place(given) && node.a == placed_.j) return node_of(Word(constant(placed_.place)));
    return recorder.add_copy(from_, given, node, [&](NodeId id) { return of(id); }, 1);
  }

  /// As in `j & rows_of_four`, by which terms share a block of random words.
  [[nodiscard]] bool is_place(const Node& node) const {
    return node.code == Code::bit_and && from_[node.b].code == Code::literal &&
           from_[node.b].data == rows_of_four;
  }

  static bool is_move(const Node& node) {
    return node.code == Code::read || node.code == Code::assign || node.code == Code::variable ||
           node.code == Code::check || node.code == Code::result;
  }

  [[nodiscard]] Over survey(NodeId loop) const {
    Over over{.loop = loop, .variables = {}, .lefts = {}};
    double size = 0;
    bool has_loop = false;
    bool shares_block = false;
    for (NodeId id = loop + 1; id < end_of(loop); ++id) {
      const Node& node = from_[id];
      if (node.code == Code::begin_if && node.scope == loop) over.merge = id;
      if (!is_wanted(id) || row_of(node.code).role == Role::leaf || is_move(node)) continue;
      size += node.code == Code::call ? node.function->graph.size : 1;
      shares_block = shares_block || is_place(node);
      has_loop = has_loop || node.code == Code::begin_loop;
    }
    for (NodeId id = over.merge; id < end_of(over.merge); ++id) {
      if (is_wanted(id) && from_[id].code == Code::assign && from_[id].a < loop)
        over.variables.push_back(from_[id].a);
    }
    for (NodeId id = loop + 1; id < over.merge; ++id) {
      if (from_[id].code == Code::read && over.uses_state(from_[id])) over.lefts.push_back(id);
    }
    // Each row of a block is a copy of the term, and spares a push.
    // A wide team has a copy for each element too, so beyond two rows it affords less.
    const auto affords = [&](unsigned rows) {
      if (sharing_ == Sharing::wide_team && rows > 2) return rows * size <= 400;
      return rows * size <= (shares_block && rows <= 4 ? 2000 : 1000);
    };
    while (!has_loop && over.unroll < 8 && affords(2 * over.unroll)) over.unroll *= 2;
    return over;
  }

  [[nodiscard]] bool changes(NodeId loop, NodeId variable) const {
    for (NodeId id = loop + 1; id < end_of(loop); ++id) {
      if (from_[id].code == Code::assign && from_[id].a == variable) return true;
    }
    return false;
  }

  /// Copies what all terms have in common, and returns those nodes, which are then not wanted.
  std::vector<NodeId> hoist(NodeId loop) {
    std::vector<NodeId> hoisted;
    for (NodeId id = loop + 1; id < end_of(loop); ++id) {
      const Node& node = from_[id];
      const bool reads_outside = node.code == Code::read && node.a < loop && !changes(loop, node.a);
      bool is_common = is_wanted(id) && (row_of(node.code).role <= Role::pure || reads_outside);
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i) {
        const NodeId operand = from_.operand(node, i);
        is_common = is_common && (operand < loop || !is_wanted(operand));
      }
      // Other regions may be entered seldom or never.
      for (NodeId open = node.scope;
           row_of(node.code).role != Role::leaf && !reads_outside && open != loop;
           open = from_[open].scope)
        is_common = is_common && from_[open].code == Code::begin_loop;
      if (!is_common) continue;
      copies_[index_of(id)] = copy(node);
      is_wanted_[index_of(id)] = '\0';
      hoisted.push_back(id);
    }
    return hoisted;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as above.
  void rewrite(NodeId loop) {
    const Over over = survey(loop);
    const std::vector<NodeId> hoisted = hoist(loop);
    State start;
    for (const NodeId id : over.variables)
      start.push_back(PairwiseLoop::stored(Recorder::current().read(of(id))));
    const Word count = value_at<std::uint32_t>(
        copy({.code = Code::convert, .type = Type::u32, .a = from_[loop].a}));
    const bool by_team = is_shared_ && from_[loop].data == long_over;
    const bool is_wide = by_team && sharing_ == Sharing::wide_team;
    const std::vector<NodeId> own_copies = is_wide ? copies_ : std::vector<NodeId>();
    if (is_wide) {
      widen_operands(over);
      start = PairwiseLoop::from_member(start, all_elements);
    }
    const auto merge = [&](const State& left, const State& right) {
      return merged(over, left, right);
    };
    const PairwiseLoop pairwise(start, merge, by_team || !is_shared_);
    const auto one = [&](const Word& j, unsigned place) { return term(over, j, place); };
    const TermOrder order(pairwise, one, count, over.unroll);
    const bool was_shared = std::exchange(is_shared_, is_shared_ && !by_team);
    State all = by_team                          ? order.in_team(sharing_)
                : from_[loop].data == short_over ? order.in_row()
                                                 : order.alone();
    is_shared_ = was_shared;
    if (is_wide) {
      copies_ = own_copies;
      all = PairwiseLoop::from_member(all, own_element, false);
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      const NodeId variable = over.variables[i];
      Recorder::current().assign(of(variable), PairwiseLoop::as_type(all[i], from_[variable].type));
    }
    for (const NodeId id : hoisted) is_wanted_[index_of(id)] = '\1';
  }

  /// Gives the terms what they take from outside as vectors of the team's elements.
  void widen_operands(const Over& over) {
    const NodeId loop = over.loop;
    std::vector<bool> is_done(from_.nodes.size());
    for (NodeId id = loop + 1; id < end_of(loop); ++id) {
      const Node& node = from_[id];
      for (std::size_t i = 0; is_wanted(id) && i < Graph::operand_count(node); ++i) {
        const NodeId used = node.code == Code::check ? checked_value(node) : from_.operand(node, i);
        if (used == no_node || (used >= loop && is_wanted(used)) || !from_[used].varying ||
            over.field_of(used) < over.variables.size() || is_done[index_of(used)])
          continue;
        if (row_of(from_[used].code).role == Role::declares)
          fail<Error>({"clfold's graph shares a term that uses a variable of one element"});
        is_done[index_of(used)] = true;
        const State own{PairwiseLoop::stored(of(used))};
        copies_[index_of(used)] = PairwiseLoop::as_type(
            PairwiseLoop::from_member(own, all_elements)[0], from_[used].type);
      }
    }
  }

  /// Copies the nodes between `first` and `end`, in which `state` stands for the variables.
  // NOLINTNEXTLINE(misc-no-recursion): as above.
  State copy_with(const Over& over, NodeId first, NodeId end, State state) {
    for (NodeId id = first + 1; id < end; ++id) {
      const Node& node = from_[id];
      if (node.code == Code::read && node.a == over.loop) continue;
      if (!over.uses_state(node)) {
        id = copy_next(id);
      } else if (node.code == Code::assign) {
        state[over.field_of(node.a)] = PairwiseLoop::stored(of(node.b));
      } else if (first == over.merge) {
        copies_[index_of(id)] = PairwiseLoop::as_type(state[over.field_of(node.a)], node.type);
      }
    }
    return state;
  }

  State term(const Over& over, const Word& j, unsigned place) {
    const NodeId step = node_of(convert<std::uint64_t>(j));
    for (NodeId id = over.loop + 1; id < over.merge; ++id) {
      if (from_[id].code == Code::read && from_[id].a == over.loop) copies_[index_of(id)] = step;
    }
    const Placed outer =
        std::exchange(placed_, {place != TermOrder::unknown ? node_of(j) : no_node, place});
    State state = copy_with(over, over.loop, over.merge, State(over.variables.size()));
    placed_ = outer;
    return state;
  }

  State merged(const Over& over, const State& left, const State& right) {
    for (const NodeId id : over.lefts) {
      const Node& read = from_[id];
      copies_[index_of(id)] = PairwiseLoop::as_type(left[over.field_of(read.a)], read.type);
    }
    return copy_with(over, over.merge, end_of(over.merge), right);
  }

  const Graph& from_;
  std::string is_wanted_;  // Live, and not yet hoisted.
  std::vector<NodeId> copies_;
  std::vector<NodeId> ends_;  // Of regions.
  Placed placed_;
  Sharing sharing_;
  bool is_shared_;  // A whole team computes the nodes that are being copied, all alike.
};

CLFOLD_END
