// Reads of arrays inside a trace.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// The array's position in the graph. All look-ups in one table share a position.
CLFOLD_NOINLINE inline std::uint64_t add_array(const Array& array) {
  Graph& graph = Recorder::current().graph();
  if (graph.numbers_are_constants) {
    fail<InvalidArgument>({"a table can be read in a map, but not in an operation's merge"});
  }
  for (std::size_t i = 0; array.is_table && i < graph.arrays.size(); ++i) {
    const Array& known = graph.arrays[i];
    if (known.is_table && known.owner == array.owner && known.offset == array.offset &&
        known.size == array.size) {
      return i;
    }
  }
  if (graph.arrays.size() == Graph::array_limit) {
    fail<InvalidArgument>({"a call can read at most ", Graph::array_limit, " arrays and tables"});
  }
  graph.arrays.push_back(array);
  return graph.arrays.size() - 1;
}

/// The element of `array` at the source's current index.
template <class T>
Value<T> load(const Array& array) {
  return value_at<T>(Recorder::current().add(
      {.code = Code::load, .type = type_of<T>, .varying = true, .data = add_array(array)}));
}

/// Element `index` of `array`, or the nearer end for an index outside it. An index on the host is
/// answered by `read(position)`.
template <class T, class I, class Read>
Value<T> look_up(Array array, const Value<I>& index, const Read& read) {
  if (array.size == 0) fail<InvalidArgument>({"an empty table has no element to look up"});
  const auto position = clamped_index(index, array.size);
  if (!Access::traced(position)) {
    const Value<T> element = read(static_cast<std::size_t>(number_of(position)));
    return Access::is_own(position) ? as_own(element) : element;
  }
  array.is_table = true;
  return value_at<T>(Recorder::current().add(
      {.code = Code::gather, .type = type_of<T>, .a = node_of(position), .data = add_array(array)},
      4));
}

/// Writes `value` to a device array that the map does not read. The caller keeps `index` in range,
/// and different for each element.
template <class T>
void scatter(Array array, const Value<std::uint32_t>& index, const Value<T>& value) {
  array.is_table = true;
  Recorder::current().add({.code = Code::scatter,
                           .type = type_of<T>,
                           .a = node_of(index),
                           .b = node_of(Variable<T>(value).get()),
                           .data = add_array(array)},
                          4);
}

}  // namespace clfold::detail
