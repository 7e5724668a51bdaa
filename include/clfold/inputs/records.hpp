// Sources whose elements are not plain arrays of scalars: members of structs, every few elements,
// complex numbers and 16-bit floats.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/position.hpp"
#include "clfold/math/half.hpp"
#include "clfold/trace/array.hpp"

namespace clfold::detail {

/// What an array that is read or written may hold.
template <class E>
concept Stored = Scalar<E> || ShortReal<E> || ComplexNumber<E>;

template <class E>
auto find_stored_part() {
  if constexpr (ComplexNumber<E>) {
    return typename E::value_type{};
  } else if constexpr (Scalar<E>) {
    return E{};
  } else if constexpr (std::is_enum_v<E>) {
    return find_stored_part<std::underlying_type_t<E>>();
  } else {
    return Bits<E>{};
  }
}

/// The scalar that an `E` is stored as, or two of.
template <class E>
using StoredPart = decltype(find_stored_part<E>());

template <class E>
inline constexpr std::size_t stored_part_count = ComplexNumber<E> ? 2 : 1;

/// Copies `bytes` from each of `count` records, which are `step` bytes apart, side by side or
/// `to_step` apart.
inline void copy_records(const char* from, std::size_t step, std::size_t bytes, std::size_t count,
                         char* to, std::size_t to_step = 0) {
  if (to_step == 0) to_step = bytes;
  const auto copy = [&](auto size) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * step, size);
  };
  if (bytes == 4) {
    copy(std::integral_constant<std::size_t, 4>{});
  } else if (bytes == 8) {
    copy(std::integral_constant<std::size_t, 8>{});
  } else {
    copy(bytes);
  }
}

/// Where a source's elements lie, in bytes.
struct Spacing {
  std::uint64_t count;
  std::uint64_t first;   // Of the first record, from the start of the array's memory.
  std::uint64_t stride;  // From one record to the next.
  std::uint64_t extent;  // That may be read of each.
  std::uint64_t member;  // Of the element in its record.
  std::uint64_t alignment;
  bool is_sparse;  // See `Array::is_sparse`.
};

/// The graph's array that has these records, and the byte of its records at which they start.
/// Sources that take turns in the same memory share an array, which a device then gets once.
inline std::pair<std::uint64_t, std::uint64_t> add_records(const Array& array) {
  std::vector<Array>& arrays = Recorder::current().graph().arrays;
  for (std::size_t i = 0; i < arrays.size() && !array.is_sparse; ++i) {
    Array& known = arrays[i];
    if (!known.has_records || known.is_sparse || known.host != array.host ||
        known.memory != array.memory || known.type != array.type || known.size != array.size ||
        known.stride != array.stride || array.offset < known.offset) {
      continue;
    }
    const std::uint64_t shift = array.offset - known.offset;
    if (shift + array.extent > known.stride) continue;
    known.extent = std::max(known.extent, shift + array.extent);
    return {i, shift * size_of(array.type)};
  }
  return {add_array(array), 0};
}

template <class E>
class RecordSource : public SourceBase {
  using P = StoredPart<E>;

 public:
  /// `memory` says only whose memory it is, and keeps that alive.
  RecordSource(Array memory, const Spacing& spacing)
      : array_(std::move(memory)), member_(spacing.member) {
    const bool is_plain = spacing.stride == sizeof(P) && spacing.alignment >= sizeof(P);
    const auto unit =
        static_cast<unsigned>(std::min<std::uint64_t>(spacing.alignment, is_plain ? sizeof(P) : 8));
    array_.type = is_plain ? type_of<P> : integer_type(unit, false);
    array_.size = spacing.count;
    array_.offset = spacing.first / unit;
    if (is_plain) return;
    array_.stride = spacing.stride / unit;
    array_.extent = spacing.extent / unit;
    array_.has_records = true;
    array_.is_sparse = spacing.is_sparse;
  }

  /// `count` elements side by side, from element `first` of the memory on.
  RecordSource(const Array& memory, std::uint64_t first, std::uint64_t count)
      : RecordSource(memory,
                     {count, first * sizeof(E), sizeof(E), sizeof(E), 0, alignof(E), false}) {}

  [[nodiscard]] std::uint64_t size() const { return array_.size; }

  template <class T, class Use>
  auto visit(const Position& /*position*/, const Use& use) const {
    const auto [first, second] = parts();
    if constexpr (ComplexNumber<E>) {
      return use(ComplexValue<P>{first, second});
    } else if constexpr (ShortReal<E>) {
      return use(widen<E>(first));
    } else if constexpr (std::is_same_v<E, bool>) {
      return use(first != constant(0));
    } else {
      return use(Value<P>(first));
    }
  }

  /// For a reduction that runs later. Only the elements are copied, not what lies between them.
  friend RecordSource without_borrowing(const RecordSource& source) {
    const Array& array = source.array_;
    if (array.host == nullptr) return source;
    const std::size_t unit = size_of(array.type);
    const auto copy = std::make_shared<std::vector<P>>(array.size * stored_part_count<E>);
    if (array.size != 0) {
      copy_records(static_cast<const char*>(array.host) + array.offset * unit + source.member_,
                   array.stride * unit, sizeof(E), array.size,
                   reinterpret_cast<char*>(copy->data()));
    }
    return {{.host = copy->data(), .owner = copy}, 0, array.size};
  }

 private:
  /// The second is that of a complex element.
  [[nodiscard]] std::pair<Value<P>, Value<P>> parts() const {
    if (!array_.has_records) return {load<P>(array_), {}};
    Recorder& recorder = Recorder::current();
    const std::pair<std::uint64_t, std::uint64_t> place = add_records(array_);
    const auto part = [&](std::uint64_t byte) {
      const NodeId member = recorder.add(
          {.code = Code::literal, .type = Type::u64, .data = place.second + member_ + byte}, 0);
      return value_at<P>(recorder.add({.code = Code::load,
                                       .type = type_of<P>,
                                       .varying = true,
                                       .a = member,
                                       .data = place.first}));
    };
    return {part(0), ComplexNumber<E> ? part(sizeof(P)) : Value<P>{}};
  }

  Array array_;
  std::uint64_t member_;
};

}  // namespace clfold::detail
