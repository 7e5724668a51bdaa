// Work that has a program.
#pragma once

#include <algorithm>
#include <cstdint>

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

  /// A sweep or replicates have several results, which lie side by side in a partial.
  [[nodiscard]] std::size_t results() const {
    return static_cast<std::size_t>(std::max<std::uint64_t>(map.sweep.results, 1));
  }

  [[nodiscard]] bool has_merge() const { return !merge.outputs.empty(); }

  Type type;
  std::uint64_t count;
  Launch launch;
  Graph map;              // From a `Position` to what is kept of that element.
  Graph merge;            // From two states to one. Empty where the work has no states.
  std::size_t units = 1;  // The merge treats this many parts of a state alike and apart.
};

}  // namespace clfold::detail
