# Built and run by scripts/check-races only.
add_executable(oclgrind_shapes EXCLUDE_FROM_ALL oclgrind/shapes.cpp oclgrind/teams.cpp)
target_link_libraries(oclgrind_shapes PRIVATE test_main)
target_precompile_headers(oclgrind_shapes REUSE_FROM test_precompiled)
