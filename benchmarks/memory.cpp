// Measures the peak host memory of generated sources, above the driver's own. Linux only.
// Usage: memory [POWER], for up to 10^POWER elements (12) on all devices.
#include <clfold/clfold.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

using namespace clfold;

namespace {

/// The most resident MiB since the last call.
double peak() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  std::ofstream("/proc/self/clear_refs") << 5;
  return kibibytes / 1024;
}

void run(const Target& target, std::uint64_t count) {
  Sum<double>{target}(midpoints(0.0, 1.0, count), [](auto x) { return 4 / (1 + x * x); });
  MonteCarlo<float>{target}(samples(count / 10, Philox{1}),
                            [](auto& rng) { return rng.uniform(); });
}

/// A result of 32 MiB, with a checkpoint.
void count_in_many_bins(const std::vector<Device>& devices, std::uint64_t count, double drivers) {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / "clfold-memory.checkpoint";
  std::filesystem::remove(file);
  const Counts counts = Histogram<float>{devices, {.checkpoint = file.string()}}(
      samples(count, Philox{1}), Bins{1 << 22, 0, 1});
  std::printf("2^22 bins, %g samples, %zu devices: %+.1f MiB, and a file of %.1f MiB\n",
              static_cast<double>(count), devices.size(), peak() - drivers,
              static_cast<double>(std::filesystem::file_size(file)) / 0x1p20);
  std::filesystem::remove(file);
}

}  // namespace

int main(int argc, char** argv) try {
  const long most = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 12;
  const std::vector<Device> all = devices("all");
  for (const Device& one : all) {
    Kernel<int>(one, "__kernel void set(__global int* out) { *out = 1; }")(1, Buffer<int>(one, 1));
  }
  const double drivers = peak();
  std::printf("the drivers, after one trivial kernel each: %.1f MiB\n", drivers);
  for (const Device& one : all) run(one, 1000);
  std::printf("building the programs: %+.1f MiB\n", peak() - drivers);
  std::uint64_t count = 1'000'000'000;
  for (int power = 9; power <= most; ++power, count *= 10) {
    run(all, count);
    std::printf("10^%d steps and 10^%d samples: %+.1f MiB\n", power, power - 1, peak() - drivers);
  }
  const std::vector<Device> two = all.size() > 1 ? all : all[0].split(2);
  for (const std::uint64_t samples : {1'000'000'000ULL, 10'000'000'000ULL}) {
    count_in_many_bins({device()}, samples, drivers);
    count_in_many_bins(two, samples, drivers);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
