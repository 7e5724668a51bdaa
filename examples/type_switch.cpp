// The same source under each type, width and kind of summation: only the type and the kind change
// the answer.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

template <class T>
constexpr const char* name_of = sizeof(T) == 4 ? "float" : "double";

/// Prints the rest of a row. The first run builds the program, and is not timed.
template <class Compute>
void print_result(double exact, const Compute& compute) {
  double result = compute();
  const double seconds = example::seconds_of([&] { result = compute(); });
  std::printf("%22.15g %10.1e %10.3f\n", result, std::abs(result - exact), 1e3 * seconds);
}

template <class T, int N = 1>
void print_pi(const Device& device, std::uint64_t steps) {
  std::printf("%-7s %-12d", name_of<T>, N);
  print_result(std::numbers::pi, [&] {
    const auto f = [](auto x) { return 4 / (1 + x * x); };
    return Sum<T, N>{device}(midpoints(0.0, 1.0, steps), f) / static_cast<T>(steps);
  });
  if constexpr (N < 32) print_pi<T, 2 * N>(device, steps);
}

/// Floats of up to 2^64, each with its negative, and a 1 that is all of their sum.
std::vector<float> cancelling_terms() {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same table on every run.
  std::vector<float> terms{1};
  while (terms.size() < 1'000'000) {
    const auto fraction = static_cast<float>(random() >> 8U) * 0x1p-24F;
    const float term = std::ldexp(fraction, static_cast<int>(random() % 65));
    terms.insert(terms.end(), {term, -term});
  }
  std::shuffle(terms.begin(), terms.end(), random);
  return terms;
}

template <class T>
void print_sums(const Device& device, const std::vector<float>& terms) {
  const Buffer<float> buffer{device, terms};
  const auto row = [](const char* kind, const auto& compute) {
    std::printf("%-7s %-12s", name_of<T>, kind);
    print_result(1, compute);
  };
  row("serial loop", [&] { return std::accumulate(terms.begin(), terms.end(), T{0}); });
  row("pairwise", [&] { return Sum<T>{device}(buffer); });
  row("compensated", [&] { return CompensatedSum<T>{device}(buffer); });
  row("exact", [&] { return ExactSum<T>{device}(buffer); });
}

/// A map sees the narrow types as float, so only the rounding of the stored elements differs.
void print_storage(const Device& device) {
  const auto points = midpoints(0.0, 1.0, 4'000'000);
  const auto row = [&](const char* stored, const auto& buffer) {
    std::printf("%-7s %-12s", "float", stored);
    print_result(std::numbers::pi, [&] { return Sum<float>{device}(buffer) / 4e6F; });
  };
  const auto f = [](auto x) { return 4 / (1 + x * x); };
  row("float", Transform<float>{device}(points, f));
  row("Half", Transform<Half>{device}(points, f));
  row("BFloat16", Transform<BFloat16>{device}(points, f));
}

/// On the same paths, the types differ by rounding alone. On their own, they differ by chance.
void print_calls(const Device& device) {
  const auto call = [](auto& rng) { return max(100 * exp(0.03 + 0.2 * rng.normal()) - 100, 0); };
  const auto paths = samples(1'000'000, Philox{1});
  const double in_double = MonteCarlo<double>{device}(paths, call).mean;
  const auto row = [&](const char* drawn, const auto& source) {
    std::printf("%-7s %-12s", "float", drawn);
    print_result(in_double, [&] { return MonteCarlo<float>{device}(source, call).mean; });
  };
  row("float", paths);
  row("double", draw_as<double>(paths));
}

void print_tables(const Device& device, std::uint64_t steps) {
  const auto print_heading = [](const char* second) {
    std::printf("%-7s %-12s%22s %10s %10s\n", "type", second, "result", "error", "time, ms");
  };
  std::printf("Pi in %llu steps on %s\n", static_cast<unsigned long long>(steps),
              device.name().c_str());
  print_heading("width");
  print_pi<float>(device, steps);
  if (device.has_fp64()) print_pi<double>(device, steps);

  std::printf("\nPi from four million stored terms\n");
  print_heading("stored as");
  print_storage(device);

  const std::vector<float> terms = cancelling_terms();
  std::printf("\nA million terms of up to 2^64 that add up to 1\n");
  print_heading("summation");
  print_sums<float>(device, terms);
  if (device.has_fp64()) print_sums<double>(device, terms);
  if (!device.has_fp64()) return;

  std::printf("\nA call on a million paths, beside the same in double\n");
  print_heading("drawn in");
  print_calls(device);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Compares error and time over types, widths and kinds of summation."};
  std::string name;
  std::uint64_t steps = 100'000'000;
  example::add_count(app, "--steps", steps, "Points of the grid for pi");
  app.add_option("--device", name, "cpu, gpu, an index or part of a name");
  return example::run(app, argc, argv, [&] {
    print_tables(name.empty() ? device() : device(name), steps);
    return 0;
  });
}
