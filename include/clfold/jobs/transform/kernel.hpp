// The kernel that writes a map's values to buffers, and its launches.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/transform/job.hpp"

CLFOLD_BEGIN_WARM

inline constexpr const char* transform_kernel =
    R"(__kernel void transform($inputs, const uint vectors$outputs) {
  $open
  $pending
  ulong at = begin + get_global_id(0) * ((ulong)vectors * WIDTH);
  $until(at + (ulong)vectors * WIDTH)
  uint vector = 0;
  $whole
  for (; vector < vectors && at < end; ++vector, at += WIDTH) {
    const State state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
    $poll
    $stores
  }
}
)";

/// Spares a stencil the tests for the edge, at the price of building it twice.
inline constexpr const char* whole_tiles_text =
    R"(  for (; vector < vectors && at + WIDTH <= end; ++vector, at += WIDTH) {
    const State state = $tile(at & ~(WIDTH - 1ul), UNALIGNED);
    $stores
  }
)";

inline constexpr const char* pending_of_group =
    R"(  __local TYPE1 tile[$group * PITCH] __attribute__((aligned(8)));
  const bool is_whole = vectors == 1 && get_local_size(0) % 32 == 0 &&
      (get_group_id(0) + 1) * get_local_size(0) <= end - begin;
  Pending pending[1] = {{tile, is_whole, $count}};
)";

inline constexpr const char* pending_of_vector = R"(  Pending pending[1];
  pending->filled = pending->masked = 0;
  flush_row(pending);
)";

inline Layout transform_layout(const Computation& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  const Graph& map = job.map;
  // With nothing to load and little to compute, a GPU cannot start work-items quickly enough.
  if (layout.gpu && job.launch.width == auto_width && map.arrays.empty() && !map.has_loop &&
      map.private_bytes == 0 && map.size <= light_map)
    layout.nominal = layout.width =
        std::clamp(std::bit_floor(16 / output_bytes(map)), layout.width, 4U);
  Written written = Written::anywhere;
  for (const Array& array : map.arrays) written = std::max(written, array.written);
  if (written == Written::anywhere) return layout;
  // Lanes that have been packed store one by one, which only a costly map makes up for.
  if (map.size <= 3 * light_map) layout.batch = 1;
  const bool by_columns = written != Written::row;
  const bool can_gather =
      layout.gpu
          ? layout.width == 1 && written != Written::aligned_columns && may_wait_in_map(job, device)
          : !by_columns && layout.dialect == Dialect::cpu && layout.width >= 16;
  if (can_gather && layout.team.members == 0 && layout.batch == 1)
    layout.gathers = by_columns   ? Gathering::columns_in_group
                     : layout.gpu ? Gathering::rows_in_group
                                  : Gathering::rows_in_vector;
  return layout;
}

inline std::string pending_of(const Layout& layout, Type type) {
  if (layout.gathers == Gathering::nothing) return "";
  return layout.gpu ? fill(pending_of_group,
                           {{"group", gathering_group(layout.gathers, type)},
                            {"count", layout.gathers == Gathering::rows_in_group ? 32 : 0}})
                    : pending_of_vector;
}

CLFOLD_FUNCTION ProgramText TransformJob::text(const Device& device) const {
  ProgramWriter program(map, type, transform_layout(*this, device));
  std::string outputs;
  std::string stores;
  const std::size_t fields = has_only_effects ? 0 : map.outputs.size();
  for (std::size_t i = 0, destination = 0; i < fields; i += parts_in(destination++)) {
    const char* name = name_of(program.field(i));
    const bool is_pair = parts_in(destination) == 2;
    (is_pair ? write_pair_store : write_tile_store)(program, program.field(i));
    outputs += fill(",\n    __global $type* out$field, const ulong start$field",
                    {{"type", name}, {"field", i}});
    stores += fill(
        is_pair ? "    store_pairs_$type(state.f$field, state.f$next, out$field + 2 * (start$field "
                  "+ at), end - at);\n"
                : "    store_$type(state.f$field, out$field + (start$field + at), 1, end - at);\n",
        {{"type", name}, {"field", i}, {"next?", i + 1}});
  }
  bool looks_up = false;
  for (const Array& array : map.arrays) looks_up = looks_up || array.is_table;
  const bool splits = looks_up && !program.layout().gpu && !map.has_loop && map.size <= light_map;
  program.add(transform_kernel,
              {{"outputs", outputs},
               {"stores", stores},
               {"pending", pending_of(program.layout(), type)},
               {"whole", splits ? program.fill(whole_tiles_text, {{"stores", stores}}) : ""}});
  ProgramText text = text_for(device, program);
  if (in_place && map.outputs.size() > 1) allow_aliases(text);
  return text;
}

class TransformLauncher final : public LauncherOf<TransformJob> {
 public:
  TransformLauncher(const TransformJob& job, const Device& device)
      : LauncherOf(job, device, transform_layout(job, device)), is_home_(device == job.home) {
    starts_with_all_ = true;
    const std::uint64_t bytes = std::min(device.info().max_buffer_size, host_piece_bytes);
    if (!is_home_) most_elements_ = bytes / output_bytes(job.map);
    for (std::size_t i = 0; i < job.map.outputs.size();) {
      const std::size_t parts = job.parts_in(sizes_.size());
      sizes_.push_back(size_of(job.map[job.map.outputs[i]].type) * parts);
      i += parts;
    }
  }

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "transform");
    const std::uint64_t total = divide_up(part.count, layout_.width);
    const std::uint64_t rows = cached_rows(part.count);
    const auto vectors =
        static_cast<std::uint32_t>(rows != 0 ? rows * layout_.parts() : tasks_per_item(total));
    const std::vector<Destination>& outputs = job().destinations;
    const std::uint64_t pitch = divide_up(part.count, 16) * 16;  // Keeps each output aligned.
    const std::size_t bytes = is_home_ ? 0 : pitch * output_bytes(job().map);
    const Memory* own = is_home_ ? nullptr : scratch(0, bytes);
    bind(call, part);
    call.add(vectors);
    for (std::size_t i = 0, at = 0; i < outputs.size(); at += pitch * sizes_[i++]) {
      call.add(is_home_ ? outputs[i].memory : own);
      call.add(is_home_ ? outputs[i].offset : at / sizes_[i] - part.first);
    }
    const std::size_t group = group_size(call, layout_.gathers != Gathering::nothing
                                                   ? gathering_group(layout_.gathers, job().type)
                                                   : 256);
    const std::size_t groups = divide_up(divide_up(total, vectors), group);
    call.launch(groups, group);
    const Partial values = fetch(own, bytes);
    if (is_home_ || (DriverWait::current != nullptr && DriverWait::current->was_stopped()))
      return {};
    for (std::size_t i = 0, at = 0; i < outputs.size(); at += pitch * sizes_[i++]) {
      write(job().home, *outputs[i].memory, (outputs[i].offset + part.first) * sizes_[i],
            part.count * sizes_[i], &values[at]);
    }
    return {};
  }

  bool is_home_;
  std::vector<std::size_t> sizes_;  // Of an element of each destination.
};

CLFOLD_FUNCTION Owned<Runner> TransformJob::prepare(const Device& device) const {
  return Owned<Runner>(new TransformLauncher(*this, device));
}

CLFOLD_END
