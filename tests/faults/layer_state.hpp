// What the layer remembers between calls.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "faults/layer.hpp"

namespace test::layer {

struct Memory {
  std::uintptr_t host = 0;  // With `end`, what a CL_MEM_USE_HOST_PTR buffer lies over.
  std::uintptr_t end = 0;
  int mappings = 0;
};

struct Argument {
  const void* buffer = nullptr;  // If it is one.
  std::size_t bytes = 0;
};

struct State {
  std::mutex mutex;
  Disguise disguise;
  Fault fault;
  Record record;
  std::map<const void*, std::int64_t> held;
  std::int64_t stray_releases = 0;
  std::uint64_t devices_described = 0;
  std::map<const void*, Memory> buffers;
  std::map<const void*, std::map<cl_uint, Argument>> arguments;  // Of each kernel.
  std::set<const void*> lost_events;
};

/// Never destroyed, since handles are released until the process ends.
inline State& state() {
  static auto* const the_state = new State;
  return *the_state;
}

inline bool is_to_fail(std::string_view name) {
  const std::lock_guard lock(state().mutex);
  const std::uint64_t call = state().record.calls++;
  const Fault& fault = state().fault;
  if (call < fault.first || call - fault.first >= fault.count) return false;
  if (call == fault.first) state().record.first_failed = name;
  return true;
}

inline void count_release(const void* handle) {
  const std::lock_guard lock(state().mutex);
  const auto found = state().held.find(handle);
  if (found == state().held.end()) {
    ++state().stray_releases;
  } else if (--found->second == 0) {
    state().held.erase(found);
    state().buffers.erase(handle);
    state().arguments.erase(handle);
    state().lost_events.erase(handle);
  }
}

}  // namespace test::layer
