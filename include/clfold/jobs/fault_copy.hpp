// Keeps the map of an enqueued call, to explain a fault once the call has run.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/order.hpp"
#include "clfold/ir/fault.hpp"
#include "clfold/jobs/computation.hpp"
#include "clfold/runtime/memory.hpp"
#include "clfold/runtime/raw_buffer.hpp"

CLFOLD_BEGIN_WARM

class MapCopy final : public Computation {
 public:
  /// Is `throw_fault`, whose definition needs the launcher that needs this header.
  using Thrower = void (*)(const Computation&, const Device&, bool, Part, std::uint64_t);

  explicit MapCopy(const Computation& job) : Computation(job.type, job.count, job.launch) {
    map = Graph(job.map);
    for (Array& array : map.arrays) {
      if (array.memory == nullptr || array.is_written) continue;
      inputs_.emplace_back(&array.memory->marks(), array.memory->marks().writes());
      array.bring_to_host = bring_unchecked;  // A check could ask about this very command.
    }
  }

  [[nodiscard]] ProgramText text(const Device& /*device*/) const override { return {}; }
  [[nodiscard]] std::string kind() const override { return "copy"; }

  /// Throws the fault. Other inputs than the kernel's would give a wrong element or wrong numbers.
  [[noreturn]] void explain(Thrower thrower, const Device& device, Part elements,
                            std::uint64_t result) const {
    try {
      if (has_same_inputs()) thrower(*this, device, false, elements, result);
    } catch (const MapFault&) {
      if (has_same_inputs()) throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays a fault if the search fails.
    }
    const char* cause =
        " has a fault, such as an index out of range; the map's inputs may have changed since, so "
        "make the blocking call to see the numbers";
    fail<MapFault>({map.searches_buffer() ? "a searched buffer is not in ascending order, or " : "",
                    "an element from ", elements.first, " to ", elements.end() - 1, cause});
  }

 private:
  [[nodiscard]] bool has_same_inputs() const {
    for (const auto& [marks, writes] : inputs_) {
      if (!marks->is_unchanged_since(writes)) return false;
    }
    return true;
  }

  std::vector<std::pair<const FaultMarks*, std::uint64_t>> inputs_;
};

CLFOLD_END
