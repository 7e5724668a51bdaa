// A buffer without the type of its elements.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/runtime/device.hpp"

namespace clfold::detail {

struct Array;
struct Graph;
class FaultMarks;
class Memory;
class PooledMemory;

/// A range of bytes in a device's memory, which its copies share.
struct RawBuffer {
  /// `count` elements of `element_size` bytes, with unspecified content.
  CLFOLD_FUNCTION RawBuffer(Device on, std::size_t count, std::size_t element_size);
  /// The whole elements in the caller's memory.
  CLFOLD_FUNCTION static RawBuffer adopt(const Device& on, cl_mem raw, std::size_t element_size);

  RawBuffer(const RawBuffer&) = default;
  RawBuffer& operator=(const RawBuffer&) = default;

  /// Leaves `other` empty, on the same device.
  RawBuffer(RawBuffer&& other) noexcept
      : device(std::move(other.device)),
        memory(std::move(other.memory)),
        offset(std::exchange(other.offset, 0)),
        size(std::exchange(other.size, 0)) {}

  RawBuffer& operator=(RawBuffer&& other) noexcept {
    device = other.device;
    memory = std::exchange(other.memory, nullptr);
    offset = std::exchange(other.offset, 0);
    size = std::exchange(other.size, 0);
    return *this;
  }

  /// Null if it is empty. For a call of the library, which keeps the memory until it has ended.
  [[nodiscard]] CLFOLD_FUNCTION const Memory* get() const;
  /// The same device, for as long as the memory lives. Null if it is empty.
  [[nodiscard]] CLFOLD_FUNCTION const Device* home() const;
  /// The driver's handle, for any other use. The memory then never goes back to the device's pool.
  [[nodiscard]] CLFOLD_FUNCTION cl_mem expose() const;

  /// The same for the user, whose writes the library cannot see.
  [[nodiscard]] CLFOLD_FUNCTION cl_mem hand_out() const;

  /// Of all its memory. It must not be empty.
  [[nodiscard]] CLFOLD_FUNCTION FaultMarks& marks() const;
  /// Throws the fault of a queued command that has left it wrong. See `FaultMarks::check`.
  CLFOLD_FUNCTION void check_faults(cl_command_queue in_order_queue = nullptr) const;
  /// Precedes a write of all its bytes.
  CLFOLD_FUNCTION void clear_faults() const;

  /// Its first byte, or null unless the host can reach it.
  [[nodiscard]] CLFOLD_FUNCTION const char* on_host() const;

  /// These take all `size` bytes, and wait.
  CLFOLD_FUNCTION void write(const void* from) const;
  CLFOLD_FUNCTION void read(void* to) const;
  /// For a buffer that is no slice.
  CLFOLD_FUNCTION void zero() const;

  Device device;
  std::shared_ptr<const PooledMemory> memory;
  std::size_t offset = 0;
  std::size_t size = 0;
};

using RawBuffers = std::vector<RawBuffer>;

/// `RawBuffer::check_faults` for each buffer that a map reads.
CLFOLD_FUNCTION void check_faults(const Graph& map);

/// Whether the memory is null, or bytes of the host.
CLFOLD_FUNCTION bool is_on_host(const Memory* memory);

/// Whether both are one allocation, of which one may have been adopted by its handle.
CLFOLD_FUNCTION bool is_same_memory(const Memory* a, const Memory* b);

/// The bits of one element of an array in a device's memory.
CLFOLD_FUNCTION std::uint64_t read_element(const Array& array, std::uint64_t index);

/// Serves as `Array::bring_to_host`.
CLFOLD_FUNCTION const char* bring_to_host(const Array& array, std::string& copy);
/// The same without a check for faults.
CLFOLD_FUNCTION const char* bring_unchecked(const Array& array, std::string& copy);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/runtime/raw_buffer_inl.hpp"
#endif
