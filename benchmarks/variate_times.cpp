// Times the mean of 2^26 gamma and Poisson variates. Its argument names the device. Each line has a
// name, the median in milliseconds and the mean; speed/variates_torch.py reads them.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <exception>

namespace {

void time_mean(const clfold::Device& device, const char* name, const auto& draw) {
  constexpr int count = 1 << 26;
  float mean = 0;
  std::array<double, 22> seconds{};  // The first run builds the program.
  for (double& taken : seconds) {
    const double start = clfold::detail::now();
    mean = clfold::Sum<float>{device}(clfold::samples(count, clfold::Philox{1}), draw) / count;
    taken = clfold::detail::now() - start;
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%s %.4f %.9g\n", name, seconds[10] * 1e3, mean);
}

}  // namespace

int main(int argc, char** argv) try {
  const clfold::Device device = argc > 1 ? clfold::device(argv[1]) : clfold::device();
  time_mean(device, "gamma(2.5)", [](auto& rng) { return rng.gamma(2.5); });
  time_mean(device, "Poisson(30)", [](auto& rng) { return rng.poisson(30.0); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
