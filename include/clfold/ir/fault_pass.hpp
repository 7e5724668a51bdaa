// Follows each fault from its check to the results that depend on it.
//
// A value that may come of a fault gets a mask of the lanes in which it does. An operation passes
// on the masks of the operands that it uses, so a `select` passes on that of the side it takes.
// What reaches an output or an effect is raised. Values that no check precedes cost nothing.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "clfold/ir/copier.hpp"

CLFOLD_BEGIN_WARM

class FaultPass {
 public:
  /// Ends the graph with a `raise`, if a fault can reach a result. With `explains` it adds two
  /// outputs instead: the position of the `Fault` plus 1, or 0 for none, and that fault's number.
  static void apply(Graph& graph, bool explains) {
    Graph next;
    FaultPass(graph, next, explains).run();
    graph.nodes = std::move(next.nodes);
    graph.arguments = std::move(next.arguments);
    graph.outputs = std::move(next.outputs);
    graph.sweep.bytes += next.sweep.bytes;
    graph.can_fault = graph.nodes.back().code == Code::raise;
  }

 private:
  /// The mask of the lanes at fault, and where that is to be explained, which fault and number.
  using FaultMask = std::array<NodeId, 3>;
  static constexpr FaultMask clean{no_node, no_node, no_node};

  FaultPass(const Graph& from, Graph& to, bool explains)
      : from_(from),
        to_(to),
        copier_(from, to),
        parts_(explains ? 3 : 1),
        flags_(from.nodes.size()),
        masks_(from.nodes.size()) {}

  void run() {
    while (survey()) continue;
    for (NodeId id = 0; index_of(id) < from_.nodes.size(); ++id) follow(id);
    copier_.finish(from_);
    scope_ = no_node;
    FaultMask all = read(of_effects_);
    for (const NodeId id : from_.outputs) all = either(all, of(id));
    if (parts_ == 1) {
      if (all != clean) add(Code::raise, Type::mask, all[0]);
      return;
    }
    for (std::size_t i = 1; i < parts_; ++i) {
      const NodeId none = literal(Type::u64, 0);
      to_.outputs.push_back(all == clean ? none
                                         : add(Code::select, Type::u64, all[0], all[i], none));
    }
  }

  /// The variable whose value decides whether a repeat goes on, or none.
  [[nodiscard]] NodeId gate_of(const Node& leave) const {
    return from_[leave.b].code == Code::read ? from_[leave.b].a : no_node;
  }

  /// Marks what a fault can reach. Returns whether earlier nodes must hear of something new.
  bool survey() {
    bool again = false;
    const auto marked = [&](NodeId id) {
      return id != no_node && flags_[index_of(id)].may_be_faulty;
    };
    for (NodeId id = 0; index_of(id) < from_.nodes.size(); ++id) {
      const Node& node = from_[id];
      const Role role = row_of(node.code).role;
      bool is_reached = marked(id) || (node.code == Code::check && node.b != no_node);
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i)
        is_reached = is_reached || marked(from_.operand(node, i));
      if (role >= Role::declares) is_reached = is_reached || marked(node.scope);
      flags_[index_of(id)].may_be_faulty = is_reached;
      if (role == Role::effect) has_faulty_effect_ = has_faulty_effect_ || is_reached;
      if (role != Role::changes || !is_reached) continue;
      again = again || !flags_[index_of(node.a)].may_be_faulty;
      flags_[index_of(node.a)].may_be_faulty = true;
      if (node.code == Code::leave_unless && gate_of(node) != no_node) {
        flags_[index_of(gate_of(node))].is_gate = true;
        gates_.push_back({node.a, gate_of(node)});
      }
    }
    return again;
  }

  void follow(NodeId id) {
    const Node& given = from_[id];
    Node node = copier_.translated(id);
    scope_ = node.scope;
    // The inputs stay first.
    if (has_faulty_effect_ && of_effects_ == clean && given.code != Code::input)
      of_effects_ = declare(clean);
    FaultMask faults = clean;
    if (flags_[index_of(id)].may_be_faulty) faults = before(id, node);
    copier_.place(id, node);
    masks_[index_of(id)] = faults;
    if (given.code == Code::end && flags_[index_of(given.a)].may_be_faulty)
      leave_region(given.a, id);
  }

  /// Adds what must precede the copy of node `id`. Returns its fault mask, or for a variable or
  /// array the variables that hold it. A private array counts as one value.
  FaultMask before(NodeId id, Node& copy) {
    const Node& node = from_[id];
    switch (node.code) {
      case Code::check:
        return node.b == no_node ? of(node.a) : either(of(node.a), of_check(node, copy));
      case Code::select:
        return of_select(node, copy.a);
      case Code::bit_and:
      case Code::bit_or:
        if (node.type == Type::mask) return of_logic(node, copy);
        break;
      case Code::saved:
        return parts_ == 1 ? through_sweep(of(node.a)) : of(node.a);
      case Code::slope:
        return of(node.a);
      case Code::adjoints:  // The call also computes the plain value, and that is checked.
      case Code::raise:
      case Code::leave_unless:
      case Code::end:
        return clean;
      case Code::variable:
      case Code::cells:
        if (flags_[index_of(id)].is_gate) copy.a = stopping(copy.a, of(node.a));
        return declare(of(node.a));
      case Code::read:
        return from_[node.a].code == Code::variable ? read(of(node.a)) : clean;
      case Code::read_cell:
        return either(read(of(node.a)), of(node.b));
      case Code::assign:
        if (flags_[index_of(node.a)].is_gate) copy.b = stopping(copy.b, of(node.b));
        assign(of(node.a), of(node.b));
        return clean;
      case Code::assign_cell:
        add_to(of(node.a), either(of(node.c), of(node.b)));
        return clean;
      default:
        break;
    }
    FaultMask all = clean;
    for (std::size_t i = 0; i < Graph::operand_count(node); ++i)
      all = either(all, of(from_.operand(node, i)));
    if (row_of(node.code).role == Role::effect) add_to(of_effects_, all);
    return all;
  }

  /// A fault in what steers a region spoils all that the region may change.
  void leave_region(NodeId region, NodeId end) {
    FaultMask steering = of(region);
    for (const auto& [repeat, gate] : gates_) {
      if (repeat == region && steering == clean) steering = read(of(gate));
    }
    std::vector<bool> is_done(index_of(region));
    bool has_effect = false;
    for (NodeId id = region + 1; steering != clean && id < end; ++id) {
      const Node& node = from_[id];
      has_effect = has_effect || row_of(node.code).role == Role::effect;
      if (row_of(node.code).role == Role::changes && node.a < region &&
          !is_done[index_of(node.a)]) {
        is_done[index_of(node.a)] = true;
        add_to(of(node.a), steering);
      }
    }
    if (has_effect) add_to(of_effects_, steering);
  }

  FaultMask of_check(const Node& node, const Node& copy) {
    const NodeId is_bad = add(Code::mask_not, Type::mask, copy.b);
    if (parts_ == 1) return {is_bad, no_node, no_node};
    const Type type = from_[node.c].type;
    const NodeId bits =
        is_real(type) ? add(Code::reinterpret, integer_type(size_of(type), false), copy.c) : copy.c;
    return {is_bad, literal(Type::u64, node.data + 1), add(Code::convert, Type::u64, bits)};
  }

  FaultMask of_select(const Node& node, NodeId condition) {
    const FaultMask own = of(node.a);
    const FaultMask left = of(node.b) == own ? clean : of(node.b);
    const FaultMask right = of(node.c) == own ? clean : of(node.c);
    if (left == right) return either(own, left);
    const FaultMask taken = where(left, condition, true);
    return either(own, either(taken, where(right, condition, false)));
  }

  /// Either side of `&&` or `||` settles the result if it is sound, whatever the other is.
  FaultMask of_logic(const Node& node, const Node& copy) {
    const bool passes_on = node.code == Code::bit_and;
    const FaultMask left = where(of(node.a), copy.b, passes_on);
    const FaultMask one = either(left, where(of(node.b), copy.a, passes_on));
    if (of(node.a) == clean || of(node.b) == clean) return one;
    return either(one, where(of(node.a), of(node.b)[0], true));
  }

  /// The second stage of a sweep finds the mask among what the first has saved.
  FaultMask through_sweep(const FaultMask& faults) {
    if (faults == clean) return clean;
    const NodeId one = literal(Type::u8, 1);
    const NodeId byte = add(Code::select, Type::u8, faults[0], one, literal(Type::u8, 0));
    const NodeId saved = add(Code::saved, Type::u8, byte);
    to_.nodes[index_of(saved)].data = from_.sweep.bytes + to_.sweep.bytes++;
    to_.nodes[index_of(saved)].varying = true;
    const NodeId mask = add(Code::equal, Type::mask, saved, one);
    to_.nodes[index_of(mask)].mask_size = 1;
    return {mask, no_node, no_node};
  }

  /// A loop whose condition is at fault might never end.
  NodeId stopping(NodeId goes_on, const FaultMask& faults) {
    if (faults == clean) return goes_on;
    const NodeId is_sound = add(Code::mask_not, Type::mask, faults[0]);
    const NodeId both = add(Code::bit_and, Type::mask, goes_on, is_sound);
    return add(Code::check, Type::mask, goes_on, no_node, both);
  }

  [[nodiscard]] FaultMask of(NodeId id) const {
    return id == no_node ? clean : masks_[index_of(id)];
  }

  /// The faults in the lanes where `mask` has this value.
  FaultMask where(FaultMask faults, NodeId mask, bool value) {
    if (faults == clean) return clean;
    faults[0] = add(Code::bit_and, Type::mask, faults[0],
                    value ? mask : add(Code::mask_not, Type::mask, mask));
    return faults;
  }

  /// The first explains a lane that both have.
  FaultMask either(const FaultMask& first, const FaultMask& second) {
    if (first == clean) return second;
    if (second == clean || second == first) return first;
    FaultMask both{add(Code::bit_or, Type::mask, first[0], second[0]), no_node, no_node};
    for (std::size_t i = 1; i < parts_; ++i)
      both[i] = add(Code::select, Type::u64, first[0], first[i], second[i]);
    return both;
  }

  static Type type_of_part(std::size_t i) { return i == 0 ? Type::mask : Type::u64; }

  NodeId part_of(const FaultMask& faults, std::size_t i) {
    return faults != clean ? faults[i] : literal(type_of_part(i), 0);
  }

  FaultMask declare(const FaultMask& start) {
    FaultMask variables = clean;
    for (std::size_t i = 0; i < parts_; ++i) {
      variables[i] = add(Code::variable, type_of_part(i), part_of(start, i));
      to_.nodes[index_of(variables[i])].varying = true;
    }
    return variables;
  }

  FaultMask read(const FaultMask& variables) {
    FaultMask faults = clean;
    for (std::size_t i = 0; variables != clean && i < parts_; ++i)
      faults[i] = add(Code::read, type_of_part(i), variables[i]);
    return faults;
  }

  void assign(const FaultMask& variables, const FaultMask& faults) {
    for (std::size_t i = 0; i < parts_; ++i)
      add(Code::assign, type_of_part(i), variables[i], part_of(faults, i));
  }

  void add_to(const FaultMask& variables, const FaultMask& faults) {
    if (faults != clean) assign(variables, either(read(variables), faults));
  }

  NodeId literal(Type type, std::uint64_t bits) {
    return copier_.add({.code = Code::literal, .type = type, .scope = scope_, .data = bits});
  }

  NodeId add(Code code, Type type, NodeId a, NodeId b = no_node, NodeId c = no_node) {
    bool varying = false;
    for (const NodeId id : {a, b, c}) varying = varying || (id != no_node && to_[id].varying);
    return copier_.add(
        {.code = code, .type = type, .varying = varying, .scope = scope_, .a = a, .b = b, .c = c});
  }

  const Graph& from_;
  Graph& to_;
  GraphCopier copier_;
  std::size_t parts_;
  struct Flags {
    bool may_be_faulty = false;
    bool is_gate = false;
  };

  std::vector<Flags> flags_;
  std::vector<std::array<NodeId, 2>> gates_;  // Each with its repeat first.
  std::vector<FaultMask> masks_;
  bool has_faulty_effect_ = false;
  FaultMask of_effects_ = clean;  // Variables.
  NodeId scope_ = no_node;
};

CLFOLD_END
