// The kernel that sees whether the buffers that a map searches ascend.
#pragma once

#include <string>

#include "clfold/codegen/layout.hpp"
#include "clfold/core/fill.hpp"

CLFOLD_BEGIN_COLD

/// It has the rule of `require_ascending` in inputs/interpolate.hpp, which then names the element.
inline constexpr const char* order_check_kernel =
    R"(__kernel void check_order(volatile __global uint* faults$alarm, const uint each$parameters) {
  const ulong first = get_global_id(0) * (ulong)each;
  bool falls = false;
  $loops
  report_fault(falls, faults, 0, 0);
}

)";

inline constexpr const char* order_check_loop = R"(  $loop {
    __global const $type* const x = $array;
    const $type before = x[max(k, 1u) - 1], earlier = x[k & (k - 1)];
    falls |= !(x[k] >= before | x[k] >= before - $slack(before)) | !(x[k] >= earlier | x[k] >= earlier - $slack(earlier));
  }
)";

/// In an aligned block of 64 that never falls, only the first element has an `earlier` one outside.
inline constexpr const char* rising_block = R"(CLFOLD_INLINE bool rises$i(__global const $type* x) {
  int falls = 0;
  for (int k = 0; k < 64; ++k) falls |= !(x[k + 1] >= x[k]);
  return falls == 0;
}

)";

/// For each searched buffer, `pattern` with its number as `$i`, and its `$type`.
inline std::string each_searched(const Graph& map, const std::string& pattern) {
  std::string text;
  for (std::size_t i = 0; i < map.arrays.size(); ++i) {
    const Type type = map.arrays[i].type;
    if (map.arrays[i].require_ascending == nullptr) continue;
    const std::string slack =
        is_real(type)
            ? cat({rounding_steps, type == Type::f32 ? " * FLT" : " * DBL", "_EPSILON * fabs"})
            : "0 * ";
    text += fill(pattern, {}, {{"type", name_of(type)}, {"i", i}, {"slack", slack}});
  }
  return text;
}

inline std::string order_check_loops(const Graph& map, const char* loop, const char* array) {
  return each_searched(
      map, fill(order_check_loop,
                {{"loop", loop}, {"array", array}, {"type", "$type"}, {"slack", "$slack"}}));
}

inline std::string order_check_text(const Graph& map, Dialect dialect) {
  if (!map.searches_buffer()) return "";
  const char* parameters =
      ",\n    __global const $type* array$i, const ulong offset$i, const ulong size$i";
  const char* loop =
      "if (first < size$i) for (uint k = first; k < min(first + each, size$i); ++k)\n"
      "  if (each > 1 && k % 64 == 1 && k + 63 < size$i && rises$i(array$i + offset$i + k - 1)) k "
      "+= 62;\n"
      "  else";
  return each_searched(map, rising_block) +
         fill(order_check_kernel,
              {{"alarm", dialect == Dialect::ptx ? ", __global ulong* alarm" : ""},
               {"parameters", each_searched(map, parameters)},
               {"loops", order_check_loops(map, loop, "array$i + offset$i")}});
}

/// Whether the job's own kernels can check as they start, which saves a launch. They then have an
/// argument for each searched buffer, with the number of the elements to check.
inline bool can_check_in_passing(const Graph& map, const Layout& layout) {
  return layout.gpu && layout.team.members == 0 && map.sweep.results == 0 && map.searches_buffer();
}

inline std::string order_check_in_passing(const Graph& map) {
  const char* loop = "for (uint k = get_global_id(0); k < checked$i; k += get_global_size(0))";
  return cat({"{\n  bool falls = false;\n", order_check_loops(map, loop, "array$i"),
              "  report_fault(falls, faults, 0, 0);\n}\n"});
}

CLFOLD_END
