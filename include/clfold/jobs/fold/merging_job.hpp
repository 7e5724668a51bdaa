// What the jobs share whose elements become states, which an operation merges.
#pragma once

#include <cstdint>
#include <string>

#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// The vectorised loops for a merge that is one instruction on each field; see op/plain.hpp.
struct PlainMerge {
  void (*lanes)(char* left, const char* right, std::size_t count);
  void (*within_row)(char* row, std::size_t count);   // Of one field, into its first lane.
  void (*eight_rows)(const char* values, char* row);  // Of one field.
};

/// Merges a job's states on the host: by the plain loops if it has them, and otherwise by
/// interpreting its merge. States lie in rows, which have 32 lanes of one field after another.
class HostMerge final : public Joinable {
 public:
  explicit HostMerge(const Computation& job) : job_(job) {}

  /// For partials that are rows.
  CLFOLD_FUNCTION void join(Partial& left, const Partial& right,
                            std::uint64_t right_count) const override;

  /// Joins into the first of these rows the others. Each stands for `span` of the `elements`.
  CLFOLD_FUNCTION void join_rows(char* rows, std::uint64_t elements, std::uint64_t span) const;

  /// Joins into the first lane of each of the rows the others.
  CLFOLD_FUNCTION void join_lanes(Partial& rows, std::uint64_t elements) const;

  const PlainMerge* plain = nullptr;
  /// If it has outputs, it stands for the job's merge. It is for states of more elements than any
  /// launch has, in which a signed sum must look for overflow.
  Graph long_merge;

 private:
  friend class MergeBatch;

  const Computation& job_;
};

class MergingJob : public Job {
 public:
  using Job::Job;

  [[nodiscard]] std::size_t row_bytes() const { return row_size * output_bytes(map); }

  HostMerge states{*this};
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fold/host_merge.hpp"
#endif
