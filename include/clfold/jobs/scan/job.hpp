// The job that writes the prefixes of a source, or of each of its lines.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/lines/job.hpp"

namespace clfold::detail {

/// What a scan needs besides a fold's graphs. It runs on one device, whose pieces come in order.
struct ScanWork {
  std::vector<Destination> outputs{};      // One for each field of the state.
  std::vector<std::size_t> signed_sums{};  // The fields whose prefixes must not wrap.
  bool in_place = false;
  std::string empty{};  // The `Record` that an exclusive scan starts from, or no bytes.
  /// How often a tile looks for another's total before it gives up. Tests lower it.
  static inline std::uint32_t patience = 1U << 20U;

  const Partition* lines = nullptr;
  /// If this is not 0, the job scans the lines of up to so many elements. Otherwise it scans its
  /// count of elements from `origin` on, as one.
  std::uint32_t longest = 0;
  std::uint64_t origin = 0;
};

// Defined in kernel.hpp.
struct Scanning {
  CLFOLD_FUNCTION static ProgramText text(const FoldJob& job, const ScanWork& work,
                                          const Device& device);
  CLFOLD_FUNCTION static std::unique_ptr<Runner> runner(const FoldJob& job, const ScanWork& work,
                                                        const Device& device);
};

/// A partial has no bytes, unless a signed sum has overflowed.
template <class T, class Op>
class ScanFold final : public Fold<T, Op> {
  using Base = Fold<T, Op>;

 public:
  template <class S, class M>
  ScanFold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping)
      : Base(std::move(op), requested_width, settings, source, mapping) {
    this->writes_buffers = this->needs_order = true;
    this->suits_host = false;
    if constexpr (std::signed_integral<T>) {
      work.signed_sums =
          this->fields_where([]<class Part>(const Part& /*part*/, std::size_t /*field*/) {
            return SumsSigned<Part, T>;
          });
    }
  }

  template <class S, class M>
  ScanFold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping,
           const Partition* lines)
      : ScanFold(std::move(op), requested_width, settings, InLines<S, false>(source, *lines),
                 mapping) {
    work.lines = lines;
  }

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return Scanning::text(*this, work, device);
  }
  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return Scanning::runner(*this, work, device);
  }
  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    if (left.empty()) left = right;
  }
  [[nodiscard]] Method method() const override { return {.name = "scan", .merge = &this->merge}; }

  ScanWork work;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/scan/kernel.hpp"
#endif
