// The rules that have been corrected without a change to the digests of the jobs that use them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "clfold/jobs/job.hpp"

CLFOLD_BEGIN_COLD

/// Whether the graph calls this library function, itself or through another.
inline bool calls(const Graph& graph, std::string_view name) {
  for (const Node& node : graph.nodes) {
    if (node.code == Code::driver && node.name == name) return true;
    if (node.code != Code::call) continue;
    if (node.function->name == name || calls(node.function->graph, name)) return true;
  }
  return false;
}

/// For a change to a function's bits. A graph holds only the marks of its derivatives, whose rules
/// may call any function.
inline bool may_call(const Graph& graph, std::string_view name) {
  return graph.has_derivatives() || calls(graph, name);
}

/// For a change to a function's derivative. A second derivative goes through whatever the rules of
/// the first have called.
inline bool may_differentiate(const Graph& graph, std::string_view name) {
  for (const Node& node : graph.nodes) {
    const bool opens_inner = node.code == Code::seed && node.data != 0;
    if (opens_inner) return true;
  }
  return graph.has_derivatives() && calls(graph, name);
}

struct Correction {
  std::uint64_t format;           // The first that has it.
  bool (*applies)(const Graph&);  // A needless `true` only costs time.
};

/// In the order of their formats. A row whose format is new raises that of all files written.
inline constexpr auto corrections = std::to_array<Correction>({
    // A look-up out of range, a division by 0 and their like throw. They used to give a number.
    {3, [](const Graph& graph) { return graph.has_checks; }},
    // Derivatives: ties, slopes that left the range, and the order of sums in reverse.
    {3, [](const Graph& graph) { return graph.has_derivatives(); }},
});

/// Whether the job uses a rule that files of this format were written without.
inline bool is_corrected_since(std::uint64_t format, const Job& job) {
  for (const Correction& correction : corrections) {
    if (correction.format <= format) continue;
    if (correction.applies(job.map) || correction.applies(job.merge)) return true;
  }
  return false;
}

CLFOLD_END
