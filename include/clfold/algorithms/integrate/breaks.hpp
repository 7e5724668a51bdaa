// An integral in pieces, which end at places that the user knows to be trouble.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <span>
#include <vector>

#include "clfold/algorithms/integrate/adaptive.hpp"

namespace clfold {

/// The limits of an integral, first and last, and between them its kinks, jumps, singularities and
/// peaks, in any order.
struct Breaks {
  Breaks(std::initializer_list<double> given) : points(given) {}

  template <detail::Contiguous Range>
    requires Scalar<detail::ElementOf<Range>>
  explicit Breaks(const Range& given)
      : points(detail::data_of(given), detail::data_of(given) + detail::count_of(given)) {}

  std::vector<double> points;
};

namespace detail {

/// Those that have a width, in rising order.
template <class T>
std::vector<Span<T>> pieces_of(const Breaks& breaks) {
  if (breaks.points.size() < 2)
    fail<InvalidArgument>(
        {"Breaks needs the two limits, but has ", breaks.points.size(), " points"});
  std::vector<T> edges;
  edges.reserve(breaks.points.size());
  for (const double point : breaks.points) edges.push_back(checked_limit<T>(point, true));
  const Span<T> whole(edges.front(), edges.back());
  for (const T edge : edges) {
    if (edge >= whole.low && edge <= whole.high) continue;
    fail<InvalidArgument>({"the break ", decimal(edge), " lies outside the limits ",
                           decimal(edges.front()), " and ", decimal(edges.back())});
  }
  std::sort(edges.data(), edges.data() + edges.size());
  std::vector<Span<T>> pieces;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i - 1] != edges[i]) pieces.emplace_back(edges[i - 1], edges[i]).sign = whole.sign;
  }
  return pieces;
}

/// Each piece is an integral of its own, and all share their launches.
template <class T, class P, class Integrand>
class Piecewise {
  using Method = Adaptive<T, P, Integrand>;
  using Results = typename Method::Results;

 public:
  /// With `meshes`, the first call leaves its panels there, and later ones start from them.
  Piecewise(Adaptive<T, P, Integrand>& method, const std::vector<Span<T>>& pieces,
            const Tolerance& tolerance, const Evaluations& bounds, bool is_cross_checked,
            std::vector<Mesh<T>>* meshes)
      : method_(method), tolerance_(tolerance) {
    if (meshes != nullptr) meshes->resize(pieces.size());
    const Tolerance each{tolerance.absolute / static_cast<double>(pieces.size()),
                         tolerance.relative};
    for (const Span<T>& piece : pieces) {
      briefs_.push_back(brief_for(piece, each, bounds, is_cross_checked,
                                  meshes != nullptr ? &(*meshes)[briefs_.size()] : nullptr));
    }
  }

  std::vector<Results> integrate(std::span<const P> parameters) {
    const std::size_t pieces = briefs_.size();
    std::vector<Results> parts(parameters.size() * pieces);
    std::vector<typename Method::Task> tasks;
    tasks.reserve(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i)
      tasks.emplace_back(briefs_[i % pieces], parameters[i / pieces], parts[i]);
    method_.subdivide(tasks);
    if (pieces == 1) return parts;

    std::deque<Brief<T>> stricter;
    std::vector<typename Method::Task> again;
    for (std::size_t first = 0; first < parts.size(); first += pieces)
      tighten(std::span(&tasks[first], pieces), totals(&parts[first]), stricter, again);
    method_.subdivide(again);
    std::vector<Results> all;
    for (std::size_t first = 0; first < parts.size(); first += pieces)
      all.push_back(totals(&parts[first]));
    return all;
  }

 private:
  /// Where pieces cancel, a relative tolerance for each is too loose for their sum. Where one is
  /// tiny, it is needlessly strict. Either way, each then gets a share of what the sum allows.
  void tighten(std::span<typename Method::Task> tasks, const Results& sums,
               std::deque<Brief<T>>& stricter, std::vector<typename Method::Task>& again) const {
    for (typename Method::Task task : tasks) {
      bool is_needed = false;
      for (std::size_t k = 0; k < sums.size(); ++k) {
        const Brief<T>& brief = *std::exchange(task.briefs[k], nullptr);
        const Integral<T>& part = (*task.results)[k];
        const double share =
            allowed_error(tolerance_, sums[k].value) / static_cast<double>(2 * tasks.size());
        if (sums[k].converged || tolerance_.relative == 0 || !std::isfinite(sums[k].value) ||
            (part.converged && part.error <= share) ||
            brief.evaluations.most - part.evaluations < 1024)
          continue;
        task.briefs[k] = &stricter.emplace_back(brief);
        stricter.back().tolerance = {.absolute = share};
        is_needed = true;
      }
      if (is_needed) again.push_back(task);
    }
  }

  [[nodiscard]] Results totals(const Results* parts) const {
    return array_of<std::tuple_size_v<Results>>([&](std::size_t k) {
      double value = 0;
      double error = 0;
      std::uint64_t evaluations = 0;
      Shortfall worst = Shortfall::none;
      for (const Results& results : std::span(parts, briefs_.size())) {
        const Integral<T>& part = results[k];
        value += part.value;
        error += part.error;
        evaluations += part.evaluations;
        if (!part.converged && (worst == Shortfall::none || worst == Shortfall::rounding))
          worst = part.shortfall;
      }
      Integral<T> sum = judged<T>(value, error, evaluations, tolerance_);
      if (std::isfinite(sum.value) && worst != Shortfall::none)
        sum.shortfall = sum.converged ? Shortfall::none : worst;
      if (worst != Shortfall::none && worst != Shortfall::rounding) fall_short(sum, worst);
      return sum;
    });
  }

  Method& method_;
  Tolerance tolerance_;
  std::vector<Brief<T>> briefs_;
};

}  // namespace detail
}  // namespace clfold
