# The examples, run as a user would run them.
if(TARGET pi)
  clfold_add_test(example_pi pi --steps 1e9)
  set_tests_properties(example_pi PROPERTIES PASS_REGULAR_EXPRESSION "pi +3\\.141592653590\n")
  clfold_add_test(example_command_line bash ${CMAKE_CURRENT_LIST_DIR}/command_line.sh
    $<TARGET_FILE:pi> $<TARGET_FILE:option_pricing> $<TARGET_FILE:devices>)
  clfold_add_test(example_kill_and_resume bash ${CMAKE_CURRENT_LIST_DIR}/kill_and_resume.sh
    $<TARGET_FILE:pi>)
endif()
