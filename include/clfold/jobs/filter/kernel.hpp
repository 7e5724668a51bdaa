// The launches of a filter.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <string>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/filter/kept.hpp"
#include "clfold/jobs/filter/text.hpp"
#include "clfold/jobs/launcher.hpp"

namespace clfold::detail {

inline constexpr std::uint32_t cpu_filter_tile = 512;

inline Layout filter_layout(const Job& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  layout.apart = false;
  layout.units = 1;
  if (!layout.gpu) return layout;
  const bool is_light =
      layout.width > 1 && widest_load(job.map) == 4 && job.map.outputs.size() <= 4;
  layout.width = job.launch.width == auto_width && is_light ? 4 : std::min(layout.width, 4U);
  layout.nominal = std::max(layout.nominal, layout.width);
  return layout;
}

CLFOLD_FUNCTION ProgramText FilterJob::text(const Device& device) const {
  ProgramWriter program(map, type, filter_layout(*this, device));
  const Layout& layout = program.layout();
  std::string outputs;
  std::string arrays;
  std::string packs;
  std::string writes;
  for (std::size_t i = 1; i < program.fields(); ++i) {
    const Holes holes{{"type", name_of(program.field(i))}, {"field", i}};
    outputs += fill(",\n    __global $type* restrict out$field, const ulong start$field", holes);
    arrays += fill("  $type kept$field[TILE + WIDTH];\n", holes);
    packs += fill("      PACK($type, kept$field, place, state.f$field, lanes);\n", holes);
    writes += fill(layout.gpu ? "    WRITE_FIELD($type, f$field, out$field + start$field + start)\n"
                              : "    for (ulong i = 0; i < count; ++i) out$field[start$field + "
                                "start + i] = (($type*)kept$field)[i];\n",
                   holes);
  }
  program.add(filter_opening);
  if (layout.gpu) {
    program.add(sum_before_text, {{"word", "ulong"}});
  } else {
    program.write_pack();
    program.add("#define POPCOUNT $name\n",
                {{"name", layout.dialect == Dialect::cpu ? "__builtin_popcount" : "popcount"}});
  }
  program.add(layout.gpu ? gpu_filter_kernels : cpu_filter_kernels,
              {{"unroll", !map.has_loop && map.size < 200 ? 4 : 1},
               {"tile?", cpu_filter_tile},
               {"outputs", outputs},
               {"arrays?", arrays},
               {"packs?", packs},
               {"writes", writes}});
  return text_for(device, program);
}

class FilterLauncher final : public Launcher {
 public:
  FilterLauncher(const FilterJob& job, const Device& device)
      : Launcher(job, device, filter_layout(job, device), "filter"), filter_(job) {
    // What a launch keeps for the host must fit one buffer.
    const std::uint64_t room = device.info().max_buffer_size / job.record_bytes();
    if (job.on_device == nullptr && job.most > room)
      most_elements_ = std::min(most_elements_, std::bit_floor(room));
    if (!layout_.gpu) return;
    for (std::size_t i = 0; i < job.fields(); ++i) {
      item_bytes_ = std::max(item_bytes_, 4 * layout_.width * job.size_of_field(i));
    }
    KernelCall& writing = kernel(1, "write_kept");
    writing.leave_room_for(item_bytes_);
    group_ = std::min(group_size(kernel(0, "count_kept"), 128), group_size(writing, 128));
    tile_ = 4 * group_ * layout_.width;
    most_elements_ = std::min(most_elements_, tile_ << 19U);
  }

 private:
  Partial launch(Part part) override {
    tiles_ = static_cast<cl_uint>(divide_up(part.count, tile_));
    const std::size_t block_bytes = 8 * divide_up(tiles_, 512);
    blocks_ = zeroed(0, block_bytes);
    counts_ = scratch(1, 4 * std::size_t{tiles_});
    KernelCall& counting = kernel(0, "count_kept");
    start_arguments(counting, part);
    enqueue(counting);
    std::uint64_t found = 0;
    for (const cl_uint count : field_of<cl_uint>(fetch(blocks_, block_bytes), 4, 0)) found += count;
    KeptOnDevice* own = filter_.on_device;
    const std::uint64_t before = own != nullptr ? own->add(found) : 0;
    const std::uint64_t count = std::min(found, filter_.most);
    if (count == 0 || (layout_.stoppable && DriverWait::current->was_stopped())) return {};
    KernelCall& call = kernel(1, "write_kept");
    start_arguments(call, part);
    call.add(static_cast<cl_uint>(count));
    // Starting a group takes longer than finding that its tile is empty.
    each_ = static_cast<cl_uint>(std::min<std::uint64_t>(
        tiles_ / std::max<std::uint64_t>(found, 1) + 1, std::min(tiles_ / 4096 + 1, 32U)));
    if (own == nullptr) return to_host(call, count);
    if (own->given.empty()) own->chunks.push_back({count, {}});
    for (std::size_t i = 0; i < filter_.fields(); ++i) {
      if (!own->given.empty()) {
        call.add(own->given[i].memory).add(own->given[i].offset + before);
        continue;
      }
      std::vector<Handle<cl_mem>>& fields = own->chunks.back().fields;
      fields.push_back(allocate(device_, count * filter_.size_of_field(i)));
      call.add(fields.back().get()).add(std::uint64_t{0});
    }
    enqueue(call, group_ * item_bytes_);
    return fetch(nullptr, 0);
  }

  Partial to_host(KernelCall& call, std::uint64_t count) {
    const std::uint64_t pitch = divide_up(count, 8) * 8;
    const std::size_t record = filter_.record_bytes();
    const bool is_large = pitch * record > 16U << 20U;
    const Handle<cl_mem> large = is_large ? allocate(device_, pitch * record) : Handle<cl_mem>();
    cl_mem memory = is_large ? large.get() : scratch(3, pitch * record);
    for (std::size_t i = 0, at = 0; i < filter_.fields(); at += filter_.size_of_field(i++)) {
      call.add(memory).add(pitch * at / filter_.size_of_field(i));
    }
    enqueue(call, group_ * item_bytes_);
    const Partial fields = fetch(memory, pitch * record);
    Partial records(count * record, '\0');
    for (std::size_t i = 0, at = 0; i < filter_.fields(); at += filter_.size_of_field(i++)) {
      const std::size_t size = filter_.size_of_field(i);
      for (std::uint64_t k = 0; k < count; ++k) {
        std::memcpy(&records[k * record + at], &fields[pitch * at + k * size], size);
      }
    }
    return records;
  }

  void start_arguments(KernelCall& call, Part part) {
    aligned_ = bind(call, part);
    call.add(blocks_).add(counts_).add(tiles_);
  }

  void enqueue(KernelCall& call, std::size_t local_bytes = 0) {
    if (layout_.gpu) {
      call.add(cl_int{aligned_});
      if (local_bytes != 0) call.add_local(local_bytes).add(each_);
      call.launch(local_bytes != 0 ? divide_up(tiles_, each_) : tiles_, group_);
    } else {
      const std::uint64_t each = divide_up(tiles_, work_items(32 * compute_units()));
      call.add(static_cast<cl_uint>(each)).launch(divide_up(tiles_, each), 1);
    }
  }

  const FilterJob& filter_;
  std::size_t item_bytes_ = 16;  // Of local memory.
  std::size_t group_ = 1;
  std::uint64_t tile_ = cpu_filter_tile;
  cl_uint tiles_ = 0;
  cl_uint each_ = 1;  // Tiles that one group writes.
  cl_mem blocks_ = nullptr;
  cl_mem counts_ = nullptr;
  bool aligned_ = false;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> FilterJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new FilterLauncher(*this, device));
}

}  // namespace clfold::detail
