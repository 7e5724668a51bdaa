if(TARGET stream_file AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  clfold_add_test(example_stream_file ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_LIST_DIR}/stream_file.py $<TARGET_FILE:stream_file>)
endif()
