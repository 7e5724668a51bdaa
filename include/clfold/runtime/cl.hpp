// Includes the header of the OpenCL C API.
#pragma once

// The user's choice of version stands. Without one, take the header's own default and spare the
// user its notice. Only 1.2 calls are made either way.
#ifndef CL_TARGET_OPENCL_VERSION
#ifdef CL_HPP_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#else
#define CL_TARGET_OPENCL_VERSION 300
#endif
#endif

#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

// Around a 1.2 call that later headers mark as deprecated.
#ifdef __GNUC__
#define CLFOLD_ALLOW_DEPRECATED \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define CLFOLD_END_ALLOW_DEPRECATED _Pragma("GCC diagnostic pop")
#else
#define CLFOLD_ALLOW_DEPRECATED __pragma(warning(push)) __pragma(warning(disable : 4996))
#define CLFOLD_END_ALLOW_DEPRECATED __pragma(warning(pop))
#endif

namespace clfold::detail {

inline constexpr cl_int platform_not_found = -1001;  // The loader's code, from cl_khr_icd.

}  // namespace clfold::detail
