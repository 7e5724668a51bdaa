// Defines how mapped values are staged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "clfold/algorithms/accumulator.hpp"
#include "clfold/algorithms/running/staging.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/transform/job.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION Array Staged::values(Type type, std::uint64_t first_byte,
                                     std::uint64_t length) const {
  Array array{.type = type, .size = length, .offset = first_byte / size_of(type)};
  if (block) {
    array.memory = block->get();
    array.home = block->home();
    array.owner = block->memory;
  }
  return array;
}

CLFOLD_FUNCTION Staging::Staging(const Reducer& reducer, Type type)
    : alone_(unwatched(reducer, type)) {}

CLFOLD_FUNCTION std::uint64_t Staging::capacity_for(std::uint64_t cells,
                                                    std::uint64_t bytes) const {
  const bool is_cpu = device().is_host() || device().is_cpu();
  const std::uint64_t least = is_cpu ? 1U << 20U : 8U << 20U;  // Bytes that repay a pass's start.
  const std::uint64_t per_cell = is_cpu ? 192 : 768;           // And the join of a cell.
  const std::uint64_t most =
      std::min({device().info().max_buffer_size, device().info().global_memory / 32,
                std::uint64_t{1} << 30U});
  return std::min(std::max(least, per_cell * cells), most) / bytes / 128 * 128;  // Aligned columns.
}

CLFOLD_FUNCTION Staged Staging::append(Call& call, TransformJob& job, const Staged& before,
                                       std::uint64_t capacity) const {
  const bool is_own = before.block.use_count() == 1;
  Staged after{is_own
                   ? before.block
                   : std::make_shared<const RawBuffer>(device(), capacity, output_bytes(job.map)),
               before.size() + job.count};
  if (!is_own && before.block) {
    std::string bytes(before.block->size, '\0');
    before.block->read(bytes.data());
    after.block->write(bytes.data());
  }
  job.destinations.clear();
  std::uint64_t first_byte = 0;
  for (const NodeId output : job.map.outputs) {
    const std::uint64_t size = size_of(job.map[output].type);
    job.destinations.push_back({after.block->get(), first_byte / size + before.size()});
    first_byte += capacity * size;
  }
  if (call.has_ranks()) {  // Each needs all values.
    run(job);
  } else {
    call.run(job);
  }
  return after;
}

CLFOLD_END
