// Work that has a program.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/codegen/program_text.hpp"
#include "clfold/ir/graph.hpp"
#include "clfold/jobs/launch.hpp"
#include "clfold/runtime/device.hpp"

namespace clfold::detail {

/// All that a `Launcher` needs. Once traced, it does not change, and threads may share it.
class Computation {
 public:
  Computation(Type accumulator, std::uint64_t elements, const Launch& settings)
      : type(accumulator), count(elements), launch(settings) {}
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  virtual ~Computation() = default;

  /// The program for this device. Nothing is built or launched.
  [[nodiscard]] virtual ProgramText text(const Device& device) const = 0;

  /// Tells its program from others that have the same graphs.
  [[nodiscard]] virtual std::string kind() const = 0;

  /// Whether all buffers that it writes are bytes of the host.
  [[nodiscard]] virtual bool writes_on_host() const { return true; }

  /// A sweep or replicates have several results, which lie side by side in a partial.
  [[nodiscard]] std::size_t results() const {
    return static_cast<std::size_t>(std::max<std::uint64_t>(map.sweep.results, 1));
  }

  [[nodiscard]] bool has_merge() const { return !merge.outputs.empty(); }

  Type type;
  std::uint64_t count;
  Launch launch;
  Graph map;                        // From a `Position` to what is kept of that element.
  Graph merge;                      // From two states to one. Empty where the work has no states.
  std::size_t units = 1;            // The merge treats this many parts of a state alike and apart.
  std::uint64_t weight = 1;         // The elements of the source behind each that `count` counts.
  double elements_in_turn = 1;      // That a work-item of a GPU computes, however few there are.
  std::uint64_t first_element = 0;  // As a fault names it, where the job has a part of its source.
  double own_cost = 0;  // Of what is done with an element besides its graphs, in their operations.
  const Computation* companion = nullptr;  // Whose program it needs too.
};

/// What of the work no interpreter can do, or null.
inline const char* needs_driver(const Computation& job) {
  if (job.map.foreign) return "opencl(...) text";
  for (const Graph* graph : {&job.map, &job.merge}) {
    for (const Node& node : graph->nodes) {
      if (node.code == Code::driver) return "a fast:: function";
    }
  }
  return nullptr;
}

}  // namespace clfold::detail
