// A source and its map, for code that knows the type of neither.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"

namespace clfold::detail {

/// What a map makes of a source's elements. Each pass of a call records that in its own graph.
class MappedSource {
 public:
  MappedSource(Type accumulator, std::uint64_t elements, std::uint64_t layers)
      : type(accumulator), count(elements), replicates(layers) {}
  MappedSource(const MappedSource&) = delete;
  MappedSource& operator=(const MappedSource&) = delete;
  virtual ~MappedSource() = default;

  /// Records the map's outputs for the element at `position`.
  virtual std::vector<Typed> at(const Position& position) = 0;

  Type type;                    // The reducer's `T`.
  std::uint64_t count;          // Of the elements in each replicate.
  std::uint64_t replicates;     // That a job keeps apart, with a result for each.
  std::uint64_t results = 1;    // Of a sweep, which may have none.
  bool has_samples = false;     // Whether the source is `samples`.
  bool takes_any_tile = false;  // Whether a position's block may be any index.
};

/// The values of a tree, in their order.
template <class Tree>
std::vector<Typed> leaves_of(const Tree& tree) {
  std::vector<Typed> leaves;
  for_each_leaf([&](const auto& leaf) { leaves.push_back(Access::typed(leaf)); }, tree);
  return leaves;
}

/// How many replicates a job on this source keeps apart; see `in_layers`.
template <class S>
std::uint64_t layers_of(const S& source) {
  if constexpr (requires { source.all().replicates(); }) {
    return source.all().replicates();
  } else {
    return 1;
  }
}

/// Runs the user's map for the first pass, and gives the others a copy of that trace.
template <class T, class S, class M>
class TracedSource final : public MappedSource {
 public:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): some sources copy as they move.
  TracedSource(S source, M& map)
      : MappedSource(type_of<T>, source.size(), layers_of(source)),
        source_(std::move(source)),
        map_(map) {
    has_samples = is_samples<S>;
    takes_any_tile = requires { S::takes_any_tile; };
  }

  std::vector<Typed> at(const Position& position) override {
    return leaves_of(traced_.plain(
        position, [&](const Position& own) { return trace_element<T>(source_, map_, own); }));
  }

 private:
  S source_;
  M& map_;
  TracedElement traced_;
};

}  // namespace clfold::detail
