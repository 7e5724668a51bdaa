find_package(OpenMP REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
include(CheckLanguage)
check_language(CUDA)
# At -O3, GCC 12 sees an overlap where short strings are joined.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)

# Stand-alone measurements: one program per file.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE clfold_development clfold::compiled OpenMP::OpenMP_CXX)
endforeach()

find_package(GSL REQUIRED)

# The trials share their cases with tests.
target_include_directories(slope_trial PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(integral_trial PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(integral_trial PRIVATE GSL::gsl)

# The speed table. Peers get their best flags; the link gets none, as -ffast-math there would turn
# off denormals for the whole process.
file(GLOB sources CONFIGURE_DEPENDS speed/*.cpp)
add_executable(speed ${sources})
target_include_directories(speed SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(speed PRIVATE clfold_development clfold::compiled OpenMP::OpenMP_CXX)
find_library(QUANTLIB_LIBRARY QuantLib REQUIRED)
target_include_directories(speed PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(speed PRIVATE GSL::gsl ${QUANTLIB_LIBRARY})
find_package(TBB REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_path(IPS4O_INCLUDE_DIR ips4o/ips4o.hpp REQUIRED)
target_include_directories(speed SYSTEM PRIVATE ${IPS4O_INCLUDE_DIR})
target_link_libraries(speed PRIVATE TBB::tbb hwy::hwy hwy::hwy_contrib atomic)
set(CLFOLD_PEER_ARCHITECTURE native CACHE STRING "The -march of the CPU peers")

# Every common call by size, and calls that last microseconds. Their peers need only OpenMP.
add_library(vector_peers OBJECT support/vector_peers.cpp)
target_link_libraries(vector_peers PRIVATE clfold_development OpenMP::OpenMP_CXX)
list(APPEND sources support/vector_peers.cpp)
foreach(name every_call small_calls)
  file(GLOB own CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name} ${own})
  target_link_libraries(${name} PRIVATE clfold_development clfold::compiled vector_peers OpenMP::OpenMP_CXX)
  list(APPEND sources ${own})
endforeach()

# The jobs of examples/jobs/, from start to end.
file(GLOB own CONFIGURE_DEPENDS whole_jobs/*.cpp)
add_executable(whole_jobs ${own})
target_include_directories(whole_jobs SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(whole_jobs PRIVATE clfold_development clfold::compiled OpenMP::OpenMP_CXX)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(whole_jobs PRIVATE -mprefer-vector-width=512)
endif()
list(APPEND sources ${own})

# Calls whose shape is known at run time: one program per file, with its peers in it.
file(GLOB programs CONFIGURE_DEPENDS shapes/*.cpp)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE clfold_development clfold::compiled OpenMP::OpenMP_CXX)
  target_compile_options(${name} PRIVATE -O3 -march=${CLFOLD_PEER_ARCHITECTURE})
endforeach()

foreach(source ${sources})
  if(source MATCHES "_strict_peers.cpp$")
    set_source_files_properties(${source} PROPERTIES
      COMPILE_OPTIONS "-O3;-march=${CLFOLD_PEER_ARCHITECTURE}")
  elseif(source MATCHES "_peers.cpp$")
    set_source_files_properties(${source} PROPERTIES
      COMPILE_OPTIONS "-O3;-ffast-math;-march=${CLFOLD_PEER_ARCHITECTURE}")
  endif()
endforeach()

# The math functions beside SLEEF, where that is installed.
find_path(SLEEF_INCLUDE_DIR sleef.h)
find_library(SLEEF_LIBRARY sleef)
if(SLEEF_INCLUDE_DIR AND SLEEF_LIBRARY)
  add_executable(math_speed math/sleef.cpp)
  target_include_directories(math_speed SYSTEM PRIVATE ${SLEEF_INCLUDE_DIR})
  target_link_libraries(math_speed PRIVATE clfold_development clfold::compiled ${SLEEF_LIBRARY})
  target_compile_options(math_speed PRIVATE -march=${CLFOLD_PEER_ARCHITECTURE})
endif()

if(CMAKE_CUDA_COMPILER)
  set(CLFOLD_CUDA_ARCHITECTURE 90 CACHE STRING "The compute capability of the GPU peers")
  enable_language(CUDA)
  target_sources(speed PRIVATE speed/cuda_peers.cu)
  set_target_properties(speed PROPERTIES
    CUDA_STANDARD 20 CUDA_ARCHITECTURES ${CLFOLD_CUDA_ARCHITECTURE})
  target_compile_definitions(speed PRIVATE CLFOLD_CUDA_PEERS)
endif()
