// Counts a mapped source into equal bins.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/engine/histogram_job.hpp"
#include "clfold/engine/mapping.hpp"
#include "clfold/engine/target.hpp"

namespace clfold {

/// `count` equal bins from `low` to `high`. Each holds its lower edge; the last holds `high` too.
struct Bins {
  std::int64_t count = 0;
  double low = 0;
  double high = 1;
};

/// The result of `Histogram`.
struct Counts {
  std::vector<std::uint64_t> bins;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::uint64_t nan = 0;
};

namespace detail {

/// Gives a value its slot: a bin, or one of three more for below, above and NaN.
template <Real T>
class Binning {
 public:
  static constexpr std::int64_t limit = 1 << 22;

  explicit Binning(const Bins& bins)
      : count_(static_cast<std::uint32_t>(bins.count)),
        low_(static_cast<T>(bins.low)),
        high_(static_cast<T>(bins.high)) {
    if (bins.count < 1 || bins.count > limit) {
      fail<InvalidArgument>({"a histogram needs from 1 to ", limit, " bins, not ", bins.count});
    }
    const T length = high_ - low_;
    scale_ = static_cast<T>(count_) / length;
    if (!(length > 0 && std::isfinite(length) && std::isfinite(scale_))) {
      fail<InvalidArgument>(
          {"a histogram's range must rise, with a finite length and bin width in ",
           name_of(type_of<T>), ", but runs from ", decimal(low_), " to ", decimal(high_)});
    }
    // Rounded up, so that a value on an edge does not fall into the bin below.
    if (std::fma(scale_, length, -static_cast<T>(count_)) < 0) {
      scale_ = std::nextafter(scale_, std::numeric_limits<T>::infinity());
    }
  }

  [[nodiscard]] std::uint32_t slots() const { return count_ + 3; }

  [[nodiscard]] Value<std::uint32_t> slot(const Value<T>& x) const {
    const auto bins = static_cast<T>(count_);
    const Value<T> position = (x - low_) * scale_;
    const Value<T> inside = select(position < bins - 1, position, bins - 1);
    const Value<T> outside = select(x < low_, bins, select(x > high_, bins + 1, bins + 2));
    return convert<std::int32_t>(select((x >= low_) & (x <= high_), inside, outside));
  }

 private:
  std::uint32_t count_;
  T low_;
  T high_;
  T scale_ = 0;
};

}  // namespace detail

/// Counts a mapped source, converted to `T`, into bins. The counts are exact on every device.
template <Real T, int N = auto_width>
  requires Width<N>
class Histogram : public detail::Reducer {
 public:
  using Reducer::Reducer;

  template <Source S>
  Counts operator()(const S& source, const Bins& bins) const {
    return (*this)(source, detail::Identity{}, bins);
  }

  template <Source S, Map M>
  Counts operator()(const S& source, M map, const Bins& bins) const try {
    static_assert(std::is_same_v<detail::OutputsOf<T, S, M>, Value<T>>,
                  "clfold: a histogram's map returns one value");
    const detail::Binning<T> binning(bins);
    const auto elements = detail::as_source(source);
    detail::HistogramJob job(detail::type_of<T>, N, elements.size(), options().launch,
                             binning.slots());
    detail::record_map<T>(
        job.map, elements, map,
        [&](const Value<T>& x, const detail::Position& /*position*/) { return binning.slot(x); });
    Counts counts{std::vector<std::uint64_t>(binning.slots())};
    if (job.count != 0) {
      const detail::Partial total = detail::execute(target(), options(), job);
      std::memcpy(counts.bins.data(), total.data(), total.size());
    } else {
      detail::execute_nothing(target(), options());
    }
    for (std::uint64_t* extra : {&counts.nan, &counts.above, &counts.below}) {
      *extra = counts.bins.back();
      counts.bins.pop_back();
    }
    return counts;
  } catch (...) {
    rethrow_on_all_ranks();
  }
};

}  // namespace clfold
