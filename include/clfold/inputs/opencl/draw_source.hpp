// A sample's generator as `opencl(...)` text sees it: without its type.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "clfold/kernel/catalogue.hpp"
#include "clfold/random/rng.hpp"

namespace clfold::detail {

/// What text needs to run a sample's stream itself.
struct TextStream {
  Function step;              // From the block number and the state, to words and the next state.
  std::vector<NodeId> start;  // The first state, and then a word whose bits invert the stream's.
  Type variate{};
  Type drawn{};
  const Function& (*find_variate)(std::string_view name) = nullptr;  // A `random_function`.
};

/// The `Rng` at `rng`.
struct DrawSource {
  void* rng = nullptr;
  NodeId (*draw)(void* rng, std::string_view name) = nullptr;
  std::shared_ptr<const TextStream> (*open)(void* rng) = nullptr;
};

template <class T, class G, class Drawn>
class DrawsOf {
 public:
  static NodeId draw(void* erased, std::string_view name) {
    auto& rng = *static_cast<Rng<T, G, Drawn>*>(erased);
    if (name == "clfold_bits") return node_of(rng.bits());
    if (name == "clfold_uniform") return node_of(rng.uniform());
    return node_of(name == "clfold_normal" ? rng.normal() : rng.exponential());
  }

  /// Null for a generator of evenly spread points.
  static std::shared_ptr<const TextStream> open([[maybe_unused]] void* erased) {
    if constexpr (Quasi<G>) {
      return nullptr;
    } else {
      const auto [generator, state, mirrored] =
          RngAccess::origin(*static_cast<Rng<T, G, Drawn>*>(erased));
      auto stream = std::make_shared<TextStream>();
      require_progress(generator);
      trace_step(generator, stream->step);
      for_each_leaf([&](const auto& leaf) { stream->start.push_back(node_of(leaf)); }, state);
      stream->start.push_back(node_of(Word(constant(mirrored ? ~0U : 0U))));
      stream->variate = type_of<T>;
      stream->drawn = type_of<Drawn>;
      stream->find_variate = &random_function<Drawn>;
      return stream;
    }
  }

 private:
  /// A stream refuses a generator that repeats itself when it is asked for its second block.
  static void require_progress(const G& generator) {
    if constexpr (!counts_blocks<G>) {
      const Recorder suspended(nullptr);
      WordStream<G> words(generator, start_stream(generator, WideWord(0)));
      while (number_of(words.blocks()) < 2) words.take();
    }
  }

  static void trace_step(const G& generator, Function& step) {
    step.name = "stream_step";
    step.graph.numbers_are_constants = true;
    const Recorder recorder(&step.graph);
    const WideWord block = input<std::uint64_t>();
    auto state = inputs<StreamOf<G>>();
    try {
      output(generator.next(state, block));
    } catch (const InvalidArgument& error) {
      fail<InvalidArgument>(
          {"OpenCL text with loops or functions cannot run this generator, whose "
           "`next` is then traced apart, like a merge: ",
           error.what()});
    }
    output(state);
  }
};

template <class T, class G, class Drawn>
DrawSource draw_source(Rng<T, G, Drawn>& rng) {
  return {&rng, &DrawsOf<T, G, Drawn>::draw, &DrawsOf<T, G, Drawn>::open};
}

}  // namespace clfold::detail
