// Divides a job among ranks, in rounds that follow their measured speeds.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// Each round is four times the one before, so their number grows as the logarithm of the size,
/// and most of the work is divided by speeds that were measured on a long run.
class Rounds {
 public:
  Rounds(const Job& job, int ranks)
      : size_(ranks * first_operations / std::max(job.map.cost, 1.0)),
        speeds_(static_cast<std::size_t>(ranks), 1) {}

  /// The start of `gap` that the next round takes. `longest` is in seconds, and 0 sets no limit.
  [[nodiscard]] Part next(Part gap, double longest) const {
    const double wanted = longest != 0 && rounds_ > 1 ? std::min(size_, sum() * longest) : size_;
    const std::uint64_t count =
        std::bit_floor(std::max(static_cast<std::uint64_t>(wanted), row_size));
    return {gap.first, gap.count / 2 < count ? gap.count : count};
  }

  /// One run of whole rows for each rank.
  [[nodiscard]] std::vector<Part> divide(Part round) const {
    const double seconds = static_cast<double>(round.count) / sum();
    double slowest = speeds_.front();
    for (const double speed : speeds_) slowest = std::min(slowest, speed);
    // Round boundaries cut a rank's run into few subtrees, and move it by 2% at most.
    const std::uint64_t grain =
        std::bit_floor(std::max(static_cast<std::uint64_t>(slowest * seconds / 64), row_size));
    std::vector<Part> parts;
    double before = 0;
    std::uint64_t first = round.first;
    for (const double speed : speeds_) {
      before += speed;
      const std::uint64_t ideal = round.first + static_cast<std::uint64_t>(before * seconds);
      const std::uint64_t end =
          parts.size() + 1 == speeds_.size()
              ? round.end()
              : std::max(std::min(ideal, round.end() - 1) / grain * grain, first);
      parts.push_back({first, end - first});
      first = end;
    }
    return parts;
  }

  /// `speeds` are in elements a second, and 0 for a rank that had no work.
  void observe(Part round, const std::vector<double>& speeds) {
    size_ = std::min(std::max(size_, 4 * static_cast<double>(round.count)), 0x1p62);
    if (++rounds_ == 1) return;  // It timed the builds.
    double fastest = 1;
    for (const double speed : speeds) fastest = std::max(fastest, speed);
    // A rank that seems very slow keeps enough work to show otherwise.
    for (std::size_t rank = 0; rank < speeds.size(); ++rank) {
      speeds_[rank] = speeds[rank] == 0 ? fastest / 16 : std::max(speeds[rank], fastest / 1024);
    }
  }

 private:
  static constexpr double first_operations = 1e8;  // For each rank: milliseconds on one core.

  [[nodiscard]] double sum() const {
    double total = 0;
    for (const double speed : speeds_) total += speed;
    return total;
  }

  double size_;
  std::vector<double> speeds_;
  std::uint64_t rounds_ = 0;
};

}  // namespace clfold::detail
