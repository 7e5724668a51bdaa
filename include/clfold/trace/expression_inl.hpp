// Defines how expressions and calls are recorded.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "clfold/trace/expression.hpp"
#include "clfold/trace/range_rules.hpp"

CLFOLD_BEGIN_WARM

/// Records the expression in just the types given.
inline Operand record_as_given(Code code, Type type, const Typed* first, const Typed* last,
                               const char* name = nullptr) {
  Recorder& recorder = Recorder::current();
  Node node{.code = code, .type = type, .name = name};
  for (; first != last; ++first) {
    const NodeId id = recorder.node_of(first->value, first->type);
    (node.a == no_node ? node.a : node.b == no_node ? node.b : node.c) = id;
  }
  if (type == Type::mask) {
    const Node& given = recorder.graph()[node.a];
    node.mask_size =
        given.type != Type::mask ? static_cast<std::uint8_t>(size_of(given.type)) : given.mask_size;
  }
  return recorder.operand(recorder.add(node, row_of(code).cost));
}

CLFOLD_FUNCTION Type unsigned_type_for(Code code, const Typed& a, const Typed& b) {
  const Recorder& recorder = Recorder::current();
  bool is_narrow = true;
  for (const Typed* operand : {&a, &b}) {
    const bool is_node = operand->value.node >= 0;
    if (is_node && recorder.held_type(*operand) == Type::i64) return Type::i64;
    is_narrow = is_narrow && (is_node ? recorder.held_type(*operand) == Type::u32
                                      : operand->value.bits <= 0xFFFFFFFFU);
  }
  const Range left = recorder.range_of(a);
  const Range right = recorder.range_of(b);
  const bool shifts = code == Code::shift_left || code == Code::shift_right;
  is_narrow = is_narrow && (!shifts || right.is_below(32));
  if (row_of(code).gives == Gives::wraps || code == Code::bit_not) {
    const Range result = range_after(code, Type::i64, left, right);
    return is_narrow && result.is_natural() && result.fits(Type::u32) ? Type::u32 : Type::u64;
  }
  const bool needs_sign = (code >= Code::less && code <= Code::at_least) || code == Code::divide ||
                          code == Code::remainder || code == Code::shift_right;
  if (needs_sign && !(left.is_natural() && right.is_natural())) return Type::i64;
  return is_narrow ? Type::u32 : Type::u64;
}

CLFOLD_FUNCTION Operand record(Code code, Type type, std::initializer_list<Typed> operands,
                               const char* name) {
  const Typed& last = operands.end()[-1];
  if (last.type != Type::i64 || code == Code::reinterpret)
    return record_as_given(code, type, operands.begin(), operands.end(), name);
  const Recorder& recorder = Recorder::current();
  std::array<Typed, 3> given{};
  std::size_t count = 0;
  for (const Typed& operand : operands) given[count++] = operand;
  if (code == Code::convert) {
    const Type held = recorder.held_type(last);
    if (held == type) return last.value;
    if (!is_real(type) || recorder.range_of(last).is_natural()) given[0].type = held;
  } else if (const Typed& other = given[count - (count > 1 ? 2 : 1)];
             last.value.node >= 0 || other.value.node >= 0) {
    const Type chosen = unsigned_type_for(code, other, last);
    for (Typed& operand : given) operand.type = operand.type == Type::i64 ? chosen : operand.type;
    if (type == Type::i64) type = chosen;
  }
  return record_as_given(code, type, given.data(), given.data() + count, name);
}

CLFOLD_FUNCTION Operand confine(const Typed& value) {
  if (!Recorder::recording()) return value.value;
  Recorder& recorder = Recorder::current();
  const Typed node{recorder.operand(recorder.node_of(value.value, value.type)), value.type};
  return value.type == Type::mask ? record(Code::bit_and, value.type, {node, node})
                                  : record(Code::reinterpret, value.type, {node});
}

CLFOLD_FUNCTION void refuse_rare_event(const Operand& value, double bound) {
  constexpr double grid = 0x1p-24;
  constexpr double tolerance = 0.01;
  const double chance = std::min(bound, 1 - bound);
  if (!(chance > 0) || std::ceil(chance / grid) * grid - chance <= tolerance * chance) return;
  const std::vector<NodeId>& coarse = Recorder::current().coarse_uniforms;
  if (std::find(coarse.begin(), coarse.end(), value.node) != coarse.end()) {
    fail<InvalidArgument>({"a uniform variate in float is too coarse to compare with ",
                           decimal(bound), "; write rng.bernoulli(p) for a rare event"});
  }
}

CLFOLD_FUNCTION Function* new_function(const char* name, const Callback& trace) {
  auto made = std::make_unique<Function>();
  made->name = name;
  made->graph.numbers_are_constants = true;
  const Recorder recorder(&made->graph);
  trace();
  return made.release();
}

CLFOLD_FUNCTION NodeId record_call(const Function& function,
                                   std::initializer_list<NodeId> arguments) {
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  graph.uses_float = graph.uses_float || function.graph.uses_float;
  graph.uses_double = graph.uses_double || function.graph.uses_double;
  return recorder.add_call({.code = Code::call, .function = &function}, arguments.begin(),
                           arguments.size(), function.graph.size);
}

CLFOLD_FUNCTION Operand record_result(NodeId call, Type type, std::uint64_t position) {
  Recorder& recorder = Recorder::current();
  return recorder.operand(
      recorder.add({.code = Code::result, .type = type, .a = call, .data = position}, 0));
}

CLFOLD_END
