target_link_libraries(kernel_driver PRIVATE ${CMAKE_DL_LIBS})
