// What the jobs share that order each line of a source.
#pragma once

#include <cstdint>

#include "clfold/jobs/job.hpp"
#include "clfold/jobs/lines/partition.hpp"

namespace clfold::detail {

/// The map gives an unsigned rank of 32 or 64 bits, at a position that may start anywhere. The job
/// counts the elements of some `lines` of a partition.
class OrderJob : public Job {
 public:
  OrderJob(Type element, const Launch& settings, const Partition& all, Part own)
      : Job(element, all.start(own.end()) - all.start(own.first), settings),
        partition(all),
        lines(own),
        origin(all.start(own.first)) {}

  [[nodiscard]] Type rank() const { return map[map.outputs[0]].type; }

  /// The lines that start in a piece of the job. None is empty.
  [[nodiscard]] Part lines_in(Part piece) const {
    const std::uint64_t first = partition.lines_before(origin + piece.first);
    return {first, partition.lines_before(origin + piece.end()) - first};
  }

  /// Their elements in the source.
  [[nodiscard]] Part elements_of(Part some) const {
    const std::uint64_t first = partition.start(some.first);
    return {first, partition.start(some.end()) - first};
  }

  const Partition& partition;
  Part lines;
  std::uint64_t origin;  // The source's index of the job's first element.
};

}  // namespace clfold::detail
