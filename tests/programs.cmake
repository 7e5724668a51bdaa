# Makes the programs for the *_test.cpp files. The target test_programs builds them all, and
# ${folder_name_program} names the one that has a test.
#
# Much of a file's build goes on the library's templates, so several files share one source, each
# in a namespace of its own. Those that need the global namespace or set macros stay alone.
set(CLFOLD_TESTS_PER_PROGRAM 8 CACHE STRING "With 1, each test is a program of its own name")
add_custom_target(test_programs)

# These also run with users' settings, as folder_name_defaults.
set(with_defaults "^(derive_rules|inputs_|op_|random_|trace_|algorithms_(accumulator|accurate|breaks|cases|\
gradient|histogram|integer_bins|integrate|jumps|monte_carlo|over|reduce|replicates|sweep|vegas))")

# These also run on the host device, as folder_name_host.
set(on_host "^(checkpoint_(migration|release)|derive_value_and_gradient.*|inputs_(data|look_ups|stored_types)|jobs_order|op_.*|queue_order|\
random_(brownian|loops|sobol)|trace_(divergence|faults|indices|numbers|random_.*|values)|\
algorithms_(accumulator.*|async|cases|jacobian|filter|generator|gradient|histogram|integrate|jumps|least_squares|line_order|over|replicates|rows|scan|selection|\
signed_sum|sort|sweep|tally|transform.*|weighted.*))$")

function(clfold_add_program program)
  set(includes "")
  set(bodies "")
  foreach(file ${ARGN})
    string(REGEX REPLACE "(.*)/(.*)_test.cpp" "\\1_\\2" name ${file})
    if(ARGC EQUAL 2)
      set(program ${name})
    endif()
    file(STRINGS ${file} lines REGEX "^#include")
    list(APPEND includes ${lines})
    string(APPEND bodies "namespace ${name} {\n#include \"${file}\"\n}\n")
    set(${name}_program ${program} PARENT_SCOPE)
    clfold_add_test(${name} ${program} --source-file=*/${file})
    set(runs ${name})
    if(name MATCHES "${with_defaults}")
      clfold_add_test_with_defaults(${name}_defaults ${program} --source-file=*/${file}
        --test-suite-exclude=long)
      # It then finds its programs in the driver's cache.
      set_tests_properties(${name}_defaults PROPERTIES DEPENDS ${name})
      list(APPEND runs ${name}_defaults)
    endif()
    if(name MATCHES "${on_host}")
      clfold_add_test(${name}_host ${program} --source-file=*/${file} --test-suite-exclude=long,driver)
      set_property(TEST ${name}_host APPEND PROPERTY ENVIRONMENT CLFOLD_DEVICE=host)
      list(APPEND runs ${name}_host)
    endif()
    set_tests_properties(${runs} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  endforeach()
  set(source ${ARGN})
  if(ARGC GREATER 2)
    list(JOIN includes "\n" includes)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${program}.cpp)
    file(GENERATE OUTPUT ${source} CONTENT "${includes}\n${bodies}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  endif()
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_main)
  target_precompile_headers(${program} REUSE_FROM test_precompiled)
  add_dependencies(test_programs ${program})
endfunction()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
set(plain "")
set(faults "")
foreach(file ${files})
  file(STRINGS ${file} needs REGEX "^(#define|extern \"C\"|namespace (test|clfold|std)|CLFOLD_STRUCT)")
  if(needs)
    clfold_add_program(alone ${file})
  elseif(file MATCHES "^faults/")
    list(APPEND faults ${file})
  else()
    list(APPEND plain ${file})
  endif()
endforeach()
foreach(kind plain faults)
  list(LENGTH ${kind} count)
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} ${CLFOLD_TESTS_PER_PROGRAM})
    list(SUBLIST ${kind} ${first} ${CLFOLD_TESTS_PER_PROGRAM} some)
    clfold_add_program(${kind}_${first} ${some})
  endforeach()
endforeach()
