// The C++ types that kernels share with the host: scalars, OpenCL vectors and adapted structs.
#pragma once

#include <algorithm>
#include <array>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <cstddef>
#include <string>
#include <type_traits>

#include "clfold/codegen/program_text.hpp"
#include "clfold/core/fill.hpp"

namespace clfold {
namespace detail {

/// `cl_float4` and its kin, known by their array `s`. `cl_float3` is `cl_float4`.
template <class V>
concept OpenclVector = std::is_union_v<V> && Scalar<std::remove_extent_t<decltype(V::s)>> &&
                       std::is_array_v<decltype(V::s)> && sizeof(V) == sizeof(V::s);

template <class S>
concept AdaptedStruct = std::is_class_v<S> && requires(const S* tag) { clfold_layout(tag); };

}  // namespace detail

/// A `Scalar`, an OpenCL vector such as `cl_float4`, or a struct named in `CLFOLD_STRUCT`.
template <class T>
concept KernelValue = Scalar<T> || detail::OpenclVector<T> || detail::AdaptedStruct<T>;

namespace detail {

/// A type as far as arguments are checked: a scalar or vector, a named struct, or neither.
struct ValueType {
  Type scalar = Type::mask;
  int width = 0;
  const char* struct_name = nullptr;

  [[nodiscard]] std::string name() const {
    if (width != 0) return vector_name(scalar, width);
    return struct_name != nullptr ? struct_name : "another type";
  }
};

template <class T>
constexpr ValueType value_type_of() {
  if constexpr (Scalar<T>) {
    return {type_of<T>, 1};
  } else if constexpr (OpenclVector<T>) {
    return {type_of<std::remove_extent_t<decltype(T::s)>>, std::extent_v<decltype(T::s)>};
  } else if constexpr (AdaptedStruct<T>) {
    return {.struct_name = clfold_layout(static_cast<const T*>(nullptr)).name};
  } else {
    return {};
  }
}

struct Member {
  const char* name;
  std::size_t offset;
  std::size_t size;
  std::size_t alignment;  // In OpenCL C.
  /// Its declaration. Adds the structs that it needs to `definitions`.
  std::string (*declare)(std::string& definitions, const std::string& name);
};

template <std::size_t Count>
struct StructLayout {
  const char* name;
  std::size_t size;
  std::array<Member, Count> members;

  [[nodiscard]] constexpr std::size_t alignment() const {
    std::size_t widest = 1;
    for (const Member& member : members) widest = std::max(widest, member.alignment);
    return widest;
  }

  /// Whether OpenCL C would put every member where the C++ compiler did.
  [[nodiscard]] constexpr bool matches_opencl() const {
    std::uint64_t end = 0;
    for (const Member& member : members) {
      if (member.offset != divide_up(end, member.alignment) * member.alignment) return false;
      end = member.offset + member.size;
    }
    return size == divide_up(end, alignment()) * alignment();
  }
};

template <std::size_t Count>
StructLayout(const char*, std::size_t, std::array<Member, Count>) -> StructLayout<Count>;

/// Adds `S` to `definitions`, once, with a check of its size by the device's compiler.
template <class S>
void define_struct(std::string& definitions) {
  constexpr auto layout = clfold_layout(static_cast<const S*>(nullptr));
  std::string text = cat({"typedef struct ", layout.name, " {\n"});
  for (const Member& member : layout.members) {
    append(text, {"  ", member.declare(definitions, member.name), ";\n"});
  }
  text +=
      fill("} $name;\ntypedef char $name_has_the_hosts_size[sizeof($name) == $size ? 1 : -1];\n\n",
           {{"name", layout.name}, {"size", layout.size}});
  if (!contains(definitions, text)) definitions += text;
}

template <class M>
struct MemberTraits {
  static_assert(
      KernelValue<M>,
      "clfold: a member of a CLFOLD_STRUCT must be a scalar, an OpenCL vector, an adapted "
      "struct or an array of these; bool and pointers differ between host and device");

  static constexpr std::size_t alignment() {
    if constexpr (AdaptedStruct<M>) {
      return clfold_layout(static_cast<const M*>(nullptr)).alignment();
    } else {
      return sizeof(M);
    }
  }
  static std::string declare(std::string& definitions, const std::string& name) {
    if constexpr (AdaptedStruct<M>) define_struct<M>(definitions);
    return cat({value_type_of<M>().name(), " ", name});
  }
};

template <class M, std::size_t Count>
struct MemberTraits<std::array<M, Count>> : MemberTraits<M> {
  static std::string declare(std::string& definitions, const std::string& name) {
    return MemberTraits<M>::declare(definitions, cat({name, "[", Count, "]"}));
  }
};

template <class M, std::size_t Count>
struct MemberTraits<M[Count]>  // NOLINT(modernize-avoid-c-arrays)
    : MemberTraits<std::array<M, Count>> {};

template <class M>
constexpr Member describe_member(const char* name, std::size_t offset) {
  return {name, offset, sizeof(M), MemberTraits<M>::alignment(), &MemberTraits<M>::declare};
}

}  // namespace detail
}  // namespace clfold

#define CLFOLD_DETAIL_MEMBER(r, Name, member)                \
  ::clfold::detail::describe_member<decltype(Name::member)>( \
      BOOST_PP_STRINGIZE(member), offsetof(Name, member)),

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define CLFOLD_DETAIL_DECLARE(r, data, member) decltype(clfold_read(clfold_object.member)) member;
#define CLFOLD_DETAIL_READ(r, data, member) clfold_read(clfold_object.member),
// NOLINTEND(bugprone-macro-parentheses)

/// Lets kernels use the struct `Name`, whose members follow in order, and maps read them by name
/// from a `Table`. Write it in the struct's namespace. A layout that OpenCL C would not share is a
/// compile error.
#define CLFOLD_STRUCT(Name, ...)                                                                 \
  [[maybe_unused]] constexpr auto clfold_layout(const Name* /*tag*/) {                           \
    return ::clfold::detail::StructLayout{                                                       \
        #Name, sizeof(Name),                                                                     \
        ::std::array{BOOST_PP_SEQ_FOR_EACH(CLFOLD_DETAIL_MEMBER, Name,                           \
                                           BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))}};             \
  }                                                                                              \
  template <class ClfoldRead>                                                                    \
  auto clfold_members(const Name& clfold_object, const ClfoldRead& clfold_read) {                \
    struct Members { /* NOLINT(bugprone-exception-escape) */                                     \
      BOOST_PP_SEQ_FOR_EACH(CLFOLD_DETAIL_DECLARE, ~, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))     \
    };                                                                                           \
    return Members{                                                                              \
        BOOST_PP_SEQ_FOR_EACH(CLFOLD_DETAIL_READ, ~, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))};    \
  }                                                                                              \
  static_assert(::std::is_trivially_copyable_v<Name> &&                                          \
                    clfold_layout(static_cast<const Name*>(nullptr)).matches_opencl(),           \
                "clfold: " #Name                                                                 \
                " is not laid out as in OpenCL C; list every member, in order, and use neither " \
                "packing nor alignas")
