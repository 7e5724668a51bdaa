// A Gram job in the CPU's shape: a work-item takes a subtree of blocks, with its vectors across
// the lanes, and the host joins those.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/jobs/gram/host_sums.hpp"
#include "clfold/jobs/gram/text.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_gram_stage = R"(#define STAGE __private
#define AT(field, k) ((field) * (BLOCK + 8) + (k))  // The gap spreads the fields over the cache's sets.
#define EIGHT(from) (*(const double8*)(from))
)";

inline constexpr const char* cpu_gram_kernel =
    R"(__kernel void gram($inputs, __global double* out, __global double* stack,
    const uint blocks, const uint levels, const int keeps_elements) {
  $open
  const ulong first = begin + get_global_id(0) * ((ulong)blocks * BLOCK);
  if (first >= end) return;
  out += get_global_id(0) * DOUBLES;
  stack += get_global_id(0) * (levels * DOUBLES);
  const ulong stop = min(first + (ulong)blocks * BLOCK, end);
  $until(stop)
  double8 lanes[AT(FIELDS, 0) / 8];
  STAGE double* stage = (STAGE double*)lanes;
  double peaks[COLUMNS];
  uint block = 0;
  for (ulong start = first; start < stop; start += BLOCK, ++block) {
    const uint filled = min(stop - start, (ulong)BLOCK);
    for (uint k = 0; k < filled; k += WIDTH) {
      const ulong at = start + k;
      const State state = $tile(at, k + WIDTH <= filled ? UNALIGNED : EDGE);
      $stores
    }
    $poll
    for (uint field = 0; field < FIELDS && filled < BLOCK; ++field) {
      for (uint k = filled; k < BLOCK; ++k) stage[AT(field, k)] = 0;
    }
    __global double* sums = stack_level(out, stack, popcount(block));
    double8 count = (double8)(0);
    for (uint k = 0; k < BLOCK; k += 16) count += EIGHT(stage + AT(COLUMNS, k)) + EIGHT(stage + AT(COLUMNS, k + 8));
    store_sum(sums, COUNT, (Sum){fold_lanes(count), 0});
#if $twofold
    for (uint column = 0; column < COLUMNS; ++column) {
      double8 even = (double8)(0), odd = even;
      for (uint k = 0; k < BLOCK; k += 16) {
        even = GREATER(fabs(EIGHT(stage + AT(column, k))), even);
        odd = GREATER(fabs(EIGHT(stage + AT(column, k + 8))), odd);
      }
      peaks[column] = greatest_lane(GREATER(even, odd));
      store_sum(sums, COUNT + 1 + column, (Sum){peaks[column], 0});
    }
#endif
    for (uint i = 0; i < COLUMNS; i += TILE) {
      for (uint j = 0; j < i; j += TILE) sum_tile(stage, peaks, i, j, false, sums);
      sum_tile(stage, peaks, i, i, true, sums);
    }
    push_block(out, stack, block, start + BLOCK >= stop, 0, 1);
  }
  if (keeps_elements) store_elements(out, stage, stop - first, 0, 1);
}
)";

/// The side of the tiles that take the least time, of those whose sums fit the registers.
inline std::size_t cpu_gram_tile(const GramShape& shape, const DeviceInfo& info) {
  const bool has_avx512 = info.float_width >= 16;
  if (has_avx512 && shape.columns <= (shape.is_double ? 4U : 6U)) return shape.columns;
  const std::size_t most = !has_avx512 ? 2 : shape.is_double ? 3 : 4;
  const auto cycles = [&](std::size_t side) {
    constexpr std::size_t latency = 4;  // Of a multiply-add. Two can start in a cycle.
    const auto step = [&](std::size_t products) {
      return std::max(shape.is_double ? products : divide_up(products, 2), latency) + 1;
    };
    const std::size_t across = divide_up(shape.columns, side);
    return across * (across - 1) / 2 * step(side * side) + across * step(side * (side + 1) / 2);
  };
  std::size_t best = 2;
  for (std::size_t side = 3; side <= most; ++side) best = cycles(side) < cycles(best) ? side : best;
  return best;
}

inline void write_cpu_gram(ProgramWriter& program, const GramShape& shape, const DeviceInfo& info) {
  program.add(cpu_gram_stage);
  write_gram(program, shape, cpu_gram_tile(shape, info), "__private");
  const int lanes = std::min(program.width(), static_cast<int>(GramShape::lanes));
  std::string stores;
  for (std::size_t field = 0; field < shape.fields(); ++field) {
    for (int first = 0; first < program.width(); first += lanes) {
      const std::string eight = program.width() < 16 ? "" : first % 16 == 0 ? ".lo" : ".hi";
      stores += fill(
          "*($vector*)(stage + AT($field, k + $first)) = convert_$vector(state.f$field$part);\n",
          {{"vector", vector_name(Type::f64, lanes)},
           {"field", field},
           {"first", first},
           {"part?", cat({program.member(first / 16), eight})}});
    }
  }
  program.add(cpu_gram_kernel, {{"stores", stores}, {"twofold", shape.is_double ? 1 : 0}});
}

CLFOLD_END

CLFOLD_BEGIN_WARM

class CpuGramLauncher final : public LauncherOf<GramSpec> {
 public:
  CpuGramLauncher(const GramSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {}

 private:
  /// For each work-item.
  [[nodiscard]] std::uint64_t blocks_for(std::uint64_t count) const {
    constexpr std::uint64_t most_items = 1024;  // The host joins the sums of each.
    const std::uint64_t total = divide_up(count, GramShape::block);
    if (const std::uint64_t rows = cached_rows(count))
      return divide_up(rows * row_size, GramShape::block);
    // Subtrees are powers of two, so with one for each core nearly half of the cores could get
    // none.
    const std::uint64_t least = job().launch.work_items == 0 ? 4 * (compute_units() - 1) : 0;
    return std::bit_ceil(divide_up(total, std::min(std::max(cpu_items(16), least), most_items)));
  }

  Partial launch(Part part) override {
    const GramShape shape = job().shape();
    const GramForm form = job().form_for(part);
    const std::uint64_t blocks = blocks_for(part.count);
    const std::uint64_t items = divide_up(part.count, blocks * GramShape::block);
    const auto levels = static_cast<cl_uint>(std::max(std::countr_zero(blocks), 1));
    const std::size_t bytes = items * job().bytes_for(part);
    const Memory* out = scratch(0, std::max(bytes, shape.bytes()));
    KernelCall& call = kernel(0, "gram");
    bind(call, part);
    call.add(out).add(scratch(1, items * levels * shape.bytes()));
    call.add(static_cast<cl_uint>(blocks)).add(levels).add(cl_int{form == GramForm::elements});
    call.launch(items, 1);
    Partial all = fetch(out, bytes);
    if (items == 1) return in_form(form, std::move(all));
    const DefaultArithmetic arithmetic;
    std::vector<GramSums> sums;
    sums.reserve(items);
    for (std::size_t at = 0; at < bytes; at += shape.bytes()) sums.emplace_back(shape, &all[at]);
    combine_neighbours(items,
                       [&](std::size_t left, std::size_t right) { sums[left].add(sums[right]); });
    return sums.front().partial();
  }
};

CLFOLD_END
