// What both shapes of a filter share.
//
// `count_kept` counts for each tile, and for each block of 256 tiles. The host then knows how much
// memory is needed. `write_kept` computes again the tiles that keep something.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/inputs/records.hpp"
#include "clfold/jobs/filter/kept.hpp"
#include "clfold/jobs/filter/spec.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_WARM

inline constexpr const char* filter_opening =
    R"(#define KEEPS(state, k) ((const int*)&(state).f0)[k]

)";

/// `pattern` for each field that is kept, with the holes `type` and `field`.
inline std::string each_kept_field(const ProgramWriter& program, const char* pattern) {
  std::string text;
  for (std::size_t i = 1; i < program.fields(); ++i) {
    text += fill(pattern, {}, {{"type", name_of(program.field(i))}, {"field", i}});
  }
  return text;
}

/// The parameters that both kernels have after their inputs.
inline constexpr const char* filter_counts =
    "__global uint* blocks, __global uint* counts, const uint tiles";

/// The parameters of `write_kept` for one field.
inline constexpr const char* filter_output =
    ",\n    __global $type* restrict out$field, const ulong start$field";

class FilterLauncher : public LauncherOf<FilterSpec> {
 protected:
  FilterLauncher(const FilterSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {
    // What a launch keeps for the host must fit one buffer.
    const std::uint64_t room = device.info().max_buffer_size / job.record_bytes();
    if (job.on_device == nullptr && job.most > room)
      most_elements_ = std::min(most_elements_, std::bit_floor(room));
  }

  /// These add the shape's own arguments, and launch the kernel.
  virtual void enqueue_count(KernelCall& call) = 0;
  virtual void enqueue_write(KernelCall& call) = 0;

  std::uint64_t tile_ = 0;  // Its elements.
  cl_uint tiles_ = 0;
  std::uint64_t found_ = 0;  // In them.
  bool aligned_ = false;

  Partial launch(Part part) override {
    tiles_ = static_cast<cl_uint>(divide_up(part.count, tile_));
    const std::size_t block_bytes = 8 * divide_up(tiles_, 512);
    blocks_ = zeroed(0, block_bytes);
    counts_ = scratch(1, 4 * std::size_t{tiles_});
    KernelCall& counting = kernel(0, "count_kept");
    start_arguments(counting, part);
    enqueue_count(counting);
    found_ = 0;
    for (const cl_uint count : field_of<cl_uint>(fetch(blocks_, block_bytes), 4, 0))
      found_ += count;
    KeptOnDevice* own = job().on_device;
    const std::vector<Destination> places =
        own != nullptr ? own->add(found_, job()) : std::vector<Destination>();
    const std::uint64_t count = std::min(found_, job().most);
    if (count == 0 || was_stopped()) return {};
    KernelCall& call = kernel(1, "write_kept");
    start_arguments(call, part);
    call.add(static_cast<cl_uint>(count));
    if (own == nullptr) return to_host(call, count);
    for (const Destination& place : places) call.add(place.memory).add(place.offset);
    enqueue_write(call);
    return fetch(nullptr, 0);
  }

 private:
  Partial to_host(KernelCall& call, std::uint64_t count) {
    const std::uint64_t pitch = divide_up(count, 8) * 8;
    const std::size_t record = job().record_bytes();
    const bool is_large = pitch * record > host_piece_bytes / 2;  // Too large to keep.
    const OwnedMemory large = is_large ? allocate(device_, pitch * record) : nullptr;
    const Memory* memory = is_large ? large.get() : scratch(3, pitch * record);
    for (std::size_t i = 0, at = 0; i < job().fields(); at += job().size_of_field(i++)) {
      call.add(memory).add(pitch * at / job().size_of_field(i));
    }
    enqueue_write(call);
    const Partial fields = fetch(memory, pitch * record);
    Partial records(count * record, '\0');
    for (std::size_t i = 0, at = 0; i < job().fields(); at += job().size_of_field(i++)) {
      const std::size_t size = job().size_of_field(i);
      copy_records(&fields[pitch * at], size, size, count, &records[at], record);
    }
    return records;
  }

  void start_arguments(KernelCall& call, Part part) {
    aligned_ = bind(call, part);
    call.add(blocks_).add(counts_).add(tiles_);
  }

  const Memory* blocks_ = nullptr;
  const Memory* counts_ = nullptr;
};

CLFOLD_END
