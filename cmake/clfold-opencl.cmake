# Defines clfold::opencl, which brings the OpenCL headers, and the library if there is one. Without
# it, or with CLFOLD_LOAD_OPENCL, programs look for the library as they run.
if(TARGET clfold::opencl)
  return()
endif()
find_package(OpenCL QUIET)
if(NOT OpenCL_INCLUDE_DIR)
  return()
endif()

add_library(clfold::opencl INTERFACE IMPORTED)
if(OpenCL_FOUND AND NOT CLFOLD_LOAD_OPENCL)
  target_link_libraries(clfold::opencl INTERFACE OpenCL::OpenCL)
else()
  target_include_directories(clfold::opencl INTERFACE ${OpenCL_INCLUDE_DIR})
  target_compile_definitions(clfold::opencl INTERFACE CLFOLD_LOAD_OPENCL)
endif()
