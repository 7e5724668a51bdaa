// A Gram job in the GPU's shape. In `gram`, a group takes a subtree of blocks: its work-items
// compute a block's elements, and then each sums the products of a few columns. In `gram_join`, a
// group joins one sum of all subtrees.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/jobs/gram/spec.hpp"
#include "clfold/jobs/gram/text.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_gram_stage = R"(#define STAGE $space
#define PITCH $pitch  // It is odd, so that neighbours write to different banks.
#define AT(field, k) ((k) * PITCH + (field))
#define EIGHT(from) (double8)((from)[0], (from)[PITCH], (from)[2 * PITCH], (from)[3 * PITCH], \
    (from)[4 * PITCH], (from)[5 * PITCH], (from)[6 * PITCH], (from)[7 * PITCH])
)";

// Each loop ends with a barrier; see `branch_before_next_turn` in runtime/quirks.hpp.
inline constexpr const char* gpu_gram_kernels =
    R"(__kernel void gram($inputs, __global double* out, __global double* stack,
    const uint blocks, const uint spare, const int keeps_elements) {
  $open
  const uint item = get_local_id(0), items = get_local_size(0);
  const ulong first = begin + get_group_id(0) * ((ulong)blocks * BLOCK);
  const ulong stop = min(first + (ulong)blocks * BLOCK, end);
  out += get_group_id(0) * DOUBLES;
  stack += get_group_id(0) * spare;
#if $local
  __local double stage[BLOCK * PITCH];
#else
  __global double* stage = stack + spare - BLOCK * PITCH;
#endif
  __local double lanes[8 * FIELDS], peaks[COLUMNS];
  const uint across = (COLUMNS + TILE - 1) / TILE, first_field = $twofold ? 0 : COLUMNS;
  uint block = 0;
  for (ulong start = first; start < stop; start += BLOCK, ++block) {
    for (uint k = item; k < BLOCK; k += items) {
      const ulong at = start + k;
      State state = {0};
      if (at < stop) state = $tile(at, UNALIGNED);
      $stores
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    // The peaks and the count, first for each lane.
    for (uint task = 8 * first_field + item; task < 8 * FIELDS; task += items) {
      double sum = 0, peak = 0;
      _Pragma("unroll 8") for (uint k = task % 8; k < BLOCK; k += 8) {
        const double size = fabs(stage[AT(task / 8, k)]);
        sum += size;
        peak = GREATER(size, peak);
      }
      lanes[task] = task / 8 == COLUMNS ? sum : peak;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    __global double* sums = stack_level(out, stack, popcount(block));
    for (uint field = first_field + item; field < FIELDS; field += items) {
      const double8 eight = vload8(field, lanes);
      if (field == COLUMNS) store_sum(sums, COUNT, (Sum){fold_lanes(eight), 0});
      else store_sum(sums, COUNT + 1 + field, (Sum){peaks[field] = greatest_lane(eight), 0});
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint task = item; task < across * (across + 1) / 2; task += items) {
      uint i = 0, j = task;
      while (j > i) j -= ++i;
      sum_tile(stage, peaks, i * TILE, j * TILE, false, sums);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    push_block(out, stack, block, start + BLOCK >= stop, item, items);
    if (keeps_elements) store_elements(out, stage, stop - first, item, items);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}

__kernel void gram_join(__global const double* restrict in, const uint count, __global double* restrict out) {
  __local Sum shared[$groups];
  const uint item = get_local_id(0), items = get_local_size(0), which = get_group_id(0);
  for (uint k = item; k < count; k += items) shared[k] = load_sum(in + (ulong)k * DOUBLES, which);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint step = 1; step < count; step *= 2) {
    for (uint k = 2 * step * item; k + step < count; k += 2 * step * items)
      shared[k] = add_sums(shared[k], shared[k + step]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (item == 0) store_sum(out, which, shared[0]);
}
)";

/// How a group holds a block and divides its products.
struct GpuGramPlan {
  /// They fill a large GPU, and their sums fit the 16 KiB of local memory that `gram_join` takes.
  static constexpr std::uint64_t most_groups = 1024;

  GpuGramPlan(const GramShape& shape, const DeviceInfo& info)
      : pitch(shape.fields() | 1U),
        is_local(stage_bytes() + other_local_bytes <=
                 std::min(info.local_memory, group_local_bytes)),
        tile(shape.columns < many_columns ? 1 : 2),
        group(shape.count() <= small_group ? small_group : 2 * small_group) {}

  [[nodiscard]] std::size_t stage_bytes() const {
    return GramShape::block * pitch * sizeof(double);
  }

  static constexpr std::size_t other_local_bytes = 2048;  // For the peaks.
  /// A larger tile reads less, but with fewer columns it leaves most of a group idle.
  static constexpr std::size_t many_columns = 28;
  /// Such groups let all blocks of a short source run at once.
  static constexpr std::size_t small_group = 128;

  std::size_t pitch;
  bool is_local;
  std::size_t tile;
  std::size_t group;
};

inline void write_gpu_gram(ProgramWriter& program, const GramShape& shape, const DeviceInfo& info) {
  const GpuGramPlan plan(shape, info);
  program.add(gpu_gram_stage,
              {{"space", plan.is_local ? "__local" : "__global"}, {"pitch", plan.pitch}});
  write_gram(program, shape, plan.tile, "__local");
  std::string stores;
  for (std::size_t field = 0; field < shape.fields(); ++field)
    append(stores, {"stage[AT(", field, ", k)] = state.f", field, ";\n"});
  program.add(gpu_gram_kernels, {{"stores", stores},
                                 {"local", plan.is_local ? 1 : 0},
                                 {"twofold", shape.is_double ? 1 : 0},
                                 {"groups", GpuGramPlan::most_groups}});
}

CLFOLD_END

CLFOLD_BEGIN_WARM

class GpuGramLauncher final : public LauncherOf<GramSpec> {
 public:
  GpuGramLauncher(const GramSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout), shape_(job.shape()), sizes_(shape_, device.info()) {}

 private:
  /// The scratch memory of a group that takes so many blocks.
  [[nodiscard]] std::size_t spare_bytes(std::uint64_t blocks) const {
    const auto levels = static_cast<std::size_t>(std::max(std::countr_zero(blocks), 1));
    return levels * shape_.bytes() + (sizes_.is_local ? 0 : sizes_.stage_bytes());
  }

  /// For each group.
  [[nodiscard]] std::uint64_t blocks_for(std::uint64_t count) const {
    const std::uint64_t most_bytes =
        std::min<std::uint64_t>(128U << 20U, device_.info().max_buffer_size);
    const std::uint64_t total = divide_up(count, GramShape::block);
    const std::uint64_t groups =
        std::min(divide_up(work_items(GpuGramPlan::most_groups * sizes_.group), sizes_.group),
                 GpuGramPlan::most_groups);
    std::uint64_t blocks = std::bit_ceil(divide_up(total, groups));
    while (blocks < total && divide_up(total, blocks) * spare_bytes(blocks) > most_bytes)
      blocks *= 2;
    return blocks;
  }

  /// See `replicated_pair` in runtime/quirks.hpp.
  [[nodiscard]] std::size_t group_for(const KernelCall& call, std::size_t most) const {
    const std::size_t group = group_size(call, most);
    return group == 2 ? 1 : group;
  }

  Partial launch(Part part) override {
    const GramForm form = job().form_for(part);
    const std::uint64_t blocks = blocks_for(part.count);
    const std::uint64_t groups = divide_up(part.count, blocks * GramShape::block);
    const std::size_t bytes = job().bytes_for(part);
    const std::size_t spare = spare_bytes(blocks);
    const Memory* out = scratch(0, std::max(groups * shape_.bytes(), bytes));
    KernelCall& call = kernel(0, "gram");
    bind(call, part);
    call.add(out).add(scratch(1, groups * spare)).add(static_cast<cl_uint>(blocks));
    call.add(static_cast<cl_uint>(spare / sizeof(double))).add(cl_int{form == GramForm::elements});
    call.launch(groups, group_for(call, sizes_.group));
    if (groups > 1) {
      KernelCall& join = kernel(1, "gram_join").begin().add(out).add(static_cast<cl_uint>(groups));
      out = result(1, bytes);  // The stacks have served.
      join.add(out).launch(shape_.sums(), group_for(join, 256));
    }
    return in_form(form, fetch(out, bytes));
  }

  GramShape shape_;
  GpuGramPlan sizes_;
};

CLFOLD_END
