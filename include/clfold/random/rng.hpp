// The random numbers of one sample.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/random/bernoulli.hpp"
#include "clfold/random/brownian.hpp"
#include "clfold/random/correlation.hpp"
#include "clfold/random/counts.hpp"
#include "clfold/random/direction.hpp"
#include "clfold/random/discrete.hpp"
#include "clfold/random/gamma.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/stream.hpp"
#include "clfold/random/variates.hpp"

namespace clfold {
namespace detail {

struct RngAccess;

}  // namespace detail

/// What a map over `samples` receives. Each call takes the stream's next words, in the order of
/// the calls, so give each draw a statement of its own: C++ does not order a call's arguments.
/// Variates are drawn in `Drawn` and rounded to `T`.
template <Real T, Generator G, Real Drawn = T>
class Rng final : detail::LoopObserver {
  using Word = detail::Word;
  using Unwatched = detail::LoopBody::Unwatched;

 public:
  using value_type = T;  ///< The type of the variates.

  Rng(const Rng& other) : words_(other.words_), mirrored_(other.mirrored_) {
    static_assert(detail::always_false<T>,
                  "clfold: a copy of rng would repeat its draws. Take it as `auto& rng`, and "
                  "capture it with [&].");
  }
  Rng& operator=(const Rng&) = delete;
  ~Rng() {
    if (recorder_ != nullptr) recorder_->observer = outer_;
  }

  /// 32 random bits.
  Value<std::uint32_t> bits() {
    const Unwatched carried;
    return mirrored_ ? ~words_.take() : words_.take();
  }

  /// Uniform in [0, 1).
  Value<T> uniform() {
    const Unwatched carried;
    if constexpr (detail::Quasi<G>) return below_one(detail::cell_middle_from<Drawn>(bits()));
    return below_one(detail::uniform_from<Drawn>(draw(mirrored_)));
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
    return detail::convert<T>(detail::exponential_from<Drawn>(draw(mirrored_)));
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
    const Word choice = choice_below(convert<std::uint32_t>(given));
    const SignedIndex index = as_index(
        within(choice, {0, counts.low >= 0 ? smaller(larger(counts.high, 1), most) - 1 : most}));
    if (is_valid) return SignedIndex(index);
    const Mask holds = convert<std::uint64_t>(given) - constant(1) < constant(most);
    return guarded(index, holds, given,
                   "draws below($number), whose count must be from 1 to 2^32 - 1");
  }

  /// A mask that is set with the probability `p`, however small that is.
  Mask bernoulli(const detail::Numeric auto& p) {
    return detail::as_stretch(
        detail::Course::steps,
        [&] {
          const Word first = bits();
          return detail::draw_bernoulli<Drawn>(first, p, [&] {
            const Word second = spare_word(mirrored_ ? ~first : first, constant(0));
            return mirrored_ ? ~second : second;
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
    return detail::as_stretch(detail::Course::smooth, [&] {
      return detail::above_zero(detail::convert<T>(detail::draw_gamma(source(), shape)));
    });
  }

  /// Beta, and never 0 or 1.
  Value<T> beta(const detail::Numeric auto& a, const detail::Numeric auto& b) {
    return detail::as_stretch(detail::Course::smooth, [&] {
      return detail::inside_unit(detail::convert<T>(detail::draw_beta(source(), a, b)));
    });
  }

  /// Chi-squared with `k` degrees of freedom, which need not be whole. It is never 0.
  Value<T> chi_squared(const detail::Numeric auto& k) {
    return detail::as_stretch(detail::Course::smooth, [&] {
      return detail::above_zero(detail::convert<T>(detail::draw_chi_squared(source(), k)));
    });
  }

  /// Noncentral chi-squared, whose mean is `k + lambda`. It is never 0.
  Value<T> noncentral_chi_squared(const detail::Numeric auto& k,
                                  const detail::Numeric auto& lambda) {
    return detail::as_stretch(detail::Course::smooth, [&] {
      return detail::above_zero(
          detail::convert<T>(detail::draw_noncentral_chi_squared(source(), k, lambda)));
    });
  }

  /// Student's t with `k` degrees of freedom, and finite.
  Value<T> student_t(const detail::Numeric auto& k) {
    return detail::as_stretch(detail::Course::smooth, [&] {
      return detail::kept_finite(detail::convert<T>(detail::draw_student_t(source(), k)));
    });
  }

  /// A Poisson count, for a mean from 0 to 2^62.
  Value<std::int64_t> poisson(const detail::Numeric auto& mean) {
    return detail::as_stretch(
        detail::Course::steps, [&] { return detail::draw_poisson(source(), mean); }, "poisson");
  }

  /// The successes in `n` trials, each with the probability `p`.
  Value<std::int64_t> binomial(const detail::Numeric auto& n, const detail::Numeric auto& p) {
    return detail::as_stretch(
        detail::Course::steps, [&] { return detail::draw_binomial(source(), n, p); }, "binomial");
  }

  /// An index, with a probability in proportion to its weight.
  Value<std::int64_t> pick(const Discrete& weights) {
    return detail::DiscreteAccess::pick(weights, source().template words<2>());
  }

  /// A point on the unit sphere in `D` dimensions.
  template <std::size_t D>
    requires(D > 0)
  std::array<Value<T>, D> direction() {
    return detail::each_as<T>(detail::draw_direction<D>(source()));
  }

  /// Standard normals with these correlations.
  template <std::size_t D>
  std::array<Value<T>, D> normals(const Correlation<D>& correlation) {
    return detail::each_as<T>(detail::CorrelationAccess::normals(source(), correlation));
  }

  /// The steps of a Brownian path: `steps[k]` is a standard normal. With Sobol points, the first
  /// coordinates go to the path's coarsest features. It takes a count of equal steps, or the times
  /// at which they end.
  auto brownian(const detail::Steps auto& steps) {
    return detail::BrownianSteps<T, Drawn, 1, false>(source(), detail::StepTimes(steps),
                                                     detail::Quasi<G>, mirrored_);
  }

  /// The same for independent factors: `steps[k]` is an array.
  template <std::size_t Factors>
    requires(Factors > 0 && Factors <= 256)
  auto brownian(const detail::Steps auto& steps) {
    return detail::BrownianSteps<T, Drawn, Factors, true>(source(), detail::StepTimes(steps),
                                                          detail::Quasi<G>, mirrored_);
  }

  /// The sample's index.
  [[nodiscard]] Value<std::int64_t> index() const { return detail::as_index(sample_); }

 private:
  friend struct detail::RngAccess;

  /// The stream as the distributions see it, before anything is rounded to `T`.
  struct Source {
    using value_type = Drawn;
    Rng* rng;

    template <std::size_t K>
    [[nodiscard]] std::array<Word, K> words() const {
      std::array<Word, K> taken;
      for (std::size_t i = 0; i < K; ++i)
        taken[i] = i > 0 && detail::Quasi<G> ? Word(constant(0x80000000U)) : rng->bits();
      return taken;
    }

    [[nodiscard]] Value<Drawn> normal() const {
      if constexpr (detail::Quasi<G>) {
        return detail::normal_by_inversion<Drawn>(rng->bits());
      } else {
        return rng->from_pair(rng->normals_, detail::normals_from<Drawn>);
      }
    }
  };

  Source source() { return {this}; }

  Rng(const G& generator, const detail::StreamOf<G>& stream, const detail::WideWord& sample,
      bool mirrored)
      : words_(generator, stream), sample_(sample), mirrored_(mirrored) {
    if constexpr (requires { std::uint64_t{generator.seed}; }) seed_ = generator.seed;
    recorder_ = detail::Recorder::innermost();
    if (recorder_ == nullptr) return;
    outer_ = std::exchange(recorder_->observer, static_cast<LoopObserver*>(this));
  }

  void before_loop() override {
    if (outer_ != nullptr) outer_->before_loop();
    // The variables must be in scope for all later draws of this stream.
    const detail::NodeId scope = recorder_->scope();
    if (aside_ ? recorder_->graph()[scope].scope == outside_ : scope == detail::no_node)
      count_in_kernel();
  }

  void count_in_kernel() {
    if (std::exchange(counted_, true)) return;
    const Unwatched carried;
    const detail::Trial::Exempt once;
    words_.count_in_kernel();
    normals_.count_in_kernel();
    fast_normals_.count_in_kernel();
  }

  /// A region starts with nothing in hand, and what it leaves over is dropped. So the lanes that
  /// are in it always have equally much, and those that are not lose nothing.
  void around(const detail::Callback& region, bool repeats) override {
    const bool traces = detail::Recorder::recording();
    // A generator with a state of its own keeps it in variables.
    if (traces && !aside_ && !detail::counts_blocks<G>) count_in_kernel();
    const auto held = [&] {
      const Unwatched carried;
      const detail::Trial::Exempt moves_on;
      return std::tuple{words_.step_aside(), std::exchange(normals_, {}),
                        std::exchange(fast_normals_, {})};
    }();
    const bool counted = std::exchange(counted_, false);
    const bool aside = std::exchange(aside_, true);
    const detail::NodeId outside = std::exchange(outside_, recorder_->scope());
    if (traces && repeats) count_in_kernel();
    outer_ != nullptr ? outer_->around(region, repeats) : region();
    if (traces && repeats) {
      detail::Graph& graph = recorder_->graph();
      const std::array even{words_.settle(graph), normals_.settle(graph),
                            fast_normals_.settle(graph)};
      std::uint64_t& period = graph.nodes[detail::index_of(graph.nodes.back().a)].data;
      if (period != 0 && !(even[0] && even[1] && even[2])) period = 4;
    }
    const Unwatched carried;
    words_.come_back(std::get<0>(held));
    normals_ = std::get<1>(held);
    fast_normals_ = std::get<2>(held);
    counted_ = counted;
    aside_ = aside;
    outside_ = outside;
  }

  /// Notes the uniform, so that a comparison can refuse a bound that is finer than its digits.
  static Value<T> below_one(const Value<Drawn>& uniform) {
    const Value<T> rounded = detail::convert<T>(uniform);
    if constexpr (sizeof(T) < sizeof(Drawn))
      return select(rounded < constant(1), rounded, constant(0x1.fffffep-1));
    if (sizeof(Drawn) == 4 && detail::Access::traced(rounded))
      detail::Recorder::current().coarse_uniforms.push_back(detail::node_of(rounded));
    return rounded;
  }

  detail::Draw<Drawn> draw(bool inverted) {
    detail::Draw<Drawn> words;
    for (Word& word : words) word = inverted ? ~words_.take() : words_.take();
    return words;
  }

  template <class MakePair>
  Value<Drawn> from_pair(detail::DrawBuffer<Drawn, 2>& stock, const MakePair& make_pair) {
    const Unwatched carried;
    const Value<Drawn> normal = stock.take([&] {
      const detail::Draw<Drawn> size = draw(false);
      return make_pair(size, draw(false));
    });
    return mirrored_ ? -normal : normal;
  }

  Word choice_below(const Word& range) {
    const Unwatched carried;
    const detail::Trusted by_the_caller;
    const Word choice = detail::Quasi<G>
                            ? detail::high_word(detail::WideWord(words_.take()) * range)
                            : unbiased_below(range);
    return mirrored_ ? (max)(range, constant(1)) - constant(1) - choice : choice;
  }

  /// A word for a draw that needs more than `first`, which leaves the stream where it is.
  Word spare_word(const Word& first, const Word& attempt) const {
    using namespace detail;
    const Trial::Exempt counts_blocks;
    const CounterStream side = counter_stream(sample_, ~seed_);
    return Philox::next(CounterStream{side[0], side[1], side[2] ^ first, side[3]},
                        words_.blocks() << constant(32) | attempt)[0];
  }

  /// Lemire's method. A rejected word is replaced from a side stream, so that every sample's
  /// own stream moves on by exactly one word.
  Word unbiased_below(const Word& range) {
    using namespace detail;
    const Word threshold = (constant(0) - range) % range;
    const Word first = words_.take();
    Variable<std::uint64_t> product(WideWord(first) * range);
    Variable<std::uint32_t> attempt(constant(0), Lanes::uniform);
    const auto rejected = [&] { return low_word(product.get()) < threshold; };
    while_any(rejected, [&] {
      attempt.set(attempt.get() + constant(1));
      const Word word = spare_word(first, attempt.get());
      product.set(select(rejected(), WideWord(word) * range, product.get()));
    });
    return high_word(product.get());
  }

  detail::WordStream<G> words_;
  detail::DrawBuffer<Drawn, 2> normals_;
  detail::DrawBuffer<Drawn, 2> fast_normals_;
  detail::WideWord sample_;
  std::uint64_t seed_ = 0;
  bool mirrored_;
  bool counted_ = false;
  bool aside_ = false;                        // Inside a region that only some elements enter.
  detail::NodeId outside_ = detail::no_node;  // The scope around that region.
  detail::Recorder* recorder_ = nullptr;
  LoopObserver* outer_ = nullptr;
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
  static auto origin(const auto& rng) {
    return std::tuple_cat(rng.words_.origin(), std::tuple{rng.mirrored_});
  }

  template <class T, class G, class Drawn>
  static Value<T> fast_normal(Rng<T, G, Drawn>& rng) {
    if constexpr (Quasi<G>) return rng.normal();
    return convert<T>(rng.from_pair(rng.fast_normals_, fast_normals_from<Drawn>));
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
