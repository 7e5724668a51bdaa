// Exact quantiles, their confidence intervals, and the means beyond them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <vector>

#include "clfold/algorithms/selection/order_statistics.hpp"
#include "clfold/algorithms/selection/selection.hpp"

namespace clfold {

/// A quantile of samples, and an interval for that of their distribution.
template <Real T>
struct QuantileInterval {
  T value;
  T low;  ///< Infinite where the samples are too few to bound it.
  T high;
};

/// Finds quantiles of a mapped source, converted to `T`, as NumPy defines them by default. They are
/// `double` for an integer `T`. Any NaN makes all of them NaN. Calls are thread-safe.
template <Scalar T, int N = auto_width>
  requires Width<N>
class Quantiles : public detail::Reducer {
  using Result = std::conditional_t<Real<T>, T, double>;
  using Levels = std::vector<double>;

 public:
  using Reducer::Reducer;

  template <Source S, Map M>
  std::vector<Result> operator()(const S& source, M map, const Levels& levels) const try {
    Search search({*this, N, source, map}, levels);
    agree_on_all_ranks(levels);
    search.run(false);
    return search.each([&](std::size_t i) { return search.quantile(i); });
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// For each level, the mean of the elements that are at least its quantile.
  template <Source S, Map M>
  std::vector<Result> tail_means(const S& source, M map, const Levels& levels) const try {
    Search search({*this, N, source, map}, levels);
    agree_on_all_ranks(levels);
    search.run(true);
    return search.tail_means();
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// For independent samples. Each interval runs between two of them, and holds the true quantile
  /// with a probability of at least `confidence`.
  template <Source S, Map M>
  std::vector<QuantileInterval<Result>> intervals(const S& source, M map, const Levels& levels,
                                                  double confidence = 0.95) const try {
    Search search({*this, N, source, map}, levels);
    agree_on_all_ranks(levels, confidence);
    return search.intervals(confidence);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  template <Source S>
  std::vector<Result> operator()(const S& source, const Levels& levels) const {
    return (*this)(source, detail::Identity{}, levels);
  }
  template <Source S>
  std::vector<Result> tail_means(const S& source, const Levels& levels) const {
    return tail_means(source, detail::Identity{}, levels);
  }
  template <Source S>
  std::vector<QuantileInterval<Result>> intervals(const S& source, const Levels& levels,
                                                  double confidence = 0.95) const {
    return intervals(source, detail::Identity{}, levels, confidence);
  }

 private:
  class Search {
   public:
    Search(detail::Passes<T> passes, const Levels& levels)
        : passes_(std::move(passes)), levels_(levels) {
      using namespace detail;
      if (passes_.size == 0) fail<InvalidArgument>({"an empty source has no quantiles"});
      if (levels.size() > 100'000) {
        fail<InvalidArgument>({"a call can have 100,000 levels, but has ", levels.size()});
      }
      for (const double level : levels) {
        if (!(level >= 0 && level <= 1)) {
          fail<InvalidArgument>({"a level must be from 0 to 1, not ", decimal(level)});
        }
        const double place = fused_multiply_add(static_cast<double>(passes_.size - 1), level, 0.0);
        places_.push_back(smaller(static_cast<std::uint64_t>(place), passes_.size - 1));
        fractions_.push_back(place - std::floor(place));
        places_.push_back(places_.back() + (fractions_.back() != 0 ? 1 : 0));
      }
    }

    void run(bool with_sums) {
      if (levels_.empty()) return;
      detail::Selection<T>& found = found_.emplace(passes_, detail::Ranking<T>{}, places_);
      found.with_sums = with_sums;
      found.merges_zeros = true;
      found.narrow([&] { return has_nan(); });
    }

    template <class Make>
    [[nodiscard]] auto each(const Make& make) const {
      std::vector<decltype(make(0))> results;
      results.reserve(levels_.size());
      for (std::size_t i = 0; i < levels_.size(); ++i) results.push_back(make(i));
      return results;
    }

    [[nodiscard]] Result quantile(std::size_t i) const {
      if (has_nan()) return nan;
      return static_cast<Result>(
          detail::between(at(places_[2 * i]), at(places_[2 * i + 1]), fractions_[i]));
    }

    [[nodiscard]] std::vector<Result> tail_means() const {
      std::vector<std::pair<std::uint64_t, std::size_t>> starts = each([&](std::size_t i) {
        const bool is_above = quantile(i) > at(places_[2 * i]);
        return std::pair{found().cell_at(places_[2 * i + (is_above ? 1 : 0)]).low, i};
      });
      std::sort(starts.rbegin(), starts.rend());
      std::vector<Result> means(starts.size(), nan);
      detail::ExactTotal tail;
      std::size_t added = 0;
      for (const auto& [rank, i] : starts) {
        const auto& groups = found().groups();
        for (; added < groups.size() && groups[groups.size() - 1 - added].cell.low >= rank;
             ++added) {
          tail.add(groups[groups.size() - 1 - added].total);
        }
        if (!std::isnan(quantile(i))) means[i] = static_cast<Result>(tail.mean());
      }
      return means;
    }

    std::vector<QuantileInterval<Result>> intervals(double confidence) {
      using namespace detail;
      if (!(confidence > 0 && confidence < 1)) {
        fail<InvalidArgument>(
            {"the confidence must lie between 0 and 1, not ", decimal(confidence)});
      }
      const auto counts = each([&](std::size_t i) {
        return likely_counts(passes_.size, levels_[i], (1 - confidence) / 2);
      });
      for (const auto& [least, most] : counts) {
        places_.insert(places_.end(), {larger(least, 1) - 1, smaller(most, passes_.size - 1)});
      }
      run(false);
      return each([&](std::size_t i) -> QuantileInterval<Result> {
        if (has_nan()) return {nan, nan, nan};
        const auto [least, most] = counts[i];
        constexpr double infinity = std::numeric_limits<double>::infinity();
        return {quantile(i), static_cast<Result>(least == 0 ? -infinity : at(least - 1)),
                static_cast<Result>(most == passes_.size ? infinity : at(most))};
      });
    }

   private:
    static constexpr Result nan = std::numeric_limits<Result>::quiet_NaN();

    // NOLINTNEXTLINE(*-optional-access): there are levels.
    [[nodiscard]] const detail::Selection<T>& found() const { return *found_; }

    [[nodiscard]] bool has_nan() const {
      return Real<T> && found().groups().back().cell.low == detail::Ranking<T>::top;
    }

    [[nodiscard]] double at(std::uint64_t place) const {
      return static_cast<double>(detail::Ranking<T>{}.value(found().cell_at(place).low));
    }

    detail::Passes<T> passes_;
    const Levels& levels_;
    std::vector<std::uint64_t> places_;  // Two for each level.
    std::vector<double> fractions_;
    std::optional<detail::Selection<T>> found_;
  };
};

}  // namespace clfold
