// Prints the default device and a sum, or the error, for tests that change the environment.
#include <clfold/clfold.hpp>
#include <cstdio>

int main(int argc, char** /*argv*/) try {
  const clfold::Sum<int, 1> sum;
  // With any argument, the sum first goes through 1 MiB of private arrays.
  if (argc > 1) {
    std::printf("%d ", clfold::Sum<int, 32>{}(clfold::indices(101), [](auto i) {
                  clfold::PrivateArray<int> cells(8192);
                  cells.set(i * 80, clfold::cast<int>(i));
                  return cells[i * 80] + cells[i * 80 + 1];
                }));
  }
  std::printf("%s: %d, on %u\n", sum.device().name().c_str(), sum(clfold::indices(101)),
              sum.device().info().compute_units);
} catch (const clfold::Error& error) {
  std::printf("error: %s\n", error.what());
  return 1;
}
