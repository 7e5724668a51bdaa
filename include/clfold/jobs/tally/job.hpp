// The job that adds values to keys exactly.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clfold/inputs/sources.hpp"
#include "clfold/jobs/tally/batch_moments.hpp"
#include "clfold/jobs/tally/spec.hpp"
#include "clfold/op/signed_sum.hpp"

namespace clfold::detail {

/// Throws if the sums of any `keys` have wrapped in a signed `type`.
inline void refuse_wrapped_keys(Type type, std::uint64_t keys) {
  if (keys == 0 || !is_signed_integer(type)) return;
  refuse_sum(type, {"for ", keys, " of the keys, the sum"});
}

/// The map has `Code::tally` effects. A partial is `Cells`, and for an estimate what its earlier
/// steps have come to.
class TallyJob : public TallySpec, public Joinable, public Savable {
 public:
  TallyJob(Type element, std::uint64_t elements, const Launch& settings)
      : TallySpec(element, elements, settings) {
    joinable = this;
    savable = this;
    in_any_order = true;
    own_cost = 50;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;
  CLFOLD_FUNCTION void join(Partial& left, const Partial& right,
                            std::uint64_t right_count) const override;
  [[nodiscard]] CLFOLD_FUNCTION bool is_sound(const Partial& partial) const override;
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    return have_same_sums(saved, fresh, true);
  }
  [[nodiscard]] CLFOLD_FUNCTION bool have_same_sums(Partial saved, Partial fresh,
                                                    bool with_counts) const;

  /// Gives `output` the results in `total`, unless a device has done so.
  CLFOLD_FUNCTION void finish_sums(Partial total) const;
  [[nodiscard]] CLFOLD_FUNCTION std::vector<KeyMean> finish_means(Partial total) const;

  [[nodiscard]] CLFOLD_FUNCTION std::string kind() const override;
  [[nodiscard]] Signature signature() const override {
    std::uint64_t setting = batches.size;
    for (const TallyShape::Range& range : shape.ranges) setting = setting * 1000003 + range.end;
    return {.name = "tally",
            .setting = setting,
            .partial_bytes = 32 * shape.pitch(),
            .step = batches.step()};
  }

  /// Says that no other device and no checkpoint needs the results of pieces. Where they are
  /// large, they then stay on the device.
  void runs_alone() {
    is_alone = true;
    writes_buffers = shape.size() > 4096;
  }
};

/// All ones in lanes that only repeat the source's last element, and 0 in the others. Must be
/// recorded before any region.
inline Value<std::uint32_t> repeated_lanes() {
  const NodeId input = Recorder::current().add(
      {.code = Code::input, .type = Type::u32, .varying = true, .data = repeated_lanes_input}, 0);
  return operate<Code::reinterpret, std::uint32_t>(value_at<std::uint32_t>(input));
}

/// Records an add to one of the shape's keys, which belongs to `tally`. A key of all ones is none.
inline void record_add(const TallyShape& shape, std::size_t tally, const Value<std::uint32_t>& key,
                       const Typed& value) {
  Recorder& recorder = Recorder::current();
  recorder.add({.code = Code::tally,
                .type = value.type,
                .varying = true,
                .a = node_of(key),
                .b = recorder.node_of(value.value, value.type),
                .data = 2 * tally + (shape.ranges[tally].squares ? 1 : 0)},
               8);
}

template <class T>
void record_add(const TallyShape& shape, std::size_t tally, const Value<std::uint32_t>& key,
                const Value<T>& value) {
  record_add(shape, tally, key, Access::typed(value));
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/tally/host.hpp"
#include "clfold/jobs/tally/kernel.hpp"
#include "clfold/jobs/tally/totals.hpp"
#endif
