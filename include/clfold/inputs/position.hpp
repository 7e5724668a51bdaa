// What every source builds on: the position of an element, and the base class.
#pragma once

#include <cstdint>

#include "clfold/op/operation.hpp"

namespace clfold::detail {

/// Keeps the arithmetic on indices clear of overflow.
inline constexpr std::uint64_t count_limit = std::uint64_t{1} << 62U;

/// An element's index in three terms, so that what is slow on 64 bits is done once per block.
struct Position {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  static constexpr std::uint64_t block_size = 256;
  Value<std::uint64_t> block;  // A multiple of `block_size`; the same in all lanes.
  Value<std::uint32_t> row;    // A multiple of 32 below `block_size`; the same in all lanes.
  Value<std::uint32_t> lane;

  [[nodiscard]] Index index() const {
    return within(block + row + lane, Range::below(count_limit));
  }

  /// The inputs of the graph being recorded.
  static Position traced() {
    return {input<std::uint64_t>(false), input<std::uint32_t>(false), input<std::uint32_t>()};
  }
  /// For indices that need not be neighbours.
  static Position in_lanes(const Index& index) {
    const auto low = convert<std::uint32_t>(index);
    return {index & constant(~(block_size - 1)), low & constant(224), low & constant(31)};
  }
  static Position of(std::uint64_t index) {
    return {index - index % block_size, index % block_size - index % 32, index % 32};
  }
};

/// The base of the library's own sources.
struct SourceBase {};

/// Whether it is what `replicates` returns.
template <class S>
inline constexpr bool has_replicates = false;

/// Whether it is what `samples` returns.
template <class S>
inline constexpr bool is_samples = false;

/// Whether its elements are the averages of antithetic pairs.
template <class S>
inline constexpr bool has_pairs = false;

/// For a call that ranks or groups values. An average has the map's mean, but not its distribution.
template <class S>
constexpr void refuse_pairs() {
  static_assert(!has_pairs<S>,
                "clfold: antithetic averages each pair, which keeps a mean but not a distribution; "
                "leave it out of this call");
}

template <class S>
std::uint64_t replicates_of(const S& source) {
  if constexpr (has_replicates<S>) {
    return source.replicates();
  } else {
    return 1;
  }
}

}  // namespace clfold::detail
