// Computes pi on all ranks: mpirun -np 4 pi_mpi --steps 1e10. The bits are those that pi prints.
#include <clfold/mpi.hpp>
#include <cstdint>
#include <cstdio>

#include "support/example.hpp"

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);

  CLI::App app{"Computes pi by the midpoint rule. The number of ranks never changes the bits."};
  example::Flags flags{app};
  std::uint64_t steps = 1'000'000'000;
  example::add_count(app, "--steps", steps, "Points of the grid");

  const int status = example::run(app, argc, argv, [&] {
    const auto cluster = flags.device.empty() ? clfold::mpi::Cluster{MPI_COMM_WORLD}
                                              : clfold::mpi::Cluster{MPI_COMM_WORLD, flags.device};
    const clfold::Sum<double> sum{cluster, {.checkpoint = {flags.checkpoint, flags.interval}}};
    const double pi =
        sum(clfold::midpoints(0.0, 1.0, steps), [](auto x) { return 4 / (1 + (x * x)); }) /
        static_cast<double>(steps);
    if (cluster.rank() == 0) std::printf("%a\n", pi);
    return 0;
  });

  MPI_Finalize();
  return status;
}
