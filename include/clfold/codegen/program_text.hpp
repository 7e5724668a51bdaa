// The text and build options of one OpenCL program.
#pragma once

#include <string>
#include <string_view>

#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

namespace clfold {

/// What the OpenCL compiler is given.
struct ProgramText {
  std::string source;
  std::string options;
};

namespace detail {

/// The lines that open every program.
inline std::string preamble(bool uses_double) {
  return cat({uses_double ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "",
              "#pragma OPENCL FP_CONTRACT OFF\n"
              "#define CLFOLD_INLINE static inline __attribute__((always_inline))\n"
              "#define CLFOLD_NOINLINE static __attribute__((noinline))\n\n"});
}

inline std::string type_defines(Type type, int width) {
  return cat({"-D TYPE1=", name_of(type), " -D N=", width});
}

/// `float`, `float4`, or for two 16-vectors the struct `float_x32` with members `lo` and `hi`.
inline std::string vector_name(Type type, int width) {
  if (width == 1) return name_of(type);
  return cat({name_of(type), width == 32 ? "_x" : "", width});
}

}  // namespace detail
}  // namespace clfold
