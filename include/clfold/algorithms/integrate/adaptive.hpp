// Adaptive integration in one dimension: from break to break, and for each member of a family.
//
// adaptive/driver.hpp launches the panels of many integrals at once, and adaptive/stages.hpp says
// what each of them does next. Most members of a family never get there, since a single launch of
// adaptive/lane_bisection.hpp settles them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/driver.hpp"
#include "clfold/algorithms/integrate/adaptive/family.hpp"
#include "clfold/core/memory.hpp"

namespace clfold::detail {

/// The panels on which some integrals have ended, for those of another integrand to start from.
template <class T>
struct Meshes {
  std::vector<Mesh<T>> each;          // For each member, piece and output.
  std::vector<std::size_t> followed;  // For each output of the other, one of the first.
};

/// The parameters of an integral that is of no family.
template <class T>
Array lone_member() {
  static constexpr T unused = 0;
  return {.type = type_of<T>, .size = 1, .host = &unused};
}

/// Those that have a width, in rising order.
template <class T>
std::vector<Interval<T>> pieces_of(const Breaks& breaks) {
  if (breaks.points.size() < 2)
    fail<InvalidArgument>(
        {"Breaks needs the two limits, but has ", breaks.points.size(), " points"});
  std::vector<T> edges;
  edges.reserve(breaks.points.size());
  for (const double point : breaks.points) edges.push_back(checked_limit<T>(point, true));
  const Interval<T> whole(edges.front(), edges.back());
  for (const T edge : edges) {
    if (edge >= whole.low && edge <= whole.high) continue;
    fail<InvalidArgument>({"the break ", decimal(edge), " lies outside the limits ",
                           decimal(edges.front()), " and ", decimal(edges.back())});
  }
  std::sort(edges.begin(), edges.end());
  std::vector<Interval<T>> pieces;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i - 1] != edges[i]) pieces.emplace_back(edges[i - 1], edges[i]).sign = whole.sign;
  }
  return pieces;
}

/// The integrals of one call. Each piece is an integral of its own, and all share their launches.
template <class T>
class Piecewise {
 public:
  Piecewise(Call& call, const LineIntegrand<T>& f, const Breaks& breaks, const Array& parameters,
            const Tolerance& tolerance, const Evaluations& evaluations)
      : driver_(call, f, parameters, checked_bounds(call, tolerance, evaluations, line_limits)),
        tolerance_(tolerance),
        members_(parameters.size),
        outputs_(f.outputs) {
    const std::vector<Interval<T>> pieces = pieces_of<T>(breaks);
    require_memory(members_,
                   std::max<std::uint64_t>(pieces.size(), 1) * outputs_ * sizeof(Integral<T>),
                   "members of a family");
    if (pieces.empty() || members_ == 0) return;
    const std::uint64_t integrals = pieces.size() * members_ * outputs_;
    call.begin_series(std::min(driver_.bounds.most, count_limit / integrals) * integrals);
    const bool is_cross_checked = driver_.affords_cross_check(pieces.size() * members_);
    problems_.reserve(pieces.size());
    for (const Interval<T>& piece : pieces)
      problems_.emplace_back(piece, driver_.bounds, is_cross_checked);
  }

  /// Fills the `meshes`, or starts from them if they say which to follow.
  std::vector<Integral<T>> integrate(Meshes<T>* meshes = nullptr) {
    if (problems_.empty()) return std::vector<Integral<T>>(members_ * outputs_);
    const std::size_t pieces = problems_.size();
    const Tolerance each{tolerance_.absolute / static_cast<double>(pieces), tolerance_.relative};
    std::vector<Integral<T>> parts(members_ * pieces * outputs_);
    std::vector<AdaptiveTask<T>> tasks;
    tasks.reserve(parts.size());
    for (std::size_t group = 0; group < members_ * pieces; ++group) {
      for (std::size_t output = 0; output < outputs_; ++output)
        tasks.push_back({&problems_[group % pieces], each, group / pieces, group, output});
    }
    if (meshes != nullptr) connect(*meshes, tasks);
    driver_.run(tasks, parts);
    if (pieces > 1) {
      driver_.run(tightened(tasks, parts), parts);
      parts = totals(parts);
    }
    driver_.call.end_series();
    return parts;
  }

  /// The same, but lets each lane try a member by itself first, where that is possible.
  std::vector<Integral<T>> integrate_family() {
    if (!suits_lanes() || outputs_ != 1) return integrate();
    std::vector<Integral<T>> results = integrate_members(driver_, problems_[0], tolerance_);
    driver_.call.end_series();
    return results;
  }

  /// Gives `take` each member with what a lane finds for its outputs, unless lanes would not settle
  /// any.
  bool try_in_lanes(const FunctionRef<void(std::size_t, std::span<const Integral<T>>)>& take) {
    const bool tries = suits_lanes() && !problems_[0].is_cross_checked;
    std::vector<Integral<T>> found(outputs_);
    const auto gather = [&](std::size_t member, const auto& fill) {
      for (std::size_t output = 0; output < outputs_; ++output) fill(output, found[output] = {});
      take(member, found);
    };
    if (tries) bisect_members(driver_, problems_[0], tolerance_, gather);
    if (!problems_.empty()) driver_.call.end_series();
    return tries;
  }

 private:
  /// A lane may stop after one panel.
  [[nodiscard]] bool suits_lanes() const {
    return problems_.size() == 1 && driver_.bounds.least <= Kronrod::points;
  }

  void connect(Meshes<T>& meshes, std::vector<AdaptiveTask<T>>& tasks) const {
    if (meshes.followed.empty()) meshes.each.resize(tasks.size());
    const std::size_t in_group = meshes.each.size() / (members_ * problems_.size());
    for (AdaptiveTask<T>& task : tasks) {
      if (meshes.followed.empty()) {
        task.last_mesh = &meshes.each[task.group * in_group + task.output];
      } else {
        task.first_mesh = &meshes.each[task.group * in_group + meshes.followed[task.output]];
      }
    }
  }

  /// The tasks that need another tolerance. Where pieces cancel, a relative one for each is too
  /// loose for their sum. Where one is tiny, it is needlessly strict. Either way, each then gets a
  /// share of what the sum allows.
  [[nodiscard]] std::vector<AdaptiveTask<T>> tightened(
      const std::vector<AdaptiveTask<T>>& tasks, const std::vector<Integral<T>>& parts) const {
    constexpr std::size_t margin = 2;           // The shares add up to half of what is allowed.
    constexpr std::uint64_t least_left = 1024;  // Evaluations, for a task to be run again.
    const std::vector<Integral<T>> sums = totals(parts);
    std::vector<AdaptiveTask<T>> again;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Integral<T>& sum = sums[tasks[i].member * outputs_ + tasks[i].output];
      if (sum.converged || tolerance_.relative == 0 || !std::isfinite(sum.value)) continue;
      const double share =
          allowed_error(tolerance_, sum.value) / static_cast<double>(margin * problems_.size());
      if ((parts[i].converged && parts[i].error <= share) ||
          driver_.bounds.most - parts[i].evaluations < least_left)
        continue;
      again.emplace_back(tasks[i]).tolerance = {.absolute = share};
    }
    return again;
  }

  [[nodiscard]] std::vector<Integral<T>> totals(const std::vector<Integral<T>>& parts) const {
    std::vector<Integral<T>> sums(members_ * outputs_);
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = total(&parts[i / outputs_ * problems_.size() * outputs_ + i % outputs_]);
    return sums;
  }

  /// Of one output, from its result on the `first` piece on.
  [[nodiscard]] Integral<T> total(const Integral<T>* first) const {
    double value = 0;
    double error = 0;
    std::uint64_t evaluations = 0;
    Shortfall worst = Shortfall::none;
    for (std::size_t piece = 0; piece < problems_.size(); ++piece) {
      const Integral<T>& part = first[piece * outputs_];
      value += part.value;
      error += part.error;
      evaluations += part.evaluations;
      if (!part.converged && (worst == Shortfall::none || worst == Shortfall::rounding))
        worst = part.shortfall;
    }
    Integral<T> sum = make_integral<T>(value, error, evaluations, tolerance_);
    if (std::isfinite(sum.value) && worst != Shortfall::none)
      sum.shortfall = sum.converged ? Shortfall::none : worst;
    if (worst != Shortfall::none && worst != Shortfall::rounding) fall_short(sum, worst);
    return sum;
  }

  AdaptiveDriver<T> driver_;
  Tolerance tolerance_;
  std::size_t members_;
  std::size_t outputs_;
  std::vector<AdaptiveProblem<T>> problems_;  // One for each piece.
};

template <class T>
std::vector<Integral<T>> integrate_adaptively(Call& call, const LineIntegrand<T>& f,
                                              const Breaks& breaks, const Tolerance& tolerance,
                                              const Evaluations& evaluations) {
  const Array member = lone_member<T>();
  return Piecewise<T>(call, f, breaks, member, tolerance, evaluations).integrate();
}

template <class T>
std::vector<Integral<T>> integrate_family(Call& call, const LineIntegrand<T>& f,
                                          const Breaks& breaks, const Array& parameters,
                                          const Tolerance& tolerance,
                                          const Evaluations& evaluations) {
  return Piecewise<T>(call, f, breaks, parameters, tolerance, evaluations).integrate_family();
}

#ifdef CLFOLD_COMPILING
template decltype(integrate_adaptively<float>) integrate_adaptively<float>;
template decltype(integrate_adaptively<double>) integrate_adaptively<double>;
template decltype(integrate_family<float>) integrate_family<float>;
template decltype(integrate_family<double>) integrate_family<double>;
#endif

}  // namespace clfold::detail
