// The sums that a Gram job keeps, and the order in which every device adds them.
//
// Element `k` of a block of 256 belongs to lane `k % 8`. A lane adds its 32 products in turn, the
// lanes are folded by halves, and blocks are joined as neighbours in a binary tree.
//
// Products of floats are exact in double, and are added there. For doubles, each lane starts from a
// bias that is far above all its products. What a fused multiply-add then adds is a multiple of the
// bias's ulp, so those parts add up exactly, and a second one gives the rest of the product. That
// is four operations for about 96 bits, where a compensated product and sum take ten.
#pragma once

#include <cstddef>

namespace clfold::detail {

struct GramShape {
  static constexpr std::size_t block = 256;
  static constexpr std::size_t lanes = 8;

  /// Times two columns' greatest elements, each rounded down to a power of two. A lane's sum is
  /// below 128 of those, so it stays in the bias's binade, and 8 of them fit 53 bits.
  static constexpr double bias = 768;

  /// Of the sum of the products of two columns, where `j <= i`.
  static constexpr std::size_t product(std::size_t i, std::size_t j) { return i * (i + 1) / 2 + j; }

  /// Of the sum of a column's greatest size in each block, which only doubles have.
  [[nodiscard]] std::size_t peak(std::size_t column) const { return product(columns, 1 + column); }

  /// Of the number of the elements that count.
  [[nodiscard]] std::size_t count() const { return product(columns, 0); }

  [[nodiscard]] std::size_t sums() const { return peak(is_double ? columns : 0); }

  /// For doubles, the high parts of all sums are followed by their low parts.
  [[nodiscard]] std::size_t bytes() const { return sums() * sizeof(double) * (is_double ? 2 : 1); }

  /// After its columns, an element has a 1 if it counts, and else a 0.
  [[nodiscard]] std::size_t fields() const { return columns + 1; }

  std::size_t columns = 0;
  bool is_double = false;
};

}  // namespace clfold::detail
