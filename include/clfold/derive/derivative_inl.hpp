// Defines what `derivative` does with a function that it has traced.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/derive/derivative.hpp"
#include "clfold/ir/fault_pass.hpp"
#include "clfold/ir/interpreter.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void note_lost_jump(NodeId opening, const DerivativeAnalysis& analysis) {
  const Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  if (recorder.derivative_depth != 1 || graph[graph[opening].a].varying) return;
  for (const Jump& jump : analysis.jumps) {
    if (jump.differs && (jump.is_kink || analysis.is_flat)) graph.lost_jump = jump.name;
  }
}

CLFOLD_FUNCTION std::vector<Operand> interpret_derivatives(const Recorder& recorder) {
  Graph& graph = recorder.graph();
  if (graph.has_checks) FaultPass::apply(graph, true);
  Graph made;
  const Graph& written = graph.written_out(made);
  Interpreter interpreter(written, graph);
  interpreter.run({0, 1});
  std::vector<Operand> numbers;
  numbers.reserve(written.outputs.size());
  for (std::size_t i = 0; i < written.outputs.size(); ++i) {
    numbers.push_back({interpreter.first_of(i, written[written.outputs[i]].type),
                       graph[graph.outputs[i]].varying ? Operand::own : Operand::number,
                       recorder.captured_fault});
  }
  if (graph.has_checks && numbers.end()[-2].bits != 0) {
    const std::uint32_t fault =
        note_fault(graph.faults[numbers.end()[-2].bits - 1], numbers.back().bits);
    for (Operand& number : numbers) number.trace = fault;
  }
  return numbers;
}

CLFOLD_END
