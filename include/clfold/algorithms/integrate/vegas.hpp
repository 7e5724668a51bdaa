// Adaptive importance sampling with adaptive stratification, after Lepage's VEGAS+.
//
// Each iteration sums the integrand on new points. It then goes over some of them again with a
// tally, from which the next iteration's grid and strata follow. While few points carry the sum,
// the training follows a root of the integrand, whose peaks are wider. So it finds all that the
// points touch, and not only the one that they came nearest.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/inspection.hpp"
#include "clfold/algorithms/integrate/vegas/history.hpp"
#include "clfold/algorithms/integrate/vegas/sampler.hpp"
#include "clfold/algorithms/integrate/vegas/schedule.hpp"
#include "clfold/algorithms/tally.hpp"

namespace clfold::detail {

/// The source whose map receives the `Position` itself.
struct Positions : SourceBase {
  std::uint64_t count;

  [[nodiscard]] std::uint64_t size() const { return count; }
  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    return use(position);
  }
};

template <class T>
class VegasRun {
 public:
  VegasRun(Call& call, const BoxIntegrand<T>& f, const BoxMap<T>& box, std::uint64_t seed,
           const Tolerance& tolerance, const Evaluations& bounds)
      : call_(call),
        f_(f),
        box_(box),
        seed_(seed),
        tolerance_(tolerance),
        bounds_(bounds),
        schedule_(bounds),
        grid_(box.size()),
        outputs_(f.outputs) {}

  std::vector<Integral<T>> integrate() {
    call_.begin_series(bounds_.most);
    if (box_.is_finite()) find_floors();
    for (std::uint64_t iteration = 0, size = schedule_.first_size(); size != 0; ++iteration) {
      const VegasSampler<T> sampler(box_, grid_, strata_, seed_, iteration);
      const IterationSummary summary = iterate(sampler, size);
      if (schedule_.may_stop_after(summary)) break;
      size = prepare_next(sampler, summary);
    }
    call_.end_series();
    std::vector<Integral<T>> results;
    for (const Output& output : outputs_) {
      Integral<T>& result = results.emplace_back(output.history.result());
      result.evaluations = evaluations_;
      if (result.converged && evaluations_ < bounds_.least)
        fall_short(result, Shortfall::evaluations);
    }
    return results;
  }

 private:
  struct Output {
    T floor = 0;           // Which is integrated apart.
    T scale = 1;           // Makes its share of the training like that of the others.
    double magnitude = 0;  // The mean of |f - floor| in the last iteration.
    VegasHistory<T> history;
  };

  struct Sample {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    std::vector<Value<T>> y;
    Value<T> size;  // Of all outputs, each in its own scale.
    typename VegasSampler<T>::Weights weights;
  };

  /// Of a private array with an element for each axis.
  [[nodiscard]] std::size_t array_size() const {
    constexpr std::size_t least = 8;
    return std::bit_ceil(std::max(box_.size(), least));
  }

  Sample evaluate(const VegasSampler<T>& sampler, const Position& position, std::uint64_t earlier,
                  const FunctionRef<void(const Word&, const Word&)>& note) {
    PrivateArray<T> x(FixedSize{array_size()});
    const auto weights = sampler.place(position, earlier, x, note);
    const auto coordinate = [&](const Word& axis) { return x[axis]; };
    auto [y, dependences] = inspect(f_, position, BoxPoint<T>(box_.size(), coordinate));
    dependences_ = dependences;
    Value<T> size = constant(0);
    for (std::size_t k = 0; k < y.size(); ++k) {
      y[k] -= outputs_[k].floor;
      size = fma(select(clfold::isfinite(y[k]), abs(y[k]), constant(0)), outputs_[k].scale, size);
    }
    return {y, size, weights};
  }

  /// About the 2^`root`th root: it halves the exponent, and lets the mantissa follow.
  static Value<T> root_of(const Value<T>& size, const Value<Bits<T>>& root) {
    constexpr auto one = std::bit_cast<Bits<T>>(T{1});
    const Value<Bits<T>> ones = Value<Bits<T>>(constant(one));
    const auto bits = (clfold::bit_cast<Bits<T>>(size) >> root) + (ones - (ones >> root));
    return select(size == constant(0), size, clfold::bit_cast<T>(bits));
  }

  /// Each output and its magnitude, then the magnitudes at the ends, and then the roots.
  std::vector<Value<T>> terms(const VegasSampler<T>& sampler, const Position& position,
                              std::uint64_t earlier) {
    Sample sample = evaluate(sampler, position, earlier, [](const Word&, const Word&) {});
    const Value<T> weight = sample.weights.cell * sample.weights.jacobian;
    for (Value<T>& y : sample.y) y = weighted(y, weight);
    std::vector<Value<T>> all = with_magnitudes(sample.y);
    for (std::size_t k = 0; k < outputs_.size(); ++k)
      all.push_back(select(sample.weights.is_at_end, all[2 * k + 1], constant(0)));
    for (Bits<T> root = 0; root < IterationSummary::roots; ++root)
      all.push_back(weighted(root_of(sample.size, constant(root)), weight));
    return all;
  }

  /// The sums of the `terms`.
  std::vector<LaneSums> sum(const VegasSampler<T>& sampler, std::uint64_t size) {
    // A long iteration is cut into passes, which a checkpoint can keep.
    constexpr std::uint64_t usual_pass = 1U << 24U;
    constexpr std::uint64_t most_passes = 64;
    const std::uint64_t piece = std::max(std::min(size, usual_pass), size / most_passes);
    std::vector<LaneSums> sums(3 * outputs_.size() + IterationSummary::roots);
    for (std::uint64_t first = 0; first < size; first += piece) {
      const Partial row = call_.run(SumsJob<T>(
          call_, piece, [&](const Position& position) { return terms(sampler, position, first); }));
      for (std::size_t i = 0; i < sums.size(); ++i) add_lanes<T>(sums[i], row, i);
    }
    evaluations_ += size;
    return sums;
  }

  /// No grid suits both a peak and the floor that it stands on. So where most points have about the
  /// same value, that is integrated apart.
  void find_floors() {
    constexpr std::uint64_t own_iteration = 0xFFFFFFFEU;  // So that no other has these points.
    constexpr std::size_t trimmed = 2;                    // Values that are left out at each end.
    constexpr double greatest_range = 0.75;               // Of the others, over their median.
    auto values = sum(VegasSampler<T>(box_, grid_, strata_, seed_, own_iteration), row_size);
    for (std::size_t k = 0; k < outputs_.size(); ++k) {
      LaneSums& own = values[2 * k];
      sort_lanes(own);
      const double median = own[row_size / 2];
      if (own[row_size - 1 - trimmed] - own[trimmed] < std::fabs(median) * greatest_range)
        outputs_[k].floor = static_cast<T>(median);
    }
  }

  IterationSummary iterate(const VegasSampler<T>& sampler, std::uint64_t size) {
    auto sums = sum(sampler, size);
    const std::uint64_t rows = size / row_size;
    IterationSummary summary{size};
    for (std::size_t k = 0; k < outputs_.size(); ++k) {
      Output& output = outputs_[k];
      const double floor = rounded(output.floor * static_cast<double>(rows));
      output.magnitude = 0;
      for (std::size_t lane = 0; lane < row_size; ++lane) {
        output.magnitude += sums[2 * k + 1][lane] / static_cast<double>(size);
        sums[2 * k][lane] += floor;
        sums[2 * k + 1][lane] += std::fabs(floor);
      }
      LaneStatistics lanes = statistics_of<T>(sums[2 * k], sums[2 * k + 1], size);
      // As much may lie beyond the last number of the type as among the last few.
      for (const double at_end : sums[2 * outputs_.size() + k])
        lanes.roundoff += 2 * at_end / static_cast<double>(size);
      if (dependences_[k] == Dependence::constant ||
          (dependences_[k] == Dependence::polynomial && box_.is_finite()))
        lanes.is_flat = false;
      summary.is_settled &= output.history.add(lanes, box_.volume(), tolerance_, evaluations_);
      if (!std::isfinite(lanes.magnitude)) continue;
      summary.has_finite_output = true;
      summary.has_few_points |= lanes.has_few_points();
      const double allowed = allowed_error(tolerance_, lanes.mean * box_.volume());
      if (lanes.error != 0)
        summary.excess = std::max(summary.excess, lanes.error * std::fabs(box_.volume()) / allowed);
    }
    for (;; ++summary.root) {
      const LaneSums& own = sums[3 * outputs_.size() + summary.root];
      summary.of_root = statistics_of<T>(own, own, size);
      if (summary.root == 0) summary.magnitude = summary.of_root.magnitude;
      if (summary.root + 1 == IterationSummary::roots || summary.enough_points_carry_root())
        return summary;
    }
  }

  /// Trains the next iteration, and returns its size: 0 if the cap leaves too little.
  std::uint64_t prepare_next(const VegasSampler<T>& sampler, const IterationSummary& last) {
    const VegasSchedule::Action action = schedule_.action_after(last);
    if (action == VegasSchedule::Action::reset_grid) {
      grid_ = VegasGrid<T>(box_.size());
      strata_ = {};
    }
    const std::uint64_t in_every_cell = strata_.owners.size() * row_size;
    const std::uint64_t training = action == VegasSchedule::Action::train
                                       ? std::max(VegasSchedule::training_size(last), in_every_cell)
                                       : 0;
    const std::uint64_t next = schedule_.next_size(last, evaluations_ + training);
    if (in_every_cell > next) strata_ = {};
    if (next == 0 || training == 0) return next;
    train(sampler, last, training, next);
    for (Output& output : outputs_) {
      constexpr double greatest_scale = std::numeric_limits<T>::max() / 4;
      if (std::isnormal(output.magnitude))
        output.scale = static_cast<T>(std::min(1 / output.magnitude, greatest_scale));
    }
    return next;
  }

  /// What a sample among `count` teaches. Its mean is about 1.
  static Value<T> training_value(const Sample& sample, const IterationSummary& last,
                                 std::uint64_t count) {
    // Tiny and huge values would only widen the tally.
    constexpr double least = 0x1p-7;
    constexpr double greatest = 0x1p40;
    const auto inverse = [](double mean) {
      return static_cast<T>(std::min<double>(1 / mean, std::numeric_limits<T>::max()));
    };
    // Beside the root, a point that stands out counts about as much as all others together.
    const auto outlier =
        static_cast<T>(last.root == 0 ? 0 : 2 * square_root(static_cast<double>(count)));
    const Value<T>& jacobian = sample.weights.jacobian;
    const Value<T> value = weighted(root_of(sample.size, lift(Bits<T>{last.root})), jacobian) *
                               inverse(last.of_root.magnitude) +
                           min(weighted(sample.size, jacobian) * inverse(last.magnitude), outlier);
    return select(value > constant(least), min(value, constant(greatest)), constant(0));
  }

  /// Fits the grid and the strata to the first `count` points, for an iteration of size `next`.
  void train(const VegasSampler<T>& sampler, const IterationSummary& last, std::uint64_t count,
             std::uint64_t next) {
    constexpr std::uint64_t most_slots = 1U << 15U;
    // A cell has on average at least so many points to be measured by, and so many slots.
    constexpr std::uint64_t points_per_cell = 64;
    constexpr std::uint64_t slots_per_cell = 8;
    const std::uint64_t slots = std::min(next / row_size, most_slots);
    const std::uint64_t most_cells = std::min(count / points_per_cell, slots / slots_per_cell);
    const auto bits = static_cast<std::uint32_t>(std::bit_width(most_cells | 1U) - 1);

    const auto body = [&](const Position& position, auto& bins, auto& cells) {
      const WithoutChecks but_the_integrand;
      PrivateArray<std::uint32_t> words(FixedSize{array_size()});
      const Sample sample = evaluate(
          sampler, position, 0, [&](const Word& axis, const Word& word) { words.set(axis, word); });
      const Value<T> value = training_value(sample, last, count);
      const Value<T> weight = sample.weights.cell;
      const Value<T> square = value * value * weight;
      const Word cell =
          loop(box_.size(), Word(constant(0)), [&](const auto& step, const Word& so_far) {
            const Word axis = low_word(step);
            const Word word = words[axis];
            bins.add(axis * constant(VegasGrid<T>::bins) + sampler.bin_of(word), square);
            return so_far | sampler.cell_part(axis, word, bits);
          });
      const std::array<Value<T>, 3> moments{weight, value * weight, square};
      for (std::uint32_t i = 0; i < 3; ++i)
        cells.add(cell * constant(3U) + constant(i), moments[i]);
    };
    const std::array<std::size_t, 2> keys{box_.size() * VegasGrid<T>::bins, std::size_t{3} << bits};
    const auto [bins, cells] = tally_sums<T, 2>(call_, Positions{{}, count}, keys.data(), body);
    evaluations_ += count;

    strata_ = Strata::of<T>(cells.sums, bits, static_cast<std::uint32_t>(slots));
    std::array<double, 3> totals{};
    for (std::size_t i = 0; i < cells.sums.size(); ++i) totals[i % 3] += cells.sums[i];
    const double noise =
        (totals[2] * totals[0] / (totals[1] * totals[1]) - 1) / static_cast<double>(count);
    // The share of the grid that stays. Strata are measured on this grid, and would not fit a very
    // different one.
    constexpr double damping = 0.15;
    constexpr double damping_with_strata = 0.6;
    if (noise >= 0)
      grid_.refine(bins.sums, noise, strata_.bits == 0 ? damping : damping_with_strata);
  }

  Call& call_;
  const BoxIntegrand<T>& f_;
  const BoxMap<T>& box_;
  std::uint64_t seed_;
  Tolerance tolerance_;
  Evaluations bounds_;
  VegasSchedule schedule_;
  VegasGrid<T> grid_;
  Strata strata_;
  std::vector<Output> outputs_;
  std::vector<Dependence> dependences_;
  std::uint64_t evaluations_ = 0;
};

template <class T>
std::vector<Integral<T>> integrate_by_vegas(Call& call, const BoxIntegrand<T>& f, const Box& box,
                                            const Vegas& vegas, const Tolerance& tolerance,
                                            const Evaluations& evaluations) {
  constexpr std::size_t dimension_limit = 1024;
  const Evaluations bounds = checked_bounds(call, tolerance, evaluations, box_limits);
  const BoxMap<T> map(box);
  if (map.size() > dimension_limit)
    fail<InvalidArgument>({"Vegas takes up to ", dimension_limit, " dimensions, not ", map.size()});
  if (bounds.least > bounds.most / 4)
    fail<InvalidArgument>({"for Vegas, the least evaluations, ", bounds.least,
                           ", can be a quarter of the most, ", bounds.most});
  if (map.is_flat()) return std::vector<Integral<T>>(f.outputs);
  return VegasRun<T>(call, f, map, vegas.seed, tolerance, bounds).integrate();
}

#ifdef CLFOLD_COMPILING
template decltype(integrate_by_vegas<float>) integrate_by_vegas<float>;
template decltype(integrate_by_vegas<double>) integrate_by_vegas<double>;
#endif

}  // namespace clfold::detail
