// The elements that a filter keeps in a device's memory.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/filter/spec.hpp"

CLFOLD_BEGIN_WARM

/// For a device that runs the job alone.
struct KeptOnDevice {
  /// One piece's elements, with a buffer for each field.
  struct Chunk {
    std::uint64_t count;
    std::vector<RawBuffer> fields;
  };

  Device device;
  std::vector<Destination> given{};  // If there are none, each piece makes a chunk.
  std::vector<Chunk> chunks{};
  std::uint64_t room = 0;
  std::uint64_t count = 0;

  /// Throws unless there is room for `found` more.
  void count_in(std::uint64_t found) {
    if (found > room - count) {
      fail<InvalidArgument>({"the filter keeps more than the ", room, " elements that ",
                             given.empty() ? "the device's largest buffer" : "its output",
                             " has room for"});
    }
    count += found;
  }

  /// Counts them in too, and gives their place in each field.
  std::vector<Destination> add(std::uint64_t found, const FilterSpec& job) {
    count_in(found);
    std::vector<Destination> places = given;
    for (Destination& place : places) place.offset += count - found;
    if (!given.empty() || found == 0) return places;
    Chunk& chunk = chunks.emplace_back(Chunk{found, {}});
    for (std::size_t i = 0; i < job.fields(); ++i)
      places.push_back({chunk.fields.emplace_back(device, found, job.size_of_field(i)).get()});
    return places;
  }
};

CLFOLD_END
