// The job that brings a map's values to the host, from any number of devices.
#pragma once

#include <array>
#include <cstring>
#include <memory>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/same_numbers.hpp"

CLFOLD_BEGIN_WARM

/// All outputs have the job's type. A partial holds them element by element.
class CollectJob final : public Job, public Joinable, public Savable {
 public:
  CollectJob(Type element, std::uint64_t elements, const Launch& settings)
      : Job(element, elements, settings) {
    joinable = this;
    savable = this;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  [[nodiscard]] Signature signature() const override { return {.name = "collect"}; }

  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == count * map.outputs.size() * size_of(type);
  }

  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    return saved.size() == fresh.size() &&
           same_numbers(type, saved.data(), fresh.data(), fresh.size() / size_of(type));
  }

  /// The `K` outputs of element `index`.
  template <class T, std::size_t K>
  static std::array<T, K> record(const Partial& records, std::size_t index) {
    std::array<T, K> outputs{};
    std::memcpy(outputs.data(), &records[index * sizeof outputs], sizeof outputs);
    return outputs;
  }
};

CLFOLD_END

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/collect/host.hpp"
#include "clfold/jobs/collect/kernel.hpp"
#endif
