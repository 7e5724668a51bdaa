// Finds an integer's bin without rounding the integer or the edges.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "clfold/core/equal_steps.hpp"
#include "clfold/inputs/interpolate.hpp"

namespace clfold::detail {

inline bool is_whole(double x) { return std::floor(x) == x; }

/// The edges that integers are compared with. Between whole limits they are exact. Other limits
/// have been rounded already, and so are their edges, to `double`.
template <Real T>
class ExactEdges {
 public:
  ExactEdges(std::int64_t count, double low, double high)
      : steps_(count, low, high), is_exact_(is_whole(low) && is_whole(high)) {}

  [[nodiscard]] bool is_exact() const { return is_exact_; }

  Pair operator[](std::int64_t k) const {
    return is_exact_ ? steps_.at(k) : Pair{steps_.at(k).high};
  }

  /// Whether each integer, converted to `T`, lies in the same bin of these rounded edges.
  [[nodiscard]] bool agree_with(const std::vector<T>& rounded) const {
    const double length = double{rounded.back()} - rounded.front();
    if (is_exact_ && std::fmod(length, static_cast<double>(rounded.size() - 1)) == 0) return true;
    // An edge cannot be rounded past an integer, but only onto one.
    for (std::size_t k = 0; k < rounded.size(); ++k) {
      if (!is_whole(rounded[k])) continue;
      const Pair edge = (*this)[static_cast<std::int64_t>(k)];
      if (edge.high != rounded[k] || edge.low != 0) return false;
    }
    return true;
  }

 private:
  EqualSteps<T> steps_;
  bool is_exact_;
};

/// Compares integers with the first integer of each bin. Both are taken as their rank among all
/// those of 64 bits with the same signedness.
template <Real T>
class IntegerAxis {
 public:
  IntegerAxis(const std::vector<Pair>& edges, bool are_equally_spaced, bool is_signed)
      : sign_(is_signed ? std::uint64_t{1} << 63U : 0) {
    std::vector<std::uint64_t> starts;
    for (const Pair& edge : edges) {
      const std::optional<std::uint64_t> start = first_rank_from(edge, &edge == &edges.back());
      if (!start) break;
      starts.push_back(*start);
    }
    if (starts.empty()) return;
    first_ = starts.front();
    starts_.emplace(starts);

    const auto count = static_cast<double>(edges.size() - 1);
    const Pair& low = edges.front();
    const double length = edges.back().high - low.high;
    if (!are_equally_spaced || count > most_guessed) return;
    const double skipped = std::max(lowest() - low.high, 0.0);  // By the first integer.
    guess_ = {static_cast<T>(count / length), static_cast<T>(skipped / length * count + 0.5)};
  }

  /// 0 below the first edge, `k + 1` in bin k, and one more above the last edge.
  [[nodiscard]] Value<std::uint32_t> passed(const Value<std::uint64_t>& bits) const {
    if (!starts_) return constant(0);
    const WithoutChecks stays_inside;
    const Value<std::uint64_t> rank = bits ^ sign_;
    if (!guess_) return convert<std::uint32_t>(count_not_above(*starts_, rank));
    const Value<T> place = fma(convert<T>(rank - first_), guess_->scale, guess_->offset);
    const auto last = static_cast<T>(starts_->size() - 1);
    const auto nearest = convert<std::int32_t>(select(place < last, place, last));
    const auto count = select(rank < (*starts_)[nearest], nearest, nearest + constant(1));
    return convert<std::uint32_t>(select(rank < first_, constant(0), count));
  }

 private:
  /// Up to so many bins, four roundings in float leave a guess within a quarter of a bin.
  static constexpr double most_guessed = sizeof(T) == 4 ? 0x1p20 : 0x1p49;

  /// Gives the number of the edge that is nearest to an integer.
  struct Guess {
    T scale;
    T offset;
  };

  [[nodiscard]] double lowest() const { return -static_cast<double>(sign_); }

  /// Of the least integer that is at least `edge`, or above it, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> first_rank_from(Pair edge, bool above) const {
    const double whole = std::trunc(edge.high);
    const double end = lowest() + 0x1p64;
    if (whole < lowest()) return 0;
    if (whole > end) return std::nullopt;
    const double rest = (edge.high - whole) + edge.low;
    const auto step = static_cast<std::int64_t>(above ? std::floor(rest) + 1 : std::ceil(rest));
    if (whole == end && step >= 0) return std::nullopt;
    if (whole == lowest() && step < 0) return 0;
    const std::uint64_t size = whole == 0x1p64 ? 0 : static_cast<std::uint64_t>(std::fabs(whole));
    return (whole < 0 ? sign_ - size : sign_ + size) + static_cast<std::uint64_t>(step);
  }

  std::uint64_t sign_;
  std::uint64_t first_ = 0;
  std::optional<Table<std::uint64_t>> starts_;  // Without those that no integer reaches.
  std::optional<Guess> guess_;
};

}  // namespace clfold::detail
