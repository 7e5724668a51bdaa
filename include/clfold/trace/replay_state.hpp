// What `replay` notes while it runs a map on the host.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// Lives for one `replay`. A value there carries the number of the fault that it comes of, by the
/// rules of ir/fault_pass.hpp, and only one that reaches the result is thrown.
class ReplayState {
 public:
  ReplayState() = default;
  ReplayState(const ReplayState&) = delete;
  ReplayState& operator=(const ReplayState&) = delete;
  ~ReplayState() { current = outer_; }

  /// Returns the fault's number, which is not 0.
  std::uint32_t note(const Fault& fault, std::uint64_t bits) {
    faults_.emplace_back(fault, bits);
    return static_cast<std::uint32_t>(faults_.size());
  }

  void raise(std::uint32_t number) const {
    // A value that was kept from an earlier replay may have any number.
    if (number == 0 || number > faults_.size()) return;
    const auto& [fault, bits] = faults_[number - 1];
    fail<MapFault>({"the map ", fault.describe(bits)});
  }

  /// Notes a plain number or a table that the map uses.
  static void see(std::uint64_t bits) {
    if (current != nullptr)
      current->seen = (current->seen ^ bits ^ bits >> 32U) * 0x100000001B3 + 1;
  }

  /// Keeps what is seen during its life out of `seen`, for code that runs only in some steps.
  class Unseen {
   public:
    Unseen() = default;
    Unseen(const Unseen&) = delete;
    Unseen& operator=(const Unseen&) = delete;
    ~Unseen() {
      if (current != nullptr) current->seen = before_;
    }

   private:
    std::uint64_t before_ = current != nullptr ? current->seen : 0;
  };

  static inline thread_local ReplayState* current = nullptr;

  std::uint64_t seen = 0;            // A hash.
  bool have_steps_differed = false;  // In what they saw. A trace must then judge the map.
  std::uint64_t stores = 0;          // To private arrays.
  std::uint32_t array_fault = 0;     // That has steered a store, and so spoils all arrays.

 private:
  ReplayState* outer_ = std::exchange(current, this);
  std::vector<std::pair<Fault, std::uint64_t>> faults_;
};

}  // namespace clfold::detail
