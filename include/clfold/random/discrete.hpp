// A choice among indices with given weights, by the alias method.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/random/generator.hpp"
#include "clfold/trace/array.hpp"

namespace clfold {
namespace detail {

/// A vector, array, span or other range of plain numbers.
template <class R>
concept NumberRange = requires(const R& range) {
  std::end(range);
  requires Plain<std::remove_cvref_t<decltype(*std::begin(range))>>;
};

/// The bits that hold an index below `size`.
constexpr std::uint64_t index_bits(std::uint64_t size) { return std::bit_ceil(size) - 1; }

/// The entries of Vose's table. That of a column has its alias in the `index_bits`, and above them
/// the chance that the column keeps its own index, so that a draw reads memory once.
CLFOLD_FUNCTION std::shared_ptr<const void> alias_table(std::vector<double> weights);

struct DiscreteAccess;

}  // namespace detail

/// Weights for `rng.pick`. They need not sum to 1. Copies share one table, which serves every
/// device.
class Discrete {
 public:
  template <detail::NumberRange Weights>
  explicit Discrete(const Weights& weights) {
    std::vector<double> all;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): not every range has a size.
    for (const auto weight : weights) all.push_back(static_cast<double>(weight));
    size_ = all.size();
    entries_ = detail::alias_table(std::move(all));
  }

  explicit Discrete(std::initializer_list<double> weights)
      : Discrete(std::span(weights.begin(), weights.size())) {}

  /// The number of weights; 0 after a move.
  [[nodiscard]] std::size_t size() const { return entries_ ? size_ : 0; }

 private:
  friend struct detail::DiscreteAccess;

  std::shared_ptr<const void> entries_;
  std::size_t size_ = 0;
};

namespace detail {

struct DiscreteAccess {
  /// One uniform of 64 bits times the size: the whole part is the column, and the fraction decides.
  template <class Source>
  static SignedIndex pick(const Source& source, const Discrete& weights) {
    const auto words = source.template words<2>();
    const std::uint64_t size = weights.size();
    const auto* entries = static_cast<const std::uint64_t*>(weights.entries_.get());
    const auto low = convert<std::uint64_t>(words[1]) * low_word(size);
    const auto high = convert<std::uint64_t>(words[0]) * low_word(size) + (low >> constant(32));
    const auto column = within(high_word(high), Range::below(size));
    const auto shifted = high << constant(32);
    const auto fraction = shifted | (low & constant(0xFFFFFFFFU));
    const auto entry = look_up<std::uint64_t>(
        {.type = Type::u64, .size = size, .host = entries, .owner = weights.entries_}, column,
        [&](std::size_t at) { return entries[at]; });
    const auto alias = entry & index_bits(size);
    const Mask keeps = fraction < (entry ^ alias);
    return as_index(select(keeps, column, low_word(alias)), size);
  }
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/alias_table.hpp"
#endif
