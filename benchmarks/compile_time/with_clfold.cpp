// One reduction.
#include <clfold/clfold.hpp>
#include <cstdio>
#include <vector>

int main() {
  const std::vector<float> values(1000, 1);
  std::printf("%f\n", clfold::Sum<float>{}(values));
}
