// The definitions for filter.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "clfold/algorithms/filter.hpp"
#include "clfold/inputs/records.hpp"
#include "clfold/jobs/filter/kept.hpp"
#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION void run_filter(Call& call, FilterJob& job, std::vector<Destination> given,
                                std::span<RawBuffer> fields) {
  const Device& device = call.device();
  const bool makes_buffers = given.empty();
  KeptOnDevice kept{.device = device, .given = std::move(given), .room = count_limit};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::uint64_t bytes = makes_buffers ? device.info().max_buffer_size : fields[i].size;
    kept.room = std::min(kept.room, bytes / job.size_of_field(i));
    if (fields[i].size != 0) fields[i].marks().note_write();
  }
  job.most = kept.room + 1;
  if (call.is_plain()) job.keep_on_device(kept);
  const Partial records = call.run(job);
  if (job.on_device == nullptr) kept.count_in(records.size() / job.record_bytes());

  for (std::size_t i = 0, place = 0; i < fields.size(); place += job.size_of_field(i++)) {
    const std::size_t size = job.size_of_field(i);
    if (makes_buffers && kept.chunks.size() == 1) {
      fields[i] = kept.chunks[0].fields[i];
      continue;
    }
    if (makes_buffers) fields[i] = RawBuffer(device, kept.count, size);
    fields[i].size = kept.count * size;
    fields[i].clear_faults();
    if (!records.empty()) {
      std::string values(fields[i].size, '\0');
      copy_records(&records[place], job.record_bytes(), size, kept.count, values.data());
      fields[i].write(values.data());
    }
    std::uint64_t at = 0;
    for (KeptOnDevice::Chunk& chunk : kept.chunks) {
      copy(device, *chunk.fields[i].get(), *fields[i].get(), at * size, chunk.count * size);
      chunk.fields[i].memory = nullptr;
      at += chunk.count;
    }
  }
}

}  // namespace clfold::detail
