// A diamond of kernels and a host function on an out-of-order queue, and its timeline.
//
//           .--> sines ----.
//   angles -+              +--> add --> read --> check (on the host)
//           '--> cosines --'
#include <CLI/CLI.hpp>
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdio>

namespace {

constexpr const char* source = R"(
kernel void angles(global TYPE1* x) { x[get_global_id(0)] = get_global_id(0) * 1e-3f; }
kernel void sines(global TYPE1* y, global const TYPE1* x) {
  const TYPE1 sine = sin(x[get_global_id(0)]);
  y[get_global_id(0)] = sine * sine;
}
kernel void cosines(global TYPE1* y, global const TYPE1* x) {
  const TYPE1 cosine = cos(x[get_global_id(0)]);
  y[get_global_id(0)] = cosine * cosine;
}
kernel void add(global TYPE1* y, global const TYPE1* x) { y[get_global_id(0)] += x[get_global_id(0)]; }
)";

/// Runs the graph, and returns its timeline and the largest |sin^2 + cos^2 - 1|.
std::pair<clfold::Timeline, float> run_graph(const clfold::Device& on, std::size_t count) {
  using namespace clfold;
  const auto kernel = [&](const char* name) { return Kernel<float>(on, source, name); };
  const Buffer<float> x(on, count);
  const Buffer<float> left(on, count);
  const Buffer<float> right(on, count);
  const Queue queue(on, {.out_of_order = true, .profile = true});

  const Event angles = kernel("angles").enqueue(queue, count, x);
  const Event sines = kernel("sines").enqueue(queue.after(angles), count, left, x);
  const Event cosines = kernel("cosines").enqueue(queue.after(angles), count, right, x);
  const Event add = kernel("add").enqueue(queue.after(sines, cosines), count, left, right);
  const auto sums = queue.after(add).read(left);
  const auto largest_error = [sums] {
    float error = 0;
    for (const float sum : sums.get()) error = std::max(error, std::abs(sum - 1));
    return error;
  };
  const Future<float> check = queue.after(sums).call(largest_error, "check (host)");
  return {Timeline({angles, sines, cosines, add, sums, check}), check.get()};
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Runs a graph of commands and draws when each ran.");
  std::size_t count = 1 << 20;
  std::string trace;
  std::string selector;
  app.add_option("--items", count, "Elements in each buffer")->check(CLI::Range(1, 1 << 30));
  app.add_option("--trace", trace, "Also write a Chrome trace to this file");
  app.add_option("--device", selector, "cpu, gpu, an index, or part of a name");
  CLI11_PARSE(app, argc, argv);

  const clfold::Device on = selector.empty() ? clfold::device() : clfold::device(selector);
  run_graph(on, count);  // The first run includes compiling.
  const auto [timeline, error] = run_graph(on, count);
  std::printf("%s\n%slargest |sin^2 + cos^2 - 1|: %.1e\n", on.name().c_str(),
              timeline.to_text().c_str(), error);
  if (!trace.empty()) timeline.save_chrome_trace(trace);
} catch (const std::exception& error) {
  std::fprintf(stderr, "task_graph: %s\n", error.what());
  return 1;
}
