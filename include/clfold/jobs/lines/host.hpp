// Folds rows and segments on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/jobs/fold/host_merge.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/lines/job.hpp"
#include "clfold/jobs/lines/joiner.hpp"

namespace clfold::detail {

/// As on a device, a piece has the lines and the chunks of long lines that start in it.
class HostRows final : public HostMap {
 public:
  HostRows(const LinesJob& job, const HostContext& host)
      : HostMap(job, host, job.partition), lines_job_(job), merge_(job.states) {}

  [[nodiscard]] std::uint64_t capacity() const override { return most_kept(); }

 private:
  static constexpr std::uint64_t most_rows = 256;  // Of states at a time, which stay in the cache.

  /// A line or a chunk.
  struct Span {
    Part elements;
    std::uint64_t first_row;  // Of its states.
  };

  Partial compute(Part part) override {
    const Partition& lines = *lines_job_.partition;
    const std::uint64_t chunk = chunk_of(job_);
    const std::uint64_t first = lines.lines_before(part.first);
    const std::uint64_t end =
        part.end() == job_.count ? lines.lines : lines.lines_before(part.end());
    LineJoiner joiner(lines_job_, nullptr);
    spans_.clear();
    for (std::uint64_t line = std::max<std::uint64_t>(first, 1) - 1; line < end; ++line) {
      const Part elements{lines.start(line), lines.length(line)};
      if (elements.count > chunk || rows_used() >= most_rows) finish_lines(line, joiner);
      if (elements.count <= chunk && line >= first) spans_.push_back({elements, rows_used()});
      const std::uint64_t skipped = part.first - std::min(part.first, elements.first);
      for (std::uint64_t at = divide_up(skipped, chunk) * chunk;
           elements.count > chunk && at < elements.count && elements.first + at < part.end();
           at += chunk) {
        const Part own{at, std::min(chunk, elements.count - at)};
        spans_.push_back({{elements.first + at, own.count}, 0});
        fold_spans();
        spans_.clear();
        joiner.add({own, line, elements.count, row_bytes_}, states_.data());
      }
    }
    finish_lines(end, joiner);
    return joiner.close();
  }

  /// An empty line takes a row too.
  [[nodiscard]] std::uint64_t rows_used() const {
    if (spans_.empty()) return 0;
    return spans_.back().first_row +
           std::max<std::uint64_t>(divide_up(spans_.back().elements.count, row_size), 1);
  }

  [[nodiscard]] char* states_of(const Span& span) { return &states_[span.first_row * row_bytes_]; }

  /// Leaves each span's result in its first row. They follow each other in the source.
  void fold_spans() {
    states_.resize(std::max(states_.size(), rows_used() * row_bytes_));
    const std::uint64_t first = spans_[0].elements.first;
    const Span* span = spans_.data();
    for_each_block({first, spans_.back().elements.end() - first}, [&](Part block) {
      for (std::uint64_t at = block.first; at < block.end();) {
        while (span->elements.end() <= at) ++span;
        const std::uint64_t count = std::min(span->elements.end(), block.end()) - at;
        store_states(states_of(*span), at - span->elements.first, at - block.first, count);
        at += count;
      }
    });
    for (const Span& each : spans_) {
      if (each.elements.count > row_size)
        merge_.join_rows(states_of(each), each.elements.count, row_size);
    }
  }

  /// The spans are the whole lines before line `end`.
  void finish_lines(std::uint64_t end, LineJoiner& joiner) {
    if (spans_.empty()) return;
    fold_spans();
    merge_.join_lanes(spans_.size(), [&](std::size_t i) {
      return MergeBatch::Row{states_of(spans_[i]), std::min(spans_[i].elements.count, row_size)};
    });
    const Record& record = lines_job_.record;
    const LineRun run{.part = {end - spans_.size(), spans_.size()},
                      .bytes = spans_.size() * record.bytes};
    const std::uint64_t empty = lines_job_.output->empty_bits();
    char* to = run.append_to(joiner.partial);
    for (const Span& span : spans_) {
      if (span.elements.count != 0) record.from_row(to, states_of(span));
      for (std::size_t i = 0; span.elements.count == 0 && i < record.sizes.size(); ++i)
        std::memcpy(to + record.offsets[i], &empty, record.sizes[i]);
      to += record.bytes;
    }
    spans_.clear();
  }

  const LinesJob& lines_job_;
  MergeBatch merge_;
  std::vector<Span> spans_;
  Partial states_;
};

CLFOLD_FUNCTION Owned<Runner> RowsJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostRows(*this, host));
}

}  // namespace clfold::detail
