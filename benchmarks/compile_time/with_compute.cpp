// The Boost.Compute twin of with_clfold.cpp.
#include <boost/compute.hpp>
#include <cstdio>
#include <vector>

int main() {
  const std::vector<float> values(1000, 1);
  const boost::compute::vector<float> on_device(values.begin(), values.end());
  float sum = 0;
  boost::compute::reduce(on_device.begin(), on_device.end(), &sum);
  std::printf("%f\n", sum);
}
