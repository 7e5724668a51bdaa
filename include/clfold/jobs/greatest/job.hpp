// The job that keeps the greatest rank that a map gives for each slot.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// The map's outputs are a slot and an unsigned rank. A partial has two 64-bit words for each slot:
/// the greatest rank, and whether any came.
class GreatestJob final : public Job, public Joinable {
 public:
  GreatestJob(Type element, std::uint64_t elements, const Launch& settings)
      : Job(element, elements, settings) {
    joinable = this;
    in_any_order = true;
    own_cost = 40;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    keep_greater(left.data(), right.data());
  }

  /// For the bytes of two partials.
  void keep_greater(char* left, const char* right) const {
    for (const char* end = right + std::size_t{16} * slots; right != end; left += 8, right += 8) {
      std::array<std::uint64_t, 2> words{};
      std::memcpy(words.data(), left, 8);
      std::memcpy(&words[1], right, 8);
      words[0] = std::max(words[0], words[1]);
      std::memcpy(left, words.data(), 8);
    }
  }

  [[nodiscard]] Signature signature() const override {
    return {.name = "greatest", .setting = slots, .partial_bytes = std::size_t{16} * slots};
  }

  std::uint32_t slots = 0;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/greatest/host.hpp"
#include "clfold/jobs/greatest/kernel.hpp"
#endif
