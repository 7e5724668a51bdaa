// Prints the default device and a sum, or the error, for tests that change the environment.
#include <clfold/clfold.hpp>
#include <cstdio>

int main() try {
  const clfold::Sum<int, 1> sum;
  std::printf("%s: %d, on %u\n", sum.device().name().c_str(), sum(clfold::indices(101)),
              sum.device().info().compute_units);
} catch (const clfold::Error& error) {
  std::printf("error: %s\n", error.what());
  return 1;
}
