// The definitions for filter.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "clfold/algorithms/filter.hpp"
#include "clfold/inputs/records.hpp"
#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION void run_filter(Call& call, FilterJob& job, std::vector<Destination> given,
                                std::span<RawBuffer> fields) {
  const Device& device = call.device();
  const std::size_t size = size_of(job.type);
  const bool makes_buffers = given.empty();
  KeptOnDevice kept{.given = std::move(given), .room = device.info().max_buffer_size / size};
  for (const RawBuffer& field : fields) {
    if (!makes_buffers) kept.room = std::min<std::uint64_t>(kept.room, field.size / size);
  }
  job.most = kept.room + 1;
  if (call.is_plain()) job.keep_on_device(kept);
  const Partial records = call.run(job);
  if (job.on_device == nullptr) kept.add(records.size() / job.record_bytes());

  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (makes_buffers && kept.chunks.size() == 1) {
      fields[i] = RawBuffer::adopt(device, kept.chunks[0].fields[i].get(), size);
      continue;
    }
    if (makes_buffers) fields[i] = RawBuffer(device, kept.count, size);
    fields[i].size = kept.count * size;
    if (!records.empty()) {
      std::string values(fields[i].size, '\0');
      copy_records(&records[i * size], job.record_bytes(), size, kept.count, values.data());
      fields[i].write(values.data());
    }
    std::uint64_t at = 0;
    for (KeptOnDevice::Chunk& chunk : kept.chunks) {
      copy(device.queue(), chunk.fields[i].get(), fields[i].get(), at * size, chunk.count * size);
      chunk.fields[i] = {};
      at += chunk.count;
    }
  }
}

}  // namespace clfold::detail
