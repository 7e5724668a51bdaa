// With CLFOLD_LOAD_OPENCL, looks for the OpenCL library as the program runs. Such a program links
// and starts on a machine that has none.
#pragma once

#include "clfold/runtime/cl.hpp"

#ifdef CLFOLD_LOAD_OPENCL

#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <cstdint>
#include <type_traits>

#include "clfold/core/error.hpp"
#include "clfold/core/text.hpp"

#ifdef _WIN32
// As in <windows.h>, which would give users its macros.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryA(const char*);
__declspec(dllimport) std::intptr_t(__stdcall* __stdcall GetProcAddress(HINSTANCE__*,
                                                                        const char*))();
}
#else
#include <dlfcn.h>
#endif

namespace clfold::detail {

/// Null without the library, which is never unloaded.
inline void* find_in_opencl(const char* function) {
#ifdef _WIN32
  static auto* const library = ::LoadLibraryA("OpenCL.dll");
  return library == nullptr ? nullptr
                            : reinterpret_cast<void*>(::GetProcAddress(library, function));
#else
#ifdef __APPLE__
  constexpr const char* file = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
  constexpr const char* file = "libOpenCL.so.1";
#endif
  static void* const library = ::dlopen(file, RTLD_NOW | RTLD_GLOBAL);
  return library == nullptr ? nullptr : ::dlsym(library, function);
#endif
}

template <class Name, class Pointer>
struct LoadedFunction;

template <class Name, class Result, class... Parameter>
struct LoadedFunction<Name, Result(CL_API_CALL*)(Parameter...)> {
  Result operator()(Parameter... arguments) const {
    static const auto function =
        reinterpret_cast<Result(CL_API_CALL*)(Parameter...)>(find_in_opencl(Name::text));
    if (function != nullptr) return function(arguments...);
    if constexpr (std::is_same_v<Result, cl_int>) {
      return platform_not_found;
    } else {
      fail<DeviceError>({"the OpenCL library has no ", Name::text});
    }
  }
};

// Within this namespace, each of these hides the function of its name.
// clang-format off
#define CLFOLD_CALLS \
  (BuildProgram)(CreateBuffer)(CreateCommandQueue)(CreateContext)(CreateImage)(CreateKernel) \
  (CreateProgramWithBinary)(CreateProgramWithSource)(CreateSubBuffer)(CreateSubDevices) \
  (EnqueueCopyBuffer)(EnqueueFillBuffer)(EnqueueMapBuffer)(EnqueueMarkerWithWaitList) \
  (EnqueueNDRangeKernel)(EnqueueReadBuffer)(EnqueueReadImage)(EnqueueUnmapMemObject) \
  (EnqueueWriteBuffer)(EnqueueWriteImage)(Finish)(Flush)(GetCommandQueueInfo)(GetDeviceIDs) \
  (GetDeviceInfo)(GetEventInfo)(GetEventProfilingInfo)(GetExtensionFunctionAddressForPlatform) \
  (GetKernelArgInfo)(GetKernelInfo)(GetKernelWorkGroupInfo)(GetMemObjectInfo)(GetPlatformIDs) \
  (GetPlatformInfo)(GetProgramBuildInfo)(GetProgramInfo)(ReleaseCommandQueue)(ReleaseContext) \
  (ReleaseDevice)(ReleaseEvent)(ReleaseKernel)(ReleaseMemObject)(ReleaseProgram) \
  (RetainCommandQueue)(RetainContext)(RetainDevice)(RetainEvent)(RetainKernel)(RetainMemObject) \
  (RetainProgram)(SetKernelArg)(SetMemObjectDestructorCallback)(WaitForEvents)
// clang-format on
#define CLFOLD_LOADED(r, data, name)                                                               \
  struct BOOST_PP_CAT(NameOf, name) {                                                              \
    static constexpr const char* text = "cl" BOOST_PP_STRINGIZE(name);                             \
  };                                                                                               \
  inline constexpr LoadedFunction<BOOST_PP_CAT(NameOf, name), decltype(&::BOOST_PP_CAT(cl, name))> \
      BOOST_PP_CAT(cl, name);
CLFOLD_ALLOW_DEPRECATED
BOOST_PP_SEQ_FOR_EACH(CLFOLD_LOADED, ~, CLFOLD_CALLS)
CLFOLD_END_ALLOW_DEPRECATED
#undef CLFOLD_LOADED
#undef CLFOLD_CALLS

}  // namespace clfold::detail

#else

namespace clfold::detail {
// The calls that are made from outside this namespace.
using ::clEnqueueCopyBuffer, ::clEnqueueReadBuffer, ::clEnqueueWriteBuffer;
}  // namespace clfold::detail

#endif
