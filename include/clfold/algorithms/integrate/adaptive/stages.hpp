// The stages of one adaptive integral: a first attempt, probes for what that has missed, and a
// second attempt if they find something. A cheap integrand is then cross-checked, and corrected if
// need be. All on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/cross_check.hpp"
#include "clfold/algorithms/integrate/adaptive/probes.hpp"
#include "clfold/algorithms/integrate/adaptive/subdivision.hpp"

namespace clfold::detail {

/// What the integrals over one interval have in common.
template <class T>
struct AdaptiveProblem {
  AdaptiveProblem(const Interval<T>& limits, const Evaluations& bounds, bool has_cross_check)
      : interval(limits),
        first_substitutions(substitutions_for(limits)),
        probe_substitutions(substitutions_around_zero(limits)),
        crosses_zero(limits.surrounds_zero() && !limits.is_whole_line()),
        evaluations(bounds),
        is_cross_checked(has_cross_check) {}

  Interval<T> interval;
  std::array<T, 2> outermost{interval.least(), interval.greatest()};  // Places for a node.
  std::vector<Substitution<T>> first_substitutions;
  std::vector<Substitution<T>> probe_substitutions;  // Also those of a second attempt.
  bool crosses_zero;                                 // Inside one of the first substitutions.
  Evaluations evaluations;
  bool is_cross_checked;
};

template <class T>
class AdaptiveIntegral {
 public:
  /// `spent` evaluations count against the cap already. They leave at least one panel per
  /// substitution. It starts from the `mesh`, if there is one.
  AdaptiveIntegral(const AdaptiveProblem<T>& problem, const Tolerance& tolerance,
                   std::uint64_t spent, const Mesh<T>* mesh)
      : problem_(&problem),
        tolerance_(tolerance),
        panels_(first_subdivision(problem, spent, mesh)),
        spent_before_(spent) {}

  /// The pending ones are to be evaluated next. None is once the integral is finished.
  [[nodiscard]] const std::vector<Panel<T>>& panels() const {
    if (stage_ == Stage::cross_check) return check_.probes();
    return is_attempt() ? panels_.all() : probes_;
  }
  [[nodiscard]] const std::vector<Substitution<T>>& substitutions() const {
    return is_attempt() || stage_ == Stage::cross_check ? panels_.substitutions()
                                                        : problem_->probe_substitutions;
  }
  [[nodiscard]] const Integral<T>& result() const { return result_; }

  [[nodiscard]] Mesh<T> mesh() const {
    return {&panels_.substitutions() == &problem_->probe_substitutions, panels_.all()};
  }

  /// Has `fill(panel)` evaluate each pending panel, and plans the next round.
  template <class Fill>
  void advance(const Fill& fill) {
    if (is_attempt() && panels_.advance(fill, tolerance_)) return;
    if (stage_ == Stage::cross_check) {
      result_.evaluations += check_.pending() * Kronrod::points;
      check_.advance(fill, result_.error, spare_panels());
      if (check_.pending() != 0) return;
    }
    for (Panel<T>& probe : probes_) fill(probe);
    result_.evaluations += probes_.size() * Kronrod::points;
    do {
      conclude(std::exchange(stage_, Stage::finished), std::exchange(probes_, {}));
    } while (stage_ != Stage::finished && count_pending(panels()) == 0);
  }

 private:
  enum class Stage {
    first_attempt,
    coarse_probes,
    dense_probes,
    second_attempt,
    cross_check,
    correction,
    finished
  };

  static Subdivision<T> first_subdivision(const AdaptiveProblem<T>& problem, std::uint64_t spent,
                                          const Mesh<T>* mesh) {
    const bool follows = mesh != nullptr && !mesh->panels.empty();
    const auto& substitutions =
        follows && mesh->is_around_zero ? problem.probe_substitutions : problem.first_substitutions;
    const std::uint64_t left = problem.evaluations.most - spent;
    std::vector<Panel<T>> first =
        first_panels<T>(substitutions.size(), problem.evaluations.least, left);
    if (follows) first = mesh->with(first, left / Kronrod::points);
    return {substitutions, std::move(first), spent, problem.evaluations.most};
  }

  void conclude(Stage stage, const std::vector<Panel<T>>& probes) {
    if (stage == Stage::first_attempt) after_first_attempt();
    if (stage == Stage::coarse_probes) after_coarse_probes(probes);
    if (stage == Stage::dense_probes) after_dense_probes(probes);
    if (stage == Stage::second_attempt) after_second_attempt();
    if (stage == Stage::cross_check) after_cross_check();
    if (stage == Stage::correction) after_correction();
    if (stage_ == Stage::finished && std::exchange(awaits_check_, false)) start_cross_check();
  }

  [[nodiscard]] bool is_attempt() const {
    return stage_ == Stage::first_attempt || stage_ == Stage::second_attempt ||
           stage_ == Stage::correction;
  }
  [[nodiscard]] std::uint64_t panels_left() const {
    return (problem_->evaluations.most - result_.evaluations) / Kronrod::points;
  }
  /// What probes may take. The rest is for what they find.
  [[nodiscard]] std::uint64_t spare_panels() const { return panels_left() / 2; }
  [[nodiscard]] const Substitution<T>& substitution(std::size_t index) const {
    return problem_->probe_substitutions[index];
  }

  void after_first_attempt() {
    result_ = panels_.result();
    // What looks like a divergence at a limit may be the flank of a peak that is nearer still.
    const bool is_steep = result_.shortfall == Shortfall::singularity;
    // Measured from a distant limit, x has too few digits for a narrow feature near 0.
    const bool lacks_digits =
        problem_->crosses_zero &&
        (is_steep || (result_.shortfall == Shortfall::rounding &&
                      result_.error > panels_.magnitude() * excessive_roundoff<T>));
    is_whole_ = result_.converged ? panels_.was_undersampled() : lacks_digits;
    if (!result_.converged && !is_steep && !is_whole_) return;
    regions_.clear();
    for (std::size_t i = 0; i < problem_->probe_substitutions.size(); ++i) {
      if (is_steep && !is_whole_ && substitution(i).is_tail) continue;
      regions_.push_back(
          is_whole_ ? EndRegion<T>{i}
                    : end_region_of(i, substitution(i), panels_.all(), panels_.substitutions()));
    }
    // Whoever asks for so many evaluations fears a hidden feature, and dense probes cost about as
    // many. The cap must leave ample room for them.
    constexpr std::uint64_t wary_least = 4096;
    constexpr std::uint64_t ample_panels = 2048;
    const bool is_wary = problem_->evaluations.least >= wary_least && panels_left() >= ample_panels;
    if (is_whole_ || is_steep || is_wary) {
      start_dense_probes();
      return;
    }
    // No more than the attempt itself has cost.
    const std::uint64_t budget = (result_.evaluations - spent_before_) / Kronrod::points;
    probes_ =
        coarse_probes(problem_->probe_substitutions, regions_, std::min(budget, panels_left()));
    stage_ = Stage::coarse_probes;
  }

  /// A probe goes where the sum does not need to, so one that is not finite is passed over.
  void after_coarse_probes(const std::vector<Panel<T>>& probes) {
    std::erase_if(regions_, [&](const EndRegion<T>& region) {
      for (const Panel<T>& probe : probes) {
        if (probe.substitution == region.substitution && probe.is_finite() &&
            region.is_contradicted_by(probe, result_.error)) {
          return false;
        }
      }
      return true;
    });
    start_dense_probes();
  }

  void start_dense_probes() {
    for (density_ = probe_density<T>; density_ > 0; density_ /= 2) {
      for (const EndRegion<T>& region : regions_)
        add_dense_probes(substitution(region.substitution), region, density_, probes_);
      if (probes_.size() <= spare_panels()) {
        stage_ = Stage::dense_probes;
        return;
      }
      probes_.clear();
    }
    give_up();
  }

  void after_dense_probes(const std::vector<Panel<T>>& probes) {
    double magnitude = 0;
    bool has_bad_value = false;
    for (const Panel<T>& probe : probes) {
      magnitude += probe.is_finite() ? probe.estimate.magnitude : 0;
      has_bad_value = has_bad_value || (!probe.is_finite() && !is_wide(probe));
    }
    constexpr T negligible_share = 1024 * epsilon<T>;  // Of the magnitude, for a probe's error.
    const double small =
        std::max<double>(magnitude * negligible_share, is_whole_ ? 0 : result_.error);
    std::vector<Panel<T>> marks;
    for (std::size_t first = 0, end = 0; first < probes.size(); first = end) {
      while (end < probes.size() && probes[end].substitution == probes[first].substitution) ++end;
      const std::span<const Panel<T>> region(&probes[first], end - first);
      if (!is_whole_ && !substitution(region[0].substitution).is_tail &&
          is_roundoff(region, density_))
        continue;
      mark(region, is_whole_, small, marks);
    }
    if (!marks.empty()) {
      start_second_attempt(std::move(marks));
      return;
    }
    // Without a value that has died away, nothing excuses a NaN.
    bool has_number = false;
    for (const Panel<T>& panel : panels_.all()) {
      has_number = has_number || panel.extremes.overflow < OverflowWeight<T>::to_nan;
    }
    if (panels_.magnitude() == 0 && (has_bad_value || !has_number)) {
      result_ =
          make_integral<T>(std::numeric_limits<double>::quiet_NaN(), 0, result_.evaluations, {});
    }
  }

  void start_second_attempt(std::vector<Panel<T>> marks) {
    const std::vector<Substitution<T>>& substitutions = problem_->probe_substitutions;
    // What the first attempt has found must not be lost.
    constexpr double least_kept_share = 1.0 / 1024;  // Of the magnitude.
    for (const Panel<T>& panel : panels_.all()) {
      if (!(panel.estimate.magnitude > panels_.magnitude() * least_kept_share)) continue;
      for (std::size_t i = 0; i < substitutions.size(); ++i) {
        const Panel<T> place =
            mapped(panel, panels_.substitutions()[panel.substitution], substitutions[i], i);
        if (place.width() > 0) marks.push_back(place);
      }
    }
    const std::uint64_t most = problem_->evaluations.most;
    std::vector<Panel<T>> parts;
    for (const Panel<T>& panel : first_panels<T>(substitutions.size(), 0, most)) {
      refine(panel, substitutions[panel.substitution], marks, parts);
    }
    if (parts.size() > panels_left()) {
      give_up();
      return;
    }
    panels_ = Subdivision<T>(substitutions, std::move(parts), result_.evaluations, most);
    stage_ = Stage::second_attempt;
  }

  /// A first result stands if the second only confirms it.
  void after_second_attempt() {
    const Integral<T>& second = panels_.result();
    const bool confirms = result_.converged && second.converged &&
                          std::fabs(second.value - result_.value) + second.error <= result_.error;
    if (!confirms) result_ = second;
    result_.evaluations = second.evaluations;
  }

  void start_cross_check() {
    if (!result_.converged) return;
    check_ = {panels_.substitutions(), panels_.all(), has_zero_inside_substitution(),
              spare_panels()};
    stage_ = Stage::cross_check;
  }

  [[nodiscard]] bool has_zero_inside_substitution() const {
    return problem_->crosses_zero && &panels_.substitutions() == &problem_->first_substitutions;
  }

  /// A correction keeps the panels, and splits those with which the probes disagree.
  void after_cross_check() {
    const auto marks = std::exchange(check_, {}).disagreements(panels_.all(), result_.error);
    std::vector<Panel<T>> parts;
    for (const Panel<T>& panel : panels_.all())
      refine(panel, panels_.substitutions()[panel.substitution], marks, parts);
    if (count_pending(parts) == 0) return;
    if (count_pending(parts) > panels_left()) {
      give_up();
      return;
    }
    uncorrected_ = std::exchange(panels_, {panels_.substitutions(), std::move(parts),
                                           result_.evaluations, problem_->evaluations.most});
    stage_ = Stage::correction;
  }

  void after_correction() {
    result_.evaluations = panels_.result().evaluations;
    if (!contradicts(panels_.result(), result_, tolerance_)) {
      panels_ = std::move(*uncorrected_);  // NOLINT(bugprone-unchecked-optional-access): set above.
      return;
    }
    result_ = panels_.result();
    // What has been found may need the substitutions around 0.
    if (!result_.converged && has_zero_inside_substitution()) after_first_attempt();
  }

  void give_up() {
    if (result_.converged) fall_short(result_, Shortfall::evaluations);
  }

  const AdaptiveProblem<T>* problem_;
  Tolerance tolerance_;
  Subdivision<T> panels_;
  std::uint64_t spent_before_;
  Stage stage_ = Stage::first_attempt;
  std::vector<EndRegion<T>> regions_;
  std::vector<Panel<T>> probes_;
  bool is_whole_ = false;  // Whether the regions are whole substitutions.
  int density_ = 0;
  bool awaits_check_ = problem_->is_cross_checked;
  CrossCheck<T> check_;
  std::optional<Subdivision<T>> uncorrected_;
  Integral<T> result_;
};

}  // namespace clfold::detail
