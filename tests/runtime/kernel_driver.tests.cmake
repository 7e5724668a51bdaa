target_link_libraries(runtime_kernel_driver PRIVATE ${CMAKE_DL_LIBS})
