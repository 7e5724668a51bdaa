// The random numbers of one sample.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/random/bernoulli.hpp"
#include "clfold/random/brownian.hpp"
#include "clfold/random/correlated_steps.hpp"
#include "clfold/random/correlation.hpp"
#include "clfold/random/counts.hpp"
#include "clfold/random/direction.hpp"
#include "clfold/random/discrete.hpp"
#include "clfold/random/gamma.hpp"
#include "clfold/random/sample_stream.hpp"
#include "clfold/random/variates.hpp"

namespace clfold {
namespace detail {

struct RngAccess;

template <class T>
using PhiloxSource = typename SampleStream<Philox, T>::Source;

// The larger distributions, for the usual generator.
CLFOLD_FUNCTION_INSTANCE(gamma_parts<PhiloxSource<float>, float>)
CLFOLD_FUNCTION_INSTANCE(gamma_parts<PhiloxSource<double>, double>)
CLFOLD_FUNCTION_INSTANCE(unchecked_poisson<PhiloxSource<float>, float>)
CLFOLD_FUNCTION_INSTANCE(unchecked_poisson<PhiloxSource<double>, double>)
CLFOLD_REAL_INSTANCES(unchecked_binomial, PhiloxSource<float>)
CLFOLD_REAL_INSTANCES(unchecked_binomial, PhiloxSource<double>)

}  // namespace detail

/// What a map over `samples` receives. Each call takes the stream's next words, in the order of
/// the calls, so give each draw a statement of its own: C++ does not order a call's arguments.
/// Variates are drawn in `Drawn` and rounded to `T`.
template <Real T, Generator G, Real Drawn = T>
class Rng final {
  using Word = detail::Word;
  using Unwatched = detail::LoopBody::Unwatched;

 public:
  using value_type = T;  ///< The type of the variates.

  Rng(const Rng& other) : stream_(other.stream_) {
    static_assert(detail::always_false<T>,
                  "clfold: a copy of rng would repeat its draws. Take it as `auto& rng`, and "
                  "capture it with [&].");
  }
  Rng& operator=(const Rng&) = delete;
  ~Rng() = default;

  /// 32 random bits.
  Value<std::uint32_t> bits() { return stream_.bits(); }

  /// Uniform in [0, 1).
  Value<T> uniform() {
    const Unwatched carried;
    if constexpr (detail::Quasi<G>) return below_one(detail::cell_middle_from<Drawn>(bits()));
    return below_one(detail::uniform_from<Drawn>(stream_.draw()));
  }

  /// Standard normal, and finite.
  Value<T> normal() { return detail::convert<T>(source().normal()); }

  /// Exponential with mean 1, and finite.
  Value<T> exponential() {
    const Unwatched carried;
    if constexpr (detail::Quasi<G>) {
      return detail::convert<T>(constant(0) -
                                detail::log_of_normal(detail::cell_middle_from<Drawn>(~bits())));
    }
    return detail::convert<T>(detail::exponential_from<Drawn>(stream_.draw()));
  }

  /// One of 0 to `count - 1`, all equally likely. `count` is from 1 to 2^32 - 1.
  template <detail::Integer K>
  Value<std::int64_t> below(const K& count) {
    using namespace detail;
    constexpr std::uint32_t most = 0xFFFFFFFF;
    const auto given = +lift(count);
    const Range counts = range_of(given);
    const bool is_valid = counts.low >= 1 && counts.high <= most;
    if (Number<K> && !is_valid) {
      fail<InvalidArgument>(
          {"below(", Access::number(given), ") needs a count from 1 to 4294967295"});
    }
    const Word choice = stream_.choice_below(convert<std::uint32_t>(given));
    const SignedIndex index = as_index(
        within(choice, {0, counts.low >= 0 ? std::clamp<double>(counts.high, 1, most) - 1 : most}));
    if (is_valid) return SignedIndex(index);
    const Mask holds = convert<std::uint64_t>(given) - constant(1) < constant(most);
    return guarded(index, holds, given,
                   "draws below($number), whose count must be from 1 to 2^32 - 1");
  }

  /// A mask that is set with the probability `p`, however small that is.
  Mask bernoulli(const detail::Numeric auto& p) {
    return detail::with_smoothness(
        detail::Smoothness::jumps,
        [&] {
          const Word first = bits();
          return detail::draw_bernoulli<Drawn>(first, p, [&] {
            const Word second =
                stream_.spare_word(stream_.is_mirrored() ? ~first : first, constant(0));
            return stream_.is_mirrored() ? ~second : second;
          });
        },
        "bernoulli");
  }

  /// Uniform in (0, 1): never 0 or 1.
  Value<T> uniform_open() {
    if constexpr (detail::Quasi<G>) return uniform();
    return below_one(detail::open_uniform_from<Drawn>(detail::next_draw(source())));
  }

  // A bad parameter below is an `InvalidArgument` if it is a number. As a value it gives NaN, or
  // for a count is a fault.

  /// Gamma with scale 1, and never 0.
  Value<T> gamma(const detail::Numeric auto& shape) {
    return in_range([&] { return detail::draw_gamma(source(), shape); }, detail::above_zero<T>);
  }

  /// The logarithm of that variate, which does not underflow at a tiny shape.
  Value<T> log_gamma(const detail::Numeric auto& shape) {
    return detail::with_smoothness(detail::Smoothness::smooth, [&] {
      return detail::convert<T>(detail::draw_log_gamma(source(), shape));
    });
  }

  /// Beta, and never 0 or 1.
  Value<T> beta(const detail::Numeric auto& a, const detail::Numeric auto& b) {
    return in_range([&] { return detail::draw_beta(source(), a, b); }, detail::inside_unit<T>);
  }

  /// Chi-squared with `k` degrees of freedom, which need not be whole. It is never 0.
  Value<T> chi_squared(const detail::Numeric auto& k) {
    return in_range([&] { return detail::draw_chi_squared(source(), k); }, detail::above_zero<T>);
  }

  /// Noncentral chi-squared, whose mean is `k + lambda`. It is never 0.
  Value<T> noncentral_chi_squared(const detail::Numeric auto& k,
                                  const detail::Numeric auto& lambda) {
    return in_range([&] { return detail::draw_noncentral_chi_squared(source(), k, lambda); },
                    detail::above_zero<T>);
  }

  /// Student's t with `k` degrees of freedom, and finite. An infinite `k` gives a normal.
  Value<T> student_t(const detail::Numeric auto& k) {
    return in_range([&] { return detail::draw_student_t(source(), k); }, detail::kept_finite<T>);
  }

  /// A Poisson count, for a mean from 0 to 2^62.
  Value<std::int64_t> poisson(const detail::Numeric auto& mean) {
    return detail::with_smoothness(
        detail::Smoothness::jumps, [&] { return detail::draw_poisson(source(), mean); }, "poisson");
  }

  /// The successes in `n` trials, each with the probability `p`.
  Value<std::int64_t> binomial(const detail::Numeric auto& n, const detail::Numeric auto& p) {
    return detail::with_smoothness(
        detail::Smoothness::jumps, [&] { return detail::draw_binomial(source(), n, p); },
        "binomial");
  }

  /// An index, with a probability in proportion to its weight.
  Value<std::int64_t> pick(const Discrete& weights) {
    return detail::DiscreteAccess::pick(source(), weights);
  }

  /// A point on the unit sphere in `D` dimensions.
  template <std::size_t D>
    requires(D > 0)
  std::array<Value<T>, D> direction() {
    return detail::each_as<T>(detail::draw_direction<D>(source()));
  }

  /// Standard normals with these correlations.
  template <std::size_t D>
    requires(D != std::dynamic_extent)
  std::array<Value<T>, D> normals(const Correlation<D>& correlation) {
    return detail::each_as<T>(detail::CorrelationAccess::normals(source(), correlation));
  }

  /// The same for a size that is known only at run time, into an array of that size.
  template <Real U>
  void normals(const Correlation<>& correlation, PrivateArray<U>& out) {
    detail::CorrelationAccess::fill<T, Drawn>(out, correlation,
                                              [&](const Word& /*j*/) { return source().normal(); });
  }

  /// The steps of a Brownian path: `steps[k]` is a standard normal. With Sobol points, the first
  /// coordinates go to the path's coarsest features. It takes a count of equal steps, or the times
  /// at which they end.
  auto brownian(const detail::Steps auto& steps) {
    return detail::BrownianSteps<T, Drawn, 1, false>(source(), detail::StepTimes(steps),
                                                     detail::Quasi<G>, stream_.is_mirrored());
  }

  /// The same for independent factors: `steps[k]` is an array.
  template <std::size_t Factors>
    requires(Factors > 0 && Factors <= 256)
  auto brownian(const detail::Steps auto& steps) {
    return detail::BrownianSteps<T, Drawn, Factors, true>(source(), detail::StepTimes(steps),
                                                          detail::Quasi<G>, stream_.is_mirrored());
  }

  /// The same for correlated factors. With a `Correlation<>`, `steps.read(k, out)` fills a private
  /// array.
  template <std::size_t D>
    requires(D <= 256 || D == std::dynamic_extent)
  auto brownian(const detail::Steps auto& steps, const Correlation<D>& correlation) {
    return detail::CorrelatedSteps<T, Drawn, D>(
        source(), detail::StepTimes(steps), detail::Quasi<G>, stream_.is_mirrored(), correlation);
  }

  /// The sample's index.
  [[nodiscard]] Value<std::int64_t> index() const {
    if (detail::Recorder::recording())
      detail::Recorder::current().graph().reads_sample_index = true;
    return detail::as_index(stream_.sample());
  }

 private:
  friend struct detail::RngAccess;

  using Stream = detail::SampleStream<G, Drawn>;

  Rng(const G& generator, const detail::StreamOf<G>& stream, const detail::WideWord& sample,
      bool mirrored)
      : stream_(generator, stream, sample, mirrored) {}

  typename Stream::Source source() { return {&stream_}; }

  template <class Draw, class Clamp>
  static Value<T> in_range(const Draw& draw, const Clamp& clamp) {
    return detail::with_smoothness(detail::Smoothness::smooth,
                                   [&] { return detail::clamped<T>(draw(), clamp); });
  }

  /// Notes the uniform, so that a comparison can refuse a bound that is finer than its digits.
  static Value<T> below_one(const Value<Drawn>& uniform) {
    const Value<T> rounded = detail::convert<T>(uniform);
    if constexpr (sizeof(T) < sizeof(Drawn)) {
      return detail::with_smoothness(detail::Smoothness::smooth, [&] {
        return select(rounded < constant(1), rounded, constant(0x1.fffffep-1));
      });
    }
    if (sizeof(Drawn) == 4 && detail::Access::traced(rounded))
      detail::Recorder::current().coarse_uniforms.push_back(detail::node_of(rounded));
    return rounded;
  }

  Stream stream_;
};

namespace detail {

struct RngAccess {
  /// `use(rng)` for the sample's stream, or for its mirror image.
  template <class T, class Drawn = T, class G, class Use>
  static auto with(const G& generator, const StreamOf<G>& stream, const WideWord& sample,
                   bool mirrored, const Use& use) {
    Rng<T, G, Drawn> rng(generator, stream, sample, mirrored);
    return use(rng);
  }

  /// The generator, the state of a stream that has not drawn, and whether it is the mirror image.
  static auto origin(const auto& rng) { return rng.stream_.origin(); }

  template <class T, class G, class Drawn>
  static Value<T> fast_normal(Rng<T, G, Drawn>& rng) {
    if constexpr (Quasi<G>) return rng.normal();
    return convert<T>(rng.stream_.fast_normal());
  }
};

}  // namespace detail

namespace fast {

/// `rng.normal()` from the hardware's approximations, which differ between devices.
template <Real T, Generator G, Real Drawn>
Value<T> normal(Rng<T, G, Drawn>& rng) {
  return detail::RngAccess::fast_normal(rng);
}

}  // namespace fast

/// What `map` gives for one sample of `draw_as<Drawn>` on any device, computed on the host with
/// variates in `T`.
template <Real T, Real Drawn, Generator G, class M>
  requires std::invocable<M&, Rng<T, G, Drawn>&>
auto replay(const G& generator, std::uint64_t sample, M map) {
  using namespace detail;
  return replayed([&] {
    const WideWord index = as_own(lift(sample));
    return RngAccess::with<T, Drawn>(generator, start_stream(generator, index), index, false, map);
  });
}

/// What `map` gives for one sample on any device, computed on the host with variates in `T`.
template <Real T, Generator G, class M>
  requires std::invocable<M&, Rng<T, G>&>
auto replay(const G& generator, std::uint64_t sample, M map) {
  return replay<T, T, G, M&>(generator, sample, map);
}

}  // namespace clfold
