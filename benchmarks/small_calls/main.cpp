// Times a CPU's calls that last microseconds: beside OpenMP, on shared cores, and on the host
// alone. --seed fixes the sizes and the data.
#include "../support/record.hpp"
#include "sections.hpp"

int main(int argc, char** argv) {
  const auto time_all = [](const speed::Arguments& arguments) {
    speed::time_vectors(arguments.number<std::uint64_t>("--seed", 0, UINT64_MAX));
    speed::time_solver();
    speed::time_host();
    speed::time_sharing();
    speed::time_idling();
  };
  return speed::run_benchmark(argc, argv, "Small calls", time_all, {{"--seed", "1"}}, "automatic");
}
