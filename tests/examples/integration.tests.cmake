# The examples of integration and of accurate sums, run as a user would run them.
if(NOT TARGET integrate)
  return()
endif()

clfold_add_test(example_integrate integrate "exp(-x*x)" -inf inf)
clfold_add_test(example_integrate_divergent integrate "-1/x" 0 1)
clfold_add_test(example_integrate_bad_limit integrate x 0 one)
clfold_add_test(example_convergence convergence convergence.svg --evaluations 65536)
clfold_add_test(example_type_switch type_switch --steps 1e6)
set_tests_properties(example_integrate PROPERTIES
  PASS_REGULAR_EXPRESSION "value +1\\.7724538509055.*converged +yes")
set_tests_properties(example_integrate_divergent PROPERTIES
  PASS_REGULAR_EXPRESSION "converged +no: a singularity")
set_tests_properties(example_integrate_bad_limit PROPERTIES
  PASS_REGULAR_EXPRESSION "\"one\" is not a number")
set_tests_properties(example_convergence PROPERTIES
  PASS_REGULAR_EXPRESSION "midpoint +[0-9.e+-]+ +6\\.7e-11.*VEGAS +[0-9.]+e-0[2-9].*bridge +[0-9.]+e-0[5-9].*wrote convergence\\.svg")
set_tests_properties(example_type_switch PROPERTIES
  PASS_REGULAR_EXPRESSION "double +32 +3\\.14159265358.*float +exact +1 +0\\.0e.*float +double +[0-9.]+ +[0-9.]+e-0[678]")
