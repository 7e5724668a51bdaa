// Records one expression, or a call of a library function.
//
// An index is a signed 64-bit value, but the node behind it is unsigned, and may be narrower. It
// stays so for as long as that gives the same results, since unsigned division and narrow lanes are
// quicker. `Recorder::node_of` converts it where the signed value is needed.
#pragma once

#include <initializer_list>

#include "clfold/trace/recorder.hpp"

namespace clfold::detail {

/// The unsigned type in which an operation on 64-bit `a` and `b` gives the same, or else `i64`.
CLFOLD_FUNCTION Type unsigned_type_for(Code code, const Typed& a, const Typed& b);

/// Records one expression on up to three operands.
CLFOLD_FUNCTION Operand record(Code code, Type type, std::initializer_list<Typed> operands,
                               const char* name = nullptr);

/// The same value as a node of the open block, so that a use after the block is refused.
CLFOLD_FUNCTION Operand confine(const Typed& value);

/// A uniform variate with 24 bits falls below 1e-9 as often as below 6e-8.
CLFOLD_FUNCTION void refuse_rare_event(const Operand& value, double bound);

/// A function whose graph `trace` records. It is never destroyed: graphs point at it, and may be
/// traced during static destruction.
CLFOLD_FUNCTION Function* new_function(const char* name, const Callback& trace);

CLFOLD_FUNCTION NodeId record_call(const Function& function,
                                   std::initializer_list<NodeId> arguments);

/// Output number `position` of a `call`.
CLFOLD_FUNCTION Operand record_result(NodeId call, Type type, std::uint64_t position);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/expression_inl.hpp"
#endif
