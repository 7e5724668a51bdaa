// Sums, extremes and scans over a work-group, and names for the vectors of a kernel's own width.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/program_text.hpp"
#include "clfold/kernel/vector_helpers.hpp"

CLFOLD_BEGIN_COLD

inline bool needs_helper(const std::vector<Token>& tokens, std::string_view name) {
  return mentions(tokens, name) && !defines_function(tokens, name);
}

/// The last barrier frees `scratch` for the next call.
inline constexpr std::string_view group_frame =
    R"(CLFOLD_INLINE $type $name($type value, __local $type* scratch) {
  const uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);
  const uint id = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
  scratch[id] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint stride = 1; stride < size; stride *= 2) {
$step    barrier(CLK_LOCAL_MEM_FENCE);
  }
  value = $result;
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
}

)";

/// Neighbours are combined and an odd last one moves up, so any group size will do.
inline constexpr std::string_view group_tree_step = R"(    const uint left = 2 * stride * id;
    if (left + stride < size) {
      const $type l = scratch[left], r = scratch[left + stride];
      scratch[left] = $combination;
    }
)";

/// The right half of each block takes in the total of the left half, which no item changes in
/// that step. So one barrier a step is enough.
inline constexpr std::string_view group_scan_step = R"(    if ((id & stride) != 0) {
      const $type l = scratch[(id & ~(stride - 1)) - 1], r = scratch[id];
      scratch[id] = $combination;
    }
)";

inline std::string group_helper(std::string_view family, std::string_view name, Type type) {
  const bool scans = family.ends_with("scan");
  const std::string combination =
      VectorHelpers(type).combination(cat({"fold_", scans ? "sum" : family}));
  const char* result = family == "scan" ? "scratch[id]" : "id == 0 ? 0 : scratch[id - 1]";
  const std::string step = fill(scans ? group_scan_step : group_tree_step,
                                {{"type", name_of(type)}, {"combination", combination}});
  return fill(group_frame, {{"type", name_of(type)},
                            {"name", name},
                            {"step", step},
                            {"result", scans ? result : "scratch[0]"}});
}

/// The mentioned ones of `group_sum` and its kin in `type`, and of `group_sum_uint` and so on.
inline std::string group_helpers(const std::vector<Token>& tokens, Type type) {
  std::string text;
  for (const char* family : {"sum", "min", "max", "scan", "exclusive_scan"}) {
    const std::string name = cat({"group_", family});
    if (needs_helper(tokens, name)) text += group_helper(family, name, type);
    for (int index = 0; index < static_cast<int>(Type::mask); ++index) {
      const auto other = static_cast<Type>(index);
      const std::string typed = cat({name, "_", name_of(other)});
      if (needs_helper(tokens, typed)) text += group_helper(family, typed, other);
    }
  }
  return text;
}

/// `TYPEN`, `vloadN`, `vstoreN`, `dotN` and `fold_sumN` and its kin, where they are mentioned.
inline std::string width_helpers(const std::vector<Token>& tokens, Type type, int width) {
  // For N = 1, for 2 to 16, and for 32. Each evaluates its arguments once.
  const auto pick = [&](const char* one, const char* native, const char* pair) {
    if (width == 1) return one;
    return width == 32 ? pair : native;
  };
  std::string text;
  const auto add = [&](std::string_view family, std::string_view pattern) {
    if (needs_helper(tokens, cat({family, "N"})))
      text += fill(pattern, {{"family?", family}, {"width?", width}});
  };
  add("vload",
      pick("#define vloadN(i, p) ((p)[i])\n", "#define vloadN vload$width\n",
           "#define vloadN(i, p) ({ const __typeof__(&*(p)) from_ = (p) + 32 * (size_t)(i); "
           "(TYPEN){vload16(0, from_), vload16(1, from_)}; })\n"));
  add("vstore", pick("#define vstoreN(v, i, p) ((p)[i] = (v))\n", "#define vstoreN vstore$width\n",
                     "#define vstoreN(v, i, p) ({ const TYPEN stored_ = (v); "
                     "const __typeof__(&*(p)) to_ = (p) + 32 * (size_t)(i); "
                     "vstore16(stored_.lo, 0, to_); vstore16(stored_.hi, 1, to_); })\n"));
  add("dot", pick("#define dotN(a, b) ((TYPE1)((a) * (b)))\n", "#define dotN dot$width\n",
                  "#define dotN(a, b) ({ const TYPEN a_ = (a), b_ = (b); "
                  "dot32(a_.lo, a_.hi, b_.lo, b_.hi); })\n"));
  for (const char* family : {"fold_sum", "fold_product", "fold_min", "fold_max"}) {
    add(family,
        pick("#define $familyN(a) (a)\n", "#define $familyN $family$width\n",
             "#define $familyN(a) ({ const TYPEN all_ = (a); $family32(all_.lo, all_.hi); })\n"));
  }
  bool is_declared = false;  // By the user's own macro or typedef.
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i].text != "TYPEN") continue;
    is_declared = is_declared || tokens[i - 1].text == "define" || tokens[i + 1].text == ";";
  }
  if (!is_declared && (mentions(tokens, "TYPEN") || contains(text, "TYPEN"))) {
    text += width == 32
                ? cat({"typedef struct clfold_halves { ", name_of(type), "16 lo, hi; } TYPEN;\n"})
                : cat({"#define TYPEN ", vector_name(type, width), "\n"});
  }
  return text;
}

CLFOLD_END
