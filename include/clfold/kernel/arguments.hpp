// The arguments of a launch, and whether each suits its parameter.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "clfold/kernel/image.hpp"
#include "clfold/kernel/ndrange.hpp"
#include "clfold/kernel/parameters.hpp"

namespace clfold {
namespace detail {

template <class T>
struct Unchecked {
  Buffer<T> buffer;
};

}  // namespace detail

/// The buffer as an argument for a pointer of any type, such as a struct of the kernel's own. That
/// the bytes suit the type is up to the caller.
template <class T>
[[nodiscard]] detail::Unchecked<T> unchecked(Buffer<T> buffer) {
  return {std::move(buffer)};
}

namespace detail {

/// Borrows the C++ argument that it describes.
struct KernelArgument {
  using Kind = KernelParameter::Kind;

  Kind kind;  // `global` for any buffer.
  ValueType type;
  std::size_t size = 0;  // Bytes of the value, the slice or the local memory.
  const void* data = nullptr;
  const Device* device = nullptr;
  cl_mem memory = nullptr;
  std::size_t offset = 0;
  bool is_per_item = false;
  std::uint64_t number = 0;     // The bytes of a scalar, converted to its parameter's type.
  Handle<cl_mem> sub_buffer{};  // NOLINT(readability-redundant-member-init): GCC's -Wextra.

  [[nodiscard]] std::string description() const {
    if (kind == Kind::value) return cat({"a value of type ", type.name()});
    if (kind == Kind::global && type.name() == ValueType{}.name()) return "a Buffer";
    if (kind == Kind::global) return cat({"a Buffer of ", type.name()});
    if (kind == Kind::local) return cat({"a Local of ", type.name()});
    return kind == Kind::image2d ? "a 2-D Image" : "a 3-D Image";
  }
};

template <KernelValue T>
KernelArgument describe_argument(const T& value) {
  return {KernelArgument::Kind::value, value_type_of<T>(), sizeof(T), &value};
}

template <class T>
KernelArgument describe_argument(const Buffer<T>& buffer) {
  return {.kind = KernelArgument::Kind::global,
          .type = value_type_of<T>(),
          .size = buffer.size() * sizeof(T),
          .device = &buffer.device(),
          .memory = buffer.empty() ? nullptr : buffer.handle(),
          .offset = buffer.offset() * sizeof(T)};
}

template <class T>
KernelArgument describe_argument(const Unchecked<T>& given) {
  KernelArgument argument = describe_argument(given.buffer);
  argument.type = {};
  return argument;
}

template <class T>
KernelArgument describe_argument(const Local<T>& local) {
  return {.kind = KernelArgument::Kind::local,
          .type = value_type_of<T>(),
          .size = saturated_product(local.count(), sizeof(T)),
          .is_per_item = local.is_per_item()};
}

template <class Pixel, std::size_t Dimensions>
KernelArgument describe_argument(const Image<Pixel, Dimensions>& image) {
  return {.kind = Dimensions == 2 ? KernelArgument::Kind::image2d : KernelArgument::Kind::image3d,
          .type = value_type_of<Pixel>(),
          .device = &image.device(),
          .memory = image.handle()};
}

/// A `KernelValue`, `Buffer`, `unchecked` buffer, `Local` or `Image`.
template <class A>
concept Passable = requires(const A& argument) { describe_argument(argument); };

/// False where the two are known to differ, and for a value of unknown type. A pointer may see
/// scalars as vectors, or the reverse, and a scalar is converted.
inline bool suits(const KernelArgument& argument, const KernelParameter& parameter) {
  using Kind = KernelParameter::Kind;
  if (argument.kind != (parameter.kind == Kind::constant ? Kind::global : parameter.kind)) {
    return false;
  }
  const ValueType& given = argument.type;
  const ValueType& wanted = parameter.type;
  if (given.struct_name != nullptr && parameter.is_struct) {
    return parameter.type_name == given.struct_name;
  }
  if (given.width == 0 && given.struct_name == nullptr) return true;
  if (wanted.width == 0) return !parameter.is_struct && argument.kind != Kind::value;
  if (argument.kind != Kind::value) return given.scalar == wanted.scalar;
  if (given.width != wanted.width) return false;
  if (given.width == 1) return is_real(wanted.scalar) || !is_real(given.scalar);
  return given.scalar == wanted.scalar;
}

template <class T>
T read_as(const void* data) {
  T value;
  std::memcpy(&value, data, sizeof(T));
  return value;
}

/// The integer at `data`, extended to 64 bits.
inline std::uint64_t widen_integer(Type type, const void* data) {
  const unsigned size = size_of(type);
  if (size == 8) return read_as<std::uint64_t>(data);
  std::uint64_t bits = read_as<std::uint8_t>(data);
  if (size == 2) bits = read_as<std::uint16_t>(data);
  if (size == 4) bits = read_as<std::uint32_t>(data);
  const std::uint64_t sign = is_signed_integer(type) ? std::uint64_t{1} << (8 * size - 1) : 0;
  return (bits ^ sign) - sign;
}

/// Converts a scalar as a C++ call would. False for an integer that `wanted` cannot hold.
inline bool convert_scalar(KernelArgument& argument, Type wanted) {
  const Type given = argument.type.scalar;
  const auto keep = [&](auto value) { std::memcpy(&argument.number, &value, sizeof(value)); };
  const auto keep_real = [&](auto value) {
    wanted == Type::f32 ? keep(static_cast<float>(value)) : keep(static_cast<double>(value));
  };
  if (is_real(given)) {
    keep_real(given == Type::f32 ? read_as<float>(argument.data) : read_as<double>(argument.data));
  } else {
    const std::uint64_t bits = widen_integer(given, argument.data);
    const bool negative = is_signed_integer(given) && bits >> 63U != 0;
    if (is_real(wanted)) {
      negative ? keep_real(static_cast<std::int64_t>(bits)) : keep_real(bits);
    } else {
      const unsigned digits = 8 * size_of(wanted) - (is_signed_integer(wanted) ? 1 : 0);
      if ((negative && !is_signed_integer(wanted)) ||
          std::cmp_greater(std::bit_width(negative ? ~bits : bits), digits)) {
        return false;
      }
      keep(std::endian::native == std::endian::big ? bits << (64 - 8 * size_of(wanted)) : bits);
    }
  }
  argument.data = &argument.number;
  argument.size = size_of(wanted);
  return true;
}

/// Gives a slice a memory object of its own. False if the device cannot start one there.
inline bool make_sub_buffer(KernelArgument& argument, std::size_t alignment) {
  cl_buffer_region region{argument.offset, argument.size};
  cl_mem whole = argument.memory;
  // An adopted buffer may be a sub-buffer itself, and these do not nest.
  if (auto* parent = memory_query<cl_mem>(whole, CL_MEM_ASSOCIATED_MEMOBJECT); parent != nullptr) {
    region.origin += memory_query<std::size_t>(whole, CL_MEM_OFFSET);
    whole = parent;
  }
  if (region.origin % alignment != 0) return false;
  argument.sub_buffer = create("clCreateSubBuffer", clCreateSubBuffer, whole, cl_mem_flags{0},
                               cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
  return true;
}

}  // namespace detail
}  // namespace clfold
