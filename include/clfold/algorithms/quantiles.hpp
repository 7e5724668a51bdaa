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
  std::vector<Result> operator()(const S& source, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      Search search({call, source, map}, levels);
      call.agree_on_all(levels);
      return search.quantiles();
    });
  }

  /// The expected shortfall: for each level, the mean of the greatest `1 - level` of the elements.
  /// The one at the boundary counts in part.
  template <Source S, Map M>
  std::vector<Result> tail_means(const S& source, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      Search search({call, source, map}, levels);
      call.agree_on_all(levels);
      return search.tail_means();
    });
  }

  /// For independent samples. Each interval runs between two of them, and holds the true quantile
  /// with a probability of at least `confidence`.
  template <Source S, Map M>
  std::vector<QuantileInterval<Result>> intervals(const S& source, M map, const Levels& levels,
                                                  double confidence = 0.95) const {
    return run_call(*this, N, [&](detail::Call& call) {
      Search search({call, source, map}, levels);
      call.agree_on_all(levels);
      call.agree_on(confidence);
      return search.intervals(confidence);
    });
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
      }
    }

    template <class Make>
    [[nodiscard]] auto each(const Make& make) const {
      std::vector<decltype(make(0))> results;
      results.reserve(levels_.size());
      for (std::size_t i = 0; i < levels_.size(); ++i) results.push_back(make(i));
      return results;
    }

    std::vector<Result> quantiles() {
      run(quantile_places(), false);
      return each([&](std::size_t i) { return quantile(i); });
    }

    std::vector<Result> tail_means() {
      const auto tails =
          each([&](std::size_t i) { return detail::Tail(passes_.size, levels_[i]); });
      run(each([&](std::size_t i) { return tails[i].boundary; }), true);
      std::vector<Result> means(tails.size(), nan);
      if (tails.empty() || has_nan()) return means;
      auto order = each([&](std::size_t i) { return std::pair{tails[i].boundary, i}; });
      std::sort(order.rbegin(), order.rend());
      detail::ExactTotal above;  // The elements that are greater than the boundary's.
      auto group = found().groups().rbegin();
      for (const auto& [boundary, i] : order) {
        for (; group->cell.before > boundary; ++group) above.add(group->total);
        const T least = at(boundary);
        detail::ExactTotal tail = above;
        tail.add_multiple(tails[i].size - static_cast<double>(above.count()), least);
        const double mean = tail.divided_by(tails[i].size);
        const bool is_least = above.count() == 0 || mean < static_cast<double>(least);
        means[i] = is_least ? static_cast<Result>(least) : static_cast<Result>(mean);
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
      std::vector<std::uint64_t> places = quantile_places();
      for (const auto& [least, most] : counts) {
        places.insert(places.end(),
                      {std::max<std::uint64_t>(least, 1) - 1, std::min(most, passes_.size - 1)});
      }
      run(std::move(places), false);
      return each([&](std::size_t i) -> QuantileInterval<Result> {
        if (has_nan()) return {nan, nan, nan};
        const auto [least, most] = counts[i];
        constexpr Result infinity = std::numeric_limits<Result>::infinity();
        return {quantile(i), least == 0 ? -infinity : static_cast<Result>(at(least - 1)),
                most == passes_.size ? infinity : static_cast<Result>(at(most))};
      });
    }

   private:
    static constexpr Result nan = std::numeric_limits<Result>::quiet_NaN();

    /// The places of the two elements around a quantile, and how far between them it lies.
    struct Neighbours {
      std::uint64_t low;
      std::uint64_t high;
      double fraction;
    };

    [[nodiscard]] Neighbours neighbours(double level) const {
      const std::uint64_t last = passes_.size - 1;
      const double place = detail::fused_multiply_add(static_cast<double>(last), level, 0.0);
      const std::uint64_t low = std::min(static_cast<std::uint64_t>(place), last);
      const double fraction = place - std::floor(place);
      return {low, low + (fraction != 0 ? 1 : 0), fraction};
    }

    [[nodiscard]] std::vector<std::uint64_t> quantile_places() const {
      std::vector<std::uint64_t> places;
      for (const double level : levels_) {
        const Neighbours around = neighbours(level);
        places.insert(places.end(), {around.low, around.high});
      }
      return places;
    }

    void run(std::vector<std::uint64_t> places, bool with_sums) {
      if (places.empty()) return;
      detail::Selection<T>& found =
          found_.emplace(passes_, detail::Ranking<T>{}, std::move(places));
      found.with_sums = with_sums;
      found.merges_zeros = true;
      found.narrow([&] { return has_nan(); });
    }

    [[nodiscard]] Result quantile(std::size_t i) const {
      if (has_nan()) return nan;
      const auto [low, high, fraction] = neighbours(levels_[i]);
      return static_cast<Result>(detail::between(at(low), at(high), fraction));
    }

    // NOLINTNEXTLINE(*-optional-access): there are levels.
    [[nodiscard]] const detail::Selection<T>& found() const { return *found_; }

    [[nodiscard]] bool has_nan() const {
      return Real<T> && found().groups().back().cell.high == detail::Ranking<T>::top;
    }

    [[nodiscard]] T at(std::uint64_t place) const {
      return detail::Ranking<T>{}.value(found().cell_at(place).low);
    }

    detail::Passes<T> passes_;
    const Levels& levels_;
    std::optional<detail::Selection<T>> found_;
  };
};

}  // namespace clfold
