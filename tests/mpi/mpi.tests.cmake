# Ranks talk over shared memory and loopback only. The flags are Open MPI's.
if(NOT MPI_CXX_FOUND OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE mpi_version ERROR_QUIET)
if(NOT mpi_version MATCHES "Open ?(MPI|RTE)")
  return()
endif()
set(mpirun ${MPIEXEC_EXECUTABLE} --allow-run-as-root --oversubscribe --bind-to none
  --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -np)

set(extract ${CMAKE_CURRENT_SOURCE_DIR}/project/extract_samples.py)
add_custom_command(OUTPUT mpi_samples.cpp DEPENDS ${extract} ${PROJECT_SOURCE_DIR}/docs/devices.md
  COMMAND ${Python3_EXECUTABLE} ${extract} mpi_samples.cpp ${PROJECT_SOURCE_DIR}/docs/devices.md)
add_executable(mpi_ranks mpi/ranks.cpp ${CMAKE_CURRENT_BINARY_DIR}/mpi_samples.cpp)
target_include_directories(mpi_ranks PRIVATE .)
target_link_libraries(mpi_ranks PRIVATE clfold_development clfold::compiled doctest::doctest MPI::MPI_CXX)
target_compile_options(mpi_ranks PRIVATE -O0)
target_compile_definitions(mpi_ranks PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# One rank goes first, so that the others find the programs built.
foreach(ranks 1 2 5)
  clfold_add_test(example_mpi_ranks_${ranks} ${mpirun} ${ranks} $<TARGET_FILE:mpi_ranks>)
endforeach()
set_tests_properties(example_mpi_ranks_2 example_mpi_ranks_5 PROPERTIES DEPENDS example_mpi_ranks_1)
clfold_add_test(example_mpi_ranks_host ${mpirun} 2 $<TARGET_FILE:mpi_ranks> --test-suite-exclude=driver)
set_property(TEST example_mpi_ranks_host APPEND PROPERTY ENVIRONMENT CLFOLD_DEVICE=host)

if(TARGET pi_mpi)
  clfold_add_test(example_pi_mpi bash ${CMAKE_CURRENT_LIST_DIR}/pi_mpi.sh
    $<TARGET_FILE:pi> $<TARGET_FILE:pi_mpi> ${mpirun})
endif()
