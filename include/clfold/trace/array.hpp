// Reads of arrays inside a trace.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/trace/control.hpp"

namespace clfold::detail {

inline std::uint64_t add_array(const Array& array) { return Recorder::current().add_array(array); }

/// The element of `array` at the source's current index.
template <class T>
Value<T> load(const Array& array) {
  return value_at<T>(Recorder::current().add(
      {.code = Code::load, .type = type_of<T>, .varying = true, .data = add_array(array)}));
}

/// Element `index` of `array`. One on the host is answered by `read(position)`.
template <class T, Integer I, class Read>
Value<T> look_up(Array array, const I& index, const Read& read) {
  if (array.size == 0) fail<InvalidArgument>({"an empty table has no element to look up"});
  const Subscript place =
      subscript_of(index, array.size,
                   array.host != nullptr ? "reads index $number of a table of $size"
                                         : "reads index $number of a buffer of $size");
  // A buffer's element may be a result that is still being computed.
  const bool is_read_later = Plain<I> && array.memory != nullptr && Recorder::recording();
  if (!place.is_traced() && !is_read_later) {
    ReplayState::see(reinterpret_cast<std::uintptr_t>(array.owner.get()));
    return place.found<T>(read(place.number()));
  }
  array.is_table = true;
  return value_at<T>(Recorder::current().add(
      {.code = Code::gather, .type = type_of<T>, .a = place.node(), .data = add_array(array)}, 4));
}

/// Writes `value` to a device array that the map does not read. The caller keeps `index` in range,
/// and different for each element.
template <class T>
void scatter(Array array, const Value<std::uint32_t>& index, const Value<T>& value) {
  array.is_table = array.is_written = true;
  Recorder::current().add({.code = Code::scatter,
                           .type = type_of<T>,
                           .a = node_of(index),
                           .b = node_of(Variable<T>(value).get()),
                           .data = add_array(array)},
                          4);
}

}  // namespace clfold::detail
