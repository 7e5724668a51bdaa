// How soon a new process has its first result, with cold and with warm caches.
#include <algorithm>
#include <chrono>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

using namespace clfold;

namespace {

double milliseconds() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

/// Prints the times at which the device was open and at which the result was there. The work
/// "tested" is the reduction after the device's self-test, and "large" has a long unrolled map.
void first_result(const std::string& work) {
  const Buffer<float> out(device(), 1);
  const double opened = milliseconds();
  float result = 0;
  if (work == "tested" && !device().keeps_promise<float>()) throw Error("the self-test failed");
  if (work == "large") {
    result = Sum<float>{{.place = Place::device}}(samples(1 << 16, Philox{1}), [](auto& rng) {
      auto price = rng.uniform();
      for (int step = 0; step < 32; ++step) price = log1p(price * exp(0.1F * rng.normal()));
      return price;
    });
  } else if (work != "kernel") {
    result = Sum<float>{{.place = Place::device}}(midpoints(0, 1, 1 << 16),
                                                  [](auto x) { return 4 / (1 + x * x); });
  } else {
    const Kernel<float> kernel(R"(kernel void total(global float* out, local float* scratch) {
      const float sum = group_sum(exp((float)get_local_id(0)), scratch);
      if (get_local_id(0) == 0) *out = sum;
    })");
    kernel(NDRange(64).group(64), out, Local<float>::per_item());
    result = out.to_vector()[0];
  }
  std::printf("%f %f %g\n", opened, milliseconds(), result);
}

struct Times {
  double from_start;
  double from_open;
};

// NOLINTBEGIN(concurrency-mt-unsafe, *-command-processor, *-number-conversion): one thread runs
// this same program.
Times run_child(const std::string& work, const std::string& ours, const std::string& drivers) {
  setenv("CLFOLD_CACHE_DIR", ours.c_str(), 1);
  for (const char* name : {"POCL_CACHE_DIR", "CUDA_CACHE_PATH"}) setenv(name, drivers.c_str(), 1);
  const double start = milliseconds();
  std::FILE* child = popen(("exec \"$CACHE_START\" " + work).c_str(), "r");
  double opened = 0;
  double done = 0;
  const bool answered = child != nullptr && std::fscanf(child, "%lf %lf", &opened, &done) == 2;
  if (child == nullptr || pclose(child) != 0 || !answered) throw Error("a child process failed");
  return {done - start, done - opened};
}

void measure(const std::string& work) {
  const std::array labels{"cold", "warm", "warm, driver's cache empty", "off, driver's cache empty",
                          "off, driver's cache warm"};
  std::array<std::vector<Times>, labels.size()> times;
  for (int round = 0; round < 3; ++round) {
    std::string folder = (std::filesystem::temp_directory_path() / "clfold-start-XXXXXX").string();
    if (mkdtemp(folder.data()) == nullptr) throw Error("cannot make a temporary folder");
    times[0].push_back(run_child(work, folder + "/ours", folder + "/a"));
    times[1].push_back(run_child(work, folder + "/ours", folder + "/a"));
    times[2].push_back(run_child(work, folder + "/ours", folder + "/b"));
    times[3].push_back(run_child(work, "off", folder + "/c"));
    times[4].push_back(run_child(work, "off", folder + "/c"));
    std::filesystem::remove_all(folder);
  }
  std::printf("%-30s %22s %22s\n", work.c_str(), "from process start", "from open device");
  for (std::size_t i = 0; i < labels.size(); ++i) {
    std::ranges::sort(times.at(i), {}, &Times::from_start);
    const Times& median = times.at(i)[1];
    const Times& cold = times[0][1];
    std::printf("  %-28s %10.0f ms %7.1fx %10.0f ms %7.1fx\n", labels.at(i), median.from_start,
                cold.from_start / median.from_start, median.from_open,
                cold.from_open / median.from_open);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2) {
    first_result(argv[1]);
    return 0;
  }
  setenv("CACHE_START", argv[0], 1);
  std::printf("%s (target: warm at least 5x sooner than cold)\n", device().name().c_str());
  measure("reduction");
  if (device().keeps_promise<float>()) measure("tested");
  measure("large");
  measure("kernel");
} catch (const std::exception& error) {
  std::fprintf(stderr, "cache_start: %s\n", error.what());
  return 1;
}
// NOLINTEND(concurrency-mt-unsafe, *-command-processor, *-number-conversion)
