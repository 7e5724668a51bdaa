if(TARGET compound_loss)
  clfold_add_test(example_compound_loss ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_LIST_DIR}/compound_loss.py $<TARGET_FILE:compound_loss>)
endif()
