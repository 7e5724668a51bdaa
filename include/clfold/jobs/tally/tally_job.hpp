// The job that adds values to keys exactly.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "clfold/inputs/sources.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/tally/batch_moments.hpp"
#include "clfold/jobs/tally/shape.hpp"
#include "clfold/op/signed_sum.hpp"

namespace clfold::detail {

/// Where the sums and counts of a job's tallies go.
class TallyOutput {
 public:
  struct Arrays {
    void* sums;
    std::uint64_t* counts;  // Null if they are not wanted.
  };

  /// With room for all keys of the tally.
  virtual Arrays arrays(std::size_t tally) = 0;
  /// Says that this many integer sums have wrapped.
  virtual void note_wrapped(std::size_t /*tally*/, std::uint64_t /*keys*/) {}

 protected:
  TallyOutput() = default;
  TallyOutput(const TallyOutput&) = default;
  TallyOutput& operator=(const TallyOutput&) = default;
  ~TallyOutput() = default;
};

/// Throws if the sums of any `keys` have wrapped in a signed `type`.
inline void refuse_wrapped_keys(Type type, std::uint64_t keys) {
  if (keys == 0 || !is_signed_integer(type)) return;
  refuse_sum(type, {"for ", keys, " of the keys, the sum"});
}

/// The samples of an estimate come in equal batches, and each batch has keys of its own. Memory
/// allows only so many at a time, so the batches are computed in steps.
struct Batches {
  Batches() = default;
  Batches(std::uint64_t samples, std::uint64_t keys)
      : at_once(std::bit_floor(
            std::min<std::uint64_t>(std::max<std::uint64_t>((1U << 21U) / keys, 1), 128))) {
    const std::uint64_t most = at_once >= 16 ? 128 : 64;
    size = std::bit_ceil(divide_up(samples, most));
    at_once = std::min(at_once, std::bit_ceil(divide_up(samples, size)));
    if (step() < samples) size = std::max(size, row_size / std::min(at_once, row_size));
  }

  /// Each replicate is a batch.
  Batches(std::uint64_t samples, std::uint64_t keys, std::uint64_t replicates)
      : size(samples / replicates),
        at_once(std::min(std::bit_floor(std::max<std::uint64_t>((1U << 21U) / keys, 1)),
                         std::bit_ceil(replicates))) {
    if (step() >= samples || step() % row_size == 0) return;
    fail<InvalidArgument>(
        {"with so many keys, the samples of a replicate must be a multiple of 32, not ", size});
  }

  [[nodiscard]] std::uint64_t step() const { return size * at_once; }

  std::uint64_t size = 0;  // 0 for a job without batches.
  std::uint64_t at_once = 1;
};

/// The map has `Code::tally` effects. A partial is `Cells`, and for an estimate what its earlier
/// steps have come to.
class TallyJob : public Job, public Joinable, public Savable {
 public:
  TallyJob(Type element, std::uint64_t elements, const Launch& settings)
      : Job(element, elements, settings) {
    joinable = this;
    savable = this;
    in_any_order = true;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;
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
  void runs_alone() { writes_buffers = shape.size() > 4096; }

  TallyShape shape{type};
  Batches batches;
  int halvings = 0;  // Of each value, where a sample is the average of several runs of the body.
  TallyOutput* output = nullptr;
};

/// All ones in lanes that only repeat the source's last element, and 0 in the others. Must be
/// recorded before any region.
inline Value<std::uint32_t> repeated_lanes() {
  const NodeId input = Recorder::current().add(
      {.code = Code::input, .type = Type::u32, .varying = true, .data = repeated_lanes_input}, 0);
  return operate<Code::reinterpret, std::uint32_t>(value_at<std::uint32_t>(input));
}

/// Records an add to one of the shape's keys, which belongs to `tally`. A key of all ones is none.
template <class T>
void record_add(const TallyShape& shape, std::size_t tally, const Value<std::uint32_t>& key,
                const Value<T>& value) {
  Recorder::current().add({.code = Code::tally,
                           .type = type_of<T>,
                           .varying = true,
                           .a = node_of(key),
                           .b = node_of(value),
                           .data = 2 * tally + (shape.ranges[tally].squares ? 1 : 0)},
                          8);
}

}  // namespace clfold::detail
