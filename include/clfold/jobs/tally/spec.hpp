// What a tally's launchers need to know of their job.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/job.hpp"
#include "clfold/jobs/tally/shape.hpp"

namespace clfold::detail {

/// An add to a key of a tally, as the interpreter finds it.
struct TallyAdd {
  std::uint64_t bits;  // Of a lane.
  std::uint32_t key;
  std::uint32_t tally;
};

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

class TallySpec : public Job {
 public:
  using Job::Job;

  TallyShape shape{type};
  Batches batches;
  int halvings = 0;  // Of each value, where a sample is the average of several runs of the body.
  TallyOutput* output = nullptr;
  bool is_alone = false;  // See `TallyJob::runs_alone`.
};

}  // namespace clfold::detail
