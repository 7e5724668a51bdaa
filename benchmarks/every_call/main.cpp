// Times every common call beside a C++ peer, at a seeded size from each decade, and writes CSV for
// compare.py. The exit status is 1 if the two sides of a cell disagree.
//
//   --seed=1                  fixes the sizes and the data
//   --least=3 --greatest=7    the decades; decade 7 has the sizes from 10^7 to 10^8
//   --calls=sum,sort          only these calls
//   --types=float             only this type
//   --device=gpu              a selector; the peers are always on the CPU
//   --seconds=0.12            the time that is sampled in each cell
//   --alone                   leaves out the C++ peers, and so checks no result
//   --once                    instead makes each call once with default settings, on --size
//   elements
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <iterator>
#include <string>
#include <vector>

#include "../support/arguments.hpp"
#include "../support/timing.hpp"
#include "cells.hpp"

namespace speed {
namespace {

template <class T>
constexpr const char* type_name = std::is_same_v<T, float> ? "float" : "double";

template <class T>
bool is_chosen(const Arguments& arguments) {
  return std::ranges::count(arguments.choice("--types", {"float", "double"}), type_name<T>) > 0;
}

std::uint64_t seed_of(const Arguments& arguments) {
  return arguments.number<std::uint64_t>("--seed", 0, UINT64_MAX);
}

template <class T>
std::vector<Cell> chosen_cells(CellData<T>& data, const Arguments& arguments) {
  std::vector<Cell> cells;
  for (const auto make : {reduction_cells<T>, model_cells<T>, key_cells<T>, order_cells<T>}) {
    std::ranges::move(make(data), std::back_inserter(cells));
  }
  std::vector<std::string> names;
  std::ranges::transform(cells, std::back_inserter(names), &Cell::call);
  names = arguments.choice("--calls", names);
  std::erase_if(cells, [&](const Cell& cell) { return std::ranges::count(names, cell.call) == 0; });
  return cells;
}

bool agrees(const Cell& cell, const Digest& ours, const char* type, std::size_t size) {
  if (digests_agree(ours, cell.peer.digest(), cell.tolerance)) return true;
  std::fprintf(stderr, "DISAGREE: %s of %zu in %s\n", cell.call.c_str(), size, type);
  return false;
}

Medians time_alone(const Timed& ours, double seconds) {
  ours();
  std::vector<double> times;
  while (times.size() < 3) sample_times(ours, seconds, times);
  return {median_time(times), std::nan(""), 0};
}

template <class T>
bool time_decade(const clfold::Device& device, const Arguments& arguments, unsigned decade) {
  if (!is_chosen<T>(arguments)) return true;
  const double seconds = arguments.number("--seconds", 0.0, 3600.0);
  const std::uint64_t seed = seed_of(arguments);
  CellData<T> data(device, clfold::Place::device, seed, seeded_size<T>(seed, decade));
  bool all_agree = true;
  for (const Cell& cell : chosen_cells(data, arguments)) {
    const bool is_alone = arguments.text("--alone") != "no";
    const Medians times = is_alone ? time_alone(cell.ours.run, seconds)
                                   : time_beside_openmp(cell.ours.run, cell.peer.run, seconds);
    if (!is_alone) all_agree &= agrees(cell, cell.ours.digest(), type_name<T>, data.size);
    std::printf("%s,%s,%zu,%.4e,%.4e,%d,%s\n", cell.call.c_str(), type_name<T>, data.size,
                times.ours, times.peer, times.peer_threads, device.is_gpu() ? "gpu" : "cpu");
    std::fflush(stdout);
  }
  return all_agree;
}

bool time_table(const clfold::Device& device, const Arguments& arguments) {
  const unsigned least = arguments.number("--least", 2U, 8U);
  const unsigned greatest = arguments.number("--greatest", least, 8U);
  std::fprintf(stderr, "%s, beside up to %d OpenMP threads\n", device.name().c_str(),
               omp_get_max_threads());
  std::puts("call,type,size,our_seconds,peer_seconds,peer_threads,device");
  bool all_agree = true;
  for (unsigned decade = least; decade <= greatest; ++decade) {
    all_agree &= time_decade<float>(device, arguments, decade);
    all_agree &= time_decade<double>(device, arguments, decade);
  }
  return all_agree;
}

/// Makes each call once, and leaves in `checks` what compares the results once the clock has
/// stopped.
template <class T>
void call_once(const clfold::Device& device, const Arguments& arguments, double start,
               std::vector<std::function<bool()>>& checks) {
  if (!is_chosen<T>(arguments)) return;
  const auto print = [&](const std::string& step, double began) {
    const double now = wall_seconds();
    std::printf("%-12s %-7s %10.2f %12.2f %9zu\n", step.c_str(), type_name<T>, (now - began) * 1e3,
                (now - start) * 1e3, static_cast<std::size_t>(device.programs_built()));
  };
  const auto size = arguments.number<std::size_t>("--size", 100, 1'000'000'000);
  double began = wall_seconds();
  const auto data =
      std::make_shared<CellData<T>>(device, clfold::Options{}.place, seed_of(arguments), size);
  const std::vector<Cell> cells = chosen_cells(*data, arguments);
  print("(the data)", began);
  for (const Cell& cell : cells) {
    began = wall_seconds();
    cell.ours.run();
    print(cell.call, began);
    checks.emplace_back([data, cell, ours = cell.ours.digest()] {
      cell.peer.run();
      return agrees(cell, ours, type_name<T>, data->size);
    });
  }
}

bool time_once(const clfold::Device& device, const Arguments& arguments, double start) {
  std::printf("%s, open after %.2f ms\n", device.name().c_str(), (wall_seconds() - start) * 1e3);
  std::printf("%-12s %-7s %10s %12s %9s\n", "call", "type", "ms", "ms in all", "programs");
  std::vector<std::function<bool()>> checks;
  call_once<float>(device, arguments, start, checks);
  call_once<double>(device, arguments, start, checks);
  std::printf("total: %.3f s for %zu calls; %zu programs built, of which %zu came from the cache\n",
              wall_seconds() - start, checks.size(),
              static_cast<std::size_t>(device.programs_built()),
              static_cast<std::size_t>(device.programs_loaded()));
  return std::ranges::count_if(checks, [](const auto& check) { return !check(); }) == 0;
}

}  // namespace
}  // namespace speed

int main(int argc, char** argv) try {
  const double start = speed::wall_seconds();
  const speed::Arguments arguments({argv + 1, argv + argc}, {{"--seed", "1"},
                                                             {"--least", "3"},
                                                             {"--greatest", "7"},
                                                             {"--calls", "all"},
                                                             {"--types", "all"},
                                                             {"--device", ""},
                                                             {"--seconds", "0.12"},
                                                             {"--alone", "no"},
                                                             {"--once", "no"},
                                                             {"--size", "100000"}});
  const std::string& selector = arguments.text("--device");
  const clfold::Device device = selector.empty() ? clfold::device() : clfold::device(selector);
  const bool all_agree = arguments.text("--once") == "no"
                             ? speed::time_table(device, arguments)
                             : speed::time_once(device, arguments, start);
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
