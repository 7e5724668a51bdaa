// The names that mean something to an OpenCL C compiler before any text is read.
#pragma once

#include <string_view>

#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_WARM

inline bool is_c_keyword(std::string_view name) {
  return is_one_of(name,
                   "auto break case char const continue default do double else enum extern float "
                   "for goto if inline int long register restrict return short signed sizeof "
                   "static struct switch typedef union unsigned void volatile while");
}

/// A scalar type such as `half`, or a vector of one.
inline bool is_number_type(std::string_view name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  return is_one_of(name.substr(0, digits),
                   "bool char uchar short ushort int uint long ulong half float double") &&
         (digits == name.size() || is_one_of(name.substr(digits), "2 3 4 8 16"));
}

/// What OpenCL, its drivers or the generated program add to C's keywords: types, qualifiers and
/// macros. A variable with such a name does not build.
inline bool is_reserved_by_opencl(std::string_view name) {
  for (const char* prefix : {"__", "cl_", "clfold_", "CL_", "CLK_", "CLFOLD_", "M_", "FLT_", "DBL_",
                             "HALF_", "FP_", "HUGE_VAL", "POCL_", "LLVM_"}) {
    if (name.starts_with(prefix)) return true;
  }
  return is_number_type(name) || name.ends_with("_MAX") || name.ends_with("_MIN") ||
         (name.starts_with("image") && name.ends_with("_t")) ||
         is_one_of(name,
                   "global local constant private generic kernel read_only write_only read_write "
                   "pipe true false vec_step asm typeof sampler_t event_t queue_t clk_event_t "
                   "reserve_id_t NAN INFINITY MAXFLOAT NULL CHAR_BIT");
}

CLFOLD_END
