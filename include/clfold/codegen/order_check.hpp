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

inline constexpr const char* order_check_loop =
    R"(  if (first < size$i) for (uint k = first; k < min(first + each, size$i); ++k) {
    __global const $type* const x = array$i + offset$i;
    const $type before = x[max(k, 1u) - 1], earlier = x[k & (k - 1)];
    falls |= !(x[k] >= before | x[k] >= before - $slack(before)) | !(x[k] >= earlier | x[k] >= earlier - $slack(earlier));
  }
)";

inline std::string order_check_text(const Graph& map, Dialect dialect) {
  std::string parameters;
  std::string loops;
  for (std::size_t i = 0; i < map.arrays.size(); ++i) {
    const Type type = map.arrays[i].type;
    if (map.arrays[i].require_ascending == nullptr) continue;
    parameters +=
        fill(",\n    __global const $type* array$i, const ulong offset$i, const ulong size$i",
             {{"type", name_of(type)}, {"i", i}});
    const std::string slack =
        is_real(type)
            ? cat({rounding_steps, type == Type::f32 ? " * FLT" : " * DBL", "_EPSILON * fabs"})
            : "0 * ";
    loops += fill(order_check_loop, {{"type", name_of(type)}, {"i", i}, {"slack", slack}});
  }
  if (loops.empty()) return "";
  return fill(order_check_kernel,
              {{"alarm", dialect == Dialect::ptx ? ", __global ulong* alarm" : ""},
               {"parameters", parameters},
               {"loops", loops}});
}

CLFOLD_END
