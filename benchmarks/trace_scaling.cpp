// Whether ten times the input takes ten times as long to turn into a program. Nothing is built.
#include <algorithm>
#include <chrono>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <string>

using namespace clfold;

namespace {

template <class Work>
double shortest_milliseconds(const Work& work) {
  using Clock = std::chrono::steady_clock;
  Clock::duration least = Clock::duration::max();
  for (int round = 0; round < 7; ++round) {
    const auto start = Clock::now();
    work();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double, std::milli>(least).count();
}

/// `map_of(steps)` gives a map.
template <class MapOf>
void measure(const char* name, int steps, const MapOf& map_of) {
  const auto time = [&](int count) {
    const auto map = map_of(count);
    return shortest_milliseconds([&] { return Sum<float, 16>{}.program(midpoints(0, 1, 8), map); });
  };
  const double small = time(steps);
  const double large = time(10 * steps);
  std::printf("%-24s %7d %10.2f %14.2f %7.1f\n", name, steps, small, large, large / small);
}

/// Makes maps that apply `step` so many times.
template <class Step>
auto chain(Step step) {
  return [=](int count) {
    return [=](auto x) {
      for (int i = 0; i < count; ++i) x = step(x);
      return x;
    };
  };
}

}  // namespace

int main() try {
  std::printf("%-24s %7s %10s %14s %7s\n", "each step", "steps", "ms", "ms, 10 times", "ratio");
  measure("arithmetic", 4000, chain([](auto x) { return x * x + x; }));
  measure("a captured number", 4000, chain([](auto x) { return x + 1; }));
  measure("a select", 2000, chain([](auto x) { return select(x < x * x, -x, x); }));
  measure("a math function", 2000, chain([](auto x) { return exp(log(x)); }));
  measure("a loop", 1000,
          chain([](auto x) { return loop(3, x, [](auto /*step*/, auto y) { return y * y; }); }));
  measure("a term of OpenCL text", 1000, [](int count) {
    std::string text = "x";
    for (int i = 0; i < count; ++i) text += " + exp(x)";
    return opencl(text);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "trace_scaling: %s\n", error.what());
  return 1;
}
