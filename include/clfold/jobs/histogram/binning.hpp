// Finds a value's bin among equal bins, with no error at their edges.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "clfold/core/equal_steps.hpp"
#include "clfold/ir/ptx_forms.hpp"
#include "clfold/trace/array.hpp"
#include "clfold/trace/call.hpp"

namespace clfold::detail {

/// `x`, unless it is NaN or lies beyond a bound that is neither NaN nor 0.
template <bool FromBelow>
struct Bounded {
  static constexpr const char* ptx = FromBelow ? ptx_forms::at_least : ptx_forms::at_most;

  template <class V>
  V operator()(const V& x, const V& bound) const {
    return select(FromBelow ? x > bound : x < bound, x, bound);
  }
};

/// Finds the edge that is nearest to a value, and then on which side of it the value lies. A
/// value's slot is 0 below the first edge and `k + 1` in bin k. Three more follow: on the last
/// edge, NaN, and above that edge.
template <Real T>
class Binning {
 public:
  static constexpr std::int64_t limit = 1 << 22;

  Binning(std::int64_t count, double low, double high) : count_(count), low_(low), high_(high) {
    require_count(count);
    const T length = static_cast<T>(high) - static_cast<T>(low);
    scale_ = static_cast<T>(count) / length;
    if (!(length > 0 && std::isfinite(length) && std::isfinite(scale_))) refuse_range(low, high);
    const EqualSteps<T> steps(count, low, high);
    for (std::int64_t k = 0; k <= count; ++k) edges_->push_back(steps.nearest(k));
    measure_reach();
    has_formula_ = reach_ == 0 && (fits(by_product(steps)) || fits(by_sum(steps)));
  }

  static void require_count(std::int64_t count) {
    if (count >= 1 && count <= limit) return;
    fail<InvalidArgument>({"a histogram needs from 1 to ", limit, " bins, not ", count});
  }

  [[noreturn]] static void refuse_range(double low, double high) {
    fail<InvalidArgument>({"a histogram's range must rise, with a finite length and bin width in ",
                           name_of(type_of<T>), ", but runs from ", decimal(static_cast<T>(low)),
                           " to ", decimal(static_cast<T>(high))});
  }

  /// The edges are checked one by one, so recent calls share that work.
  static std::shared_ptr<const Binning> of(std::int64_t count, double low, double high) {
    static auto* const mutex = new std::mutex;  // Never destroyed, for calls from destructors.
    static auto* const recent = new std::array<std::shared_ptr<const Binning>, 4>;
    const std::lock_guard lock(*mutex);
    std::int64_t kept = count;
    for (const std::shared_ptr<const Binning>& one : *recent) {
      if (one && one->count_ == count && one->low_ == low && one->high_ == high) return one;
    }
    auto next = std::make_shared<const Binning>(count, low, high);
    for (std::shared_ptr<const Binning>& one : *recent) {
      one.swap(next);
      kept += next ? next->count_ : 0;
      if (kept > limit) next.reset();
    }
    return recent->front();
  }

  [[nodiscard]] const std::vector<T>& edges() const { return *edges_; }

  [[nodiscard]] Value<std::uint32_t> slot(const Value<T>& x) const {
    const WithoutChecks ends_are_meant;
    const auto bins = static_cast<T>(count_);
    const auto middle = static_cast<T>(centre());
    const Value<T> guess = fma(x - origin(), scale_, constant(rounder));
    const Value<T> lowest = as_node(rounder - middle);
    const Value<T> highest = as_node(rounder - middle + bins);
    const Value<T> least = call("raised_to", Bounded<true>{}, guess, lowest);
    const Value<T> j = call("lowered_to", Bounded<false>{}, least, highest) - constant(rounder);
    const Value<T> slot = has_formula_ ? j + select(x < edge_at(formula_, j), middle, middle + 1)
                                       : searched_slot(x, j + middle);
    // With a formula, NaN has got the first bin's slot, and what is above the last edge's.
    const Value<T> raised = has_formula_ ? slot + (bins + 1) : select(isnan(x), bins + 2, bins + 3);
    const Value<T> top = as_node(bins + 3);
    const Value<T> outside = call("lowered_to", Bounded<false>{}, raised, top);
    return Value<std::uint32_t>(convert<std::int32_t>(select(x <= edges().back(), slot, outside)));
  }

 private:
  /// Adding it rounds to a whole number, of either sign.
  static constexpr T rounder = T{1.5} / std::numeric_limits<T>::epsilon();

  /// With j counted from the edge that is nearest to 0, an edge is
  /// `(j step + start) factor + (j step_rest + start_rest)`.
  struct Formula {
    T step, start, factor, step_rest, start_rest;
  };

  static auto edge_at(const Formula& formula, const auto& j) {
    return clfold::fma(clfold::fma(j, formula.step, formula.start), formula.factor,
                       clfold::fma(j, formula.step_rest, formula.start_rest));
  }

  [[nodiscard]] std::int64_t centre() const {
    const double zero = std::rint(-double{edges().front()} * scale_);
    return static_cast<std::int64_t>(std::clamp(zero, 0.0, static_cast<double>(count_)));
  }

  [[nodiscard]] T origin() const { return edges()[static_cast<std::size_t>(centre())]; }

  /// Suits edges that are multiples of the width.
  [[nodiscard]] Formula by_product(const EqualSteps<T>& steps) const {
    const Pair width = steps.width();
    const Pair start = steps.at(centre());
    const auto factor = static_cast<T>(width.high);
    const auto multiple = static_cast<T>(std::rint(start.high / width.high));
    return {1, multiple, factor, static_cast<T>((width.high - factor) + width.low),
            static_cast<T>(fused_multiply_add(-double{multiple}, double{factor}, start.high) +
                           start.low)};
  }

  /// Suits any limits, and up to some thousand bins in float. The first term is exact.
  [[nodiscard]] Formula by_sum(const EqualSteps<T>& steps) const {
    const Pair width = steps.width();
    const Pair start = steps.at(centre());
    const T most = std::max(-edges().front(), edges().back());
    const double unit = 2 * double{most - std::nextafter(most, T{0})};
    const auto step = static_cast<T>(std::rint(width.high / unit) * unit);
    const auto first = static_cast<T>(std::rint(start.high / unit) * unit);
    return {step, first, 1, static_cast<T>((width.high - step) + width.low),
            static_cast<T>((start.high - first) + start.low)};
  }

  bool fits(const Formula& formula) {
    formula_ = formula;
    const auto middle = static_cast<T>(centre());
    for (std::size_t k = 0; k < edges().size(); ++k) {
      if (edge_at(formula, static_cast<T>(k) - middle) != edges()[k]) return false;
    }
    return true;
  }

  /// The guess rises with the value, so its error is greatest at an edge.
  void measure_reach() {
    const auto middle = static_cast<T>(centre());
    const T from = origin();
    for (std::size_t k = 0; k < edges().size(); ++k) {
      const T j = fused_multiply_add(rounded(edges()[k] - from), scale_, rounder) - rounder;
      const T guess = std::clamp<T>(j + middle, 0, static_cast<T>(count_));
      reach_ = std::max(reach_, std::fabs(guess - static_cast<T>(k)));
    }
  }

  /// Looks the edges up. More than one is needed only where bins are as narrow as a last digit.
  [[nodiscard]] Value<T> searched_slot(const Value<T>& x, const Value<T>& nearest) const {
    const Array table{
        .type = type_of<T>, .size = edges().size(), .host = edges().data(), .owner = edges_};
    const auto reach = static_cast<std::int32_t>(reach_);
    const auto last = static_cast<std::int32_t>(count_);
    Value<std::int32_t> slot = max(convert<std::int32_t>(nearest) - reach, constant(0));
    for (auto step =
             static_cast<std::int32_t>(std::bit_floor(2U * static_cast<unsigned>(reach) + 1));
         step > 0; step /= 2) {
      const Value<T> edge =
          look_up<T>(table, slot + constant(step - 1), [](std::size_t) { return T{}; });
      slot += select(x < edge, constant(0), constant(step));
    }
    return convert<T>(min(slot, last + 1));
  }

  std::int64_t count_;
  double low_;
  double high_;
  T scale_ = 0;
  T reach_ = 0;  // By how many edges a guess can miss.
  bool has_formula_ = false;
  Formula formula_{};
  std::shared_ptr<std::vector<T>> edges_ = std::make_shared<std::vector<T>>();
};

}  // namespace clfold::detail
