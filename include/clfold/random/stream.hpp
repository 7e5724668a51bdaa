// Hands out a sample's words one by one, inside traced loops too.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/draw_buffer.hpp"
#include "clfold/random/generator.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// The stream's first state. In a trace its numbers become nodes at once, so that all blocks
/// share one kernel argument for each.
template <Generator G>
StreamOf<G> start_stream(const G& generator, const WideWord& sample) {
  auto state = lift_all(generator.start(sample));
  if (Recorder::recording())
    for_each_leaf([]<class T>(Value<T>& leaf) { leaf = value_at<T>(node_of(leaf)); }, state);
  return state;
}

template <Generator G>
class WordStream {
  using State = StreamOf<G>;

  static auto block_of(const G& generator, State& state, const WideWord& block) {
    auto words = generator.next(state, block);
    if constexpr (std::is_same_v<decltype(words), Word>) {
      return std::array{words};
    } else {
      return words;
    }
  }

  static auto variables_of(const State& state) {
    return map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  }

  using Words = decltype(block_of(std::declval<G>(), std::declval<State&>(), {}));

  /// Such a `next` may work from the block number alone, or take `auto&&` and advance the state.
  static constexpr bool takes_temporary =
      requires(const G& generator) { generator.next(State{}, WideWord{}); };

 public:
  // NOLINTNEXTLINE(modernize-pass-by-value): values are never moved.
  WordStream(const G& generator, const State& state)
      : generator_(generator), start_(state), state_(state) {}

  Word take() {
    return words_.take([&] {
      if (aside_) return side_block();
      if constexpr (takes_temporary && !counts_blocks<G>) {
        if (block_ == 1 || (counted_ && (Recorder::current().outermost_loop() != no_node ||
                                         std::exchange(drawn_, true))))
          require_progress();
      }
      return counted_ ? counted_block() : next_block();
    });
  }

  /// The generator, and before any draw the stream's first state.
  [[nodiscard]] auto origin() const { return std::tie(generator_, state_); }

  /// How many blocks have been made.
  [[nodiscard]] WideWord blocks() const {
    if (aside_) return side_.get();
    return counted_ ? counter_.get() : WideWord(constant(block_));
  }

  void count_in_kernel() {
    words_.count_in_kernel();
    if (aside_) return;
    counted_ = true;
    counter_ = Variable<std::uint64_t>(constant(block_), Lanes::uniform);
    variables_ = variables_of(state_);
    regions_ = Variable<std::uint64_t>(constant(region_), Lanes::uniform);
  }

  using Buffer = DrawBuffer<std::uint32_t, std::tuple_size_v<Words>>;

  /// Until `come_back`, words come from a side stream. Its blocks follow each other from a number
  /// that only depends on how many outermost regions have been met, and each lane counts its own.
  std::pair<Buffer, bool> step_aside() {
    if (!aside_) {
      if (counted_) regions_.set(regions_.get() + constant(stride));
      side_ = Variable<std::uint64_t>(counted_ ? regions_.get()
                                               : WideWord(constant(region_ += stride)));
    }
    return {std::exchange(words_, {}), std::exchange(aside_, true)};
  }

  /// In a side stream, where the streams of an `over`'s terms start. Any other `over`'s lie
  /// elsewhere, as if at random.
  WideWord place_terms() {
    side_.set(side_.get() + constant(1));
    return scrambled(side_.get());
  }

  /// Whether `shared_word` can serve.
  static constexpr bool can_share_blocks =
      counts_blocks<G> && !Quasi<G> && std::tuple_size_v<Words> == 4;

  /// A word for term `j`, from a block that lies just before the stream of the first of four terms.
  /// Those are neighbours in a lane, so a kernel makes the block once.
  Word shared_word(const WideWord& first, const Word& j) {
    if (Recorder::recording()) Recorder::current().has_drawn = true;
    const PurityCheck::Exempt goes_on;
    const Word place = j & constant(rows_of_four);
    const Words words =
        block_of(generator_, state_, first + WideWord(j - place) * constant(stride) - constant(1));
    Word word = words[0];
    for (std::uint32_t row = 1; row < words.size(); ++row)
      word = select(place == constant(row * 32U), words[row], word);
    return word;
  }

  /// Runs `term` on the stream of term `j`, which no other term has a say in.
  void in_term(const WideWord& first, const Word& j, const Callback& term) {
    const auto held = [&] {
      const LoopBody::Unwatched carried;
      const PurityCheck::Exempt moves_on;
      words_ = {};
      return std::exchange(side_, Variable<std::uint64_t>(first + WideWord(j) * constant(stride)));
    }();
    const bool was_in_term = std::exchange(is_in_term_, true);
    term();
    is_in_term_ = was_in_term;
    const LoopBody::Unwatched carried;
    side_ = held;
  }

  bool settle(Graph& graph) const { return words_.settle(graph); }

  void come_back(const std::pair<Buffer, bool>& held) {
    words_ = held.first;
    aside_ = held.second;
  }

 private:
  /// Multiples of the golden ratio stay far from each other and from 0, in the low word too.
  static constexpr std::uint64_t stride = 0x9E3779B97F4A7C15;

  /// The finaliser of SplitMix64.
  static WideWord scrambled(const WideWord& x) {
    const WideWord y = (x ^ x >> constant(30)) * constant(std::uint64_t{0xBF58476D1CE4E5B9});
    const WideWord z = (y ^ y >> constant(27)) * constant(std::uint64_t{0x94D049BB133111EB});
    return z ^ z >> constant(31);
  }

  /// A generator that may advance a state cannot serve terms in any order. Philox does, with a
  /// hash of the sample's first state.
  Words borrowed_block(const WideWord& block) const {
    WideWord hash = constant(stride);
    for_each_leaf(
        [&]<class T>(const Value<T>& leaf) {
          if constexpr (Scalar<T>)
            hash = scrambled(hash ^ WideWord(clfold::bit_cast<Bits<T>>(leaf)));
        },
        start_);
    Words words;
    for (std::uint32_t i = 0; i < words.size(); i += 4) {
      const CounterStream stream{low_word(hash), high_word(hash), constant(i), constant(1U)};
      const auto four = Philox::next(stream, block);
      for (std::size_t k = i; k < std::min<std::size_t>(i + 4, words.size()); ++k)
        words[k] = four[k - i];
    }
    return words;
  }

  Words next_block() {
    const State before = state_;
    const Words words = block_of(generator_, state_, constant(block_++));
    // A loop inside `next` may have started the count.
    if (counted_ && !is_same_tree(before, state_)) store(state_);
    return words;
  }

  Words side_block() {
    const WideWord block = side_.get();
    side_.set(block + constant(1));
    if constexpr (requires { generator_.side_word(state_, block); }) {
      return {generator_.side_word(state_, block)};
    } else if constexpr (Quasi<G>) {
      fail<InvalidArgument>(
          {"this quasi-random generator cannot serve draws inside loop_while, branch or over, or a "
           "variate that may have to draw again"});
    } else {
      if constexpr (takes_temporary && !counts_blocks<G>) {
        if (!std::exchange(tried_, true)) require_progress();
      }
      if constexpr (!counts_blocks<G>) {
        if (is_in_term_) return borrowed_block(block);
      }
      return counted_ && !counts_blocks<G> ? block_in_kernel(block)
                                           : block_of(generator_, state_, block);
    }
  }

  Words counted_block() {
    const WideWord block = counter_.get();
    counter_.set(block + constant(1));
    return block_in_kernel(block);
  }

  Words block_in_kernel(const WideWord& block) {
    if constexpr (takes_temporary) {
      bool at_hand = true;
      for_each_leaf(
          [&](const auto& leaf) {
            at_hand = at_hand && Recorder::current().can_use(Access::typed(leaf).value);
          },
          state_);
      if (!at_hand) return carried_block(block);
      // A state that stays as it is need not be carried, and may stay the same in all lanes.
      const State before = state_;
      const Words from_start = block_of(generator_, state_, block);
      // NOLINTNEXTLINE(performance-no-automatic-move)
      if (is_same_tree(before, state_)) return from_start;
    }
    return carried_block(block);
  }

  Words carried_block(const WideWord& block) {
    auto state =
        as_state<State>(map_leaves([](const auto& leaf) { return leaf.get(); }, variables_));
    const Words words = block_of(generator_, state, block);
    store(state);
    return words;
  }

  void store(const State& state) {
    for_each_leaf([](auto& to, const auto& from) { to.set(from); }, variables_, state);
  }

  /// A `next` that advances a copy of its state would give one block for ever. No compiler can tell
  /// it from one that works from the block number, so it is tried on the host.
  void require_progress() const {
    const Recorder suspended(nullptr);
    const auto probe = [&](std::uint64_t sample, std::uint64_t block) {
      State state = start_stream(generator_, sample);
      const State before = state;
      const Words words = block_of(generator_, state, block);
      return std::pair{words, is_same_tree(before, state)};
    };
    const auto [words, stays] = probe(1, 0);
    bool varies = false;
    for (const std::uint64_t sample : {2U, 0x9E3779B9U}) {
      varies = varies || !is_same_tree(words, probe(sample, 0).first);
    }
    // Words that are the sample's own number, or the state as it is, are no accident.
    if (!stays || !varies || number_of(words[0]) == 1 || computes_nothing()) return;
    for (const std::uint64_t block : {1U, 2U, 3U, 1023U}) {
      if (!is_same_tree(words, probe(1, block).first)) return;
    }
    fail<InvalidArgument>(
        {"the generator's `next` gives the same words again, as it neither advances "
         "its state nor uses the block number; take the state by reference"});
  }

  [[nodiscard]] bool computes_nothing() const {
    Graph graph;
    const Recorder recorder(&graph);
    auto state = inputs<State>();
    block_of(generator_, state, input<std::uint64_t>());
    return graph.size == 0;
  }

  const G& generator_;
  State start_;
  State state_;
  std::uint64_t block_ = 0;
  Buffer words_;
  bool counted_ = false;
  bool drawn_ = false;  // Since the kernel counts.

  bool aside_ = false;
  bool is_in_term_ = false;
  bool tried_ = false;
  std::uint64_t region_ = 0;  // The last side stream's first block, until the kernel counts.

  Variable<std::uint64_t> regions_;
  Variable<std::uint64_t> side_;
  Variable<std::uint64_t> counter_;
  decltype(variables_of(std::declval<State>())) variables_{};
};

}  // namespace clfold::detail
