// Prints the default device and a sum, or the error, for tests that change the environment.
#include <cfenv>
#include <chrono>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

/// Makes calls until a build has been under way for a while, and then ends on another thread.
void exit_during_build() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(900);
  while (std::chrono::steady_clock::now() < end) {
    static_cast<void>(clfold::Sum<float>{}(clfold::samples(100'000, clfold::Philox{1}),
                                           [](auto& rng) { return rng.normal(); }));
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  std::thread([] { std::exit(0); }).join();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "exit") exit_during_build();
  if (mode == "traps") {
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    std::printf("%g ", clfold::Sum<double>{}(clfold::indices(2), [](auto i) { return 1.0 / i; }));
  }
  const clfold::Sum<int, 1> sum;
  if (mode == "arrays") {  // 1 MiB of them.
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
