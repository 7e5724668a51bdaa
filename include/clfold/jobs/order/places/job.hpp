// The job that finds some places of each line's sorted order.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/core/function_ref.hpp"
#include "clfold/jobs/order/spec.hpp"

namespace clfold::detail {

/// A piece has the lines that start in it. For each, its partial has a record of ranks: those at
/// the `wanted` places, and then the top rank if the line has that, or else a lesser one.
class PlacesJob final : public OrderJob, public Joinable {
 public:
  /// One core or group takes a line, and has a copy of it.
  static constexpr std::uint64_t longest_line = 1U << 21U;

  /// Gives the `wanted` places for a line's length. None is less than the one before.
  using Places = FunctionRef<void(std::uint64_t length, std::vector<std::uint64_t>& places)>;

  PlacesJob(Type element, const Launch& settings, const Partition& all, Part own,
            std::uint64_t each, const Places& finder)
      : OrderJob(element, settings, all, own), wanted(each), places(finder) {
    joinable = this;
    // Each place ends in a few splits of very few ranks.
    own_cost = 50 + 5000 * static_cast<double>(wanted * lines.count) / static_cast<double>(count);
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  [[nodiscard]] Signature signature() const override {
    return {.name = "places",
            .setting = partition.longest,
            .table = partition.has_offsets() ? &partition.offsets : nullptr};
  }

  [[nodiscard]] std::uint64_t record_bytes() const { return (wanted + 1) * size_of(rank()); }

  std::uint64_t wanted;
  Places places;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/order/places/host.hpp"
#include "clfold/jobs/order/places/kernel.hpp"
#endif
