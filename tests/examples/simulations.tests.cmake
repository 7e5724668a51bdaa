# Each of these fails if its estimates are far from the values that it prints beside them.
if(TARGET photons)
  clfold_add_test(example_photons photons --photons 3e7 --svg photons.svg)
  clfold_add_test(example_kmeans kmeans --points 1e5)
  clfold_add_test(example_value_at_risk value_at_risk --scenarios 1e7)
  clfold_add_test(example_heston heston --paths 1e6)
  clfold_add_test(example_barrier barrier --paths 4e6)
endif()
