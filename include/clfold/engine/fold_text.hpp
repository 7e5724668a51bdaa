// The OpenCL C that folds a subtree in the canonical order.
#pragma once

#include <bit>
#include <string>

#include "clfold/engine/element_text.hpp"

namespace clfold::detail {

/// Adds to a program the functions that every folding kernel is made of. In memory, a row of
/// states is 32 values of the first field, then 32 of the second, and so on.
class FoldWriter {
 public:
  CLFOLD_COLD FoldWriter(const Job& job, const Graph& merge, const Layout& layout)
      : program(job, layout), map_(job.map), layout_(layout) {
    program.add(
        "#define LEVELS $0\n#define PARTS $1  // Vectors of a row that one work-item takes.\n\n",
        {layout.levels, layout.gpu != 0 ? 1 : layout.parts()});
    write_merge(merge);
    program.add(layout.in_registers != 0 ? push_in_registers : push_in_memory, {});
  }

  /// Defines `NAME_subtree`, which folds up to `rows` rows of `leaf` from element `first` on.
  /// `leaf` is a function like `element`, and its `parameters` hold `end`.
  CLFOLD_COLD void write_subtree(const char* leaf, const char* parameters, const char* arguments,
                                 int unroll, bool either_alignment) {
    const int block_level = std::countr_zero(static_cast<unsigned>(unroll));
    std::string blocks;
    if (unroll > 1) {
      program.add(
          "CLFOLD_INLINE State $0_block(const ulong first, const uint lane, const int access,\n"
          "    $1) {\n  const ulong block = first & ~255ul;\n  const uint row = $2;\n$3}\n\n",
          {leaf, parameters, unroll >= 8 ? "0" : "first & 255",
           block_body(leaf, arguments, unroll)});
      const std::string call = fill("$0_block(first + row * 32ul, lane + part * WIDTH, ", {leaf});
      blocks = fill(R"(  for (; row + $0 <= whole; row += $0) {
    for (uint part = 0; part < PARTS; ++part) {
      State block;
      $2
      push(stack[part], block, row, $1, LEVELS);
    }
  }
)",
                    {unroll, block_level,
                     fill(either_alignment ? "if (aligned) block = $0ALIGNED, $1);\n"
                                             "      else block = $0UNALIGNED, $1);"
                                           : "block = $0UNALIGNED, $1);",
                          {call, arguments})});
    }
    program.add(subtree,
                {leaf, parameters, arguments, blocks, unroll > 1 ? cat({block_level}) : "LEVELS"});
  }

  /// Defines `store`, and for a second pass `partial`, which reads back what it wrote.
  CLFOLD_COLD void write_memory_access(bool with_load) {
    std::string stores;
    std::string loads;
    std::size_t offset = 0;
    for (std::size_t i = 0; i < map_.outputs.size(); ++i) {
      const Type type = map_[map_.outputs[i]].type;
      const std::string address = fill("(__global $0*)(row + $1) + lane", {name_of(type), offset});
      const std::string whole = fill("*(__global $0*)($1)", {program.vector(type), address});
      // A GPU's narrow vectors are aligned in any row.
      stores +=
          layout_.gpu != 0 || layout_.width == 1
              ? fill("  $0 = state.f$1;\n", {whole, i})
              : program.each_half(cat({"  vstore$2(state.f", i, "$0, 0, ", address, " + $1);\n"}));
      loads += fill("  state.f$0 = $1;\n", {i, whole});
      offset += row_size * size_of(type);
    }
    program.add(R"(CLFOLD_INLINE void store(__global uchar* out, const ulong index, const uint lane,
    const State state) {
  __global uchar* row = out + index * $0;
$1}

)",
                {offset, stores});
    if (!with_load) return;
    program.add(
        R"(CLFOLD_INLINE State partial(const ulong block, const uint offset, const uint lane,
    const int access, const ulong end, __global uchar* restrict in) {
  __global uchar* row = in + (block + offset) / 32 * $0;
  State state;
$1  return state;
}

)",
        {offset, loads});
  }

  /// Defines `join_group`, after which the first work-items of each `team` hold its result.
  void write_group_tree() { program.add(group_tree, {}); }

  ProgramWriter program;

 private:
  CLFOLD_COLD static std::string block_body(const char* leaf, const char* arguments, int unroll) {
    std::string text;
    for (int row = 0; row < unroll; ++row) {
      text +=
          fill("  State s$0 = $1(block$4, row + $2, lane, access, $3);\n",
               {row, leaf, 32 * (row % 8), arguments, row < 8 ? "" : cat({" + ", row / 8 * 256})});
      for (int step = 1; (row & step) != 0; step *= 2) {
        text += fill("  s$0 = merge(s$0, s$1);\n", {row + 1 - 2 * step, row + 1 - step});
      }
    }
    return text += "  return s0;\n";
  }

  CLFOLD_COLD void write_merge(const Graph& merge) {
    const std::size_t fields = map_.outputs.size();
    std::string inputs;
    std::string choices;
    for (std::size_t i = 0; i < fields; ++i) {
      const Type type = map_[map_.outputs[i]].type;
      inputs +=
          fill("  const $0 x$1 = a.f$1, x$2 = b.f$1;\n", {program.vector(type), i, fields + i});
      const char* wide = name_of(integer_type(size_of(type), true));
      const std::string test = cat({"lane + $1 + ", program.iota(), " < count"});
      choices += program.each_half(
          cat({"  state.f", i,
               "$0 = ", layout_.width == 1 ? test : cat({"convert_", wide, "$2(", test, ")"}),
               "\n      ? state.f", i, "$0 : a.f", i, "$0;\n"}));
    }
    program.add(R"(CLFOLD_INLINE State merge(const State a, const State b) {
$0$1}

// Merges where only the first `count` lanes of b's row hold a value.
CLFOLD_INLINE State merge_some(const State a, const State b, const uint lane, const uint count) {
  State state = merge(a, b);
$2  return state;
}

)",
                {inputs, program.state_from(merge), choices});
  }

  static constexpr const char* push_in_memory =
      R"(// A binary counter: stack[l] holds 2^l rows whenever bit l of the row count is set.
CLFOLD_INLINE void push(State* stack, State state, const uint row, int level, const int top) {
  for (; row >> level & 1; ++level) state = merge(stack[level], state);
  stack[level] = state;
}

#define FOR_EACH_LEVEL for (int level = 0; level < LEVELS; ++level)

)";

  static constexpr const char* push_in_registers =
      R"(// Unrolled, so that the stack stays in registers.
#define FOR_EACH_LEVEL _Pragma("unroll") for (int level = 0; level < LEVELS; ++level)

// A binary counter: stack[l] holds 2^l rows whenever bit l of the row count is set.
CLFOLD_INLINE void push(State* stack, State state, const uint row, const int bottom, const int top) {
  bool carrying = true;
  FOR_EACH_LEVEL {
    if (level < bottom || level >= top || !carrying) continue;
    if (row >> level & 1) {
      state = merge(stack[level], state);
    } else {
      stack[level] = state;
      carrying = false;
    }
  }
}

)";

  static constexpr const char* subtree =
      R"(CLFOLD_INLINE void $0_subtree(State* result, const ulong first, const uint rows, const uint lane,
    const int aligned, $1) {
  const ulong count = min(end - first, rows * 32ul);
  const uint whole = count / 32, rest = count % 32;
  State stack[PARTS][LEVELS];
  uint row = 0;
$3  for (; row < whole + (rest != 0); ++row) {
    const ulong at = first + row * 32ul;
    for (uint part = 0; part < PARTS; ++part) {
      result[part] =
          $0(at & ~255ul, at & 255, lane + part * WIDTH, row < whole ? UNALIGNED : EDGE, $2);
      if (row < whole) push(stack[part], result[part], row, 0, $4);
    }
  }
  // What is left on the stack joins from the right, starting with an incomplete row.
  for (uint part = 0; part < PARTS; ++part) {
    uint filled = rest;
    FOR_EACH_LEVEL {
      if (!(whole >> level & 1)) continue;
      if (filled == 0) result[part] = stack[part][level];
      else result[part] = merge_some(stack[part][level], result[part], lane + part * WIDTH, filled);
      filled = 32;
    }
  }
}

)";

  static constexpr const char* group_tree =
      R"(// 32 / WIDTH work-items lie across a row. Those further down hold the next `rows` rows each.
CLFOLD_INLINE State join_group(State state, __local State* shared, const uint team, const ulong first,
    const uint rows, const uint lane, const ulong end) {
  const uint item = get_local_id(0), across = 32 / WIDTH;
  shared[item] = state;
  for (uint step = across; step < team; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const ulong next = first + (ulong)(step / across * rows) * 32;
    if ((item & (2 * step - 1)) < across && next < end) {
      state = merge_some(state, shared[item + step], lane, (uint)min(end - next, 32ul));
      shared[item] = state;
    }
  }
  return state;
}

)";

  const Graph& map_;
  Layout layout_;
};

inline constexpr const char* cpu_fold_kernel =
    R"(__kernel void fold(INPUTS, __global uchar* restrict out, const uint rows) {
  OPEN_INPUTS
  const ulong first = begin + get_global_id(0) * (rows * 32ul);
  if (first >= end) return;
  State result[PARTS];
  element_subtree(result, first, rows, 0, false, ARGUMENTS);
  for (uint part = 0; part < PARTS; ++part) store(out, get_global_id(0), part * WIDTH, result[part]);
}
)";

inline constexpr const char* gpu_fold_kernel =
    R"(__kernel void $0($1,
    __global uchar* restrict out, const uint rows, const int aligned, __local State* shared) {
  $2
  const uint item = get_global_id(0), across = 32 / WIDTH, lane = item % across * WIDTH;
  const ulong first = begin + (ulong)(item / across) * (rows * 32);
  State state = {0};
  if (first < end) $3_subtree(&state, first, rows, lane, aligned, $4);
  const uint team = max((uint)get_local_size(0), across);
  state = join_group(state, shared, team, first, rows, lane, end);
  if ((item & (team - 1)) < across && first < end) store(out, item / team, lane, state);
}

)";

/// The kernel `fold`, which writes one row of states per work-item or group, and on a GPU
/// `fold_partials`, which does the same to those rows.
CLFOLD_COLD inline ProgramText fold_text(const Job& job, const Graph& merge, const Device& device) {
  const Layout layout = choose_layout(job, device);
  FoldWriter writer(job, merge, layout);
  const bool gpu = layout.gpu != 0;
  writer.write_memory_access(gpu);
  writer.write_subtree("element", "PARAMETERS", "ARGUMENTS", layout.unroll,
                       gpu && layout.width > 1 && widest_load(job.map) != 0);
  if (gpu) {
    writer.write_subtree("partial", "const ulong end, __global uchar* restrict in", "end, in",
                         merge.size > 100 ? 2 : 8, false);
    writer.write_group_tree();
    writer.program.add(gpu_fold_kernel, {"fold", "INPUTS", "OPEN_INPUTS", "element", "ARGUMENTS"});
    writer.program.add(gpu_fold_kernel,
                       {"fold_partials", "const ulong end, __global uchar* restrict in",
                        "const ulong begin = 0;", "partial", "end, in"});
  } else {
    writer.program.add(cpu_fold_kernel, {});
  }
  return writer.program.finish(device, merge.uses_double);
}

}  // namespace clfold::detail
