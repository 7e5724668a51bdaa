// Finds where a running weight reaches given shares of the total, in exact arithmetic.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/selection/exact_total.hpp"
#include "clfold/core/fma.hpp"

namespace clfold::detail {

template <Real T>
Term term_of(T weight) {
  const LongFloat number = long_float(weight);
  return {static_cast<std::int64_t>(number.low), 0, number.exponent};
}

/// Where a level lies. Weights are in the walk's unit.
struct WeightedPlace {
  std::uint64_t low = 0;  // Of the ranks.
  std::uint64_t high = 0;
  double above = 0;  // The weight of all higher ranks.
  double part = 0;   // What of its own weight lies beyond the level.
};

/// Goes up through consecutive ranks and their weights, and notes where each level is reached.
class WeightWalk {
 public:
  /// The weights add up to `sum`, and what that lacks of `total` lies below them all. `levels`
  /// rise. The unit of the places is 2 to the `unit`.
  WeightWalk(const std::vector<double>& levels, const ExactTotal& sum, const ExactTotal& total,
             int unit)
      : levels_(levels), total_(total), below_(total), unit_(unit) {
    below_.add_scaled(sum, -1);
    aim();
  }

  /// Adds to the weight of the ranks at hand.
  void add(const Term& weight) {
    below_.add(weight);
    advance(std::ldexp(static_cast<double>(weight.value), weight.exponent - unit_));
  }

  /// Goes past the elements, unless a level may lie among them. Returns whether it has.
  template <class Elements>
  bool skip(const Elements& elements) {
    if (places.size() == levels_.size()) return true;
    double weight = 0;
    for (const auto& element : elements) weight += element.weight;
    const double step = std::ldexp(weight, -unit_);
    if (!(roughly_lacking_ > doubt_ + step * (1 + rough_error))) return false;
    for (const auto& element : elements) below_.add(term_of(element.weight));
    advance(step);
    return true;
  }

  /// Ends the ranks at hand, which have had weight. Returns whether a level lies among them.
  bool close(std::uint64_t low, std::uint64_t high) {
    const std::size_t before = places.size();
    while (places.size() < levels_.size() && !(roughly_lacking_ > doubt_)) {
      ExactTotal surplus = below_;
      surplus.add_scaled(goal_, -1);
      if (surplus.is_negative()) break;
      ExactTotal above = total_;
      above.add_scaled(below_, -1);
      // The surplus counts from half a gap below the level. A share that rounds to the level is it.
      const double gap = gap_below(levels_[places.size()]) * total_.nearest(-unit_);
      const double part = surplus.nearest(-unit_) - gap / 2;
      places.push_back({low, high, above.nearest(-unit_), part > gap / 2 ? part : 0});
      aim();
    }
    return places.size() != before;
  }

  std::vector<WeightedPlace> places;

 private:
  /// Far more than the rounding of millions of terms in double comes to.
  static constexpr double rough_error = 0x1p-28;

  void advance(double step) {
    roughly_lacking_ -= step;
    doubt_ += std::fabs(step) * rough_error;
  }

  /// Level 1 is the greatest element, however little it weighs.
  static double gap_below(double level) {
    return level == 1 ? 0 : level - std::nextafter(level, 0.0);
  }

  /// The goal is the least weight whose share rounds to the next level, so that 7 of 100 are 0.07.
  void aim() {
    if (places.size() == levels_.size()) return;
    const double level = levels_[places.size()];
    goal_ = {};
    goal_.add_scaled(total_, level);
    goal_.add_scaled(total_, -gap_below(level), -1);
    ExactTotal lacking = goal_;
    lacking.add_scaled(below_, -1);
    roughly_lacking_ = lacking.nearest(-unit_);
    doubt_ = std::fabs(roughly_lacking_) * rough_error + std::numeric_limits<double>::min();
  }

  const std::vector<double>& levels_;
  ExactTotal total_;
  ExactTotal below_;
  ExactTotal goal_;
  int unit_;
  double roughly_lacking_ = 0;  // It spares most ranks the exact comparison.
  double doubt_ = 0;
};

}  // namespace clfold::detail
