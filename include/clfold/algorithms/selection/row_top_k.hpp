// Finds the elements of the highest ranks in each row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/selection/lines.hpp"
#include "clfold/algorithms/top_k.hpp"
#include "clfold/jobs/order/least/job.hpp"

namespace clfold::detail {

template <class Rank>
void find_best_of_rows(Call& call, MappedSource& source, const Partition& rows, Rank flip,
                       std::uint64_t k, const TakeBest<Rank>& take) {
  const RankedSource<Rank> ranked(call, source, flip, false);
  if (k == 0 || rows.lines == 0) return;
  if (takes_rows_singly(rows, k)) {
    for (std::uint64_t row = 0; row < rows.lines; ++row) {
      take(row, with_line(source, {rows.start(row), rows.longest},
                          [&](MappedSource& own) { return find_best(call, own, flip, k); }));
    }
    return;
  }
  LeastJob job(source.type, call.launch(), rows, k);
  record_ranks(job, ranked, true);
  const Partial found = call.run(job);
  share_lines(call, rows.lines, 4e-8 + 2e-8 * static_cast<double>(k), [&](Part some) {
    std::vector<RankedIndex<Rank>> best(k);
    for (std::uint64_t row = some.first; row < some.end(); ++row) {
      take_sorted(&found[LeastJob::header_bytes + row * job.row_bytes()], best);
      take(row, best);
    }
  });
}

#ifdef CLFOLD_COMPILING
template void find_best_of_rows(Call&, MappedSource&, const Partition&, std::uint32_t,
                                std::uint64_t, const TakeBest<std::uint32_t>&);
template void find_best_of_rows(Call&, MappedSource&, const Partition&, std::uint64_t,
                                std::uint64_t, const TakeBest<std::uint64_t>&);
#endif

}  // namespace clfold::detail
