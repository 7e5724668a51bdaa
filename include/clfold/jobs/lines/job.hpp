// The jobs that reduce each line of a source by itself.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/jobs/lines/spec.hpp"

namespace clfold::detail {

/// Rows or segments, whose elements lie side by side. The job counts elements. A long line is cut
/// into chunks, and a piece of the job has the lines and chunks that start in it.
class RowsJob : public LinesJob {
 public:
  static constexpr bool crosses = false;

  using LinesJob::LinesJob;

  /// Follows the trace, and precedes all else.
  void divide(const Partition& lines, LineOutput& to) {
    set_lines(lines, to);
    in_any_order = true;
  }

  [[nodiscard]] Signature signature() const override { return signed_as("rows"); }
  [[nodiscard]] std::string kind() const override {
    return cat({"rows ", partition->has_offsets() ? name_of(partition->offsets.type) : ""});
  }
  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;
  CLFOLD_FUNCTION void join(Partial& left, const Partial& right,
                            std::uint64_t right_count) const override;
  void join_aside(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }

  /// Gives the output what is left in the job's last partial.
  CLFOLD_FUNCTION void finish(const Partial& total) const;
};

/// The columns of a matrix. The job counts them where the matrix is flat, and otherwise its rows.
class ColumnsJob : public LinesJob {
 public:
  static constexpr bool crosses = true;

  using LinesJob::LinesJob;

  void divide(const Partition& lines, LineOutput& to) {
    set_lines(lines, to);
    in_any_order = is_flat(lines);
    if (count == 0) return;
    weight = is_flat(lines) ? lines.longest : lines.lines;
    count /= weight;
  }

  [[nodiscard]] Signature signature() const override { return signed_as("columns"); }
  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;
  CLFOLD_FUNCTION void join(Partial& left, const Partial& right,
                            std::uint64_t right_count) const override;
  void join_aside(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    if (is_flat(*partition)) {
      left += right;
    } else {
      join(left, right, right_count);
    }
  }
  CLFOLD_FUNCTION void finish(const Partial& total) const;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/columns/host.hpp"
#include "clfold/jobs/columns/kernel.hpp"
#include "clfold/jobs/lines/host.hpp"
#include "clfold/jobs/lines/kernel.hpp"
#endif
