// What the quantiles and the top k of each line share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/ranked_source.hpp"
#include "clfold/core/team.hpp"
#include "clfold/ir/fault.hpp"
#include "clfold/jobs/order/least/job.hpp"
#include "clfold/jobs/order/spec.hpp"

namespace clfold::detail {

inline void refuse_spread_arrays(const std::vector<Array>& arrays) {
  for (const Array& array : arrays) {
    if (array.seam == nullptr) continue;
    fail<InvalidArgument>({"a spread array serves no rows(), segments() or columns()"});
  }
}

/// Records the job's map, whose ranks are those of the source, or with `reverses` their
/// complements.
template <class Rank>
void record_ranks(OrderJob& job, const RankedSource<Rank>& source, bool reverses = false) {
  source.record(job, [&](const Position& position) {
    const Value<Rank> rank = source.rank_in_line(position);
    output(reverses ? Value<Rank>(~rank) : rank);
  });
  refuse_spread_arrays(job.map.arrays);
}

/// Fills `best` from as many candidates of a `LeastJob`.
template <class Rank>
void take_sorted(const char* from, std::vector<std::pair<Rank, std::uint64_t>>& best) {
  for (auto& one : best) {
    Candidate candidate;
    std::memcpy(&candidate, from, sizeof candidate);
    from += sizeof candidate;
    one = {static_cast<Rank>(candidate.rank), candidate.column};
  }
  if (!std::is_sorted(best.begin(), best.end())) std::sort(best.begin(), best.end());
}

/// Consecutive elements of a source, as a source.
class SourcePart final : public MappedSource {
 public:
  SourcePart(MappedSource& whole, Part part)
      : MappedSource(whole.type, part.count, 1), whole_(whole), first_(part.first) {}

  std::vector<Typed> at(const Position& position) override {
    std::vector<Array>& arrays = Recorder::current().graph().arrays;
    const std::size_t known = arrays.size();
    const Index index = within(position.index() + first_, Range::below(count_limit));
    std::vector<Typed> outputs = whole_.at(
        whole_.takes_any_tile ? Position{position.block + first_, position.row, position.lane}
                              : Position::in_lanes(index));
    refuse_spread_arrays(arrays);
    // A load takes no position, but follows the job's own.
    for (std::size_t i = known; i < arrays.size(); ++i) {
      if (arrays[i].is_table) continue;
      arrays[i].offset += first_ * arrays[i].stride;
      arrays[i].size = count;
    }
    return outputs;
  }

 private:
  MappedSource& whole_;
  std::uint64_t first_;
};

/// `use(source)` for a line that is worth passes of its own.
template <class Use>
auto with_line(MappedSource& whole, Part line, const Use& use) try {
  SourcePart source(whole, line);
  return use(source);
} catch (const MapFault& fault) {
  throw MapFault(cat({"in the line that starts at element ", line.first, ", ", fault.what()}));
}

/// Calls `work(Part)` on the team, for `count` lines that take so many `seconds` each.
template <class Work>
void share_lines(const Call& call, std::uint64_t count, double seconds, const Work& work) {
  const TeamPlan plan =
      Team::shared().plan(seconds * static_cast<double>(count), call.device().info().compute_units);
  const std::uint64_t each = divide_up(count, std::uint64_t{4} * plan.members);
  Team::shared().run(divide_up(count, each), plan, [&](std::size_t piece, unsigned /*member*/) {
    work(Part{piece * each, std::min(each, count - piece * each)});
  });
}

}  // namespace clfold::detail
