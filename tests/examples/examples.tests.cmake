# The examples, run as a user would run them.
if(TARGET pi)
  clfold_add_test(example_pi pi --steps 1e9)
  set_tests_properties(example_pi PROPERTIES PASS_REGULAR_EXPRESSION "pi +3\\.141592653590\n")
endif()
