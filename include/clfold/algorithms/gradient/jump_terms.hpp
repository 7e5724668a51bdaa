// The derivative of a mean by a parameter that moves a jump, from central differences.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/gradient/jump_search.hpp"

namespace clfold::detail {

template <class T, class Source>
class JumpTerms {
 public:
  /// `result` has the derivatives along the paths. `epsilon` is that of the parameters' type.
  JumpTerms(Pilot<T, Source>& pilot, Differentiated<Estimate<T>>& result, double epsilon,
            const std::optional<Tolerance>& tolerance, bool has_discrete_draw)
      : pilot_(pilot),
        result_(result),
        search_(pilot, result.value, result.gradient.size(), result.jump_operations,
                has_discrete_draw),
        epsilon_(epsilon),
        tolerance_(tolerance) {}

  /// Replaces the derivatives by those of the `suspects` that move a jump.
  void add(const std::vector<Suspect>& suspects) {
    const std::vector<Suspect> movers = search_.among(suspects, most_movers + 1);
    if (movers.size() > most_movers) {
      refuse_jump(result_.jump_operations, movers[0].number,
                  {"as do more than ", most_movers, " others, each of which would need a run"});
    }
    for (const Suspect& mover : movers) {
      result_.gradient[mover.number] = derivative_by(mover);
      result_.differenced.push_back(mover.number);
    }
    std::sort(result_.differenced.begin(), result_.differenced.end());
  }

 private:
  using Differences = typename Pilot<T, Source>::Differences;

  static constexpr std::size_t most_movers = 256;
  static constexpr int most_rounds = 48;
  /// While the two difference quotients agree to so many standard errors, the bias of their
  /// extrapolation is a small part of one.
  static constexpr double allowed_bending = 3;
  /// In ulps of the parameter, so that adding a step rounds it by little.
  static constexpr double least_step = 256;

  /// A map is often singular where a parameter is 0, as a volatility is. So a step is at most this
  /// share of it, unless it would be so many times greater that 0 can be no special place.
  static constexpr double step_share = 1.0 / 6;
  static constexpr double far_beyond = 4;

  static double power_of_two(double x) { return std::ldexp(1.0, std::ilogb(x)); }

  double first_step(const Suspect& mover) {
    const double size = std::fabs(mover.value);
    const double step = balanced_step(mover);
    const double modest = power_of_two(size != 0 ? step_share * size : mover.shift);
    // A variate may change its method just here. All samples then jump, whatever the step.
    if (step == 0) return modest;
    return step < far_beyond * size ? std::min(step, modest) : step;
  }

  /// A step that moves the value by a set share of its variance, or of the most that this parameter
  /// can move it. The share falls as the fifth root of the samples, which balances bias and error.
  /// It is 0 if none is so small.
  double balanced_step(const Suspect& mover) {
    const auto fifth = static_cast<int>(std::bit_width(result_.value.count) / 5);
    const double share = std::min(std::ldexp(6.0, -fifth), 0.75);
    double wanted = share;
    double step = power_of_two(mover.shift);
    double move = search_.relative_move(mover, step);
    for (int round = 0; round < most_rounds && move < wanted / 2; ++round) {
      const double wider = search_.relative_move(mover, 2 * step);
      if (std::isnan(wider)) return step / 2;
      if (wider < 1.25 * move) wanted = share * move;
      if (wider < 1.25 * move) break;
      step *= 2;
      move = wider;
    }
    for (int round = 0; move > wanted; ++round) {
      step /= 2;
      if (round == most_rounds || !is_resolved(mover, step)) return 0;
      move = search_.relative_move(mover, step);
    }
    return step;
  }

  [[nodiscard]] bool is_resolved(const Suspect& mover, double step) const {
    return step >= least_step * epsilon_ * std::fabs(mover.value) &&
           step >= std::numeric_limits<float>::min();
  }

  static bool is_straight(const Differences& found) {
    return std::fabs(found[1].mean) <= allowed_bending * found[0].standard_error;
  }

  Estimate<T> derivative_by(const Suspect& mover) {
    std::vector<T> steps(result_.gradient.size());
    std::string why;
    double step = first_step(mover);
    for (int round = 0; round < most_rounds && is_resolved(mover, step); ++round, step /= 2) {
      steps[mover.number] = static_cast<T>(step);
      const auto per_unit = [&](Estimate<T> slope) {
        // If no sample has crossed the jump, the error is what one would have added.
        if (slope.standard_error == 0 && slope.mean == 0)
          slope.standard_error =
              static_cast<T>(search_.deviation() / static_cast<double>(slope.count));
        slope.mean /= steps[mover.number];
        slope.standard_error /= steps[mover.number];
        const bool is_met = tolerance_ && verdict(slope, *tolerance_, 0, 0) == StoppedBy::tolerance;
        slope.stopped_by = is_met ? result_.value.stopped_by : StoppedBy::count;
        return std::pair{slope, is_met};
      };
      const auto found =
          pilot_.differences(steps, result_.value.count, [&](const Differences& now) {
            return !tolerance_ || !is_straight(now) || per_unit(now[0]).second;
          });
      if (found && is_straight(*found)) return per_unit((*found)[0]).first;
      why = found ? "the mean itself jumps there"
                  : cat({"any shift of it fails: ", pilot_.obstacle()});
    }
    refuse_jump(result_.jump_operations, mover.number,
                {"but ", why.empty() ? "its type is too coarse for a difference" : why});
  }

  Pilot<T, Source>& pilot_;
  Differentiated<Estimate<T>>& result_;
  JumpSearch<T, Source> search_;
  double epsilon_;
  std::optional<Tolerance> tolerance_;
};

}  // namespace clfold::detail
