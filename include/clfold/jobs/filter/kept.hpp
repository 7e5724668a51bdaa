// The elements that a filter keeps in a device's memory.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/runtime/api.hpp"

CLFOLD_BEGIN_WARM

/// For a device that runs the job alone.
struct KeptOnDevice {
  /// One piece's elements, with a buffer for each field.
  struct Chunk {
    std::uint64_t count;
    std::vector<Handle<cl_mem>> fields;
  };

  std::vector<Destination> given{};  // If there are none, each piece makes a chunk.
  std::vector<Chunk> chunks{};
  std::uint64_t room = 0;
  std::uint64_t count = 0;

  /// Returns the count before.
  std::uint64_t add(std::uint64_t found) {
    if (found <= room - count) return std::exchange(count, count + found);
    fail<InvalidArgument>({"the filter keeps more than the ", room, " elements that ",
                           given.empty() ? "the device's largest buffer" : "its output",
                           " has room for"});
  }
};

CLFOLD_END
