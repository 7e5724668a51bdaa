// The job that keeps some of a source's elements, in their order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/codegen/layout.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

struct KeptOnDevice;

/// The map's first output says whether to keep the element, and the others are its fields. A
/// partial has the fields of one kept element after another, without padding.
class FilterJob final : public Job, public Joinable {
 public:
  FilterJob(Type element, std::uint64_t elements, const Launch& settings)
      : Job(element, elements, settings) {
    joinable = this;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;

  /// Records the outputs.
  template <class Fields>
  static void keep(const Mask& mask, const Fields& fields) {
    output(select(mask, constant(-1), constant(0)));
    output(fields);
  }

  [[nodiscard]] std::size_t fields() const { return map.outputs.size() - 1; }
  [[nodiscard]] std::size_t size_of_field(std::size_t i) const {
    return size_of(map[map.outputs[i + 1]].type);
  }
  [[nodiscard]] std::size_t record_bytes() const { return output_bytes(map) - 4; }

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    const std::uint64_t room = most - left.size() / record_bytes();
    left.append(right, 0,
                std::min<std::uint64_t>(room, right.size() / record_bytes()) * record_bytes());
  }

  [[nodiscard]] Signature signature() const override { return {.name = "filter", .setting = most}; }

  /// For a plain run. The partials are then empty.
  void keep_on_device(KeptOnDevice& kept) {
    on_device = &kept;
    writes_buffers = true;
  }

  std::uint64_t most = count;  // Only the first so many are kept.
  KeptOnDevice* on_device = nullptr;
};

/// The field of each of a partial's records that starts at byte `at`.
template <class T>
std::vector<T> field_of(const Partial& records, std::size_t record_bytes, std::size_t at) {
  std::vector<T> values(records.size() / record_bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&values[i], &records[i * record_bytes + at], sizeof(T));
  }
  return values;
}

}  // namespace clfold::detail
