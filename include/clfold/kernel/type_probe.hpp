// Asks the OpenCL compiler which built-in type a name in the user's source stands for.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "clfold/kernel/structs.hpp"
#include "clfold/runtime/program.hpp"

CLFOLD_BEGIN_COLD

/// The type of the typedef `name`, with width 0 unless the compiler says that it is a scalar or
/// vector. The answer is the required group size of one more kernel, so nothing is launched.
inline ValueType probe_type(const Device& device, const ProgramText& text, std::string_view name) {
  const bool has_double = contains(text.source, "cl_khr_fp64") && device.has_fp64();
  std::string scalar = "1";
  std::string width = "1";
  const auto consider = [&](std::string_view spelling, int index, int lanes) {
    const std::string is = cat({"__builtin_types_compatible_p(", name, ", ", spelling, ")"});
    append(scalar, {" + ", index + 1, " * ", is});
    append(width, {" + ", (lanes == 3 ? 4 : lanes) - 1, " * ", is});
  };
  consider("signed char", static_cast<int>(Type::i8), 1);
  for (int index = 0; index < static_cast<int>(Type::mask); ++index) {
    if (static_cast<Type>(index) == Type::f64 && !has_double) continue;
    for (const int lanes : {1, 2, 3, 4, 8, 16})
      consider(vector_name(static_cast<Type>(index), lanes), index, lanes);
  }
  // See `empty_kernel` in runtime/quirks.hpp.
  const std::string probe = fill(
      "\n__kernel __attribute__((reqd_work_group_size($scalar, $width, 1)))\n"
      "void clfold_probe(__global int* clfold_out) { *clfold_out = 0; }\n",
      {{"scalar", scalar}, {"width", width}});
  Program program;
  try {
    program = build(device, {cat({text.source, probe}), cat({text.options, " -w"})});
  } catch (const BuildError&) {
    return {};
  }
  const auto kernel = create("clCreateKernel", clCreateKernel, program->get(), "clfold_probe");
  const auto answer = kernel_query<std::array<std::size_t, 3>>(kernel.get(), device.id(),
                                                               CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (answer[0] < 2) return {};
  return {static_cast<Type>(answer[0] - 2), static_cast<int>(answer[1])};
}

CLFOLD_END
