// The source whose elements are the pairs of a row and a column.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/inputs/sources.hpp"

namespace clfold {
namespace detail {

/// Only what all lanes share is divided, by a multiplication. A lane then finds its column by a
/// comparison, in which codegen/unit_stride.hpp sees that the lanes have one row.
class GridIndices : public SourceBase {
 public:
  /// Its position need not be split at multiples of 32.
  static constexpr bool takes_any_tile = true;

  GridIndices(std::uint64_t rows, std::uint64_t columns) : rows_(rows), columns_(columns) {
    if (columns != 0 && rows > count_limit / columns)
      fail<InvalidArgument>({"a grid of ", rows, " by ", columns, " has more than 2^62 indices"});
  }
  [[nodiscard]] std::uint64_t size() const { return rows_ * columns_; }

  [[nodiscard]] std::uint64_t columns() const { return columns_; }

  /// A kernel that folds the grid's rows knows the `row_start` of each tile, and keeps its
  /// lanes inside that row.
  template <class T, class Use>
  auto visit(const Position& position, const Use& use, const Index* row_start = nullptr) const {
    constexpr std::uint64_t narrow = std::uint64_t{1} << 31U;
    const auto [i, j] = std::max(rows_, columns_) <= narrow
                            ? locate<std::uint32_t>(position, row_start)
                            : locate<std::uint64_t>(position, row_start);
    return use(i, j);
  }

 private:
  template <class U>
  using Pair = std::pair<Value<U>, Value<U>>;

  template <class U>
  [[nodiscard]] std::pair<SignedIndex, SignedIndex> locate(const Position& position,
                                                           const Index* row_start) const {
    const auto columns = static_cast<U>(std::max<std::uint64_t>(columns_, 1));
    const auto anywhere = [&] { return split(position, columns); };
    auto [i, j] = row_start == nullptr ? anywhere() : Recorder::current().without_work(anywhere);
    if (row_start != nullptr) {
      i = computed_as(i, convert<U>(rows_before(*row_start, columns)));
      j = computed_as<U>(j, convert<U>(position.block - *row_start) + position.row + position.lane);
    }
    return {as_index(i, rows_), as_index(j, columns_)};
  }

  template <class U>
  [[nodiscard]] Pair<U> split(const Position& position, U columns) const {
    const Value<U> first = convert<U>(rows_before(position.block, columns));
    const Value<U> skipped = first * columns;
    const Pair<U> block{first, convert<U>(position.block) - skipped};
    const Pair<U> row = moved(block, position.row, Position::block_size, columns);
    return moved(row, position.lane, row_size, columns);
  }

  [[nodiscard]] Index rows_before(const Index& index, std::uint64_t columns) const {
    constexpr std::uint64_t most = ~std::uint64_t{0};
    if (size() < most >> 32U)
      return convert<std::uint32_t>(index) /
             static_cast<std::uint32_t>(std::min(columns, most >> 32U));
    // The reciprocal is rounded up, by too little to show in such an index.
    if (columns > 1 && size() < most / columns)
      return operate<Code::multiply_high, std::uint64_t>(index, Index(most / columns + 1));
    return index / columns;
  }

  /// The pair that lies `offset` further on, which is below `end`.
  template <class U>
  static Pair<U> moved(const Pair<U>& from, const Value<std::uint32_t>& offset, std::uint64_t end,
                       U columns) {
    const Value<U> column = from.second + offset;
    if (columns >= end) {
      const Mask stays = column < columns;
      const Value<U> next = from.first + constant(U{1});
      return {select(stays, from.first, next), select(stays, column, column - columns)};
    }
    constexpr unsigned places = 20;  // Exact for columns below 512.
    const Value<U> rows = column * ((U{1} << places) / columns + 1) >> constant(places);
    return {from.first + rows, column - rows * columns};
  }

  std::uint64_t rows_;
  std::uint64_t columns_;
};

}  // namespace detail

/// The pairs (0, 0), (0, 1), ..., (`rows - 1`, `columns - 1`). The map takes `(i, j)`, both
/// `std::int64_t`.
template <detail::Count I, detail::Count J>
detail::GridIndices indices(I rows, J columns) {
  return {detail::checked_count(rows, "the count of rows"),
          detail::checked_count(columns, "the count of columns")};
}

}  // namespace clfold
