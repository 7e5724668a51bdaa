// Typed memory on a device.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/core/ranges.hpp"
#include "clfold/runtime/discovery.hpp"
#include "clfold/runtime/raw_buffer.hpp"
#include "clfold/trace/array.hpp"

namespace clfold {
namespace detail {
struct BufferAccess;
}  // namespace detail

/// Elements in a device's memory. Copies and slices share that memory, which lives as long as any
/// of them does. A move leaves its source empty, on the same device.
template <class T>
  requires std::is_trivially_copyable_v<T> && (!std::same_as<T, bool>)
class Buffer {
 public:
  using value_type = T;

  /// A copy of `values` on the default device.
  template <detail::ContiguousOf<T> Range>
  explicit Buffer(const Range& values) : Buffer(clfold::device(), values) {}

  /// A copy of `values` on `device`.
  template <detail::ContiguousOf<T> Range>
  Buffer(Device device, const Range& values)
      : raw_(std::move(device), detail::count_of(values), sizeof(T)) {
    write(values);
  }

  /// `count` zeroed elements on `device`.
  Buffer(Device device, std::size_t count) : raw_(std::move(device), count, sizeof(T)) {
    raw_.zero();
  }

  /// The whole elements in the caller's `memory`, which must belong to the context of `device`
  /// (see `Device::adopt`). The caller keeps its own reference.
  static Buffer adopt(const Device& device, cl_mem memory) {
    return Buffer(detail::RawBuffer::adopt(device, memory, sizeof(T)));
  }

  [[nodiscard]] std::size_t size() const { return raw_.size / sizeof(T); }
  [[nodiscard]] bool empty() const { return raw_.size == 0; }
  [[nodiscard]] const Device& device() const { return raw_.device; }

  /// The raw memory object, null for an empty buffer, and the first element's position in it.
  [[nodiscard]] cl_mem handle() const { return raw_.hand_out(); }
  [[nodiscard]] std::size_t offset() const { return raw_.offset / sizeof(T); }

  /// `count` elements from `first` on, in the same memory.
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const {
    if (first > size() || count > size() - first) {
      detail::fail<InvalidArgument>({"a slice of ", count, " elements at offset ", first,
                                     " is out of range for a buffer of ", size()});
    }
    Buffer part = *this;
    part.raw_.offset += first * sizeof(T);
    part.raw_.size = count * sizeof(T);
    return part;
  }

  /// Replaces the elements with as many `values`.
  template <detail::ContiguousOf<T> Range>
  void write(const Range& values) {
    if (detail::count_of(values) != size()) {
      detail::fail<InvalidArgument>(
          {"cannot write ", detail::count_of(values), " values to a buffer of ", size()});
    }
    if (!empty()) raw_.write(detail::data_of(values));
  }

  /// The elements, copied to the host.
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    raw_.read(values.data());
    return values;
  }

  /// Inside a map, the element at an index, which the device reads. An index outside is a fault.
  template <detail::Numeric I>
    requires Scalar<T>
  auto operator[](const I& index) const {
    detail::Array elements = array();
    elements.bring_to_host = detail::bring_to_host;
    return detail::look_up<T>(std::move(elements), detail::whole_index(index),
                              [&](std::size_t at) { return slice(at, 1).to_vector()[0]; });
  }

 private:
  friend struct detail::BufferAccess;

  explicit Buffer(detail::RawBuffer raw) : raw_(std::move(raw)) {}

  [[nodiscard]] detail::Array array() const {
    return {.type = detail::type_of<T>,
            .size = size(),
            .memory = raw_.get(),
            .home = raw_.home(),
            .offset = offset(),
            .owner = raw_.memory};
  }

  detail::RawBuffer raw_;
};

template <detail::Contiguous Range>
Buffer(const Range&) -> Buffer<detail::ElementOf<Range>>;
template <detail::Contiguous Range>
Buffer(Device, const Range&) -> Buffer<detail::ElementOf<Range>>;

namespace detail {

struct BufferAccess {
  template <class T>
  static Buffer<T> uninitialised(const Device& device, std::size_t count) {
    return Buffer<T>(RawBuffer(device, count, sizeof(T)));
  }
  template <class T>
  static Buffer<T> typed(RawBuffer raw) {
    return Buffer<T>(std::move(raw));
  }

  /// The same bytes as elements of `T`.
  template <class T, class From>
  static Buffer<T> cast(const Buffer<From>& buffer) {
    return Buffer<T>(buffer.raw_);
  }

  template <class T>
  static Array array(const Buffer<T>& buffer) {
    return buffer.array();
  }
  template <class T>
  static const RawBuffer& raw(const Buffer<T>& buffer) {
    return buffer.raw_;
  }
};

/// For a call that has finished with it when it returns.
template <class T>
const Memory* memory_of(const Buffer<T>& buffer) {
  return BufferAccess::raw(buffer).get();
}

}  // namespace detail
}  // namespace clfold
