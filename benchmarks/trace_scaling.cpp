// Whether ten times the input takes ten times as long to turn into a program. Nothing is built.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <ctime>
#include <limits>
#include <string>

using namespace clfold;

namespace {

/// In processor time, which other programs disturb less than they do the clock.
template <class Work>
double shortest_milliseconds(const Work& work) {
  std::clock_t least = std::numeric_limits<std::clock_t>::max();
  for (int round = 0; round < 7; ++round) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, std::clock() - start);
  }
  return 1000.0 * static_cast<double>(least) / CLOCKS_PER_SEC;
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
