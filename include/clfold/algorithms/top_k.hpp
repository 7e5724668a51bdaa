// The greatest or least elements, and where they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "clfold/algorithms/selection/selection.hpp"
#include "clfold/op/extremes.hpp"

namespace clfold {
namespace detail {

/// The best `k` of the first 32nd of a source leave about 32 `k` better ones in all of it, which
/// one filter finds. If there are far more, as in rising data, a `Selection` finds the bar instead.
template <class T>
class BestElements {
  using Rank = typename Ranking<T>::Rank;
  using Entry = std::pair<Rank, std::uint64_t>;  // The rank's complement, and the index.

 public:
  BestElements(Passes<T> passes, Ranking<T> ranking, std::uint64_t k)
      : passes_(std::move(passes)), ranking_(ranking), k_(std::min(k, passes_.size)) {}

  std::vector<Extreme<T>> find() {
    // Ranks hold a spread array's first elements unevenly.
    const bool is_quick = k_ <= 4096 && !passes_.has_ranks();
    if (k_ != 0 && !(is_quick && grow_to(passes_.size))) select();
    std::vector<Extreme<T>> results;
    results.reserve(best_.size());
    for (const Entry& one : best_) results.push_back({ranking_.value(~one.first), one.second});
    return results;
  }

 private:
  /// Finds the best of the first `count`, or returns false.
  bool grow_to(std::uint64_t count) {
    if (count <= std::max<std::uint64_t>(4 * k_, 2048))
      return add(count, 0, Ranking<T>::top, count);
    if (!grow_to(std::max(count / 32, k_))) return false;
    const Rank bar = ~best_.back().first;
    if (bar == Ranking<T>::top) return true;
    std::erase_if(best_, [&](const Entry& one) { return ~one.first > bar; });
    return add(count, bar + 1, Ranking<T>::top, 128 * k_ + 16384);
  }

  void select() {
    best_.clear();
    if (k_ > passes_.size / 2) {
      add(passes_.size, 0, Ranking<T>::top, passes_.size);
      return;
    }
    const std::uint64_t place = passes_.size - k_;
    Selection<T> selection(passes_, ranking_, {place});
    const auto is_enough = [&] {
      return passes_.size - selection.cell_at(place).before <= 2 * k_ + 65536;
    };
    selection.narrow(is_enough);
    const auto bar = static_cast<Rank>(selection.cell_at(place).low);
    if (is_enough()) {
      add(passes_.size, bar, Ranking<T>::top, passes_.size);
      return;
    }
    // Of very many equal elements, only the first are wanted.
    add(passes_.size, bar, bar, k_);
    if (bar != Ranking<T>::top) add(passes_.size, bar + 1, Ranking<T>::top, k_);
  }

  /// Takes in the first `most` of the first `count` elements whose ranks are from `low` to `high`.
  /// Returns whether those were all.
  bool add(std::uint64_t count, Rank low, Rank high, std::uint64_t most) {
    auto job = passes_.template job<FilterJob>(count);
    job.most = most + 1;
    passes_.record(job, [&](const auto& element, const Position& position) {
      const Value<T> x = element();
      FilterJob::keep(ranking_(x) - low <= static_cast<Rank>(high - low),
                      std::pair{position.index(), x});
    });
    const Partial records = passes_.run(job);
    const auto indices = field_of<std::uint64_t>(records, job.record_bytes(), 0);
    const auto values = field_of<T>(records, job.record_bytes(), sizeof(std::uint64_t));
    for (std::size_t i = 0; i < values.size(); ++i) {
      best_.emplace_back(~ranking_.of(values[i]), indices[i]);
    }
    const auto end =
        best_.begin() + static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(k_, best_.size()));
    std::nth_element(best_.begin(), end, best_.end());
    best_.erase(end, best_.end());
    std::sort(best_.begin(), best_.end());
    return values.size() <= most;
  }

  Passes<T> passes_;
  Ranking<T> ranking_;
  std::uint64_t k_;
  std::vector<Entry> best_;
};

template <class T, int N, bool Least>
class BestK : public Reducer {
 public:
  using Reducer::Reducer;

  /// A `k` past the source's size gives all elements.
  template <Source S, Map M, Count I>
  std::vector<Extreme<T>> operator()(const S& source, M map, I k) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const Ranking<T> ranking{Least ? Ranking<T>::top : 0};
      const std::uint64_t wanted =
          k > 0 && static_cast<double>(k) >= 0x1p62 ? count_limit : checked_count(k, "k");
      call.agree_on(wanted);
      return BestElements<T>({call, source, map}, ranking, wanted).find();
    });
  }

  template <Source S, Count I>
  std::vector<Extreme<T>> operator()(const S& source, I k) const {
    return (*this)(source, Identity{}, k);
  }
};

}  // namespace detail

/// The `k` greatest elements of a mapped source, converted to `T`, the greatest first. As in
/// `ArgMax`, the first index wins a tie, and NaN comes ahead of all. Calls are thread-safe.
template <Scalar T, int N = auto_width>
  requires Width<N>
using TopK = detail::BestK<T, N, false>;

/// The same for the least, as in `ArgMin`.
template <Scalar T, int N = auto_width>
  requires Width<N>
using BottomK = detail::BestK<T, N, true>;

}  // namespace clfold
