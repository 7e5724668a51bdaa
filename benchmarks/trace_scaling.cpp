// Whether ten times the input takes ten times as long to turn into a program. Nothing is built.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <ctime>
#include <limits>
#include <string>

#include "support/record.hpp"

using namespace clfold;

namespace {

/// In processor time, which other programs disturb less than they do the clock.
template <class Work>
double shortest_seconds(const Work& work) {
  std::clock_t least = std::numeric_limits<std::clock_t>::max();
  for (int round = 0; round < 7 && (round == 0 || least < CLOCKS_PER_SEC / 2); ++round) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, std::clock() - start);
  }
  return static_cast<double>(least) / CLOCKS_PER_SEC;
}

/// `map_of(steps)` gives a map.
template <class MapOf>
void measure(const char* name, int steps, const MapOf& map_of) {
  const std::string work =
      "tracing " + speed::counted(10 * static_cast<std::size_t>(steps)) + " " + name;
  if (!speed::is_chosen(work)) return;
  const auto time = [&](int count) {
    const auto map = map_of(count);
    return shortest_seconds([&] { return Sum<float, 16>{}.program(midpoints(0, 1, 8), map); });
  };
  speed::record({work, "", "ten maps of a tenth"}, {time(10 * steps), 10 * time(steps)});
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

void time_traces(const speed::Arguments& /*arguments*/) {
  measure("multiply-adds", 4000, chain([](auto x) { return x * x + x; }));
  measure("captured numbers", 4000, chain([](auto x) { return x + 1; }));
  measure("selects", 2000, chain([](auto x) { return select(x < x * x, -x, x); }));
  measure("math functions", 2000, chain([](auto x) { return exp(log(x)); }));
  measure("loops", 1000,
          chain([](auto x) { return loop(3, x, [](auto /*step*/, auto y) { return y * y; }); }));
  measure("terms of OpenCL text", 1000, [](int count) {
    std::string text = "x";
    for (int i = 0; i < count; ++i) text += " + exp(x)";
    return opencl(text);
  });
}

}  // namespace

int main(int argc, char** argv) { return speed::run_benchmark(argc, argv, "Tracing", time_traces); }
