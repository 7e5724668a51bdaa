// The row of results that each element of `Transform::rows` writes.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/trace/array.hpp"

namespace clfold::detail {

/// A matrix with a line of `columns` results for each of `elements`.
struct RowLayout {
  Array out;
  std::uint64_t elements;
  std::uint64_t columns;
  bool is_transposed;
};

inline std::uint64_t matrix_size(std::uint64_t elements, std::uint64_t columns) {
  if (columns == 0 || columns > std::uint64_t{1} << 31U)
    fail<InvalidArgument>({"a row has 1 to 2^31 columns, not ", columns});
  if (elements > count_limit / columns)
    fail<InvalidArgument>({elements, " rows of ", columns, " columns are more than 2^62 values"});
  return elements * columns;
}

/// Records an element's stores, after a loop that clears what they may leave unset.
class RowStores {
 public:
  CLFOLD_FUNCTION RowStores(const RowLayout& given, const Position& position);

  /// `at` has been checked, and `given` is the index before that.
  CLFOLD_FUNCTION void set(const Operand& given, const Subscript& at, NodeId value);

  /// Narrows that loop to the columns that are not sure to be set.
  CLFOLD_FUNCTION void finish();

  const RowLayout& layout;

 private:
  CLFOLD_FUNCTION void store(const Index& column, NodeId value) const;

  Index start_;                  // Of the element's line.
  std::size_t first_parameter_;  // The first column to clear. The next has their number.
  std::vector<bool> is_set_;     // For each column, or empty if that is not worked out.
};

/// An element's results, inside a map. It may be set inside loops and branches.
template <Scalar T>
class Row {
 public:
  explicit Row(RowStores& stores) : stores_(stores) {}
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;

  [[nodiscard]] std::size_t size() const { return stores_.layout.columns; }

  /// An index outside is a fault. The last value for an index stays.
  template <Numeric I>
  void set(const I& index, const Value<T>& value) {
    const auto whole = whole_index(index);
    const Subscript at = subscript_of(whole, size(), "writes index $number of a row of $size");
    stores_.set(Access::typed(lift(whole)).value, at, node_of(value));
  }

 private:
  RowStores& stores_;
};

/// Records `body(element..., row)` as a map that has only effects.
template <class T, class S, class Body>
void record_rows(Graph& graph, const S& source, Body& body, RowLayout layout) {
  layout.out.is_table = layout.out.is_written = true;
  record_job<T>(graph, [&](const Position& position) {
    RowStores stores(layout, position);
    Row<T> row(stores);
    output(source.template visit<T>(position, [&](auto&&... element) {
      if constexpr (std::is_invocable_v<Body&, decltype(element)&..., Row<T>&>) {
        static_assert(std::is_void_v<decltype(body(element..., row))>,
                      "clfold: the body of `rows` returns nothing; it calls row.set(k, value)");
        body(element..., row);
      } else {
        static_assert(always_false<void(decltype(element)...)>,
                      "clfold: the body cannot be called. If no error above says why: it takes the "
                      "element, and then the row as `auto&`");
      }
      return Value<T>(constant(T{0}));
    }));
    stores.finish();
  });
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/transform/row_inl.hpp"
#endif
