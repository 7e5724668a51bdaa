// Checks an argument against its parameter, and converts it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "clfold/kernel/arguments.hpp"
#include "clfold/kernel/parameters.hpp"

CLFOLD_BEGIN_WARM

/// An argument with what it needs to suit its parameter. It may point into itself.
struct BoundArgument : KernelArgument {
  explicit BoundArgument(const KernelArgument& given) : KernelArgument(given) {}

  std::uint64_t number = 0;  // The bytes of a scalar, converted to its parameter's type.
  Handle<cl_mem> sub_buffer;
};

inline std::string description_of(const KernelArgument& argument) {
  using Kind = KernelArgument::Kind;
  const std::string type = argument.type.name();
  if (argument.kind == Kind::value) return cat({"a value of type ", type});
  if (argument.kind == Kind::local) return cat({"a Local of ", type});
  if (argument.kind == Kind::global) {
    return type == ValueType{}.name() ? "a Buffer" : cat({"a Buffer of ", type});
  }
  return argument.kind == Kind::image2d ? "a 2-D Image" : "a 3-D Image";
}

/// False where the two are known to differ, and for a value of unknown type. A pointer may see
/// scalars as vectors, or the reverse, and a scalar is converted.
inline bool is_compatible(const KernelArgument& argument, const KernelParameter& parameter) {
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
inline bool convert_scalar(BoundArgument& argument, Type wanted) {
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
inline bool make_sub_buffer(BoundArgument& argument, std::size_t alignment) {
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

CLFOLD_END
