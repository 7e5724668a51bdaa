// The course of one adaptive integral: a first attempt, probes for what that has missed, and a
// second attempt if they find something. A cheap integrand is then cross-checked, and corrected if
// need be. All on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/cross_check.hpp"
#include "clfold/algorithms/integrate/panels.hpp"
#include "clfold/algorithms/integrate/probes.hpp"

namespace clfold::detail {

/// What the integrals over one span have in common.
template <class T>
struct Brief {
  Span<T> span;
  std::vector<Chart<T>> first_charts;
  std::vector<Chart<T>> probe_charts;  // Also those of a second attempt.
  bool crosses_zero;                   // Inside one of the first charts.
  Tolerance tolerance;
  Evaluations evaluations;
  bool is_cross_checked;
  Mesh<T>*
      mesh;  // If given, the first integral leaves its panels here, and later ones start there.
};

template <class T>
Brief<T> brief_for(const Span<T>& span, const Tolerance& tolerance, const Evaluations& evaluations,
                   bool is_cross_checked, Mesh<T>* mesh = nullptr) {
  return {span,
          charts_of(span),
          charts_around_zero(span),
          span.surrounds_zero() && std::isfinite(span.finite_limit()),
          tolerance,
          evaluations,
          is_cross_checked,
          mesh};
}

template <class T>
class Search {
 public:
  /// `spent` evaluations count against the cap already. They leave at least one panel per chart.
  Search(const Brief<T>& brief, std::uint64_t spent)
      : brief_(&brief), panels_(opening(brief, spent)), spent_before_(spent) {}

  /// The pending ones are to be evaluated next. None is once the integral is finished.
  [[nodiscard]] const std::vector<Panel<T>>& panels() const {
    if (stage_ == Stage::cross_check) return check_.probes();
    return is_attempt() ? panels_.all() : probes_;
  }
  [[nodiscard]] const std::vector<Chart<T>>& charts() const {
    return is_attempt() || stage_ == Stage::cross_check ? panels_.charts() : brief_->probe_charts;
  }
  [[nodiscard]] const Integral<T>& result() const { return result_; }

  [[nodiscard]] Mesh<T> mesh() const {
    return {&panels_.charts() == &brief_->probe_charts, panels_.all()};
  }

  /// Has `fill(panel)` evaluate each pending panel, and plans the next round.
  template <class Fill>
  void advance(const Fill& fill) {
    if (is_attempt() && panels_.advance(fill, brief_->tolerance)) return;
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
    glance,
    survey,
    second_attempt,
    cross_check,
    correction,
    finished
  };

  static Panels<T> opening(const Brief<T>& brief, std::uint64_t spent) {
    const bool follows = brief.mesh != nullptr && !brief.mesh->panels.empty();
    const auto& charts =
        follows && brief.mesh->is_around_zero ? brief.probe_charts : brief.first_charts;
    const std::uint64_t left = brief.evaluations.most - spent;
    std::vector<Panel<T>> first = first_panels<T>(charts.size(), brief.evaluations.least, left);
    if (follows) first = brief.mesh->with(first, left / Kronrod::points);
    return {charts, std::move(first), spent, brief.evaluations.most};
  }

  void conclude(Stage stage, const std::vector<Panel<T>>& probes) {
    if (stage == Stage::first_attempt) after_first_attempt();
    if (stage == Stage::glance) after_glance(probes);
    if (stage == Stage::survey) after_survey(probes);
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
    return (brief_->evaluations.most - result_.evaluations) / Kronrod::points;
  }
  /// What probes may take. The rest is for what they find.
  [[nodiscard]] std::uint64_t spare_panels() const { return panels_left() / 2; }
  [[nodiscard]] const Chart<T>& chart(std::size_t index) const {
    return brief_->probe_charts[index];
  }

  void after_first_attempt() {
    result_ = panels_.result();
    // What looks like a divergence at a limit may be the flank of a peak that is nearer still.
    const bool is_steep = result_.shortfall == Shortfall::singularity;
    // Measured from a distant limit, x has too few digits for a narrow feature near 0.
    const bool is_blurred =
        brief_->crosses_zero &&
        (is_steep || (result_.shortfall == Shortfall::rounding &&
                      result_.error > panels_.magnitude() * (256 * epsilon<T>)));
    is_whole_ = result_.converged ? panels_.was_blind() : is_blurred;
    if (!result_.converged && !is_steep && !is_whole_) return;
    rays_.clear();
    for (std::size_t i = 0; i < brief_->probe_charts.size(); ++i) {
      if (is_steep && !is_whole_ && chart(i).is_tail) continue;
      rays_.push_back(is_whole_ ? Ray<T>{i} : ray_of(i, chart(i), panels_.all(), panels_.charts()));
    }
    // Whoever asks for so many evaluations fears a hidden feature, and a survey costs about as
    // many.
    const bool is_wary = brief_->evaluations.least >= 4096 && panels_left() >= 2048;
    if (is_whole_ || is_steep || is_wary) {
      start_survey();
      return;
    }
    // No more than the attempt itself has cost.
    const std::uint64_t budget = (result_.evaluations - spent_before_) / Kronrod::points;
    probes_ = glance(brief_->probe_charts, rays_, std::min(budget, panels_left()));
    stage_ = Stage::glance;
  }

  /// A probe goes where the sum does not need to, so one that is not finite is passed over.
  void after_glance(const std::vector<Panel<T>>& probes) {
    std::erase_if(rays_, [&](const Ray<T>& ray) {
      for (const Panel<T>& probe : probes) {
        if (probe.chart == ray.chart && probe.is_finite() &&
            ray.is_surprised_by(probe, result_.error)) {
          return false;
        }
      }
      return true;
    });
    start_survey();
  }

  void start_survey() {
    for (density_ = survey_density<T>; density_ > 0; density_ /= 2) {
      for (const Ray<T>& ray : rays_) survey(chart(ray.chart), ray, density_, probes_);
      if (probes_.size() <= spare_panels()) {
        stage_ = Stage::survey;
        return;
      }
      probes_.clear();
    }
    give_up();
  }

  void after_survey(const std::vector<Panel<T>>& probes) {
    double magnitude = 0;
    bool is_spoilt = false;
    for (const Panel<T>& probe : probes) {
      magnitude += probe.is_finite() ? probe.estimate.magnitude : 0;
      is_spoilt = is_spoilt || (!probe.is_finite() && probe.high <= 2 * probe.low);
    }
    const double small =
        std::max<double>(magnitude * (1024 * epsilon<T>), is_whole_ ? 0 : result_.error);
    std::vector<Panel<T>> marks;
    for (std::size_t first = 0, end = 0; first < probes.size(); first = end) {
      while (end < probes.size() && probes[end].chart == probes[first].chart) ++end;
      const std::span<const Panel<T>> ray(&probes[first], end - first);
      if (!is_whole_ && !chart(ray[0].chart).is_tail && is_noise(ray, density_)) continue;
      mark(ray, is_whole_, small, marks);
    }
    if (!marks.empty()) {
      start_second_attempt(std::move(marks));
      return;
    }
    // Without a value that has died away, nothing excuses a NaN.
    bool has_number = false;
    for (const Panel<T>& panel : panels_.all()) {
      has_number = has_number || panel.landmarks.loss < Loss<T>::to_nan;
    }
    if (panels_.magnitude() == 0 && (is_spoilt || !has_number)) {
      result_ = judged<T>(std::numeric_limits<double>::quiet_NaN(), 0, result_.evaluations, {});
    }
  }

  void start_second_attempt(std::vector<Panel<T>> marks) {
    const std::vector<Chart<T>>& charts = brief_->probe_charts;
    // What the first attempt has found must not be lost.
    for (const Panel<T>& panel : panels_.all()) {
      if (!(panel.estimate.magnitude > panels_.magnitude() / 1024)) continue;
      for (std::size_t i = 0; i < charts.size(); ++i) {
        const Panel<T> place = carried(panel, panels_.charts()[panel.chart], charts[i], i);
        if (place.width() > 0) marks.push_back(place);
      }
    }
    const std::uint64_t most = brief_->evaluations.most;
    std::vector<Panel<T>> parts;
    for (const Panel<T>& panel : first_panels<T>(charts.size(), 0, most)) {
      refine(panel, charts[panel.chart], marks, parts);
    }
    if (parts.size() > panels_left()) {
      give_up();
      return;
    }
    panels_ = Panels<T>(charts, std::move(parts), result_.evaluations, most);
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
    check_ = {panels_.charts(), panels_.all(), has_zero_inside_chart(), spare_panels()};
    stage_ = Stage::cross_check;
  }

  [[nodiscard]] bool has_zero_inside_chart() const {
    return brief_->crosses_zero && &panels_.charts() == &brief_->first_charts;
  }

  /// A correction keeps the panels, and splits those to which the probes object.
  void after_cross_check() {
    const auto marks = std::exchange(check_, {}).objections(panels_.all(), result_.error);
    std::vector<Panel<T>> parts;
    for (const Panel<T>& panel : panels_.all())
      refine(panel, panels_.charts()[panel.chart], marks, parts);
    if (count_pending(parts) == 0) return;
    if (count_pending(parts) > panels_left()) {
      give_up();
      return;
    }
    uncorrected_ = std::exchange(panels_, {panels_.charts(), std::move(parts), result_.evaluations,
                                           brief_->evaluations.most});
    stage_ = Stage::correction;
  }

  void after_correction() {
    result_.evaluations = panels_.result().evaluations;
    if (!contradicts(panels_.result(), result_, brief_->tolerance)) {
      panels_ = std::move(*uncorrected_);  // NOLINT(bugprone-unchecked-optional-access): set above.
      return;
    }
    result_ = panels_.result();
    // What has been found may need the charts around 0.
    if (!result_.converged && has_zero_inside_chart()) after_first_attempt();
  }

  void give_up() {
    if (result_.converged) fall_short(result_, Shortfall::evaluations);
  }

  const Brief<T>* brief_;
  Panels<T> panels_;
  std::uint64_t spent_before_;
  Stage stage_ = Stage::first_attempt;
  std::vector<Ray<T>> rays_;
  std::vector<Panel<T>> probes_;
  bool is_whole_ = false;  // Whether the rays are whole charts.
  int density_ = 0;
  bool awaits_check_ = brief_->is_cross_checked;
  CrossCheck<T> check_;
  std::optional<Panels<T>> uncorrected_;
  Integral<T> result_;
};

}  // namespace clfold::detail
