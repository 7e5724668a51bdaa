// What a generator is.
//
//   start(sample)        the state of that sample's stream, from the seed and the index alone
//   next(state, block)   the stream's words of block number `block`: one, or an array of several.
//                        To advance `state` it takes it by reference
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include "clfold/trace/tree.hpp"

namespace clfold {
namespace detail {

using Word = Value<std::uint32_t>;
using WideWord = Value<std::uint64_t>;

inline Word low_word(const WideWord& wide) { return convert<std::uint32_t>(wide); }
inline Word high_word(const WideWord& wide) { return low_word(wide >> constant(32)); }

template <class G>
using StreamOf = decltype(lift_all(std::declval<const G&>().start(WideWord{})));

/// Set for the library's generators that work from the block number, which spares them a test.
template <class G>
inline constexpr bool counts_blocks = false;

/// A generator whose words are the coordinates of an evenly spread point declares
/// `static constexpr bool quasi = true`. Each variate then takes one word and rises with it.
template <class G>
concept Quasi = requires { requires G::quasi; };

template <class X>
inline constexpr bool is_block = std::same_as<X, Word>;
template <std::size_t K>
inline constexpr bool is_block<std::array<Word, K>> = K > 0;

template <class X>
concept Block = is_block<X>;

}  // namespace detail

/// A source of 32-bit words with one stream for each sample, written on `Value`s.
template <class G>
concept Generator =
    std::copy_constructible<G> && requires(const G& generator, detail::StreamOf<G>& state) {
      { generator.next(state, Value<std::uint64_t>{}) } -> detail::Block;
    };

}  // namespace clfold
