// Operations whose merge is one instruction, as vectorised loops on the host.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "clfold/core/host.hpp"
#include "clfold/core/order.hpp"
#include "clfold/op/arithmetic.hpp"
#include "clfold/op/combined.hpp"
#include "clfold/op/extremes.hpp"

namespace clfold::detail {

/// Only these very types: one that derives from them may merge in another way.
template <class Op>
concept PlainOperation = std::same_as<Op, op::Sum> || std::same_as<Op, op::Product> ||
                         std::same_as<Op, op::Min> || std::same_as<Op, op::Max>;

/// The plain operation that merges each field of `Op`'s state, or else void.
template <class Op>
struct FieldMerge : std::conditional<PlainOperation<Op>, Op, void> {};
template <>
struct FieldMerge<op::Dot> : FieldMerge<op::Sum> {};
template <class Op, std::size_t K>
struct FieldMerge<Each<Op, K>> : FieldMerge<Op> {};

template <PlainOperation Op, class T>
T merge_numbers(T a, T b) {
  constexpr bool least = std::same_as<Op, op::Min>;
  if constexpr (std::same_as<Op, op::Sum>) {
    return static_cast<T>(wrapping(a) + wrapping(b));  // NOLINT(*-widening-cast): it wraps.
  } else if constexpr (std::same_as<Op, op::Product>) {
    return static_cast<T>(wrapping(a) * wrapping(b));
  } else if constexpr (!Real<T>) {
    return least ? std::min(a, b) : std::max(a, b);
  } else {  // As `RealExtreme` does.
    const auto x = std::bit_cast<Bits<T>>((least ? a < b : a > b) ? a : b);
    const auto y = std::bit_cast<Bits<T>>((least ? b < a : b > a) ? b : a);
    return std::bit_cast<T>(least ? x | y : (x | y) ^ ((x ^ y) & std::bit_cast<Bits<T>>(T{-0.0})));
  }
}

/// Merges `count` numbers that lie at `right`, in any alignment, into those at `left`.
template <PlainOperation Op, class T>
void merge_plain_lanes(char* left, const char* right, std::size_t count) {
  const auto merge = [&](std::size_t first, auto size) {
    std::array<std::array<T, size>, 2> both;
    std::memcpy(&both[0], left + first * sizeof(T), sizeof both[0]);
    std::memcpy(&both[1], right + first * sizeof(T), sizeof both[1]);
    for (std::size_t k = 0; k < size; ++k) both[0][k] = merge_numbers<Op>(both[0][k], both[1][k]);
    std::memcpy(left + first * sizeof(T), &both[0], sizeof both[0]);
  };
  if (count == row_size) return merge(0, std::integral_constant<std::size_t, row_size>{});
  for (std::size_t k = 0; k < count; ++k) merge(k, std::integral_constant<std::size_t, 1>{});
}

/// Joins into the first of a row's `count` numbers the others.
template <PlainOperation Op, class T>
void join_plain_lanes(char* row, std::size_t count) {
  std::array<T, row_size> lanes;
  std::memcpy(lanes.data(), row, sizeof lanes);
  combine_neighbours(count, [&](std::size_t left, std::size_t right) {
    lanes[left] = merge_numbers<Op>(lanes[left], lanes[right]);
  });
  std::memcpy(row, lanes.data(), sizeof(T));
}

/// The canonical fold of elements that are converted to `T`. There is at least one.
template <PlainOperation Op, class T, class E>
class PlainFold {
  using Row = std::array<T, row_size>;

 public:
  static T of(const E* elements, std::size_t count) {
    return with_quiet_nan(has_wide_vectors() ? widely(elements, count) : fold(elements, count));
  }

  /// Joins eight rows to one.
  static void of_eight_rows(const E* elements, char* row) {
    has_wide_vectors() ? eight_widely(elements, row) : eight(elements, row);
  }

 private:
  CLFOLD_WIDE static void eight_widely(const E* elements, char* row) { eight(elements, row); }
  static void eight(const E* elements, char* row) {
    Row own;
    for (std::size_t k = 0; k < row_size; ++k) own[k] = tree<3>(elements + k);
    std::memcpy(row, &own, sizeof own);
  }

  CLFOLD_WIDE static T widely(const E* elements, std::size_t count) {
    return fold(elements, count);
  }

  static T fold(const E* elements, std::size_t count) {
    const std::size_t rows = count / row_size;
    std::array<Row, 8 * sizeof count>
        stack;  // Level l has 2^l rows where bit l of their count is set.
    std::size_t row = 0;
    for (; row + 8 <= rows; row += 8) push<3>(stack.data(), elements, row);
    for (; row < rows; ++row) push<0>(stack.data(), elements, row);
    Row result;
    std::size_t filled = count % row_size;
    for (std::size_t k = 0; k < filled; ++k)
      result[k] = static_cast<T>(elements[rows * row_size + k]);
    for (std::size_t level = 0; rows >> level != 0; ++level) {
      if ((rows >> level & 1U) == 0) continue;
      for (std::size_t k = 0; k < filled; ++k)
        stack[level][k] = merge_numbers<Op>(stack[level][k], result[k]);
      result = stack[level];
      filled = row_size;
    }
    combine_neighbours(filled, [&](std::size_t left, std::size_t right) {
      result[left] = merge_numbers<Op>(result[left], result[right]);
    });
    return result[0];
  }

  template <unsigned Level>
  static T tree(const E* lane) {
    if constexpr (Level == 0) {
      return static_cast<T>(*lane);
    } else {
      return merge_numbers<Op>(tree<Level - 1>(lane),
                               tree<Level - 1>(lane + (row_size << (Level - 1))));
    }
  }

  template <unsigned Level>
  static void push(Row* stack, const E* elements, std::size_t row) {
    Row own;
    for (std::size_t k = 0; k < row_size; ++k) own[k] = tree<Level>(elements + row * row_size + k);
    unsigned level = Level;
    for (; (row >> level & 1U) != 0; ++level) {
      for (std::size_t k = 0; k < row_size; ++k)
        own[k] = merge_numbers<Op>(stack[level][k], own[k]);
    }
    stack[level] = own;
  }
};

template <PlainOperation Op, class T>
void join_eight_rows(const char* values, char* row) {
  PlainFold<Op, T, T>::of_eight_rows(reinterpret_cast<const T*>(values), row);
}

}  // namespace clfold::detail
