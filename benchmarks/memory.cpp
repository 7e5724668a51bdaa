// Measures the peak host memory of generated sources, above the driver's own. Linux only.
// It takes up to 10^--power elements, on all devices.
#include <clfold/clfold.hpp>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/record.hpp"

using namespace clfold;

namespace {

/// The most resident bytes since the last call.
double peak() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  std::ofstream("/proc/self/clear_refs") << 5;
  return kibibytes * 1024;
}

void run(const Target& target, std::uint64_t count) {
  Sum<double>{target}(midpoints(0.0, 1.0, count), [](auto x) { return 4 / (1 + x * x); });
  MonteCarlo<float>{target}(samples(count / 10, Philox{1}),
                            [](auto& rng) { return rng.uniform(); });
}

/// A result of 32 MiB, with a checkpoint.
void count_in_many_bins(const std::vector<Device>& devices, std::uint64_t count, double drivers) {
  const std::string work = "peak memory of 2^22 bins with a checkpoint";
  if (!speed::is_chosen(work)) return;
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / "clfold-memory.checkpoint";
  std::filesystem::remove(file);
  Histogram<float>{devices, {.checkpoint = file.string()}}(samples(count, Philox{1}),
                                                           Bins{1 << 22, 0, 1});
  speed::record({.work = work,
                 .detail = speed::counted(count) + " samples on " + speed::counted(devices.size()) +
                           " devices",
                 .bytes = peak() - drivers},
                {});
  std::filesystem::remove(file);
}

void measure(const speed::Arguments& arguments) {
  const std::vector<Device> all = devices("all");
  for (const Device& one : all) {
    Kernel<int>(one, "__kernel void set(__global int* out) { *out = 1; }")(1, Buffer<int>(one, 1));
  }
  const double drivers = peak();
  for (const Device& one : all) run(one, 1000);
  peak();
  std::uint64_t count = 1'000'000'000;
  for (int power = 9; power <= arguments.number("--power", 9, 12); ++power, count *= 10) {
    run(all, count);
    speed::record({.work = "peak memory of 10^" + std::to_string(power) + " generated elements",
                   .bytes = peak() - drivers},
                  {});
  }
  const std::vector<Device> two = all.size() > 1 ? all : all[0].split(2);
  for (const std::uint64_t samples : {1'000'000'000ULL, 10'000'000'000ULL}) {
    count_in_many_bins({device()}, samples, drivers);
    count_in_many_bins(two, samples, drivers);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Devices and memory", measure, {{"--power", "10"}});
}
