# Three launches can overlap only if PoCL has as many threads.
clfold_add_test(schedule_sharing_overlap ${schedule_sharing_program} "--test-case=devices of one driver*")
clfold_add_test(kernel_launch_overlap ${kernel_launch_program} "--test-case=a launch outlives its queue*")
set_property(TEST schedule_sharing_overlap kernel_launch_overlap APPEND PROPERTY ENVIRONMENT POCL_MAX_PTHREAD_COUNT=8)
set_tests_properties(schedule_sharing_overlap kernel_launch_overlap PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
