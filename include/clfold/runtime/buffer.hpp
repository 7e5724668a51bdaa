// Typed memory on a device.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/core/ranges.hpp"
#include "clfold/runtime/discovery.hpp"
#include "clfold/runtime/pooled_memory.hpp"
#include "clfold/runtime/staging.hpp"
#include "clfold/trace/array.hpp"

namespace clfold {
namespace detail {

template <class T>
T memory_query(cl_mem memory, cl_mem_info key) {
  return query<T>("clGetMemObjectInfo", clGetMemObjectInfo, memory, key);
}

/// Refuses memory of another context, which drivers answer with anything from an error to a crash.
inline void require_same_context(const Device& owner, const Device& user, const char* what) {
  if (owner == user || owner.context() == user.context()) return;
  fail<InvalidArgument>({what, " on \"", owner.name(),
                         "\" cannot be used in another context, on \"", user.name(),
                         "\"; copy it through the host"});
}

struct BufferAccess;

}  // namespace detail

/// Elements in a device's memory. Copies and slices share that memory, which lives as long as any
/// of them does.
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
      : Buffer(Uninitialised{}, std::move(device), detail::count_of(values)) {
    write(values);
  }

  /// `count` zeroed elements on `device`.
  Buffer(Device device, std::size_t count) : Buffer(Uninitialised{}, std::move(device), count) {
    if (count == 0) return;
    cl_event filled = nullptr;
    detail::enqueue_zero(device_.queue(), memory(), 0, count * sizeof(T), &filled);
    const detail::Handle owner(filled);
    detail::finish(device_.queue());
    detail::confirm(owner, "zeroing a buffer");
  }

  Buffer(const Buffer&) = default;
  Buffer& operator=(const Buffer&) = default;

  /// Leaves `other` empty, on the same device.
  Buffer(Buffer&& other) noexcept
      : device_(std::move(other.device_)),
        memory_(std::move(other.memory_)),
        offset_(std::exchange(other.offset_, 0)),
        size_(std::exchange(other.size_, 0)) {}

  Buffer& operator=(Buffer&& other) noexcept {
    device_ = other.device_;
    memory_ = std::exchange(other.memory_, nullptr);
    offset_ = std::exchange(other.offset_, 0);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// The whole elements in the caller's `memory`, which must belong to the context of `device`
  /// (see `Device::adopt`). The caller keeps its own reference.
  static Buffer adopt(const Device& device, cl_mem memory) {
    if (memory == nullptr ||
        detail::memory_query<cl_mem_object_type>(memory, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
      detail::fail<InvalidArgument>({"the cl_mem to adopt is null or is not a buffer"});
    }
    if (detail::memory_query<cl_context>(memory, CL_MEM_CONTEXT) != device.context()) {
      detail::fail<InvalidArgument>({"the cl_mem belongs to another context than \"", device.name(),
                                     "\" uses; make the device with Device::adopt"});
    }
    Buffer buffer(Uninitialised{}, device, 0);
    buffer.size_ = detail::memory_query<std::size_t>(memory, CL_MEM_SIZE) / sizeof(T);
    buffer.memory_ = std::make_shared<detail::PooledMemory>(detail::Handle<cl_mem>::share(memory));
    return buffer;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const Device& device() const { return device_; }

  /// The raw memory object, null for an empty buffer, and the first element's position in it.
  [[nodiscard]] cl_mem handle() const { return memory_ ? memory_->show() : nullptr; }
  [[nodiscard]] std::size_t offset() const { return offset_; }

  /// `count` elements from `first` on, in the same memory.
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first) {
      detail::fail<InvalidArgument>({"a slice of ", count, " elements at offset ", first,
                                     " is out of range for a buffer of ", size_});
    }
    Buffer part = *this;
    part.offset_ += first;
    part.size_ = count;
    return part;
  }

  /// Replaces the elements with as many `values`.
  template <detail::ContiguousOf<T> Range>
  void write(const Range& values) {
    if (detail::count_of(values) != size_) {
      detail::fail<InvalidArgument>(
          {"cannot write ", detail::count_of(values), " values to a buffer of ", size_});
    }
    if (empty()) return;
    detail::write_staged(device_, memory(), offset_ * sizeof(T), size_ * sizeof(T),
                         detail::data_of(values));
  }

  /// The elements, copied to the host.
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size_);
    if (empty()) return values;
    detail::read(device_.queue(), memory(), offset_ * sizeof(T), size_ * sizeof(T), values.data());
    return values;
  }

  /// Inside a map, the element at a traced index. An index outside is a fault.
  template <Scalar I>
    requires Scalar<T>
  auto operator[](const Value<I>& index) const {
    return detail::look_up<T>(array(), detail::whole_index(index),
                              [&](std::size_t at) { return slice(at, 1).to_vector()[0]; });
  }

 private:
  friend struct detail::BufferAccess;
  struct Uninitialised {};

  Buffer(Uninitialised /*tag*/, Device device, std::size_t count)
      : device_(std::move(device)), size_(count) {
    if (count > device_.info().max_buffer_size / sizeof(T)) {
      detail::fail<InvalidArgument>({"a buffer of ", count, " elements of ", sizeof(T),
                                     " bytes exceeds the limit of ", device_.info().max_buffer_size,
                                     " bytes on \"", device_.name(), "\""});
    }
    if (count == 0) return;
    memory_ = std::make_shared<detail::PooledMemory>(device_, count * sizeof(T));
  }

  [[nodiscard]] cl_mem memory() const { return memory_ ? memory_->get() : nullptr; }

  [[nodiscard]] detail::Array array() const {
    return {.type = detail::type_of<T>,
            .size = size_,
            .memory = memory(),
            .context = device_.context(),
            .offset = offset_,
            .owner = memory_};
  }

  Device device_;
  std::shared_ptr<const detail::PooledMemory> memory_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

template <detail::Contiguous Range>
Buffer(const Range&) -> Buffer<detail::ElementOf<Range>>;
template <detail::Contiguous Range>
Buffer(Device, const Range&) -> Buffer<detail::ElementOf<Range>>;

namespace detail {

struct BufferAccess {
  template <class T>
  static Buffer<T> uninitialised(const Device& device, std::size_t count) {
    return Buffer<T>(typename Buffer<T>::Uninitialised{}, device, count);
  }
  template <class T>
  static Array array(const Buffer<T>& buffer) {
    return buffer.array();
  }
};

/// `handle()` for a call that has finished with it when it returns.
template <class T>
cl_mem memory_of(const Buffer<T>& buffer) {
  return static_cast<cl_mem>(BufferAccess::array(buffer).memory);
}

}  // namespace detail
}  // namespace clfold
