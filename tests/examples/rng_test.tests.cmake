if(TARGET rng_test)
  clfold_add_test(example_rng_test ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/rng_test.py
    $<TARGET_FILE:rng_test> ${PROJECT_SOURCE_DIR}/examples/generators)
endif()
