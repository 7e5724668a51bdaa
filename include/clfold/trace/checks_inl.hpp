// Defines how checks are recorded, or carried out on the host.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/trace/checks.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION std::uint32_t note_fault(const Fault& fault, std::uint64_t bits) {
  if (ReplayState::current == nullptr) fail<MapFault>({"the map ", fault.describe(bits)});
  return ReplayState::current->note(fault, bits);
}

CLFOLD_FUNCTION Operand guard(const Typed& safe, const Operand& holds, const Typed& number,
                              Fault fault) {
  if (!Checking::is_on || (holds.node < 0 && holds.bits != 0)) return safe.value;
  fault.type = number.type;
  if (!Recorder::recording()) {
    const unsigned spare = is_signed_integer(number.type) ? 64 - 8 * size_of(number.type) : 0;
    const auto bits = to_bits(from_bits<std::int64_t>(number.value.bits << spare) >> spare);
    Operand spoilt = safe.value;
    // An operation's merge is not checked on a device either.
    const bool is_merge = Recorder::innermost() != nullptr && ReplayState::current == nullptr;
    if (spoilt.trace == 0 && !is_merge) spoilt.trace = note_fault(fault, bits);
    return spoilt;
  }
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  if (graph.numbers_are_constants) return safe.value;  // Only a map has a way to report.
  const Type held = recorder.held_type(safe);
  const Node check{.code = Code::check,
                   .type = held,
                   .a = recorder.node_of(safe.value, held),
                   .b = recorder.node_of(holds, Type::mask),
                   .c = recorder.node_of(number.value, recorder.held_type(number)),
                   .data = graph.faults.size()};
  graph.faults.push_back(fault);
  graph.has_checks = true;
  return recorder.operand(recorder.add(check, 0));
}

inline Typed recorded(Code code, Type type, std::initializer_list<Typed> operands) {
  return {record(code, type, operands), type};
}

/// Without its sign, a negative index is too large, so one comparison tests both ends. A digest
/// still sees the `nearest` position.
inline Operand record_unsigned_test(const Typed& index, const Typed& nearest, std::uint64_t last,
                                    const Fault& fault) {
  Recorder& recorder = Recorder::current();
  const Type type = integer_type(size_of(nearest.type), false);
  const auto converted = [&](NodeId id, Type to) {
    if (recorder.graph()[id].type == to) return id;
    return recorder.add({.code = Code::convert, .type = to, .a = id}, 0);
  };
  const Typed given{recorder.operand(converted(recorder.node_of(index.value, nearest.type), type)),
                    type};
  const Typed bound{recorder.operand(recorder.node_of({last}, type)), type};
  const Typed holds = recorded(Code::at_most, Type::mask, {given, bound});
  const Typed inside = recorded(Code::select, type, {holds, given, bound});
  const NodeId safe = recorder.add({.code = Code::check,
                                    .type = nearest.type,
                                    .a = nearest.value.node,
                                    .c = converted(inside.value.node, nearest.type)},
                                   0);
  return guard({recorder.operand(safe), nearest.type}, holds.value, index, fault);
}

CLFOLD_FUNCTION Operand record_position(const Typed& index, const Fault& fault) {
  Recorder& recorder = Recorder::current();
  const Type type = index.type;
  const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - 8 * size_of(type));
  const Typed last{{std::min(fault.size - 1, is_signed_integer(type) ? greatest / 2 : greatest)},
                   type};
  const bool is_inside = recorder.range_of(index).is_below(fault.size);
  const auto nearest = [&] {
    Typed safe = recorded(Code::select, type,
                          {recorded(Code::less, Type::mask, {index, last}), index, last});
    const Type held = recorder.held_type(safe);
    if (is_signed_integer(type) && (held == type || !recorder.range_of(index).is_natural())) {
      const Typed with_sign{recorder.operand(recorder.node_of(safe.value, type)), type};
      const Typed zero{{0, Operand::constant}, type};
      safe = recorded(Code::select, type,
                      {recorded(Code::greater, Type::mask, {with_sign, zero}), with_sign, zero});
    }
    return Typed{recorder.operand(recorder.node_of(safe.value, held)), held};
  };
  // A merge has no checks, and so needs the nearest position itself.
  const bool is_tested_unsigned = !is_inside && Checking::is_on && is_signed_integer(type) &&
                                  !recorder.graph().numbers_are_constants;
  const Typed safe = is_inside || is_tested_unsigned ? recorder.without_work(nearest) : nearest();
  const Type held = safe.type;
  recorder.declare(safe.value.node, Range::below(fault.size));
  if (!is_inside && !Checking::is_on) return safe.value;
  const NodeId given = recorder.node_of(index.value, held);
  if (is_inside) {  // The bounds then only name the look-up in a digest.
    return recorder.operand(
        recorder.add({.code = Code::check, .type = held, .a = safe.value.node, .c = given}, 0));
  }
  if (is_tested_unsigned) return record_unsigned_test(index, safe, last.value.bits, fault);
  const Typed is_unmoved =
      recorded(Code::equal, Type::mask, {safe, {recorder.operand(given), held}});
  return guard(safe, is_unmoved.value, index, fault);
}

CLFOLD_END
