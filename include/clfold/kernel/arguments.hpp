// Describes the arguments of a launch without their C++ types.
#pragma once

#include <cstdint>
#include <utility>

#include "clfold/kernel/image.hpp"
#include "clfold/kernel/ndrange.hpp"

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
  enum class Kind : std::uint8_t { global, constant, local, image2d, image3d, value, unsupported };

  Kind kind;  // `global` for any buffer.
  ValueType type;
  std::size_t size = 0;  // Bytes of the value, the slice or the local memory.
  const void* data = nullptr;
  const Device* device = nullptr;
  cl_mem memory = nullptr;
  std::size_t offset = 0;
  bool is_per_item = false;
  const RawBuffer* buffer = nullptr;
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
          .memory = buffer.empty() ? nullptr : BufferAccess::raw(buffer).expose(),
          .offset = buffer.offset() * sizeof(T),
          .buffer = &BufferAccess::raw(buffer)};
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

}  // namespace detail
}  // namespace clfold
