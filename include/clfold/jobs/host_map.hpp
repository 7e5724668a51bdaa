// A job's map as the host computes it, and what each kind of job that it can do builds on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "clfold/ir/interpreter.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

class HostMap : public Runner {
 public:
  /// What it computes of that many elements stays in the cache.
  [[nodiscard]] std::uint64_t capacity() const override { return 4096; }

  Partial run(Part part) final {
    Partial all;
    for (result_ = 0; result_ < job_.results(); ++result_) all += compute(part);
    return all;
  }

 protected:
  static constexpr std::uint64_t most_rows = 4;

  explicit HostMap(const Job& job)
      : job_(job),
        rows_(std::min(divide_up(job.count, row_size), job.map.private_bytes > 1024 ? 1
                                                       : job.map.size < 60          ? 8
                                                                                    : most_rows)),
        map_(written_out(), job.map, static_cast<std::size_t>(rows_)) {}

  /// The partial for one of the job's results.
  virtual Partial compute(Part part) = 0;

  /// Calls `use(elements)` once `map_` has the outputs of each few rows of `part`.
  template <class Use>
  void for_each_block(Part part, const Use& use) {
    for (std::uint64_t first = part.first; first < part.end(); first += rows_ * row_size) {
      const Part elements{first, std::min(rows_ * row_size, part.end() - first)};
      for (const Step& input : map_.inputs()) set(input, elements);
      map_.run(elements);
      if (map_.has_faulted()) throw_fault(job_, nullptr, elements, result_);
      use(elements);
    }
  }

  const Job& job_;
  std::uint64_t rows_;
  Graph derived_;
  Interpreter map_;

 private:
  const Graph& written_out() {
    if (!job_.map.has_derivatives()) return job_.map;
    job_.map.differentiate(job_.map, derived_);
    return derived_;
  }

  /// The parts of a `Position`, and the number of the result.
  void set(const Step& input, Part elements) const {
    const std::uint64_t replicates = job_.map.sweep.replicates;
    auto* narrow = reinterpret_cast<std::uint32_t*>(map_.slot(input.to));
    auto* wide = reinterpret_cast<std::uint64_t*>(map_.slot(input.to));
    for (std::uint64_t first = 0; first < elements.count; first += row_size) {
      const std::uint64_t at = elements.first + first;
      if (input.type == Type::u64) {
        const std::uint64_t number = input.code == Code::input       ? at - at % 256
                                     : input.code == Code::replicate ? result_ % replicates
                                                                     : result_ / replicates;
        for (std::size_t k = 0; k < row_size; ++k) wide[first + k] = number;
      } else {
        const auto row = static_cast<std::uint32_t>(input.data == 1 ? at % 256 : 0);
        const auto last = static_cast<std::uint32_t>(
            input.data == 1 ? 0 : std::min(elements.count - first, row_size) - 1);
        for (std::uint32_t k = 0; k < row_size; ++k) narrow[first + k] = row + std::min(k, last);
      }
    }
  }

  std::uint64_t result_ = 0;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fault_report.hpp"
#endif
