// One reduction. NARROW includes only the header that it needs.
#ifdef NARROW
#include <clfold/algorithms/reduce.hpp>
#else
#include <clfold/clfold.hpp>
#endif
#include <cstdio>
#include <vector>

int main() {
  const std::vector<float> values(1000, 1);
  std::printf("%f\n", clfold::Sum<float>{}(values));
}
