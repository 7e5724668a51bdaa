// A choice among indices with given weights, by the alias method.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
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

/// The weights, scaled to a mean of 1.
template <class Weights>
std::vector<double> shares_of(const Weights& weights) {
  std::vector<double> shares;
  double greatest = 0;
  for (const auto given : weights) {
    const auto weight = static_cast<double>(given);
    if (!(weight >= 0 && weight <= std::numeric_limits<double>::max())) {
      fail<InvalidArgument>({"Discrete needs finite weights of 0 or more, but weight ",
                             shares.size(), " is ", decimal(weight)});
    }
    greatest = std::max(greatest, weight);
    shares.push_back(weight);
  }
  if (greatest == 0) fail<InvalidArgument>({"Discrete needs a weight above 0"});
  if (shares.size() > 0x7FFFFFFF) fail<InvalidArgument>({"Discrete takes under 2^31 weights"});
  double total = 0;
  for (double& share : shares) {
    share = rounded(share / greatest);  // The weights' own sum might overflow.
    total = rounded(total + share);
  }
  const double scale = rounded(static_cast<double>(shares.size()) / total);
  for (double& share : shares) share = rounded(share * scale);
  return shares;
}

/// Vose's table. A column's entry has its alias in the `index_bits`, and above them the chance that
/// the column keeps its own index, so that a draw reads memory once.
inline std::vector<std::uint64_t> alias_table(std::vector<double> shares) {
  std::vector<std::uint64_t> table(shares.size());
  std::vector<std::uint32_t> light;
  std::vector<std::uint32_t> heavy;
  for (std::uint32_t i = 0; i < shares.size(); ++i) {
    table[i] = i;
    (shares[i] < 1 ? light : heavy).push_back(i);
  }
  const std::uint64_t chance_bits = ~index_bits(shares.size());
  // What is left over at the end is 1 but for rounding, and stays its own alias.
  for (std::size_t next = 0, giver = 0; next < light.size() && giver < heavy.size(); ++next) {
    const std::uint32_t column = light[next];
    const std::uint32_t alias = heavy[giver];
    table[column] = (static_cast<std::uint64_t>(shares[column] * 0x1p64) & chance_bits) | alias;
    shares[alias] = rounded(rounded(shares[alias] - 1) + shares[column]);
    if (shares[alias] < 1) light.push_back(heavy[giver++]);
  }
  return table;
}

struct DiscreteAccess;

}  // namespace detail

/// Weights for `rng.pick`. They need not sum to 1. Copies share one table, which serves every
/// device.
class Discrete {
 public:
  template <detail::NumberRange Weights>
  explicit Discrete(const Weights& weights) {
    const auto table = std::make_shared<std::vector<std::uint64_t>>(
        detail::alias_table(detail::shares_of(weights)));
    size_ = table->size();
    entries_ = std::shared_ptr<const void>(table, table->data());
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
  template <std::same_as<Word> W>
  static SignedIndex pick(const Discrete& weights, const std::array<W, 2>& words) {
    using Wide = Value<std::conditional_t<IsValue<W>, std::uint64_t, void>>;
    const std::uint64_t size = weights.size();
    const auto* entries = static_cast<const std::uint64_t*>(weights.entries_.get());
    const Wide low = Wide(words[1]) * low_word(size);
    const Wide high = Wide(words[0]) * low_word(size) + (low >> constant(32));
    const W column = within(high_word(high), Range::below(size));
    const Wide shifted = high << constant(32);
    const Wide fraction = shifted | (low & constant(0xFFFFFFFFU));
    const Wide entry = look_up<std::uint64_t>(
        {.type = Type::u64, .size = size, .host = entries, .owner = weights.entries_}, column,
        [&](std::size_t at) { return entries[at]; });
    const Wide alias = entry & index_bits(size);
    const Mask keeps = fraction < (entry ^ alias);
    return as_index(select(keeps, column, low_word(alias)), size);
  }
};

}  // namespace detail
}  // namespace clfold
