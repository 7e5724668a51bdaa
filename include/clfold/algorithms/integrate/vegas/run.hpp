// Adaptive importance sampling with adaptive stratification, after Lepage's VEGAS+.
//
// Each round sums the integrand on new points. It then goes over some of them again with a tally,
// from which the next round's grid and strata follow. While few points carry the sum, the training
// follows a root of the integrand, whose peaks are wider. So it finds all that the points touch,
// and not only the one that they came nearest.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "clfold/algorithms/integrate/vegas/history.hpp"
#include "clfold/algorithms/integrate/vegas/sampler.hpp"
#include "clfold/algorithms/tally.hpp"

namespace clfold {

/// Chooses adaptive importance sampling for an integral over a box.
struct Vegas {
  std::uint64_t seed = 0;
};

namespace detail {

template <class T, class F>
class VegasRun {
  using Outputs =
      decltype(integrand_in_box<T>(std::declval<F&>(), Position{}, std::declval<BoxPoint<T>>()));
  static constexpr std::size_t outputs = output_count<Outputs>;
  static constexpr std::size_t roots = 6;  // The 1st, 2nd, 4th, ...
  static constexpr std::size_t dimension_limit = 1024;

 public:
  VegasRun(const Integrator<T>& integrator, F& f, const BoxMap<T>& box, const Vegas& vegas,
           const Tolerance& tolerance, const Evaluations& bounds)
      : integrator_(integrator),
        f_(f),
        box_(box),
        seed_(vegas.seed),
        tolerance_(tolerance),
        bounds_(bounds),
        grid_(std::min(box.size(), dimension_limit)) {
    if (box.size() > dimension_limit)
      fail<InvalidArgument>(
          {"Vegas takes up to ", dimension_limit, " dimensions, not ", box.size()});
    if (bounds.least > bounds.most / 4)
      fail<InvalidArgument>({"for Vegas, the least evaluations, ", bounds.least,
                             ", can be a quarter of the most, ", bounds.most});
    scales_.fill(1);
  }

  auto integrate() {
    if (box_.is_flat()) return integrator_.template nothing<Outputs>();
    integrator_.call.begin_series(bounds_.most);
    if (box_.is_finite()) find_levels();
    std::uint64_t size =
        std::max(std::min<std::uint64_t>(std::bit_floor(bounds_.most / 32), 1U << 14U), row_size);
    for (std::uint64_t round = 0; size != 0; ++round) {
      const VegasSampler<T> sampler(box_, grid_, strata_, seed_, round);
      const Findings found = survey(sampler, size);
      if (found.is_spoilt || (found.is_over && size >= trusted_)) break;
      size = prepare(sampler, found, size);
    }
    integrator_.call.end_series();
    return shaped_as<Outputs>(array_of<outputs>([&](std::size_t k) {
      Integral<T> result = histories_[k].result();
      result.evaluations = evaluations_;
      if (result.converged && evaluations_ < bounds_.least)
        fall_short(result, Shortfall::evaluations);
      return result;
    }));
  }

 private:
  struct Findings {
    bool is_over = true;
    bool is_spoilt = true;
    bool is_thin = false;
    double excess = 0;       // The greatest error over the one that is allowed.
    std::uint32_t root = 0;  // The first that enough points carry.
    double whole = 0;        // The mean of all outputs' sizes.
    Scatter guide;           // Of that root.
    std::array<double, outputs> magnitudes{};
  };

  struct Sample {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    std::array<Value<T>, outputs> y;
    Value<T> size;  // Of all outputs, each in its own scale.
    typename VegasSampler<T>::Weights weights;
  };

  template <class Note>
  Sample evaluate(const VegasSampler<T>& sampler, const Position& position, std::uint64_t earlier,
                  const Note& note) {
    PrivateArray<T> x(std::bit_ceil(std::max<std::size_t>(box_.size(), 8)));
    const auto weights = sampler.place(position, earlier, x, note);
    const auto coordinate = [&](const Word& axis) { return x[axis]; };
    Inspection<T> inspection;
    auto y = as_array(integrand_in_box<T>(f_, position, BoxPoint<T>(box_.size(), &coordinate)));
    inspection.close();
    forms_ = inspection.forms_of(y);
    Value<T> size = constant(0);
    for (std::size_t k = 0; k < outputs; ++k) {
      y[k] -= levels_[k];
      size = fma(select(clfold::isfinite(y[k]), abs(y[k]), constant(0)), scales_[k], size);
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

  /// Each output and its magnitude, then the magnitudes at the ends, and then the roots. A long
  /// round is cut into pieces, which a checkpoint can keep.
  std::array<LaneSums, 3 * outputs + roots> sum(const VegasSampler<T>& sampler,
                                                std::uint64_t size) {
    std::array<LaneSums, 3 * outputs + roots> sums{};
    const std::uint64_t piece = std::max(std::min<std::uint64_t>(size, 1U << 24U), size / 64);
    for (std::uint64_t first = 0; first < size; first += piece) {
      const auto terms = [&](const Position& position) {
        const WithoutChecks but_the_integrand;
        Sample sample = evaluate(sampler, position, first, [](const auto&... /*coordinate*/) {});
        const Value<T> weight = sample.weights.cell * sample.weights.jacobian;
        for (Value<T>& y : sample.y) y = weighted(y, weight);
        const auto own = Integrator<T>::with_magnitudes(sample.y);
        return array_of<3 * outputs + roots>([&](std::size_t i) {
          if (i < own.size()) return own[i];
          if (i < 3 * outputs)
            return select(sample.weights.is_at_end, own[2 * (i - own.size()) + 1], constant(0));
          return weighted(root_of(sample.size, constant(static_cast<Bits<T>>(i - 3 * outputs))),
                          weight);
        });
      };
      const Partial row = integrator_.call.run(
          make_fold<T>(op::Sum{}, integrator_.call.launch(), Positions{{}, piece}, terms));
      for (std::size_t i = 0; i < sums.size(); ++i) add_lanes<T>(sums[i], row, i);
    }
    evaluations_ += size;
    return sums;
  }

  /// No grid suits both a peak and the floor that it stands on. So where most points have about the
  /// same value, that is integrated apart.
  void find_levels() {
    auto values = sum(VegasSampler<T>(box_, grid_, strata_, seed_, 0xFFFFFFFEU), row_size);
    for (std::size_t k = 0; k < outputs; ++k) {
      LaneSums& own = values[2 * k];
      sort_few(own);
      const double median = own[row_size / 2];
      if (own[row_size - 3] - own[2] < std::fabs(median) * 0.75)
        levels_[k] = static_cast<T>(median);
    }
  }

  Findings survey(const VegasSampler<T>& sampler, std::uint64_t size) {
    auto sums = sum(sampler, size);
    const std::uint64_t rows = size / row_size;
    Findings found;
    for (std::size_t k = 0; k < outputs; ++k) {
      const double level = rounded(levels_[k] * static_cast<double>(rows));
      for (std::size_t lane = 0; lane < row_size; ++lane) {
        found.magnitudes[k] += sums[2 * k + 1][lane] / static_cast<double>(size);
        sums[2 * k][lane] += level;
        sums[2 * k + 1][lane] += std::fabs(level);
      }
      Scatter lanes = scatter_of<T>(sums[2 * k], sums[2 * k + 1], size);
      // As much may lie beyond the last number of the type as among the last few.
      for (const double at_end : sums[2 * outputs + k])
        lanes.noise += 2 * at_end / static_cast<double>(size);
      if (forms_[k] == Form::constant || (forms_[k] == Form::polynomial && box_.is_finite()))
        lanes.is_flat = false;
      found.is_over &= histories_[k].add(lanes, box_.volume(), tolerance_, evaluations_);
      if (!std::isfinite(lanes.magnitude)) continue;
      found.is_spoilt = false;
      found.is_thin |= lanes.is_thin();
      const double allowed = allowed_error(tolerance_, lanes.mean * box_.volume());
      if (lanes.error != 0)
        found.excess = std::max(found.excess, lanes.error * std::fabs(box_.volume()) / allowed);
    }
    for (;; ++found.root) {
      const LaneSums& own = sums[3 * outputs + found.root];
      found.guide = scatter_of<T>(own, own, size);
      if (found.root == 0) found.whole = found.guide.magnitude;
      if (found.root + 1 == roots ||
          noise_of(found.guide) * std::min(static_cast<double>(size) / 16, 1024.0) < 1)
        return found;
    }
  }

  static double noise_of(const Scatter& sum) {
    const double relative = sum.error / 3 / sum.magnitude;
    return rounded(relative * relative);
  }

  /// How many points the next round should have. Rounds stay small while the grid gets much better.
  std::uint64_t wanted_after(const Findings& found, std::uint64_t size) {
    const double variance = noise_of(found.guide) * static_cast<double>(size);
    const bool improves =
        !is_even_ && found.guide.magnitude != 0 &&
        (found.root < last_root_ || (found.root == last_root_ && variance < last_variance_ / 2));
    last_root_ = found.root;
    last_variance_ = variance;
    // A point that stands out from an estimate that seemed sound is a lead worth many more.
    if (found.is_thin && has_been_sound_)
      trusted_ = std::max(trusted_, std::min(4 * size, std::bit_floor(bounds_.most / 8)));
    has_been_sound_ = has_been_sound_ || !found.is_thin;
    if (found.is_over) return trusted_;
    if (found.is_thin || found.excess < 1) return improves ? size : 2 * size;
    if (improves && found.excess > 2) return size;
    const double needed = 1.5 * found.excess * std::sqrt(found.excess);
    return size * std::bit_ceil(static_cast<std::uint64_t>(std::min(needed, 7.0)) + 1);
  }

  /// On a smooth integrand, even Sobol points can beat any grid. The run then goes back to them.
  bool needs_training(const Findings& found, std::uint64_t size) {
    if (found.guide.magnitude == 0) return false;
    const double cost = found.excess * std::sqrt(static_cast<double>(size));
    if (found.is_thin) {
      is_even_ = false;
      even_cost_ = unbounded<double>;
      return true;
    }
    if (even_cost_ == 0) even_cost_ = cost;
    if (cost > even_cost_ && !std::exchange(is_even_, true)) {
      grid_ = VegasGrid<T>(box_.size());
      strata_ = {};
    }
    return !is_even_ && found.excess > 0.7;
  }

  /// Trains the next round, and returns its size: 0 if the cap leaves too little.
  std::uint64_t prepare(const VegasSampler<T>& sampler, const Findings& found, std::uint64_t size) {
    const bool trains = needs_training(found, size);
    // A point that stands out must be among those that train, and so must every cell.
    const std::uint64_t some =
        found.is_thin ? size : std::max(std::min<std::uint64_t>(size, 1U << 15U), size / 16);
    const std::uint64_t taken = trains ? std::max(some, strata_.owners.size() * row_size) : 0;
    const std::uint64_t left = bounds_.most - evaluations_;
    const std::uint64_t next =
        std::min(std::min(wanted_after(found, size), Sobol::max_points * row_size),
                 left > taken ? std::bit_floor(left - taken) : 0);
    const bool lacks_witnesses = !found.is_over && !found.is_thin && found.excess < 0.5;
    if (next < std::max(lacks_witnesses ? size / 2 : size, row_size)) return 0;
    if (strata_.owners.size() * row_size > next) strata_ = {};
    if (!trains) return next;
    train(sampler, found, taken, next);
    for (std::size_t k = 0; k < outputs; ++k) {
      constexpr double greatest = std::numeric_limits<T>::max() / 4;
      if (std::isnormal(found.magnitudes[k]))
        scales_[k] = static_cast<T>(std::min(1 / found.magnitudes[k], greatest));
    }
    return next;
  }

  void train(const VegasSampler<T>& sampler, const Findings& found, std::uint64_t count,
             std::uint64_t next) {
    const auto slots =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(next / row_size, 1U << 15U));
    const auto bits = static_cast<std::uint32_t>(
        std::bit_width(std::max<std::uint64_t>(std::min<std::uint64_t>(count / 64, slots / 8), 1)) -
        1);
    const auto inverse = [](double mean) {
      return static_cast<T>(std::min<double>(1 / mean, std::numeric_limits<T>::max()));
    };
    // Beside the root, a point that stands out counts about as much as all others together.
    const auto outstanding =
        static_cast<T>(found.root == 0 ? 0 : 2 * std::sqrt(static_cast<double>(count)));
    const auto body = [&](const Position& position, auto& bins, auto& cells) {
      const WithoutChecks but_the_integrand;
      PrivateArray<std::uint32_t> words(std::bit_ceil(std::max<std::size_t>(box_.size(), 8)));
      const Sample sample = evaluate(
          sampler, position, 0, [&](const Word& axis, const Word& word) { words.set(axis, word); });
      const Value<T>& jacobian = sample.weights.jacobian;
      const Value<T> given =
          weighted(root_of(sample.size, lift(Bits<T>{found.root})), jacobian) *
              inverse(found.guide.magnitude) +
          min(weighted(sample.size, jacobian) * inverse(found.whole), outstanding);
      // Tiny and huge values would only widen the tally.
      const Value<T> value =
          select(given > constant(0x1p-7), min(given, constant(0x1p40)), constant(0));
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
    const auto [bins, cells] =
        tally_sums<T, 2>(integrator_.call, Positions{{}, count}, keys.data(), body);
    evaluations_ += count;
    strata_ = Strata::of<T>(cells.sums, bits, slots);
    std::array<double, 3> totals{};
    for (std::size_t i = 0; i < cells.sums.size(); ++i) totals[i % 3] += cells.sums[i];
    const double noise =
        (totals[2] * totals[0] / (totals[1] * totals[1]) - 1) / static_cast<double>(count);
    // Strata are measured on this grid, and would not fit a very different one.
    if (noise >= 0) grid_.refine(bins.sums, noise, strata_.bits == 0 ? 0.15 : 0.6);
  }

  Integrator<T> integrator_;
  F& f_;
  const BoxMap<T>& box_;
  std::uint64_t seed_;
  Tolerance tolerance_;
  Evaluations bounds_;
  VegasGrid<T> grid_;
  Strata strata_;
  std::array<T, outputs> levels_{};
  std::array<T, outputs> scales_{};
  std::array<VegasHistory<T>, outputs> histories_;
  std::uint64_t evaluations_ = 0;
  // A smaller round would too easily miss a peak.
  std::uint64_t trusted_ =
      std::max(std::min<std::uint64_t>(std::bit_floor(bounds_.most / 8), 1U << 18U),
               std::bit_ceil(bounds_.least));
  std::uint32_t last_root_ = roots;
  double even_cost_ = 0;  // Of the first round.
  bool is_even_ = false;
  bool has_been_sound_ = false;
  double last_variance_ = 0;
  std::array<Form, outputs> forms_{};
};

}  // namespace detail
}  // namespace clfold
