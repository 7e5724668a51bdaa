// Joins on the host the lines that cross the bounds of pieces.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "clfold/jobs/lines/spec.hpp"
#include "clfold/jobs/partial_results.hpp"

namespace clfold::detail {

/// Joins the subtrees of long lines, and hands on what is finished.
class LineJoiner {
 public:
  /// Finished lines go to `output` if there is one, and otherwise into the partial.
  LineJoiner(const LinesJob& job, LineOutput* output) : job_(job), output_(output) {}

  void add(const LineRun& run, const char* bytes) {
    if (run.length == 0) {
      if (output_ != nullptr) output_->take(run.part.first, run.part.count, bytes);
      if (output_ == nullptr) std::memcpy(run.append_to(partial), bytes, run.bytes);
      return;
    }
    Open& open = open_line(run);
    open.done.add(run.part, Partial(bytes, run.bytes));
    open.elements += run.part.count;
    if (open.elements != run.length) return;
    Partial row = open.done.total();
    job_.states.join_lanes(row, run.length);
    Partial record(job_.record.bytes, '\0');
    job_.record.from_row(record.data(), row.data());
    std::swap(open, open_.back());
    open_.pop_back();
    add({.part = {run.line, 1}, .bytes = record.size()}, record.data());
  }

  void add(const Partial& other) {
    LineRun::for_each(other, [&](const LineRun& run, const char* bytes) { add(run, bytes); });
  }

  Partial close() {
    for (const Open& open : open_) {
      for (const auto& [part, row] : open.done.trees()) {
        const LineRun run{part, open.line, open.length, row.size()};
        std::memcpy(run.append_to(partial), row.data(), row.size());
      }
    }
    return std::move(partial);
  }

  Partial partial;

 private:
  struct Open {
    PartialResults done;
    std::uint64_t line;
    std::uint64_t length;
    std::uint64_t elements = 0;
  };

  Open& open_line(const LineRun& run) {
    for (std::size_t i = open_.size(); i-- > 0;) {
      if (open_[i].line == run.line) return open_[i];
    }
    open_.push_back({PartialResults(&job_.states), run.line, run.length});
    return open_.back();
  }

  const LinesJob& job_;
  LineOutput* output_;
  std::vector<Open> open_;  // At most one for each piece.
};

}  // namespace clfold::detail
