find_package(doctest REQUIRED CONFIG)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)

# The work is in the kernels, so optimising the tests would only slow their build.
add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC clfold_development clfold::compiled doctest::doctest)
target_compile_options(test_main PUBLIC -O0)
target_compile_definitions(test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS "CLFOLD_TEST_DATA=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"")
if(RANDOM123_INCLUDE_DIR)
  target_include_directories(test_main SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})
endif()

add_library(test_precompiled OBJECT support/precompiled.cpp)
target_link_libraries(test_precompiled PRIVATE test_main)
target_precompile_headers(test_precompiled PRIVATE support/test.hpp)

# Registers a test that keeps out of the user's cache folder. Exit status 77 is a skip.
function(clfold_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "CLFOLD_PLACE=device;CLFOLD_CACHE_DIR=off;POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache")
endfunction()

# The same with the settings that users have: small jobs run on the host, and programs are cached.
function(clfold_add_test_with_defaults name)
  clfold_add_test(${name} ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    CLFOLD_PLACE=automatic CLFOLD_CACHE_DIR=${PROJECT_BINARY_DIR}/program-cache)
endfunction()

# folder/name_test.cpp becomes the test folder_name.
include(programs.cmake)

# All that the tests need, but for those named example_*.
add_custom_target(library_tests)
add_dependencies(library_tests test_programs)

# Tests of other kinds, and settings for single tests.
file(GLOB extras CONFIGURE_DEPENDS */*.tests.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()
