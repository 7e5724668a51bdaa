// The job that keeps the least ranks of each row, and stores no others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "clfold/jobs/order/spec.hpp"

namespace clfold::detail {

/// The lesser column wins a tie. As it starts, it stands for no element.
struct Candidate {
  bool operator<(const Candidate& other) const {
    return rank < other.rank || (rank == other.rank && column < other.column);
  }

  std::uint64_t rank = ~std::uint64_t{0};
  std::uint64_t column = ~std::uint64_t{0};
};

/// A partial has a header with the number of the first row that its piece touches, and then `k`
/// candidates for each such row, in any order.
class LeastJob final : public OrderJob, public Joinable {
 public:
  static constexpr std::size_t header_bytes = sizeof(Candidate);

  /// `kept` is from 1 to the length of a row.
  LeastJob(Type element, const Launch& settings, const Partition& rows, std::uint64_t kept)
      : OrderJob(element, settings, rows, {0, rows.lines}), k(kept) {
    joinable = this;
    // About five times `k` elements of a row are candidates for a while.
    own_cost = 4 + 5000 * static_cast<double>(k) / static_cast<double>(rows.longest);
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::string kind() const override;

  [[nodiscard]] Signature signature() const override {
    return {.name = "least", .setting = partition.longest, .partial_bytes = row_bytes()};
  }

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    const std::uint64_t end =
        count_at<std::uint64_t>(left, 0) + (left.size() - header_bytes) / row_bytes();
    const bool shares_row = count_at<std::uint64_t>(right, 0) < end;
    left.append(right, header_bytes, shares_row ? row_bytes() : 0);
    if (shares_row) keep_least(left, left.size() - 2 * row_bytes());
    left.append(right, header_bytes + (shares_row ? row_bytes() : 0));
  }

  [[nodiscard]] std::size_t row_bytes() const { return k * sizeof(Candidate); }

  /// Leaves `k` candidates, the least of those given.
  void keep_least(std::vector<Candidate>& all) const {
    if (all.size() > k) std::nth_element(all.data(), all.data() + k - 1, all.data() + all.size());
    all.resize(k);
  }

  /// The same for those at the end of a partial, from its byte `first` on.
  void keep_least(Partial& partial, std::size_t first) const {
    std::vector<Candidate> all((partial.size() - first) / sizeof(Candidate));
    std::memcpy(all.data(), &partial[first], partial.size() - first);
    keep_least(all);
    partial.replace(first, partial.npos, reinterpret_cast<const char*>(all.data()), row_bytes());
  }

  std::uint64_t k;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/order/least/host.hpp"
#include "clfold/jobs/order/least/kernel.hpp"
#endif
