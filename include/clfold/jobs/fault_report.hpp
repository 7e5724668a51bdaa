// Finds out what went wrong, once a launch has said where.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/ir/fault_pass.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/runtime/driver_wait.hpp"

CLFOLD_BEGIN_COLD

/// Makes `graph` give the fault and the number of each element, for one of a sweep's results, and
/// do nothing else.
inline void make_explaining(Graph& graph, std::uint64_t result) {
  for (Node& node : graph.nodes) {
    if (node.code == Code::check && node.b == no_node) node.c = node.a;  // See `computed_as`.
  }
  FaultPass::apply(graph, true);
  graph.outputs.erase(graph.outputs.begin(), graph.outputs.end() - 2);
  const SweepInfo sweep = std::exchange(graph.sweep, {});
  graph.size += sweep.size;
  graph.cost += sweep.cost;
  graph.has_loop = graph.has_loop || sweep.has_loop;
  graph.keep_only_position();
  for (Array& array : graph.arrays) array.require_ascending = nullptr;
  for (Node& node : graph.nodes) {
    if (node.code == Code::saved) {
      node.code = Code::reinterpret;
      node.data = 0;
    } else if (node.code == Code::result_number || node.code == Code::replicate) {
      graph.parameters.push_back({node.type, node.code == Code::replicate
                                                 ? result % sweep.replicates
                                                 : result / sweep.replicates});
      node.code = Code::parameter;
      node.data = graph.parameters.size() - 1;
    } else if (node.code == Code::adjoints) {
      node.a = node.c;  // A key has no derivatives to tally.
    } else if (row_of(node.code).role == Role::effect) {
      node = {.code = Code::literal, .type = node.type, .scope = node.scope};
    }
  }
}

/// The interpreter spares a build, unless it cannot run the map or would take longer.
inline bool suits_interpreter(const Computation& job, const Device& device) {
  return job.map.cost < 1e5 && needs_driver(job) == nullptr && is_in_reach(job, device);
}

/// What the first faulty one of these elements does, or nothing.
inline std::string explain_fault(const Computation& job, const Device& device, bool on_host,
                                 Part elements, std::uint64_t result) {
  CollectJob search(Type::u64, elements.end(), {.width = 1});
  search.map = Graph(job.map);
  make_explaining(search.map, result);
  const HostContext host{device};
  const bool interprets = on_host || suits_interpreter(search, device);
  const Partial found =
      (interprets ? search.prepare_on_host(host) : search.prepare(device))->run(elements);
  for (std::size_t i = 0; i < elements.count; ++i) {
    const auto [fault, number] = CollectJob::record<std::uint64_t, 2>(found, i);
    if (fault == 0) continue;
    const std::uint64_t stride = job.map.element_stride;
    const std::uint64_t replicates = job.map.sweep.replicates;
    std::string text = stride == 0
                           ? "the integrand"
                           : cat({"element ", job.first_element + (elements.first + i) * stride});
    if (replicates > 1) append(text, {" of replicate ", result % replicates});
    if (job.map.sweep.exists) append(text, {", for result ", result / replicates, ","});
    return cat({text, " ", job.map.faults[fault - 1].describe(number)});
  }
  return "";
}

CLFOLD_FUNCTION void throw_fault(const Computation& job, const Device& device, bool on_host,
                                 Part elements, std::uint64_t likely_result) {
  // Nothing may cut the search short.
  struct Unwatched {
    DriverWait* watch = std::exchange(DriverWait::current, nullptr);
    ~Unwatched() { DriverWait::current = watch; }
  } const unwatched;
  if (!on_host) job.map.require_ascending();
  for (std::uint64_t tried = 0; tried < job.results(); ++tried) {
    const std::string text =
        explain_fault(job, device, on_host, elements, (likely_result + tried) % job.results());
    if (!text.empty()) throw MapFault(text);
  }
  // The driver's functions may round otherwise in another program.
  fail<MapFault>({"an element from ", elements.first, " to ", elements.end() - 1,
                  " has a fault, such as an index out of range"});
}

CLFOLD_END
