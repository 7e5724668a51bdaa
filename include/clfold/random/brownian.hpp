// The steps of a Brownian path, built from coarse to fine.
//
// An interval of time has one standard normal: its increment over the root of its length. A
// rotation with a new normal turns that into those of its two parts. Whatever the angles are, the
// steps are independent standard normals; the right ones give the first draws the most weight.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <span>
#include <vector>

#include "clfold/core/ranges.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/variates.hpp"
#include "clfold/trace/array.hpp"
#include "clfold/trace/private_array.hpp"

namespace clfold::detail {

/// When the steps of a path end.
struct StepTimes {
  static constexpr std::uint64_t step_limit = 1U << 30U;

  template <std::integral I>
  explicit StepTimes(I steps) : count(static_cast<std::uint64_t>(steps)) {
    if (steps < 1 || count > step_limit)
      fail<InvalidArgument>({"a Brownian path has 1 to 2^30 steps, not ", +steps});
  }

  template <Contiguous Range>
  explicit StepTimes(const Range& times) : StepTimes(count_of(times)) {
    given.assign(data_of(times), data_of(times) + count);
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isfinite(given[i]) && given[i] > (i == 0 ? 0 : given[i - 1])) continue;
      fail<InvalidArgument>(
          {"the times of a Brownian path are the ends of its steps, which must "
           "be finite and rise from above 0, but time ",
           i, " is ", decimal(given[i])});
    }
  }

  std::uint64_t count;
  std::vector<double> given;  // Empty for equal steps.
};

/// The order in which the intervals are split. An interval's normal is at the place of its first
/// step.
template <Real T>
struct BridgePlan {
  /// For a path whose steps are taken in blocks of this many.
  BridgePlan(const StepTimes& times, std::uint64_t block);

  std::vector<std::uint32_t> places;  // Of the two parts of each split.
  std::vector<T> shares;              // The roots of their shares of its time.
};

template <class X>
concept Steps = std::integral<X> || (Contiguous<X> && Scalar<ElementOf<X>>);

/// What `Rng::brownian` returns. A long path keeps the normals of blocks of steps, and a look-up
/// halves its block down to the step, with normals that come from a key.
template <class T, class Drawn, std::size_t Factors, bool IsArray>
class BrownianSteps {
  static constexpr std::uint64_t most_kept = 1024;

 public:
  /// `source` gives words and normals. Only for a `quasi` one does their order matter.
  template <class Source>
  BrownianSteps(const Source& source, const StepTimes& times, bool quasi, bool mirrored,
                std::size_t factors = Factors)
      : factors_(checked_factors(factors)),
        steps_(times.count),
        halvings_(static_cast<unsigned>(std::bit_width((steps_ - 1) / (most_kept / factors_)))),
        blocks_(divide_up(steps_, std::uint64_t{1} << halvings_)),
        kept_(detail::FixedSize{std::max<std::uint64_t>(std::bit_ceil(blocks_ * factors_), 16)}),
        mirrored_(mirrored) {
    const WithoutChecks stays_inside;
    if (quasi && blocks_ > 1) {
      bridge(source, times);
    } else {
      repeat_for(blocks_ * factors_, [&](const Word& place) { kept_.set(place, source.normal()); });
    }
    if (halvings_ == 0) return;
    for (Word& word : key_)
      word = mirrored ? ~source.template words<1>()[0] : source.template words<1>()[0];
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(steps_); }

  /// Step `index`: a standard normal, or an array with one for each factor.
  template <Integer I>
  auto operator[](const I& index) const {
    const Word step = checked_step(index);
    const WithoutChecks stays_inside;
    auto factors = array_of<Factors>([&](std::size_t factor) {
      return convert<T>(normal_of(step, constant(static_cast<std::uint32_t>(factor))));
    });
    if constexpr (IsArray) {
      return factors;
    } else {
      return factors[0];
    }
  }

 private:
  template <class, class, std::size_t>
  friend class CorrelatedSteps;

  static constexpr bool is_fixed = Factors != std::dynamic_extent;

  static std::uint32_t checked_factors(std::size_t factors) {
    if (factors == 0 || factors > most_kept)
      fail<InvalidArgument>({"a Brownian path has 1 to ", most_kept, " factors, not ", factors});
    return static_cast<std::uint32_t>(factors);
  }

  template <Integer I>
  [[nodiscard]] Word checked_step(const I& index) const {
    return subscript_of(index, steps_, "reads step $number of a Brownian path of $size")
        .template as<std::uint32_t>();
  }

  template <class Body>
  static void repeat_for(std::uint64_t count, const Body& body) {
    loop(count, Word(constant(0)), [&](const auto& step, const Word& nothing) {
      body(low_word(step));
      return nothing;
    });
  }

  template <class Body>
  void for_each_factor(const Body& body) const {
    if constexpr (is_fixed) {
      for (std::uint32_t factor = 0; factor < Factors; ++factor) body(Word(constant(factor)));
    } else {
      repeat_for(factors_, body);
    }
  }

  [[nodiscard]] Word slot_of(const Word& block, const Word& factor) const {
    return block * (is_fixed ? Word(constant(factors_)) : Word(factors_)) + factor;
  }

  template <class Source>
  void bridge(const Source& source, const StepTimes& times) {
    const auto plan =
        std::make_shared<const BridgePlan<Drawn>>(times, std::uint64_t{1} << halvings_);
    const auto entry = [&]<class E>(const std::vector<E>& table, const Word& at) {
      // The owner tells tables apart.
      return look_up<E>({.type = type_of<E>,
                         .size = table.size(),
                         .host = table.data(),
                         .owner = std::shared_ptr<const void>(plan, table.data())},
                        at, [&](std::size_t i) { return table[i]; });
    };
    for_each_factor([&](const Word& factor) { kept_.set(factor, source.normal()); });
    repeat_for(blocks_ - 1, [&](const Word& split) {
      const Word first = split + split;
      const Word second = first + constant(1);
      const Value<Drawn> a = entry(plan->shares, first);
      const Value<Drawn> b = entry(plan->shares, second);
      const Word left = entry(plan->places, first);
      const Word right = entry(plan->places, second);
      for_each_factor([&](const Word& factor) {
        const Value<Drawn> fresh = source.normal();
        const Value<Drawn> whole = kept_[slot_of(left, factor)];
        kept_.set(slot_of(left, factor), fma(a, whole, b * fresh));
        kept_.set(slot_of(right, factor), fma(b, whole, -(a * fresh)));
      });
    });
  }

  [[nodiscard]] Value<Drawn> normal_of(const Word& step, const Word& factor) const {
    if (halvings_ == 0) return kept_[slot_of(step, factor)];
    const Value<Drawn> block = kept_[slot_of(step >> halvings_, factor)];
    return loop(halvings_, block, [&](const auto& level, const Value<Drawn>& whole) {
      const Word below = halvings_ - 1 - low_word(level);
      const Word half = step >> below;
      const CounterStream stream{half >> constant(1), below, key_[0], key_[1]};
      const Value<Drawn> fresh =
          normal_by_inversion<Drawn>(Philox::next(stream, convert<std::uint64_t>(factor))[0]);
      const Mask adds = (half & constant(1)) == constant(mirrored_ ? 1 : 0);
      return (whole + select(adds, fresh, -fresh)) * constant(std::numbers::sqrt2 / 2);
    });
  }

  std::uint32_t factors_;
  std::uint64_t steps_;
  std::uint32_t halvings_;
  std::uint64_t blocks_;
  PrivateArray<Drawn> kept_;
  bool mirrored_;
  std::array<Word, 2> key_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/bridge_plan.hpp"
#endif
