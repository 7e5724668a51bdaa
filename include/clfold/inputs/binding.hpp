// Gives a kernel the arrays and numbers that a map reads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "clfold/codegen/layout.hpp"
#include "clfold/inputs/host_arrays.hpp"
#include "clfold/inputs/records.hpp"
#include "clfold/runtime/kernel_call.hpp"
#include "clfold/runtime/scratch.hpp"
#include "clfold/runtime/staging.hpp"

CLFOLD_BEGIN_WARM

/// Leaves out the gaps between the records of a sparse array.
inline std::string_view pack_records(const Array& array, const char* from, std::uint64_t count,
                                     std::string& copy) {
  const std::size_t unit = size_of(array.type);
  copy.resize(count * array.bytes(1));
  copy_records(from, array.stride * unit, array.bytes(1), count, copy.data());
  return copy;
}

/// Why `device` cannot read the map's buffers, or null where it can.
inline const char* buffer_obstacle(const Graph& map, const Device& device) {
  for (const Array& array : map.arrays) {
    if (array.home != nullptr && !share_context(*array.home, device)) {
      return "a buffer of this call belongs to another context";
    }
  }
  return nullptr;
}

inline void require_own_buffers(const Graph& map, const Device& device) {
  if (const char* obstacle = buffer_obstacle(map, device)) {
    fail<InvalidArgument>({"cannot run on \"", device.name(), "\": ", obstacle,
                           "; give the reducer the buffer's device"});
  }
}

/// The array that has the elements of `part`: the one given, unless that is spread over ranks.
inline const Array& holder_of(const Array* given, Part part) {
  const Array& array = *given;
  if (array.seam == nullptr) return array;
  const Array& found =
      array.seam->size != 0 && part.first >= array.seam->origin ? *array.seam : array;
  if (part.first < found.origin || part.end() > found.origin + found.size) {
    fail<InvalidArgument>({"an array that is spread over ranks needs a reducer on its cluster"});
  }
  return found;
}

/// Where the host finds the first element of an array that is in its reach.
inline const char* first_byte_of(const Array& array, const Device& device) {
  const void* bytes = array.memory != nullptr ? reach(device, *array.memory) : array.host;
  return static_cast<const char*>(bytes) + array.offset * size_of(array.type);
}

/// Sets the arrays and numbers among the `MapInputs` of a kernel, and owns what
/// they point to.
class InputBinding {
 public:
  /// Sends what every launch needs whole.
  InputBinding(const Graph& map, const Device& device, bool is_direct)
      : map_(map), device_(device), is_direct_(is_direct) {
    const bool has_many_numbers = has_numbers_in_buffer(map);
    for (std::size_t i = 0; has_many_numbers && i < map.parameters.size(); ++i)
      bits_.push_back(map.parameters[i].bits);
    if (is_direct) return;
    const std::size_t count = map.arrays.size();
    HostArrays& host_arrays = host_arrays_.emplace(count);
    for (std::size_t i = 0; i < count; ++i) {
      const Array& array = map.arrays[i];
      const unsigned size = size_of(array.type);
      if (!is_host_table(array)) continue;
      if (array.owner && !device.info().shares_host_memory) {
        host_arrays.copy_table(device, i, array);
      } else {
        host_arrays.want(i, array.host, array.size * size, size);
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (is_host_table(map.arrays[i])) host_arrays.place(device, i);
    }
    if (has_many_numbers) numbers_ = upload(device, bits_.data(), bits_.size() * sizeof bits_[0]);
  }

  /// The most elements of the host's arrays that fit one launch.
  [[nodiscard]] std::uint64_t capacity() const {
    // A copied piece need only be long enough to hide the cost of a launch.
    constexpr std::uint64_t copied_bytes = 32U << 20U;
    const DeviceInfo& info = device_.info();
    const std::uint64_t bytes = info.shares_host_memory
                                    ? info.max_buffer_size
                                    : std::min(info.max_buffer_size, copied_bytes);
    std::uint64_t elements = ~std::uint64_t{0};
    for (const Array& array : map_.arrays) {
      const std::uint64_t each = stride_of(array) * size_of(array.type);
      if (is_streamed(array)) elements = std::min(elements, bytes / each);
    }
    return elements;
  }

  /// Adds the arguments for `part`. Returns whether every array can be read in aligned vectors of
  /// `width`. Copies of host arrays go into `scratch`.
  bool bind(KernelCall& kernel, Part part, std::size_t width, Scratch& scratch) {
    const bool aligned =
        is_direct_ ? point_to_arrays(kernel, part) : add_arrays(kernel, part, width, scratch);
    if (!bits_.empty())
      kernel.add_pointer(is_direct_ ? static_cast<void*>(bits_.data()) : numbers_.get());
    // The low bytes come first on every machine that has an OpenCL driver.
    for (std::size_t i = 0; bits_.empty() && i < map_.parameters.size(); ++i) {
      kernel.add_bytes(&map_.parameters[i].bits, size_of(map_.parameters[i].type));
    }
    return aligned;
  }

  /// Sends the elements that follow those last bound, while the device works on these.
  void send_ahead(Scratch& scratch) {
    const Part last = std::exchange(last_, {});
    if (device_.info().shares_host_memory || last.count == 0) return;
    Part next{last.end(), last.count};
    for (std::size_t i = 0; i < map_.arrays.size(); ++i) {
      const Array& array = map_.arrays[i];
      if (!is_streamed(array) || packs(array)) continue;
      next.count = std::min(next.count, array.size - std::min(next.first, array.size));
      if (array.seam != nullptr || array.origin != 0 || next.count == 0) return;
      const auto bytes = static_cast<std::size_t>(array.bytes(next.count));
      flush(device_.queue());
      write_staged(device_, *scratch.reserve(device_, slot_of(i, 1 - copies_), bytes), 0, bytes,
                   piece(array, next), true);
    }
    ahead_ = next;
  }

 private:
  bool point_to_arrays(KernelCall& kernel, Part part) const {
    for (const Array& given : map_.arrays) {
      const Array& array = holder_of(&given, part);
      kernel.add_pointer(first_byte_of(array, device_));
      kernel.add(array.is_table ? 0 : (part.first - array.origin) * array.stride);
      if (array.is_sparse) kernel.add(array.stride);
    }
    return false;  // Only a GPU's kernels ask.
  }

  bool add_arrays(KernelCall& kernel, Part part, std::size_t width, Scratch& scratch) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a launch has them.
    HostArrays& host_arrays = *host_arrays_;
    const std::size_t count = map_.arrays.size();
    const bool in_place = device_.info().shares_host_memory;
    for (std::size_t i = 0; in_place && i < count; ++i) {
      const Array& array = holder_of(&map_.arrays[i], part);
      if (!is_streamed(array) || packs(array)) continue;
      host_arrays.want(i, piece(array, part), array.bytes(part.count), size_of(array.type));
    }
    const bool is_sent = move_on_to(part);
    bool aligned = true;
    for (std::size_t i = 0; i < count; ++i) {
      const Array& array = holder_of(&map_.arrays[i], part);
      const std::size_t size = size_of(array.type);
      const std::size_t vector = vector_of(array, width);
      HostArrays::Place place{nullptr, array.offset};
      if (array.host == nullptr) {
        if (array.memory != nullptr) place.memory = handle_of(device_, *array.memory);
        place.offset += array.is_table ? 0 : (part.first - array.origin) * array.stride;
      } else if (array.is_table) {
        place = host_arrays.place(device_, i);
        place.offset += array.offset;
      } else if (in_place && !packs(array)) {
        place = host_arrays.place(device_, i);
        aligned =
            aligned && reinterpret_cast<std::uintptr_t>(piece(array, part)) % (vector * size) == 0;
      } else {
        const std::string_view bytes =
            packs(array) ? pack_records(array, piece(array, part), part.count, packed_)
                         : std::string_view(piece(array, part), array.bytes(part.count));
        const Memory& copy = *scratch.reserve(device_, slot_of(i, copies_), bytes.size());
        if (!is_sent || packs(array)) write_staged(device_, copy, 0, bytes.size(), bytes.data());
        place = {handle_of(device_, copy), 0};
      }
      aligned = aligned && (array.is_table || place.offset % vector == 0);
      kernel.add_pointer(place.memory).add(place.offset);
      if (array.is_sparse) kernel.add(stride_of(array));
    }
    return aligned;
  }

  /// Returns whether the part's elements have been sent ahead.
  bool move_on_to(Part part) {
    const bool is_sent =
        ahead_.count != 0 && ahead_.first == part.first && ahead_.count >= part.count;
    if (is_sent) copies_ = 1 - copies_;
    // Only a pass that goes straight through the arrays is followed.
    last_ = part.first == expected_ ? part : Part{};
    expected_ = part.end();
    ahead_ = {};
    return is_sent;
  }

  static std::size_t slot_of(std::size_t array, std::size_t set) {
    return Scratch::job_slots + 2 * array + set;
  }

  static bool is_host_table(const Array& array) { return array.host != nullptr && array.is_table; }
  static bool is_streamed(const Array& array) { return array.host != nullptr && !array.is_table; }

  /// Records are read 16 bytes at a time, or else member by member.
  static std::size_t vector_of(const Array& array, std::size_t width) {
    if (!array.has_records) return width;
    return array.extent == array.stride ? 16 / size_of(array.type) : 1;
  }

  /// Whether the device gets a copy without the gaps. One that shares the host's memory does only
  /// if few records would fit a buffer.
  [[nodiscard]] bool packs(const Array& array) const {
    const DeviceInfo& info = device_.info();
    return !is_direct_ && array.is_sparse && array.host != nullptr &&
           (!info.shares_host_memory ||
            array.stride * size_of(array.type) > info.max_buffer_size / 1024);
  }

  /// As the kernel finds it.
  [[nodiscard]] std::uint64_t stride_of(const Array& array) const {
    return packs(array) ? array.extent : array.stride;
  }

  static const char* piece(const Array& array, Part part) {
    return static_cast<const char*>(array.host) +
           (array.offset + (part.first - array.origin) * array.stride) * size_of(array.type);
  }

  const Graph& map_;
  const Device& device_;
  bool is_direct_;
  std::optional<HostArrays> host_arrays_;  // For launches.
  std::vector<std::uint64_t> bits_;        // Of the numbers, if they are too many for arguments.
  Handle<cl_mem> numbers_;
  std::string packed_;
  std::size_t copies_ = 0;  // Which of two sets is bound.
  std::uint64_t expected_ = 0;
  Part last_;
  Part ahead_;  // What the other set has.
};

CLFOLD_END
