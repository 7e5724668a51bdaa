# A source's options come after the -O0 of the other tests.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native CLFOLD_HAS_MARCH_NATIVE)
set_source_files_properties(math/accuracy.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-ffp-contract=fast;$<$<BOOL:${CLFOLD_HAS_MARCH_NATIVE}>:-march=native>")
add_executable(math_accuracy math/accuracy.cpp)
target_link_libraries(math_accuracy PRIVATE test_main)
add_dependencies(library_tests math_accuracy)
clfold_add_test(math_accuracy math_accuracy)
