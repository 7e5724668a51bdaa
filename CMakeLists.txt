cmake_minimum_required(VERSION 3.21)

file(STRINGS include/clfold/version.hpp version_lines REGEX "^#define CLFOLD_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)

project(clfold VERSION ${version} LANGUAGES CXX
  DESCRIPTION "Vectorised OpenCL map-reduce with the same bits on every device")

option(CLFOLD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CLFOLD_BUILD_EXAMPLES "Build the examples (needs CLI11)" ${PROJECT_IS_TOP_LEVEL})
option(CLFOLD_BUILD_BENCHMARKS "Build the benchmarks (needs their peers' libraries)" OFF)
option(CLFOLD_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(CLFOLD_LOAD_OPENCL "Look for the OpenCL library at run time, and do not link it" OFF)

include(cmake/clfold-opencl.cmake)
if(NOT TARGET clfold::opencl)
  message(FATAL_ERROR "clfold needs the OpenCL headers (Debian and Ubuntu: opencl-c-headers)")
endif()
find_package(Boost 1.71 REQUIRED CONFIG)
find_package(Threads REQUIRED)

include(GNUInstallDirs)
add_library(clfold INTERFACE)
add_library(clfold::clfold ALIAS clfold)
target_compile_features(clfold INTERFACE cxx_std_20)
target_include_directories(clfold INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(clfold INTERFACE clfold::opencl Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
# MinGW gives each inline function several sections, and an ordinary object file has too few.
target_compile_options(clfold INTERFACE
  "$<$<AND:$<PLATFORM_ID:Windows>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-Wa,-mbig-obj>")
set(clfold_source ${PROJECT_SOURCE_DIR}/src/clfold.cpp)
include(cmake/clfold-compiled.cmake)

if(CLFOLD_INSTALL)
  include(cmake/Install.cmake)
endif()

if(CLFOLD_BUILD_TESTS OR CLFOLD_BUILD_EXAMPLES OR CLFOLD_BUILD_BENCHMARKS)
  include(cmake/Development.cmake)
endif()
if(CLFOLD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CLFOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CLFOLD_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
