// What the jobs of rows, segments and columns share, which is all that their launchers need.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "clfold/inputs/sources.hpp"
#include "clfold/jobs/fold/merging_job.hpp"
#include "clfold/jobs/lines/output.hpp"
#include "clfold/jobs/lines/partition.hpp"

namespace clfold::detail {

/// A source whose tiles may start anywhere, and which tells an element's place in its line.
template <class S, bool Crosses>
class InLines : public SourceBase {
 public:
  /// `by_line` says that each tile of a line longer than a row lies inside that line.
  InLines(S source, const Partition& partition, bool by_line = false)
      : source_(std::move(source)), partition_(partition), by_line_(by_line) {}

  [[nodiscard]] std::uint64_t size() const { return source_.size(); }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    if (partition_.has_offsets()) add_array(partition_.offsets);
    if constexpr (requires { source_.columns(); }) {
      const bool are_rows = by_line_ && !partition_.has_offsets() &&
                            partition_.longest == source_.columns() &&
                            partition_.longest > row_size;
      const Index start = are_rows ? line_start() : Index();
      return source_.template visit<T>(position, use, are_rows ? &start : nullptr);
    } else if constexpr (requires { S::takes_any_tile; }) {
      return source_.template visit<T>(position, use);
    } else {
      return source_.template visit<T>(Position::in_lanes(position.index()), use);
    }
  }

  [[nodiscard]] Index place_of(const Position& position) const {
    if constexpr (Crosses) return position.index() / partition_.lines;
    return position.index() - line_start();
  }

 private:
  static Index line_start() {
    return value_at<std::uint64_t>(Recorder::current().add(
        {.code = Code::input, .type = Type::u64, .data = line_start_input}, 0));
  }

  S source_;
  const Partition& partition_;
  bool by_line_;
};

/// Its stack must be shallow.
inline bool has_large_state(const Computation& job) { return job.map.outputs.size() > 16; }

/// The elements of a line that one work-item or team folds, at most. The same on every device.
inline std::uint32_t chunk_of(const Computation& job) {
  constexpr double chunk_cost = 0x1p24;  // In operations, so that no work-item holds up a launch.
  const double most = has_large_state(job) ? 1024 : 65536;
  return std::bit_floor(
      static_cast<std::uint32_t>(std::clamp(chunk_cost / std::max(job.map.cost, 1.0), 64.0, most)));
}

inline bool is_flat(const Partition& columns) {
  return columns.longest < 4096 && columns.lines >= row_size;
}

class LinesJob : public MergingJob, public Joinable {
 public:
  LinesJob(Type element, std::uint64_t elements, const Launch& settings)
      : MergingJob(element, elements, settings) {
    joinable = this;
  }

  [[nodiscard]] bool writes_on_host() const override {
    return !output->direct || is_on_host(output->direct->memory);
  }

  const Partition* partition = nullptr;
  LineOutput* output = nullptr;
  Record record;

 protected:
  void set_lines(const Partition& lines, LineOutput& to) {
    for (const Array& array : map.arrays) {
      if (array.seam == nullptr) continue;
      fail<InvalidArgument>(
          {"a spread array serves only reducers on its own cluster, and not rows(), segments() or "
           "columns()"});
    }
    partition = &lines;
    output = &to;
    record = {map, units};
    // A short line costs as much as a whole row.
    own_cost = 4 + 200 * static_cast<double>(lines.lines) / static_cast<double>(count + 1);
    elements_in_turn = lines.longest <= row_size ? static_cast<double>(lines.longest) : 1;
    writes_buffers = to.direct.has_value();
  }

  [[nodiscard]] Signature signed_as(const char* name) const {
    return {.name = name,
            .setting = partition->longest,
            .table = partition->has_offsets() ? &partition->offsets : nullptr};
  }
};

}  // namespace clfold::detail
