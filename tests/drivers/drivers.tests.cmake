# Built and run by scripts/check-drivers and scripts/check-portability only.
foreach(name kernels pair)
  add_executable(drivers_${name} EXCLUDE_FROM_ALL drivers/${name}.cpp)
  target_link_libraries(drivers_${name} PRIVATE test_main)
  target_precompile_headers(drivers_${name} REUSE_FROM test_precompiled)
endforeach()
