// Sources that take a member of each struct, or every few elements, where they lie.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "clfold/inputs/sources.hpp"

namespace clfold {
namespace detail {

/// A host range or a `Buffer`, of any elements.
template <class R>
concept InMemory = Contiguous<R> || is_buffer<std::remove_cvref_t<R>>;

template <class R>
using HeldBy =
    typename std::conditional_t<is_buffer<std::remove_cvref_t<R>>,
                                BufferElement<std::remove_cvref_t<R>>, RangeElement<R>>::type;

template <class M>
concept FieldType = Stored<M> || std::same_as<M, bool> || std::is_enum_v<M>;

/// Up to this step, shuffles of whole vectors beat single loads, and they need it in the program.
inline constexpr std::uint64_t dense_step_limit = 8;

/// Of a larger struct, a device with memory of its own gets only the members that it reads.
inline constexpr std::uint64_t dense_struct_limit = 256;

/// A `Buffer` has no struct on the host to measure, so this takes memory for one.
template <class S, class M>
std::uint64_t offset_of(M S::* member) {
  if (member == nullptr) fail<InvalidArgument>({"field needs a member, not a null pointer"});
  std::allocator<S> allocator;
  S* const object = allocator.allocate(1);
  const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(&(object->*member)) -
                               reinterpret_cast<std::uintptr_t>(object);
  allocator.deallocate(object, 1);
  return offset;
}

}  // namespace detail

/// One member of each struct in a host range or a `Buffer`. It refers to the range, but keeps a
/// temporary.
template <detail::InMemory R, class M, class Owner>
  requires detail::FieldType<std::remove_const_t<M>> &&
           std::convertible_to<M Owner::*, M detail::HeldBy<R>::*>
auto field(R&& structs, M Owner::* member) {
  using S = detail::HeldBy<R>;
  using Result = detail::RecordSource<std::remove_const_t<M>>;
  const std::uint64_t offset = detail::offset_of<S, M>(member);
  const detail::Array memory = detail::keep_memory(std::forward<R>(structs));
  const std::uint64_t first = memory.offset * sizeof(S);
  if constexpr (sizeof(S) <= detail::dense_struct_limit) {
    return Result(memory, {memory.size, first, sizeof(S), sizeof(S), offset, alignof(S), false});
  } else {
    const std::uint64_t alignment = 1U << std::countr_zero(offset | alignof(S) | alignof(M));
    return Result(memory, {memory.size, first + offset, sizeof(S), sizeof(M), 0, alignment, true});
  }
}

/// The elements `first`, `first + step`, ... of a host range or a `Buffer`, as far as it goes. It
/// refers to the range, but keeps a temporary.
template <detail::InMemory R, detail::Count I, detail::Count J>
  requires detail::Stored<detail::HeldBy<R>>
auto strided(R&& range, I first, J step) {
  using E = detail::HeldBy<R>;
  const std::uint64_t start = detail::checked_count(first, "the first index of strided");
  const std::uint64_t asked = detail::checked_count(step, "the step of strided");
  if (asked == 0) detail::fail<InvalidArgument>({"the step of strided must be at least 1, not 0"});
  const detail::Array memory = detail::keep_memory(std::forward<R>(range));
  if (start > memory.size) {
    detail::fail<InvalidArgument>(
        {"the first index of strided is ", start, ", past the end of ", memory.size, " elements"});
  }
  // Any step beyond the end gives the same elements, and this one cannot overflow as bytes.
  const std::uint64_t taken = std::min(asked, memory.size + detail::dense_step_limit + 1);
  return detail::RecordSource<E>(
      memory, {detail::divide_up(memory.size - start, taken), (memory.offset + start) * sizeof(E),
               taken * sizeof(E), sizeof(E), 0, alignof(E), taken > detail::dense_step_limit});
}

}  // namespace clfold
