// Where one sample stands in its stream, through the loops and branches of a map.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include "clfold/random/philox.hpp"
#include "clfold/random/stream.hpp"
#include "clfold/random/variates.hpp"

namespace clfold::detail {

template <Generator G, Real Drawn>
class SampleStream final : LoopObserver {
  using Unwatched = LoopBody::Unwatched;

 public:
  /// The stream as the distributions see it, before anything is rounded.
  struct Source {
    using value_type = Drawn;
    SampleStream* stream;

    template <std::size_t K>
    [[nodiscard]] std::array<Word, K> words() const {
      std::array<Word, K> taken;
      for (std::size_t i = 0; i < K; ++i)
        taken[i] = i > 0 && Quasi<G> ? Word(constant(0x80000000U)) : stream->bits(K == 1);
      return taken;
    }

    [[nodiscard]] Value<Drawn> normal() const { return stream->normal(); }
  };

  SampleStream(const G& generator, const StreamOf<G>& stream, const WideWord& sample,
               bool mirrored);
  SampleStream(const SampleStream&) = default;  // Only so that `Rng` can explain its refusal.
  SampleStream& operator=(const SampleStream&) = delete;
  ~SampleStream() {
    if (recorder_ != nullptr) recorder_->observer = outer_;
  }

  [[nodiscard]] const WideWord& sample() const { return sample_; }
  [[nodiscard]] bool is_mirrored() const { return mirrored_; }
  [[nodiscard]] auto origin() const {
    return std::tuple_cat(words_.origin(), std::tuple{mirrored_});
  }

  /// `is_single` says that the variate needs no other word.
  Word bits(bool is_single = true);

  /// The words for one variate.
  Draw<Drawn> draw();

  Value<Drawn> normal();

  Value<Drawn> fast_normal() { return from_pair(fast_normals_, fast_normals_from<Drawn>); }

  Word choice_below(const Word& range);

  /// A word for a draw that needs more than `first`, which leaves the stream where it is.
  [[nodiscard]] Word spare_word(const Word& first, const Word& attempt) const {
    const PurityCheck::Exempt counts_blocks;
    const CounterStream side = counter_stream(sample_, ~seed_);
    return Philox::next(CounterStream{side[0], side[1], side[2] ^ first, side[3]},
                        words_.blocks() << constant(32) | attempt)[0];
  }

 private:
  struct OpenTerm {
    const Word* term = nullptr;
    std::uint64_t even_loops = 0;  // Around it.
  };

  void before_loop() override {
    if (outer_ != nullptr) outer_->before_loop();
    // The variables must be in scope for all later draws of this stream.
    const NodeId scope = recorder_->scope();
    if (aside_ ? recorder_->graph()[scope].scope == outside_ : scope == no_node) count_in_kernel();
  }

  void count_in_kernel() {
    if (std::exchange(counted_, true)) return;
    const Unwatched carried;
    const PurityCheck::Exempt once;
    words_.count_in_kernel();
    normals_.count_in_kernel();
    fast_normals_.count_in_kernel();
  }

  void around(const Callback& region, bool repeats) override {
    aside([&] { outer_ != nullptr ? outer_->around(region, repeats) : region(); }, repeats);
  }

  void around_terms(const Callback& terms) override {
    const auto placed = [&] {
      const WideWord first = [&] {
        const Unwatched carried;
        const PurityCheck::Exempt moves_on;
        return words_.place_terms();
      }();
      const WideWord* held = std::exchange(first_term_, &first);
      outer_ != nullptr ? outer_->around_terms(terms) : terms();
      first_term_ = held;
    };
    aside(placed, false);
  }

  void around_term(const Operand& j, const Callback& term) override {
    {
      const Unwatched carried;
      normals_ = fast_normals_ = {};
    }
    const Word number = Access::from<std::uint32_t>(j);
    unshared_ = {&number, recorder_->even_loops};
    words_.in_term(*first_term_, number,
                   [&] { outer_ != nullptr ? outer_->around_term(j, term) : term(); });
    unshared_ = {};
  }

  /// For a variate of one word. A term's first such, outside its loops and branches, shares a block
  /// with three other terms.
  Word single_word() {
    if constexpr (WordStream<G>::can_share_blocks) {
      if (unshared_.term != nullptr && unshared_.even_loops == recorder_->even_loops)
        return words_.shared_word(*first_term_, *std::exchange(unshared_, {}).term);
    }
    return words_.take();
  }

  /// A region starts with nothing in hand, and what it leaves over is dropped. So the lanes that
  /// are in it always have equally much, and those that are not lose nothing.
  void aside(const Callback& region, bool repeats) {
    const bool traces = Recorder::recording();
    // A generator with a state of its own keeps it in variables.
    if (traces && !aside_ && !counts_blocks<G>) count_in_kernel();
    const auto held = [&] {
      const Unwatched carried;
      const PurityCheck::Exempt moves_on;
      return std::tuple{words_.step_aside(), std::exchange(normals_, {}),
                        std::exchange(fast_normals_, {})};
    }();
    const bool counted = std::exchange(counted_, false);
    const bool aside = std::exchange(aside_, true);
    const OpenTerm unshared = std::exchange(unshared_, {});
    const NodeId outside = std::exchange(outside_, recorder_->scope());
    if (traces && repeats) count_in_kernel();
    region();
    if (traces && repeats) {
      Graph& graph = recorder_->graph();
      const std::array even{words_.settle(graph), normals_.settle(graph),
                            fast_normals_.settle(graph)};
      std::uint64_t& period = graph.nodes[index_of(graph.nodes.back().a)].data;
      if (period != 0 && !(even[0] && even[1] && even[2])) period = 4;
    }
    const Unwatched carried;
    words_.come_back(std::get<0>(held));
    normals_ = std::get<1>(held);
    fast_normals_ = std::get<2>(held);
    counted_ = counted;
    aside_ = aside;
    unshared_ = unshared;
    outside_ = outside;
  }

  Draw<Drawn> draw(bool inverted) {
    Draw<Drawn> words;
    for (Word& word : words) word = inverted ? ~words_.take() : words_.take();
    return words;
  }

  template <class MakePair>
  Value<Drawn> from_pair(DrawBuffer<Drawn, 2>& stock, const MakePair& make_pair) {
    const Unwatched carried;
    const Value<Drawn> normal = stock.take([&] {
      const Draw<Drawn> size = draw(false);
      return make_pair(size, draw(false));
    });
    return mirrored_ ? -normal : normal;
  }

  /// Lemire's method. A rejected word is replaced from a side stream, so that every sample's
  /// own stream moves on by exactly one word.
  Word unbiased_below(const Word& range) {
    const Word threshold = (constant(0) - range) % range;
    const Word first = single_word();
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

  WordStream<G> words_;
  DrawBuffer<Drawn, 2> normals_;
  DrawBuffer<Drawn, 2> fast_normals_;
  WideWord sample_;
  std::uint64_t seed_ = 0;
  bool mirrored_;
  bool counted_ = false;
  bool aside_ = false;                    // Inside a region that only some elements enter.
  NodeId outside_ = no_node;              // The scope around that region.
  const WideWord* first_term_ = nullptr;  // The first block of the innermost `over`'s first term.
  OpenTerm unshared_;                     // Until it has taken its shared word.
  Recorder* recorder_ = nullptr;
  LoopObserver* outer_ = nullptr;
};

// These are not inline, so that users of the instances below do not compile them.

template <Generator G, Real Drawn>
SampleStream<G, Drawn>::SampleStream(const G& generator, const StreamOf<G>& stream,
                                     const WideWord& sample, bool mirrored)
    : words_(generator, stream), sample_(sample), mirrored_(mirrored) {
  if constexpr (requires { std::uint64_t{generator.seed}; }) seed_ = generator.seed;
  recorder_ = Recorder::innermost();
  if (recorder_ == nullptr) return;
  outer_ = std::exchange(recorder_->observer, static_cast<LoopObserver*>(this));
}

template <Generator G, Real Drawn>
Word SampleStream<G, Drawn>::bits(bool is_single) {
  const Unwatched carried;
  const Word word = is_single ? single_word() : words_.take();
  return mirrored_ ? ~word : word;
}

template <Generator G, Real Drawn>
Draw<Drawn> SampleStream<G, Drawn>::draw() {
  if constexpr (std::tuple_size_v<Draw<Drawn>> == 1) {
    return {bits()};
  } else {
    return draw(mirrored_);
  }
}

template <Generator G, Real Drawn>
Value<Drawn> SampleStream<G, Drawn>::normal() {
  if constexpr (Quasi<G>) {
    return normal_by_inversion<Drawn>(bits());
  } else {
    return from_pair(normals_, normals_from<Drawn>);
  }
}

template <Generator G, Real Drawn>
Word SampleStream<G, Drawn>::choice_below(const Word& range) {
  const Unwatched carried;
  const WithoutChecks by_the_caller;
  const Word choice = Quasi<G> ? high_word(WideWord(words_.take()) * range) : unbiased_below(range);
  return mirrored_ ? max(range, constant(1)) - constant(1) - choice : choice;
}

CLFOLD_INSTANCE(class SampleStream<Philox, float>)
CLFOLD_INSTANCE(class SampleStream<Philox, double>)

}  // namespace clfold::detail
