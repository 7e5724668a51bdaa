// Records the signed reading of a count beside the unsigned one of release 1.0.
#pragma once

#include <bit>
#include <cstdint>

#include "clfold/trace/provenance.hpp"
#include "clfold/trace/recorder.hpp"

namespace clfold::detail {

/// What a loop does to a state that starts as a count. A mixture has the later fate.
enum class Fate : std::uint8_t { natural, walks, wraps };

/// The result of an operation on a count of this provenance, given both readings of it.
CLFOLD_COLD inline Operand choose_reading(const Provenance& count, const Typed& as_unsigned,
                                          const Typed& as_signed) {
  Recorder& recorder = Recorder::current();
  const auto apply = [](Code code, Type type, std::initializer_list<Typed> operands) {
    return Typed{record(code, type, operands), type};
  };
  Typed chosen = as_signed;
  if (count.carried != 0) {
    const auto literal = [](Fate fate) {
      return Typed{{static_cast<std::uint64_t>(fate), Operand::constant}, Type::u32};
    };
    Typed fate = literal(Fate::natural);
    for (std::uint64_t bits = count.carried; bits != 0; bits &= bits - 1) {
      const Typed next{
          recorder.operand(recorder.fates[static_cast<std::size_t>(std::countr_zero(bits))]),
          Type::u32};
      fate =
          apply(Code::select, Type::u32, {apply(Code::less, Type::mask, {fate, next}), next, fate});
    }
    const Typed is_signed = apply(count.negative ? Code::at_most : Code::equal, Type::mask,
                                  {fate, literal(Fate::walks)});
    if (chosen.type == Type::mask) {
      const Typed change = apply(Code::bit_xor, Type::mask, {as_signed, as_unsigned});
      chosen = apply(Code::bit_xor, Type::mask,
                     {as_unsigned, apply(Code::bit_and, Type::mask, {change, is_signed})});
    } else {
      chosen = apply(Code::select, chosen.type, {is_signed, as_signed, as_unsigned});
    }
  }
  recorder.graph().mends.push_back(
      {chosen.value.node, as_unsigned.value.node,
       count.low < 0 ? "read an index below zero as a huge number" : nullptr});
  return chosen.value;
}

}  // namespace clfold::detail
