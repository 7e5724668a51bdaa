# The examples of the runtime print what they promise.
if(NOT TARGET work_groups)
  return()
endif()

function(clfold_expect_output name pattern)
  clfold_add_test(${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

clfold_expect_output(example_devices "\\(default\\).*same bits +float: (yes|no)" devices)
clfold_expect_output(example_work_groups "counter\n( +[0-7] +[0-3] +[01] +[0-3] +4\n)+$"
  work_groups --items 8 --group 4)
clfold_expect_output(example_work_groups_512 "counter\n([ 0-9]+ 256\n)+ +511 +255 +1 +[0-9]+ +256\n$"
  work_groups --items 512 --group 256)
clfold_expect_output(example_work_groups_racy "data race.*undefined" work_groups --racy)
clfold_expect_output(example_work_groups_indivisible "3 does not divide the range of 8"
  work_groups --group 3)
clfold_expect_output(example_task_graph "angles +\\|#.*check \\(host\\) \\|[ #]+#\\|.*: [0-9.]+e-0[78]"
  task_graph)
