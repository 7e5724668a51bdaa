// The source whose elements are random streams.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "clfold/inputs/sources.hpp"
#include "clfold/random/rng.hpp"

namespace clfold {
namespace detail {

/// `Shifted` says whether sample numbers start elsewhere than at 0. `Drawn` is the type that
/// variates are drawn in, or void for the reducer's.
template <Generator G, bool Shifted, bool Antithetic = false, class Drawn = void>
class Samples : public SourceBase {
 public:
  Samples(std::uint64_t first, std::uint64_t count, G generator)
      : first_(first), count_(count), generator_(std::move(generator)) {
    // A generator with finitely many streams says so here.
    if constexpr (requires { generator_.check_samples(first, count); })
      generator_.check_samples(first, count);
  }

  [[nodiscard]] std::uint64_t size() const { return count_; }

  /// The sample at a position in this source, such as the index that `ArgMax` gives.
  [[nodiscard]] std::uint64_t index_at(std::uint64_t position) const {
    if (position >= count_) {
      fail<InvalidArgument>({"position ", position, " lies outside ", count_, " samples"});
    }
    return first_ + position;
  }

  template <bool Paired, class Type>
  [[nodiscard]] Samples<G, Shifted, Paired, Type> with() const {
    return {first_, count_, generator_};
  }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    const WideWord sample = sample_at(position);
    const StreamOf<G> stream = stream_at(position, sample);
    return draw<T>(stream, within(sample, Range::below(first_ + count_)), use);
  }

  /// Replicates of Sobol points differ in their scrambling. Those of random numbers are samples
  /// that lie far apart. A reverse gradient also computes points past the end.
  template <class T, class Use>
  auto visit_replicate(const Position& at, const WideWord& replicate, const Use& use) const {
    const WideWord sample = sample_at(at);
    if constexpr (Quasi<G>) {
      const Word index = low_word(sample);
      const StreamOf<G> stream =
          Shifted ? generator_.start_in_parts(index, index, index, replicate)
                  : generator_.start_in_parts(low_word(at.block), at.row, at.lane, replicate);
      return draw<T>(stream, within(sample, Range::below(count_limit)), use);
    } else {
      const WideWord apart = sample + (replicate << constant(replicate_bits));
      return draw<T>(start_stream(generator_, apart), within(apart, Range::below(count_limit)),
                     use);
    }
  }

  void check_replicable() const {
    static_assert(
        !Quasi<G> || requires { generator_.scrambled; },
        "clfold: of the quasi-random generators, only Sobol has replicates");
    if constexpr (Quasi<G>) {
      if (!generator_.scrambled) fail<InvalidArgument>({"replicates need scrambled points"});
    }
    constexpr std::uint64_t end = std::uint64_t{1} << replicate_bits;
    if (first_ > end || count_ > end - first_)
      fail<InvalidArgument>({"the samples of a replicate must lie below 2^", replicate_bits});
  }

 private:
  static constexpr unsigned replicate_bits = 48;

  template <class T, class Use>
  auto draw(const StreamOf<G>& stream, const WideWord& index, const Use& use) const {
    using D = std::conditional_t<Real<Drawn>, Drawn, std::conditional_t<Real<T>, T, float>>;
    using R = std::conditional_t<Real<T>, T, D>;
    auto outputs = RngAccess::with<R, D>(generator_, stream, index, false, use);
    if constexpr (Antithetic) {
      static_assert(Real<T>,
                    "clfold: antithetic samples are averaged, so they need float or double");
      const auto mirrored = RngAccess::with<R, D>(generator_, stream, index, true, use);
      const auto average = []<class X>(X& a, const X& b) {
        static_assert(Real<Element<X>>,
                      "clfold: antithetic averages each pair, and a mask or a key has no average; "
                      "leave it out of this call");
        if constexpr (Real<Element<X>>) a = (a + b) * constant(0.5);
      };
      for_each_leaf(average, outputs, mirrored);
    }
    return outputs;
  }

  /// A generator may gain from knowing which parts of the index are the same in all lanes.
  [[nodiscard]] StreamOf<G> stream_at(const Position& at, const WideWord& sample) const {
    if constexpr (!Shifted && requires { generator_.start_in_parts(at.row, at.row, at.lane); }) {
      return generator_.start_in_parts(low_word(at.block), at.row, at.lane);
    } else {
      return start_stream(generator_, sample);
    }
  }

  [[nodiscard]] WideWord sample_at(const Position& position) const {
    if constexpr (Shifted) return (position.block + position.row + first_) + position.lane;
    // Nothing carries into the high word, so the compiler can keep it one scalar for all lanes.
    const Word low = low_word(position.block) + position.row + position.lane;
    return (position.block & constant(0xFFFFFFFF00000000U)) | low;
  }

  std::uint64_t first_;
  std::uint64_t count_;
  G generator_;
};

template <class G, bool Shifted, bool Antithetic, class Drawn>
inline constexpr bool is_samples<Samples<G, Shifted, Antithetic, Drawn>> = true;

template <class G, bool Shifted, class Drawn>
inline constexpr bool has_pairs<Samples<G, Shifted, true, Drawn>> = true;

}  // namespace detail

/// Samples 0 to `count - 1`. The map receives each as an `Rng`, which it takes as `auto&`.
template <detail::Count I, Generator G>
auto samples(I count, G generator) {
  return detail::Samples<G, false>(0, detail::checked_count(count, "the count of samples"),
                                   std::move(generator));
}

/// Samples `first` to `last - 1`.
template <std::integral I, std::integral J, Generator G>
auto samples(I first, J last, G generator) {
  if (std::cmp_less(+first, 0) || std::cmp_less(+last, +first)) {
    detail::fail<InvalidArgument>({"samples cannot run from ", +first, " to ", +last});
  }
  const auto start = static_cast<std::uint64_t>(+first);
  return detail::Samples<G, true>(
      start,
      detail::checked_count(static_cast<std::uint64_t>(+last) - start, "the count of samples"),
      std::move(generator));
}

/// The same for limits such as 1e6.
template <detail::Count I, detail::Count J, Generator G>
  requires std::floating_point<I> || std::floating_point<J>
auto samples(I first, J last, G generator) {
  return samples(detail::checked_count(first, "the first sample"),
                 detail::checked_count(last, "the end of the samples"), std::move(generator));
}

/// Each sample becomes the average of the map on its stream and on the mirror image: -z for a
/// normal z, and 1 - u for a uniform u.
template <Generator G, bool Shifted, class Drawn>
auto antithetic(const detail::Samples<G, Shifted, false, Drawn>& source) {
  return source.template with<true, Drawn>();
}

/// Variates are drawn in `Drawn` and rounded to the reducer's type, so that every reducer sees the
/// same paths. An integer reducer gets them in `Drawn`.
template <Real Drawn, Generator G, bool Shifted, bool Antithetic, class Before>
auto draw_as(const detail::Samples<G, Shifted, Antithetic, Before>& source) {
  return source.template with<Antithetic, Drawn>();
}

}  // namespace clfold
