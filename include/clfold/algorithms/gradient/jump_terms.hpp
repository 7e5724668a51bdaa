// The derivative of a mean by a parameter that moves a jump, from central differences.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "clfold/algorithms/gradient/jump_search.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

template <class T>
class JumpTerms {
 public:
  using Candidate = typename JumpSearch<T>::Candidate;

  /// `result` has the derivatives along the paths. `epsilon` is that of the parameters' type.
  JumpTerms(Pilot<T>& pilot, Differentiated<Estimate<T>>& result, double epsilon,
            const std::optional<Tolerance>& tolerance, bool has_discrete_draw)
      : pilot_(pilot),
        result_(result),
        search_(pilot, result.value, result.gradient.size(), result.jump_operations,
                has_discrete_draw),
        epsilon_(epsilon),
        tolerance_(tolerance) {}

  /// Replaces the derivatives by those of the `candidates` that move a jump.
  void add(const std::vector<Candidate>& candidates) {
    const std::vector<Candidate> jumping = search_.among(candidates, most_jumping + 1);
    if (jumping.size() > most_jumping) {
      refuse_jump(result_.jump_operations, jumping[0].number,
                  {"as do more than ", most_jumping, " others, each of which would need a run"});
    }
    for (const Candidate& parameter : jumping) {
      result_.gradient[parameter.number] = derivative_by(parameter);
      result_.differenced.push_back(parameter.number);
    }
    std::sort(result_.differenced.begin(), result_.differenced.end());
  }

 private:
  using Differences = std::vector<Estimate<T>>;  // See `central_differences`.

  static constexpr std::size_t most_jumping = 256;  // Each needs a run of its own.
  static constexpr int most_rounds =
      48;  // Of halving or doubling a step: nearly all digits of a double.
  /// While the two difference quotients agree to so many standard errors, the bias of their
  /// extrapolation is a small part of one.
  static constexpr double allowed_bending = 3;
  /// In ulps of the parameter, so that adding a step rounds it by little.
  static constexpr double least_step = 256;

  /// A map is often singular where a parameter is 0, as a volatility is. So a step is at most this
  /// share of it, unless it would be so many times greater that 0 can be no special place.
  static constexpr double step_share = 1.0 / 6;
  static constexpr double far_beyond = 4;

  /// The share of the variance that a step moves is this over the fifth root of the samples, and
  /// with few samples no more than `most_share`.
  static constexpr double share_scale = 6;
  static constexpr double most_share = 0.75;
  /// A jump's move doubles with the step. One that grows by less than this has levelled off.
  static constexpr double least_growth = 1.25;

  static double power_of_two(double x) { return std::ldexp(1.0, std::ilogb(x)); }

  double first_step(const Candidate& parameter) {
    const double size = std::fabs(parameter.value);
    const double step = balanced_step(parameter);
    const double modest = power_of_two(size != 0 ? step_share * size : parameter.shift);
    // A variate may change its method just here. All samples then jump, whatever the step.
    if (step == 0) return modest;
    return step < far_beyond * size ? std::min(step, modest) : step;
  }

  /// A step that moves the value by a set share of its variance, or of the most that this parameter
  /// can move it. The share falls as the fifth root of the samples, which balances bias and error.
  /// It is 0 if none is so small.
  double balanced_step(const Candidate& parameter) {
    const auto fifth = static_cast<int>(std::bit_width(result_.value.count) / 5);
    const double share = std::min(std::ldexp(share_scale, -fifth), most_share);
    double wanted = share;
    double step = power_of_two(parameter.shift);
    double move = search_.relative_move(parameter, step);
    for (int round = 0; round < most_rounds && move < wanted / 2; ++round) {
      const double wider = search_.relative_move(parameter, 2 * step);
      if (std::isnan(wider)) return step / 2;
      if (wider < least_growth * move) {
        wanted = share * move;
        break;
      }
      step *= 2;
      move = wider;
    }
    for (int round = 0; move > wanted; ++round) {
      step /= 2;
      if (round == most_rounds || !is_resolved(parameter, step)) return 0;
      move = search_.relative_move(parameter, step);
    }
    return step;
  }

  [[nodiscard]] bool is_resolved(const Candidate& parameter, double step) const {
    return step >= least_step * epsilon_ * std::fabs(parameter.value) &&
           step >= std::numeric_limits<float>::min();
  }

  static bool is_straight(const Differences& found) {
    return std::fabs(found[1].mean) <= allowed_bending * found[0].standard_error;
  }

  Estimate<T> derivative_by(const Candidate& parameter) {
    std::vector<T> steps(result_.gradient.size());
    std::string why;
    double step = first_step(parameter);
    for (int round = 0; round < most_rounds && is_resolved(parameter, step); ++round, step /= 2) {
      steps[parameter.number] = static_cast<T>(step);
      const auto per_unit = [&](Estimate<T> slope) {
        // If no sample has crossed the jump, the error is what one would have added.
        if (slope.standard_error == 0 && slope.mean == 0)
          slope.standard_error =
              static_cast<T>(search_.deviation() / static_cast<double>(slope.count));
        slope.mean /= steps[parameter.number];
        slope.standard_error /= steps[parameter.number];
        const bool is_met = tolerance_ && meets(slope, *tolerance_);
        slope.stopped_by = is_met ? result_.value.stopped_by : StoppedBy::count;
        return std::pair{slope, is_met};
      };
      const auto found =
          pilot_.differences(steps, result_.value.count, [&](const Differences& now) {
            return !tolerance_ || !is_straight(now) || per_unit(now[0]).second;
          });
      if (!found.empty() && is_straight(found)) return per_unit(found[0]).first;
      why = !found.empty() ? "the mean itself jumps there"
                           : cat({"any shift of it fails: ", pilot_.obstacle()});
    }
    refuse_jump(result_.jump_operations, parameter.number,
                {"but ", why.empty() ? "its type is too coarse for a difference" : why});
  }

  Pilot<T>& pilot_;
  Differentiated<Estimate<T>>& result_;
  JumpSearch<T> search_;
  double epsilon_;
  std::optional<Tolerance> tolerance_;
};

/// Completes the `result` of an `output`, which has the derivatives along the paths.
template <class T>
void add_jump_terms(Call& call, ParametricSource<T>& source, std::size_t output,
                    Differentiated<Estimate<T>>& result,
                    const std::optional<Tolerance>& tolerance) {
  const GradientParameters<T>& parameters = source.parameters();
  const Jumps& jumps = parameters.jumps[output];
  if (!may_add(jumps) || !is_finite(result.value)) return;
  std::vector<typename JumpSearch<T>::Candidate> candidates;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const double slope = result.gradient[k].mean;
    const double error = result.gradient[k].standard_error;
    const auto count = static_cast<double>(result.value.count);
    const double rate = std::max(std::fabs(slope), error * square_root(count));
    if (parameters.reads(k)) candidates.push_back({k, parameters.value(k), slope, error, rate});
  }
  const auto trace = [&](const Position& position, NodeId opening) {
    return output_at(source.element(position, opening, no_node), output);
  };
  const ShiftedMap<T> map(trace, source.count, source.replicates);
  Pilot<T> pilot(call, map);
  name_jumps(result, jumps, true);
  JumpTerms<T>(pilot, result, parameters.epsilon(), tolerance, jumps.draw != nullptr)
      .add(candidates);
  name_jumps(result, jumps, !result.differenced.empty());
}

}  // namespace clfold::detail
