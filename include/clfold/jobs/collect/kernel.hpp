// The kernel that writes a record of a map's values for each element, and its launches.
#pragma once

#include <memory>
#include <string>

#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_WARM

inline constexpr const char* collect_kernel =
    R"(__kernel void collect($inputs, __global TYPE1* restrict out) {
  $open
  const ulong at = begin + get_global_id(0) * WIDTH;
  if (at >= end) return;
  const State state = $tile(at, EDGE);
  __global TYPE1* record = out + (at - begin) * $fields;
  $stores
}
)";

inline Layout collect_layout(const Computation& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  layout.batch = 1;
  // No stack of outputs takes up registers here, so AVX-512 has room for two vectors.
  if (job.launch.width == auto_width && !layout.gpu && device.info().float_width >= 16) {
    layout.nominal = layout.width = 32;
  }
  return layout;
}

inline ProgramText collect_text(const Computation& job, const Device& device) {
  ProgramWriter program(job.map, job.type, collect_layout(job, device));
  write_tile_store(program, job.type);
  const std::size_t fields = job.map.outputs.size();
  std::string stores;
  for (std::size_t i = 0; i < fields; ++i) {
    stores += fill("  store_$type(state.f$field, record + $field, $fields, end - at);\n",
                   {{"type", name_of(job.type)}, {"field", i}, {"fields", fields}});
  }
  program.add(collect_kernel, {{"fields", fields}, {"stores", stores}});
  return text_for(device, program);
}

CLFOLD_FUNCTION ProgramText CollectJob::text(const Device& device) const {
  return collect_text(*this, device);
}

class CollectLauncher final : public LauncherOf<Computation> {
 public:
  CollectLauncher(const Computation& job, const Device& device)
      : LauncherOf(job, device, collect_layout(job, device)) {
    most_elements_ = host_piece_bytes / output_bytes(job.map);
  }

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "collect");
    const std::size_t bytes = part.count * output_bytes(job().map);
    // Stores that lie apart are slow on their way to the host.
    const Memory* out = job().map.outputs.size() == 1 ? result(0, bytes) : scratch(0, bytes);
    bind(call, part);
    // Elements differ in cost, so small groups even out the load.
    const std::size_t group = group_size(call, 64);
    call.add(out).launch(divide_up(part.count, layout_.width * group), group);
    return fetch(out, bytes);
  }
};

CLFOLD_FUNCTION Owned<Runner> CollectJob::prepare(const Device& device) const {
  return Owned<Runner>(new CollectLauncher(*this, device));
}

CLFOLD_END
