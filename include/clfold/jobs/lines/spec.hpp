// What the jobs of rows, segments and columns share, which is all that their launchers need.
#pragma once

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
  InLines(S source, const Partition& partition)
      : source_(std::move(source)), partition_(partition) {}

  [[nodiscard]] std::uint64_t size() const { return source_.size(); }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    if (partition_.has_offsets()) add_array(partition_.offsets);
    return source_.template visit<T>(Position::in_lanes(position.index()), use);
  }

  [[nodiscard]] Index place_of(const Position& position) const {
    if constexpr (Crosses) return position.index() / partition_.lines;
    return position.index() -
           value_at<std::uint64_t>(Recorder::current().add(
               {.code = Code::input, .type = Type::u64, .data = line_start_input}, 0));
  }

 private:
  S source_;
  const Partition& partition_;
};

inline bool is_flat(const Partition& columns) {
  return columns.longest < 4096 && columns.lines >= row_size;
}

class LinesJob : public MergingJob, public Joinable {
 public:
  LinesJob(Type element, std::uint64_t elements, const Launch& settings)
      : MergingJob(element, elements, settings) {
    joinable = this;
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
    writes_buffers = to.direct.has_value();
  }

  [[nodiscard]] Signature signed_as(const char* name) const {
    return {.name = name,
            .setting = partition->longest,
            .table = partition->has_offsets() ? &partition->offsets : nullptr};
  }
};

}  // namespace clfold::detail
