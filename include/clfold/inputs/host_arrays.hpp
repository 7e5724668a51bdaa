// Lends the host's arrays to the kernels of a device that shares its memory.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/ir/graph.hpp"
#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// OpenCL leaves a launch undefined if two of its buffers lie over the same host memory, as those
/// of `zip(v, v)` would. So arrays that overlap share a buffer, or where they cannot, one is
/// copied.
class HostArrays {
 public:
  /// Where the kernel finds the first element.
  struct Place {
    cl_mem memory = nullptr;
    std::uint64_t offset = 0;  // In elements.
  };

  explicit HostArrays(std::size_t slots) : slots_(slots) {}

  /// Says what the array in `slot` is from now on, and gives up its last loan.
  void want(std::size_t slot, const void* data, std::size_t bytes, unsigned element_size) {
    const auto* first = static_cast<const char*>(data);
    slots_[slot] = {.wanted = {first, first + bytes}, .element_size = element_size};
  }

  /// For a device with memory of its own, which keeps the copy of a table that has an owner.
  void copy_table(const Device& device, std::size_t slot, const Array& table) {
    constexpr std::uint64_t share = 32;  // Of the device's memory, for all such copies.
    const std::size_t bytes = table.size * size_of(table.type);
    Slot& own = slots_[slot];
    own.memory = DeviceAccess::state(device).tables.find(
        table.owner, table.host, bytes, device.info().global_memory / share,
        [&] { return upload(device, table.host, bytes); });
    own.place = {own.memory.get(), 0};
  }

  /// Tables must be placed before the arrays that change from launch to launch.
  Place place(const Device& device, std::size_t slot) {
    Slot& own = slots_[slot];
    if (own.place.memory != nullptr) return own.place;
    Span span = own.wanted;
    for (const Slot& other : slots_) {
      if (other.lent.holds(own.wanted) && other.lent.fits(own)) {
        return own.place = {other.memory.get(), other.lent.bytes_before(own) / own.element_size};
      }
      const Span both{lower(span.first, other.wanted.first), higher(span.end, other.wanted.end)};
      if (other.place.memory == nullptr && span.overlaps(other.wanted) && both.fits(own) &&
          both.size() <= device.info().max_buffer_size) {
        span = both;
      }
    }
    bool in_place = device.info().shares_host_memory;
    for (const Slot& other : slots_) in_place = in_place && !span.overlaps(other.lent);
    if (!in_place) {
      own.memory = upload(device, own.wanted.first, own.wanted.size());
      return own.place = {own.memory.get(), 0};
    }
    own.memory =
        create_memory(device, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, span.size(), span.first);
    own.lent = span;
    return own.place = {own.memory.get(), span.bytes_before(own) / own.element_size};
  }

 private:
  struct Slot;

  // Pointers into different arrays have no order of their own.
  static std::uintptr_t address(const char* at) { return reinterpret_cast<std::uintptr_t>(at); }
  static const char* lower(const char* a, const char* b) { return address(a) < address(b) ? a : b; }
  static const char* higher(const char* a, const char* b) { return lower(a, b) == a ? b : a; }

  struct Span {
    const char* first = nullptr;
    const char* end = nullptr;

    [[nodiscard]] std::size_t size() const { return address(end) - address(first); }
    [[nodiscard]] bool overlaps(Span other) const {
      return address(first) < address(other.end) && address(other.first) < address(end);
    }
    [[nodiscard]] bool holds(Span other) const {
      return address(first) <= address(other.first) && address(other.end) <= address(end);
    }
    [[nodiscard]] std::size_t bytes_before(const Slot& slot) const {
      return address(slot.wanted.first) - address(first);
    }
    /// Whether the slot's array starts a whole number of its elements into this span.
    [[nodiscard]] bool fits(const Slot& slot) const {
      return bytes_before(slot) % slot.element_size == 0;
    }
  };

  struct Slot {
    Span wanted{};
    unsigned element_size = 1;
    Span lent{};  // What `memory` lies over, unless it is a copy.
    Handle<cl_mem> memory{};
    Place place{};
  };

  std::vector<Slot> slots_;
};

CLFOLD_END
