// What the kernels share that order each line of a source.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/order/spec.hpp"

CLFOLD_BEGIN_WARM

inline Layout order_layout(const Computation& job, const Device& device) {
  constexpr std::uint64_t local_bytes = 32U << 10U;  // That a GPU's kernels may need.
  Layout layout = choose_layout(job, device);
  layout.gpu = layout.gpu && device.info().local_memory >= local_bytes;
  layout.lines = true;
  layout.batch = layout.levels = 1;
  // A GPU's work-item takes four single elements at a time, a group's size apart.
  layout.unroll = layout.gpu && layout.unroll >= 4 ? 4 : 1;
  if (layout.gpu) layout.width = 1;
  return layout;
}

inline constexpr const char* map_ranks_text =
    R"(// The ranks of `count` elements from `line_start` on. It fills up its last vector.
CLFOLD_NOINLINE void map_ranks(__global Rank* restrict to, const ulong count, $parameters) {
  for (ulong done = 0; done < count; done += WIDTH) {
    const ulong at = line_start + done;
    const State state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
    $poll
    store_$rank(state.f0, to + done, 1, WIDTH);
  }
}

)";

/// Defines `Rank`, and for a GPU `FOUR`, or for a CPU `map_ranks`.
inline void write_ranks(ProgramWriter& program) {
  const char* rank = name_of(program.field(0));
  program.add("typedef $rank Rank;\n\n", {{"rank", rank}});
  if (program.layout().gpu) {
    program.add("#define FOUR _Pragma(\"unroll $unroll\") for (uint k = 0; k < 4; ++k)\n\n",
                {{"unroll", program.layout().unroll}});
    return;
  }
  write_tile_store(program, program.field(0));
  program.add(map_ranks_text, {{"rank", rank}});
}

template <class Kind>
class OrderLauncher : public LauncherOf<Kind> {
 public:
  OrderLauncher(const Kind& job, const Device& device)
      : LauncherOf<Kind>(job, device, order_layout(job, device)),
        rank_bytes_(size_of(job.rank())) {}

 protected:
  /// For a kernel that has loops with barriers; see `replicated_pair` in runtime/quirks.hpp.
  [[nodiscard]] std::size_t barrier_group(const KernelCall& call, std::size_t most) const {
    const std::size_t group = this->group_size(call, most);
    return group == 2 ? 1 : group;
  }

  const std::uint64_t rank_bytes_;
};

CLFOLD_END
