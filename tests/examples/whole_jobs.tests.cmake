# Each of these fails if it is far from a published value, a closed form or a plain loop.
if(TARGET american)
  clfold_add_test(example_american american --paths 1e5)
  clfold_add_test(example_chains chains --chains 64)
  clfold_add_test(example_density density --points 3001)
  clfold_add_test(example_bootstrap bootstrap)
  clfold_add_test(example_particle_filter particle_filter)
  clfold_add_test(example_lorenz lorenz --paths 1e4)
endif()
