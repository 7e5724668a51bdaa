// Times every common call beside a C++ peer, at a seeded size from each decade. Its own options:
//
//   --seed=1                  fixes the sizes and the data
//   --least=3 --greatest=7    the decades; decade 7 has the sizes from 10^7 to 10^8
//   --types=float             only this type
//   --alone                   leaves out the C++ peers, and so checks no result; for compare.py
//   --once                    instead makes each call once, on --size elements
#include <algorithm>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "../support/record.hpp"
#include "cells.hpp"

namespace speed {
namespace {

template <class T>
constexpr const char* type_name = std::is_same_v<T, float> ? "float" : "double";

template <class T>
bool has_type(const Arguments& arguments) {
  return std::ranges::count(arguments.choice("--types", {"float", "double"}), type_name<T>) > 0;
}

std::uint64_t seed_of(const Arguments& arguments) {
  return arguments.number<std::uint64_t>("--seed", 0, UINT64_MAX);
}

template <class T>
std::vector<Cell> cells_of(CellData<T>& data) {
  std::vector<Cell> cells;
  for (const auto make : {reduction_cells<T>, model_cells<T>, key_cells<T>, order_cells<T>}) {
    std::ranges::move(make(data), std::back_inserter(cells));
  }
  return cells;
}

bool sides_agree(const Cell& cell, const Digest& ours) {
  return digests_agree(ours, cell.peer.digest(), cell.tolerance);
}

template <class T>
void time_decade(const Arguments& arguments, unsigned decade) {
  if (!has_type<T>(arguments)) return;
  const bool is_alone = arguments.text("--alone") != "no";
  const std::uint64_t seed = seed_of(arguments);
  CellData<T> data(clfold::device(), clfold::Place::device, seed, seeded_size<T>(seed, decade));
  for (const Cell& cell : cells_of(data)) {
    compare({cell.call, counted_in<T>(data.size), is_alone ? "" : "OpenMP"}, cell.ours.run,
            is_alone ? Timed() : cell.peer.run, Threads::best,
            [&] { return sides_agree(cell, cell.ours.digest()); });
  }
}

/// Makes each call once, and leaves in `checks` what compares the results once the clock has
/// stopped.
template <class T>
void call_once(const Arguments& arguments, std::vector<std::function<bool()>>& checks) {
  if (!has_type<T>(arguments)) return;
  const auto size = arguments.number<std::size_t>("--size", 100, 1'000'000'000);
  const auto data = std::make_shared<CellData<T>>(clfold::device(), clfold::Options{}.place,
                                                  seed_of(arguments), size);
  for (const Cell& cell : cells_of(*data)) {
    cell.ours.run();
    checks.emplace_back([data, cell, ours = cell.ours.digest()] {
      cell.peer.run();
      return sides_agree(cell, ours);
    });
  }
}

/// From before the device is open, with default settings. Run it with empty caches.
void time_once(const Arguments& arguments) {
  std::vector<std::function<bool()>> checks;
  const double seconds = seconds_of([&] {
    call_once<float>(arguments, checks);
    call_once<double>(arguments, checks);
  });
  recording.section = "First calls";
  record({.work = "a new process makes " + counted(checks.size()) + " kinds of call",
          .must = clfold::device().is_gpu() ? 0.0 : 1.0},
         {seconds}, std::ranges::all_of(checks, [](const auto& check) { return check(); }));
}

void time_calls(const Arguments& arguments) {
  if (arguments.text("--once") != "no") {
    time_once(arguments);
    return;
  }
  const unsigned least = arguments.number("--least", 2U, 8U);
  for (unsigned decade = least; decade <= arguments.number("--greatest", least, 8U); ++decade) {
    time_decade<float>(arguments, decade);
    time_decade<double>(arguments, decade);
  }
}

}  // namespace
}  // namespace speed

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Every call", speed::time_calls,
                              {{"--seed", "1"},
                               {"--least", "3"},
                               {"--greatest", "7"},
                               {"--types", "all"},
                               {"--seconds", "0.12"},
                               {"--alone", "no"},
                               {"--once", "no"},
                               {"--size", "100000"}},
                              "automatic");
}
