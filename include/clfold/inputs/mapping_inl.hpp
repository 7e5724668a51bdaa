// Defines how a job's map is recorded and checked.
#pragma once

#include "clfold/inputs/mapping.hpp"
#include "clfold/ir/array_capacity.hpp"
#include "clfold/ir/fault_pass.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void record_job(Graph& graph, bool accumulates_double, const ElementTrace& trace) {
  graph.accumulates_double = accumulates_double;
  const auto whole = [&] { trace(Position::traced()); };
  {
    const Recorder recorder(&graph);
    whole();
  }
  if (Checking::is_on) PurityCheck::once_for(graph, whole, trace.identity());
  if (graph.private_bytes != 0) settle_array_capacities(graph);
  if (graph.has_checks) FaultPass::apply(graph, false);
  graph.can_fault = graph.can_fault || graph.searches_buffer();
}

CLFOLD_END
