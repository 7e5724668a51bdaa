// How soon a new process has its first result, with cold and with warm caches.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/record.hpp"

using namespace clfold;

namespace {

/// Prints the time at which the result was there. The work "tested" is the reduction after the
/// device's self-test, and "large" has a long unrolled map.
void first_result(const std::string& work) {
  const Buffer<float> out(device(), 1);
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
  std::printf("%f %g\n", speed::wall_seconds(), result);
}

// NOLINTBEGIN(concurrency-mt-unsafe, *-command-processor, *-number-conversion): one thread runs
// this same program.
double run_child(const std::string& work, const std::string& ours, const std::string& drivers) {
  setenv("CLFOLD_CACHE_DIR", ours.c_str(), 1);
  for (const char* name : {"POCL_CACHE_DIR", "CUDA_CACHE_PATH"}) setenv(name, drivers.c_str(), 1);
  const double start = speed::wall_seconds();
  std::FILE* child = popen(("exec \"$CACHE_START\" --child=" + work).c_str(), "r");
  double done = 0;
  const bool answered = child != nullptr && std::fscanf(child, "%lf", &done) == 1;
  if (child == nullptr || pclose(child) != 0 || !answered) throw Error("a child process failed");
  return done - start;
}

/// The median of three runs for each state of the caches.
void measure(const std::string& work, const std::string& name) {
  if (!speed::is_chosen(name)) return;
  std::array<std::vector<double>, 5> times;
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
  const auto row = [&](const char* state, std::size_t ours, const char* peer, std::size_t theirs,
                       double must) {
    speed::record({name + state, "", peer, must},
                  {speed::median_time(times.at(ours)), speed::median_time(times.at(theirs))});
  };
  row(", both caches empty", 0, "our cache off", 3, work == "large" ? 0.95 : 0);
  row(", both caches warm", 1, "both empty", 0, 5);
  row(", only our cache warm", 2, "only the driver's warm", 4, 0);
}

void time_starts(const speed::Arguments& arguments) {
  if (!arguments.text("--child").empty()) {
    first_result(arguments.text("--child"));
    return;
  }
  measure("reduction", "a new process builds a sum");
  measure("large", "a new process builds a long map");
  if (arguments.text("--all") == "no") return;
  if (device().keeps_promise<float>()) measure("tested", "a new process tests its device");
  measure("kernel", "a new process builds a Kernel");
}

}  // namespace

int main(int argc, char** argv) {
  setenv("CACHE_START", argv[0], 1);
  return speed::run_benchmark(argc, argv, "First calls", time_starts,
                              {{"--child", ""}, {"--all", "no"}});
}
// NOLINTEND(concurrency-mt-unsafe, *-command-processor, *-number-conversion)
