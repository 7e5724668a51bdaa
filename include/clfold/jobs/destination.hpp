// The buffers that a job writes, and the checks of them against what it reads.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/runtime/buffer.hpp"

namespace clfold::detail {

struct Destination {
  const Memory* memory = nullptr;
  std::uint64_t offset = 0;  // In elements.
  /// Set by `add_destination`, since buffers of two types may share memory.
  std::size_t element_bytes = 0;
};

inline bool are_on_host(const std::vector<Destination>& all) {
  for (const Destination& one : all) {
    if (!is_on_host(one.memory)) return false;
  }
  return true;
}

/// Adds a caller's buffer, which must be on `device` and overlap none of the earlier ones.
template <class T>
void add_destination(std::vector<Destination>& all, const Buffer<T>& out, const Device& device) {
  if (!share_context(out.device(), device)) {
    fail<InvalidArgument>(
        {"the output buffer belongs to another context than \"", device.name(), "\""});
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::uint64_t offset = all[i].offset;
    const std::size_t bytes = all[i].element_bytes;
    if (is_same_memory(all[i].memory, memory_of(out)) &&
        offset * bytes < (out.offset() + out.size()) * sizeof(T) &&
        out.offset() * sizeof(T) < (offset + out.size()) * bytes) {
      fail<InvalidArgument>({"the output buffers ", i, " and ", all.size(), " overlap"});
    }
  }
  all.push_back({memory_of(out), out.offset(), sizeof(T)});
}

template <class T>
void require_size(const Buffer<T>& out, std::uint64_t count) {
  if (out.size() == count) return;
  fail<InvalidArgument>({"cannot write ", count, " values to a buffer of ", out.size()});
}

template <class T>
bool overlaps(const Array& in, const Buffer<T>& out) {
  const std::uint64_t read = in.offset * size_of(in.type);
  const std::uint64_t written = out.offset() * sizeof(T);
  return !out.empty() && is_same_memory(in.memory, memory_of(out)) &&
         read < written + out.size() * sizeof(T) && written < read + in.bytes(in.size);
}

template <class T>
void require_disjoint(const Buffer<T>& out, const Graph& map) {
  for (const Array& in : map.arrays) {
    if (overlaps(in, out)) fail<InvalidArgument>({"the output buffer overlaps an input"});
  }
}

/// An element may be written over what the same element has read, and over nothing else.
template <class T>
bool is_written_in_place(const Buffer<T>& out, const Graph& map) {
  bool found = false;
  for (const Array& in : map.arrays) {
    if (!overlaps(in, out)) continue;
    const std::uint64_t unit = size_of(in.type);
    if (in.is_table || in.offset * unit != out.offset() * sizeof(T) ||
        in.stride * unit != sizeof(T)) {
      fail<InvalidArgument>(
          {"the output buffer overlaps an input at other positions; write to another buffer"});
    }
    found = true;
  }
  return found;
}

/// Precedes the passes that write all of a caller's buffer. A fault that a queued command has left
/// in it then goes, unless the map would read what is wrong.
template <class T>
void begin_writing(const Buffer<T>& out, const Graph& map) {
  check_faults(map);
  BufferAccess::raw(out).clear_faults();
}

}  // namespace clfold::detail
