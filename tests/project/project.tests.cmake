# Tests of the project as a whole. scripts/check-headers and scripts/check-packaging have the slow ones.
set(here ${CMAKE_CURRENT_LIST_DIR})
clfold_add_test(project_layers ${Python3_EXECUTABLE} ${here}/layers.py
  ${PROJECT_SOURCE_DIR}/include/clfold)
clfold_add_test(project_links ${Python3_EXECUTABLE} ${here}/links.py ${PROJECT_SOURCE_DIR})
clfold_add_test(project_figures ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/benchmarks/report.py check)
clfold_add_test(example_compile_errors ${Python3_EXECUTABLE} ${here}/compile_errors.py
  ${CMAKE_CXX_COMPILER} -DCLFOLD_COMPILED -I${PROJECT_SOURCE_DIR}/include -I${OpenCL_INCLUDE_DIR})

add_executable(environment ${here}/environment.cpp)
target_link_libraries(environment PRIVATE clfold_development)
target_compile_options(environment PRIVATE -O0)
clfold_add_test(example_environment ${Python3_EXECUTABLE} ${here}/environment.py
  $<TARGET_FILE:environment>)

add_executable(project_contraction ${here}/contraction.cpp)
target_link_libraries(project_contraction PRIVATE test_main)
set_source_files_properties(${here}/contraction.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
clfold_add_test(project_contraction project_contraction)
add_dependencies(library_tests project_contraction)

# Header-only, since the linker could otherwise take the compiled library's copy of a function.
add_executable(fast_math ${here}/fast_math.cpp)
target_link_libraries(fast_math PRIVATE clfold_development)
target_compile_options(fast_math PRIVATE -O2 -ffast-math -fno-finite-math-only)
clfold_add_test(example_fast_math fast_math)

# The second run finds its programs in the disk cache.
add_executable(defaults ${here}/defaults.cpp)
target_include_directories(defaults PRIVATE .)
target_link_libraries(defaults PRIVATE clfold_development doctest::doctest)
target_compile_options(defaults PRIVATE -O2)
clfold_add_test_with_defaults(example_defaults defaults)
clfold_add_test_with_defaults(example_defaults_again defaults)
set_tests_properties(example_defaults_again PROPERTIES DEPENDS example_defaults)

# Every C++ block of the README and the manual, as one test case each.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT samples.cpp DEPENDS ${here}/extract_samples.py ${pages}
  COMMAND ${Python3_EXECUTABLE} ${here}/extract_samples.py samples.cpp ${pages})
add_executable(manual_samples ${CMAKE_CURRENT_BINARY_DIR}/samples.cpp)
target_link_libraries(manual_samples PRIVATE test_main)
target_precompile_headers(manual_samples REUSE_FROM test_precompiled)
clfold_add_test_with_defaults(example_manual manual_samples)
set_property(TEST host_hand_over APPEND PROPERTY ENVIRONMENT CLFOLD_PLACE=automatic)
set_tests_properties(example_manual example_compile_errors PROPERTIES COST 60) # They start first.
