# Settings for this project's own tests, examples and benchmarks. Consumers never see them.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CLFOLD_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Werror)
set(CLFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

add_library(clfold_development INTERFACE)
target_link_libraries(clfold_development INTERFACE clfold::clfold)
target_compile_options(clfold_development INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${CLFOLD_WARNINGS}>")
if(CLFOLD_SANITIZE)
  target_compile_options(clfold_development INTERFACE
    -fsanitize=${CLFOLD_SANITIZE} -fno-sanitize-recover=all -g1)
  target_link_options(clfold_development INTERFACE -fsanitize=${CLFOLD_SANITIZE})
endif()

# Most programs here link clfold::compiled, and wait for it. The few tests that run under TSan would
# not repay its optimisation.
target_link_libraries(clfold_compiled PRIVATE clfold_development)
if(CLFOLD_SANITIZE STREQUAL "thread")
  target_compile_options(clfold_compiled PRIVATE -O0)
elseif(NOT CLFOLD_BUILD_BENCHMARKS)
  target_compile_options(clfold_compiled PRIVATE -O1)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
