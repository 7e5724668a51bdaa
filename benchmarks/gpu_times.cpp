// Times the work whose peers are in Python. Its argument names the device. Each line has a name,
// the median in milliseconds and the result; speed/python_peers.py reads them.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <clfold/core/clock.hpp>
#include <cstdio>
#include <exception>

#include "../examples/support/heston.hpp"

namespace {

void time_work(const char* name, const auto& work) {
  float result = 0;
  std::array<double, 22> seconds{};  // The first run builds the program.
  for (double& taken : seconds) {
    const double start = clfold::detail::now();
    result = work();
    taken = clfold::detail::now() - start;
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%s %.4f %.9g\n", name, seconds[10] * 1e3, result);
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace clfold;
  const Device on = argc > 1 ? device(argv[1]) : device();
  const auto mean = [&](const auto& draw) {
    return [=] { return Sum<float>{on}(samples(1 << 26, Philox{1}), draw) / 0x1p26F; };
  };
  time_work("gamma(2.5)", mean([](auto& rng) { return rng.gamma(2.5); }));
  time_work("Poisson(30)", mean([](auto& rng) { return rng.poisson(30.0); }));
  const Buffer<float> values = Transform<float>{on}(samples(1 << 28, Philox{1}));
  time_work("median", [&] { return Quantiles<float>{on}(values, {0.5})[0]; });
  time_work("top-100", [&] { return TopK<float>{on}(values, 100)[99].value; });
  time_work("Greeks", [&] {
    return MonteCarlo<float>{on}
        .gradient(samples(1e6, Philox{1}), heston::market, heston::call)
        .gradient[0]
        .mean;
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
