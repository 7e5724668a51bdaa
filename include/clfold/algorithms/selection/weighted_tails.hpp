// The weighted means beyond quantiles that have been found, and their standard errors.
//
// One more pass sums the bands between neighbouring quantiles. The shortfall at a quantile q is
// q + sum(w max(x - q, 0)) / tail. To first order an error in q does not move it, so its error is
// that of the sum.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/selection/weighted_selection.hpp"
#include "clfold/op/estimate.hpp"

namespace clfold::detail {

template <Real T>
class WeightedTails {
 public:
  /// The source has no NaN. Where the total weight was not given, its own error counts too.
  WeightedTails(const WeightedSource<T>& source, const WeightedSelection<T>& found,
                bool knows_total)
      : found_(found), count_(source.ranked.size), knows_total_(knows_total) {
    add_band(0, found.total);
    for (const WeightedPlace& place : found.places) {
      if (!starts_.empty() && starts_.back().low == place.low + 1) continue;
      starts_.push_back({place.low + 1, place.low + 1});
      add_band(Ranking<T>{}.value(place.low), place.above);
    }
    TallySums sums = sum_bands(source);
    read(sums.cells());
  }

  std::vector<Estimate<T>> means;  // For each place.

 private:
  using Slots = RankSlots<RankOf<T>>;

  /// Sums over a band, of its weights w, its values x, and their excess d over its quantile.
  enum Sum : std::uint8_t { wx, wx_rest, ww, wwd, wwdd, sums_per_band };

  /// Over all that lies above some quantile.
  struct Squares {
    /// Measures the excess from a quantile that is so much lower.
    void lower_by(double step) {
      if (ww == 0) return;
      const double lowered = fused_multiply_add(step, ww, wwd);
      wwdd = fused_multiply_add(step, wwd + lowered, wwdd);
      wwd = lowered;
    }

    double ww = 0;
    double wwd = 0;
    double wwdd = 0;
  };

  /// A band's weights are scaled to a sum below 1, so that their products with values keep in
  /// range.
  void add_band(T quantile, double most_weight) {
    constexpr int reach = std::numeric_limits<T>::max_exponent - 2;
    const int size = most_weight > 0 ? std::ilogb(most_weight) + 1 : 0;
    origins_.push_back(quantile);
    scales_.push_back(std::ldexp(T{1}, std::clamp(-found_.unit - size, -reach, reach)));
  }

  /// Band 0 has all up to the first quantile, and band `i` what lies above the `i`th.
  [[nodiscard]] TallySums sum_bands(const WeightedSource<T>& source) const {
    TallyJob job(type_of<T>, count_, source.ranked.call.launch());
    for (unsigned sum = 0; sum < sums_per_band; ++sum)
      job.shape.add(origins_.size(), sum == ww || sum == wwdd);
    const Slots slots(starts_, 1, found_.places.size());
    const Table<T> origins(origins_);
    const Table<T> scales(scales_);
    return source.tally(job, [&](const auto& element, const Value<std::uint32_t>& none) {
      const auto add = [&](Sum sum, const Value<std::uint32_t>& band, const Value<T>& term) {
        record_add<T>(job.shape, sum, (band + job.shape.ranges[sum].first) | none, term);
      };
      const Mask is_in_tail = element.value > origins_[1];
      when(is_in_tail, [&] {
        const Value<std::uint32_t> band = (slots.slot(element.rank) + constant(1)) >> constant(1);
        const Value<T> weight = element.weight * scales[band];
        const Mask is_finite = isfinite(element.value);
        const Value<T> product = select(is_finite, weight * element.value, element.value);
        const Value<T> excess = weight * (element.value - origins[band]);
        add(wx, band, product);
        add(wx_rest, band, select(is_finite, fma(weight, element.value, -product), constant(0)));
        add(ww, band, weight);
        add(wwd, band, weight * excess);
        add(wwdd, band, excess);
      });
      if (!knows_total_)
        when(!is_in_tail, [&] { add(ww, constant(0), element.weight * scales_[0]); });
    });
  }

  [[nodiscard]] std::uint32_t key_of(Sum sum, std::size_t band) const {
    return static_cast<std::uint32_t>(sum * origins_.size() + band);
  }

  /// The exponent that takes a band's weights to the selection's unit.
  [[nodiscard]] int shift_of(std::size_t band) const {
    return -std::ilogb(scales_[band]) - found_.unit;
  }

  [[nodiscard]] double square_sum(const Cells& cells, Sum sum, std::size_t band) const {
    KeyTotal total = cells.total(sum, key_of(sum, band));
    total.sum.exponent += 2 * shift_of(band);
    return total.nearest<double>();
  }

  void read(const Cells& cells) {
    const DefaultArithmetic arithmetic;
    double all_ww = 0;
    for (std::size_t band = 0; band < origins_.size(); ++band)
      all_ww += square_sum(cells, ww, band);
    means.resize(found_.places.size());
    ExactTotal above;
    Squares squares;
    std::size_t band = origins_.size();
    for (std::size_t i = means.size(); i-- > 0;) {
      const WeightedPlace& place = found_.places[i];
      if (band == origins_.size() || starts_[band - 1].low != place.low + 1) {
        if (--band + 1 != origins_.size())
          squares.lower_by(double{origins_[band + 1]} - origins_[band]);
        squares.ww += square_sum(cells, ww, band);
        squares.wwd += square_sum(cells, wwd, band);
        squares.wwdd += square_sum(cells, wwdd, band);
        for (const Sum sum : {wx, wx_rest}) {
          cells.for_each_term(sum, key_of(sum, band), [&](Term term) {
            term.exponent += shift_of(band);
            above.add(term);
          });
        }
        above.add({.sum = {}, .infinities = cells.total(wx, key_of(wx, band)).infinities});
      }
      means[i] = estimate(place, origins_[band], above, squares, all_ww);
    }
  }

  [[nodiscard]] Estimate<T> estimate(const WeightedPlace& place, T quantile, ExactTotal sum,
                                     const Squares& squares, double all_ww) const {
    Estimate<T> result{quantile, std::numeric_limits<T>::quiet_NaN(), count_};
    if (place.above != 0) {
      const double tail = place.above + place.part;
      if (place.part != 0) sum.add_multiple(place.part, quantile);
      result.mean = std::max(static_cast<T>(sum.divided_by(tail)), quantile);
      sum.add_multiple(-tail, quantile);
      const double excess = sum.divided_by(1);
      const auto count = static_cast<double>(count_);
      const double mean = excess / found_.total;
      const double spread =
          knows_total_
              ? fused_multiply_add(-excess, excess / count, squares.wwdd)
              : fused_multiply_add(mean, fused_multiply_add(mean, all_ww, -2 * squares.wwd),
                                   squares.wwdd);
      if (std::isfinite(spread))
        result.standard_error =
            static_cast<T>(square_root(std::max(spread, 0.0) * (count / (count - 1))) / tail);
    }
    if (!is_finite(result)) result.stopped_by = StoppedBy::not_finite;
    return result;
  }

  const WeightedSelection<T>& found_;
  std::uint64_t count_;
  bool knows_total_;
  std::vector<typename Slots::Cell> starts_;  // The least rank of each band but the first.
  std::vector<T> origins_;                    // The quantile that each band lies above.
  std::vector<T> scales_;
};

}  // namespace clfold::detail
