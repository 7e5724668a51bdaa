// Turns a graph into the steps that the interpreter takes, with library functions written out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/ir/lanes.hpp"
#include "clfold/ir/liveness.hpp"

CLFOLD_BEGIN_WARM

/// A step's operands are slots, each of which holds one value in all lanes.
struct Step {
  Code code = Code::literal;
  Type type = Type::u32;
  LaneLoop loop = nullptr;  // Of an expression.
  std::uint32_t to = 0;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint64_t data = 0;     // An array, a size, or the step at the other end of a region.
  std::uint32_t varying = 0;  // See `LaneRows`.
};

/// Slot 0 has the mask of all lanes. Numbers are steps that are taken once, before all others.
class StepList {
 public:
  /// `bound` has the parameters.
  StepList(const Graph& graph, const Graph& bound) : bound_(bound) {
    const std::size_t usual = graph.nodes.size() + 4;
    steps.reserve(usual);
    values_.reserve(usual);
    numbers.reserve(4);
    number(Type::mask, 1);
    outputs = write(graph, nullptr);
    for (const std::uint32_t output : outputs) values_[output].is_kept = true;
    share_slots();
  }

  std::vector<Step> numbers;
  std::vector<Step> fixed;   // Expressions of numbers alone, which are also taken once.
  std::vector<Step> inputs;  // With the input's number as `data`.
  std::vector<Step> steps;
  std::vector<std::uint32_t> outputs;
  std::uint32_t slots = 0;

 private:
  struct Held {
    std::uint32_t last_use = 0;
    std::uint32_t region = 0;  // The mask under which it was made.
    std::uint32_t size = 1;
    bool is_kept = false;   // For the whole run.
    bool is_fixed = false;  // The same in all lanes, and in all runs.
  };

  std::uint32_t fresh(bool is_kept, std::uint32_t size = 1) {
    values_.push_back({static_cast<std::uint32_t>(steps.size()), mask_, size, is_kept});
    return static_cast<std::uint32_t>(values_.size() - 1);
  }

  std::uint32_t add(Step step) {
    for (const std::uint32_t operand : {step.a, step.b, step.c}) {
      Held& held = values_[operand];
      held.last_use = static_cast<std::uint32_t>(steps.size());
      held.is_kept = held.is_kept || held.region != mask_;  // A later turn of a loop needs it too.
    }
    steps.push_back(step);
    return step.to;
  }

  std::uint32_t number(Type type, std::uint64_t bits) {
    const unsigned spare = 64 - 8 * size_of(type);
    if (is_signed_integer(type)) bits = to_bits(from_bits<std::int64_t>(bits << spare) >> spare);
    const Type held = integer_type(size_of(held_as(type)), false);
    for (std::size_t i = numbers.size();
         i > numbers.size() - std::min<std::size_t>(numbers.size(), 32); --i) {
      if (numbers[i - 1].data == bits && numbers[i - 1].type == held) return numbers[i - 1].to;
    }
    numbers.push_back({.type = held, .to = fresh(true), .data = bits});
    values_.back().is_fixed = true;
    return numbers.back().to;
  }

  std::uint32_t expression(Code code, Type type, Type operand, std::uint32_t a, std::uint32_t b,
                           std::uint32_t c = 0) {
    if (code == Code::greater || code == Code::at_least)
      return expression(code == Code::greater ? Code::less : Code::at_most, type, operand, b, a);
    if (code == Code::reinterpret) return narrowed(type, a);
    const LaneLoop loop = lane_loop(code, type, operand);
    if (loop == nullptr)
      fail<InvalidArgument>({"only a device can compute opencl(...) text and fast:: functions"});
    const auto bit = [&](std::uint32_t value) { return values_[value].is_fixed ? 0U : 1U; };
    if (const std::uint32_t varying = bit(a) | bit(b) << 1U | bit(c) << 2U; varying != 0)
      return narrowed(type, add({code, type, loop, fresh(false), a, b, c, 0, varying}));
    fixed.push_back({code, type, loop, fresh(true), a, b, c});
    values_.back().is_fixed = true;
    return narrowed(type, fixed.back().to);
  }

  /// Drops the bits that an 8 or 16-bit integer lacks.
  std::uint32_t narrowed(Type type, std::uint32_t value) {
    if (size_of(type) >= 4) return value;
    const Type held = held_as(type);
    const std::uint32_t spare = number(held, 32 - 8 * size_of(type));
    return expression(Code::shift_right, held, held,
                      expression(Code::shift_left, held, held, value, spare), spare);
  }

  /// Returns the outputs. A function's inputs are its `arguments`.
  std::vector<std::uint32_t> write(const Graph& graph,
                                   const std::vector<std::uint32_t>* arguments) {
    const std::string live = arguments == nullptr ? live_nodes(graph) : std::string();
    std::vector<std::uint32_t> places(graph.nodes.size());  // Of a call, that of its first result.
    std::vector<std::uint32_t> results;
    const auto at = [&](NodeId id) { return id == no_node ? 0 : places[index_of(id)]; };
    for (NodeId id = 0; index_of(id) < graph.nodes.size(); ++id) {
      if (!live.empty() && live[index_of(id)] == '\0') continue;
      const Node& node = graph[id];
      std::uint32_t& place = places[index_of(id)];
      if (node.code == Code::call) {
        std::vector<std::uint32_t> given;
        given.reserve(node.data);
        for (std::size_t i = 0; i < node.data; ++i) given.push_back(at(graph.operand(node, 3 + i)));
        place = static_cast<std::uint32_t>(results.size());
        for (const std::uint32_t result :
             write((node.function->interpreted != nullptr ? node.function->interpreted
                                                          : node.function)
                       ->graph,
                   &given))
          results.push_back(result);
      } else if (node.code == Code::check) {
        place = at(checked_value(node));
      } else if (node.code == Code::result) {
        place = results[at(node.a) + node.data];
      } else if (node.code == Code::input && arguments != nullptr) {
        place = (*arguments)[node.data];
      } else {
        place = write(graph, node, at(node.a), at(node.b), at(node.c));
      }
    }
    std::vector<std::uint32_t> found;
    found.reserve(graph.outputs.size());
    for (const NodeId id : graph.outputs) found.push_back(at(id));
    return found;
  }

  std::uint32_t write(const Graph& graph, const Node& node, std::uint32_t a, std::uint32_t b,
                      std::uint32_t c) {
    const auto plain = [&](std::uint32_t to, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
      return add({node.code, node.type, nullptr, to, x, y, z, node.data});
    };
    const auto wide = [&](NodeId id, std::uint32_t index) {
      return expression(Code::convert, Type::u64, graph[id].type, index, 0);
    };
    switch (node.code) {
      case Code::input:
      case Code::result_number:
      case Code::replicate:
        inputs.push_back({node.code, node.type, nullptr, fresh(true), 0, 0, 0, node.data});
        return inputs.back().to;
      case Code::parameter:
        return number(node.type, bound_.parameters[node.data].bits);
      case Code::literal:
        return number(node.type, node.data);
      case Code::driver:
        if (node.function == nullptr) break;
        return add({node.code, node.type, node.function->on_host, fresh(false), a, b, c});
      case Code::saved:
        return a;
      case Code::load:
        return narrowed(node.type, plain(fresh(false),
                                         node.a != no_node ? number(Type::u64, graph[node.a].data)
                                                           : number(Type::u64, 0),
                                         0, 0));
      case Code::gather: {
        const std::uint32_t index = wide(node.a, a);
        return narrowed(node.type, plain(fresh(false), index, 0, 0));
      }
      case Code::raise:
        return plain(0, a, 0, 0);
      case Code::tally:
        return plain(0, a, b, mask_);
      case Code::scatter: {
        const std::uint32_t index = wide(node.a, a);
        return plain(0, index, b, mask_);
      }
      case Code::variable:
        return plain(fresh(true), a, 0, 0);
      case Code::read:
      case Code::exchange:
        return plain(fresh(false), a, 0, 0);
      case Code::assign:  // What is the same in all lanes stays so, in those that have left too.
        return plain(a, b, graph[node.a].varying ? mask_ : 0, 0);
      case Code::cells: {
        const std::uint32_t first = fresh(true, static_cast<std::uint32_t>(node.data));
        return node.a != no_node ? plain(first, a, 0, 0) : first;
      }
      case Code::read_cell: {
        const std::uint32_t index = wide(node.b, b);
        return plain(fresh(false), a, index, 0);
      }
      case Code::assign_cell: {
        const std::uint32_t index = wide(node.c, c);
        return plain(a, b, graph[node.a].varying ? mask_ : 0, index);
      }
      default:
        break;
    }
    if (row_of(node.code).role > Role::pure) return region(node, a, b);
    const int arity = std::max(row_of(node.code).arity, 1);
    const NodeId last = graph.operand(node, static_cast<std::size_t>(arity - 1));
    return expression(node.code, node.type, last != no_node ? graph[last].type : node.type, a, b,
                      c);
  }

  /// A region's first step has its mask in `b`, the one around it in `c`, and a loop's turn in
  /// `to`.
  std::uint32_t region(const Node& node, std::uint32_t a, std::uint32_t b) {
    const auto here = static_cast<std::uint32_t>(steps.size());
    if (node.code == Code::leave_unless)
      return add({node.code, Type::mask, nullptr, 0, b, mask_, 0, open_.back()});
    if (node.code == Code::end) {
      const std::uint32_t first = open_.back();
      open_.pop_back();
      steps[first].data = here;
      mask_ = steps[first].c;
      return add({.code = node.code, .data = first});
    }
    open_.push_back(here);
    const std::uint32_t outer = std::exchange(mask_, fresh(true));
    return add({node.code, Type::u64, nullptr, node.code == Code::begin_loop ? fresh(true) : 0, a,
                mask_, outer});
  }

  /// Few slots stay in the cache.
  void share_slots() {
    constexpr std::uint32_t none = ~0U;
    std::vector<std::uint32_t> slot_of;
    slot_of.reserve(values_.size());
    for (const Held& held : values_)
      slot_of.push_back(held.is_kept ? std::exchange(slots, slots + held.size) : none);
    std::vector<std::uint32_t> idle;
    for (std::uint32_t i = 0; i < steps.size(); ++i) {
      Step& step = steps[i];
      if (slot_of[step.to] == none && idle.empty()) idle.push_back(slots++);
      if (slot_of[step.to] == none) {
        slot_of[step.to] = idle.back();
        idle.pop_back();
      }
      for (std::uint32_t* operand : {&step.to, &step.a, &step.b, &step.c}) {
        Held& held = values_[*operand];
        *operand = slot_of[*operand];
        if (!held.is_kept && held.last_use == i) {
          idle.push_back(*operand);
          held.last_use = none;
        }
      }
    }
    for (std::vector<Step>* list : {&numbers, &fixed, &inputs}) {
      for (Step& step : *list) {
        for (std::uint32_t* operand : {&step.to, &step.a, &step.b, &step.c})
          *operand = slot_of[*operand];
      }
    }
    for (std::uint32_t& output : outputs) output = slot_of[output];
  }

  const Graph& bound_;
  std::vector<Held> values_;
  std::vector<std::uint32_t> open_;  // The first steps of the regions.
  std::uint32_t mask_ = 0;
};

CLFOLD_END
