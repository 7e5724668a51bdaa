# The tests of this folder reach OpenCL through layer.cpp.
add_library(test_layer OBJECT faults/layer.cpp)
target_link_libraries(test_layer PRIVATE test_main)

# The library's calls are wrapped as well as the layer's, so one that the layer lacks does not link.
file(GLOB callers ${PROJECT_SOURCE_DIR}/include/clfold/[rqk]*/*.hpp faults/layer.cpp)
set(wraps fsync)
foreach(caller ${callers})
  file(READ ${caller} text)
  string(REGEX MATCHALL "cl[A-Z][A-Za-z]+" calls "${text}")
  list(APPEND wraps ${calls})
endforeach()
list(REMOVE_DUPLICATES wraps)
list(TRANSFORM wraps PREPEND "LINKER:--wrap=")
target_link_options(test_layer INTERFACE ${wraps})

foreach(name faults_arithmetic faults_failures faults_memory faults_no_fp64 faults_small_device faults_small_gpu faults_soak)
  target_link_libraries(${${name}_program} PRIVATE test_layer)
  # Direct calls would go round the layer.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT CLFOLD_PLACE=driver)
endforeach()
if(CLFOLD_SANITIZE)
  target_compile_definitions(test_main PUBLIC CLFOLD_TEST_SANITIZED)
endif()
