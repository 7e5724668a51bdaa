// Times calls that last microseconds: beside OpenMP, on shared cores, and on the host alone. A
// ratio is the peer's time over ours, which under sharing is the total throughput over a lone
// caller's. The exit status is 1 if a result is wrong.
//
//   --rows=vectors,solver,sharing,idling,host    only these groups
//   --seed=1                                     fixes the sizes and the data
//   --device=cpu                                 a selector
//   --seconds=0.5                                the time that is sampled for each row
//   --most=10000000                              the greatest size
#include <omp.h>

#include <cstdio>
#include <exception>
#include <map>

#include "../support/arguments.hpp"
#include "sections.hpp"

int main(int argc, char** argv) try {
  const speed::Arguments arguments({argv + 1, argv + argc}, {{"--rows", "all"},
                                                             {"--seed", "1"},
                                                             {"--device", "cpu"},
                                                             {"--seconds", "0.5"},
                                                             {"--most", "10000000"}});
  const speed::SmallCallSettings settings{
      .device = clfold::device(arguments.text("--device")),
      .seed = arguments.number<std::uint64_t>("--seed", 0, UINT64_MAX),
      .seconds = arguments.number("--seconds", 0.0, 3600.0),
      .most_size = arguments.number<std::size_t>("--most", 1000, 10'000'000)};
  const std::map<std::string, bool (*)(const speed::SmallCallSettings&)> sections{
      {"vectors", speed::time_vectors},
      {"solver", speed::time_solver},
      {"sharing", speed::time_sharing},
      {"host", speed::time_host},
      {"idling", speed::time_idling}};
  const auto chosen =
      arguments.choice("--rows", {"vectors", "solver", "sharing", "host", "idling"});
  std::printf("%s, beside up to %d OpenMP threads\n", settings.device.name().c_str(),
              omp_get_max_threads());
  std::printf("%-52s %10s  %-18s %10s %7s\n", "work", "us", "peer", "us", "ratio");
  bool is_right = true;
  for (const std::string& name : chosen) is_right &= sections.at(name)(settings);
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
