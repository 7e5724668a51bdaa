# Built and run by scripts/check-systems only.
add_executable(systems_every_call EXCLUDE_FROM_ALL systems/every_call.cpp)
target_include_directories(systems_every_call PRIVATE .)
target_link_libraries(systems_every_call PRIVATE clfold_development clfold::compiled)
target_compile_options(systems_every_call PRIVATE -O0)
target_compile_definitions(systems_every_call PRIVATE
  "CLFOLD_TEST_DATA=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"")
