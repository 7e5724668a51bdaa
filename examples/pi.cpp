// Computes pi as the integral of 4 / (1 + x^2) over [0, 1], by the midpoint rule.
#include <algorithm>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <string>
#include <utility>

#include "support/example.hpp"

namespace {

constexpr auto quarter_circle = [](auto x) { return 4 / (1 + x * x); };

struct Settings : example::Flags {
  using Flags::Flags;

  std::string type = "double";
  int width = clfold::auto_width;
  std::uint64_t steps = 1'000'000'000;
  std::uint64_t work_items = 0;
  bool show_source = false;
};

/// The seconds that a plain loop takes for each step.
template <class T>
double serial_seconds_per_step(std::uint64_t steps) {
  const auto timed = static_cast<std::int32_t>(std::min<std::uint64_t>(steps, 20'000'000));
  [[maybe_unused]] static volatile T result = 0;
  const double seconds = example::seconds_of([&] {
    const T step = 1 / static_cast<T>(timed);
    T sum = 0;
    for (std::int32_t i = 0; i < timed; ++i)
      sum += quarter_circle((static_cast<T>(i) + T{0.5}) * step);
    result = sum;
  });
  return seconds / timed;
}

template <class T, int N>
T pi_from(std::uint64_t steps, const clfold::Target& target, const clfold::Options& options) {
  const clfold::Reduce<T, N> reduce{target, options};
  return reduce(clfold::midpoints(0.0, 1.0, steps), quarter_circle) / static_cast<T>(steps);
}

template <class T, int N>
clfold::ProgramText program_for(const clfold::Target& target) {
  return clfold::Reduce<T, N>{target}.program(clfold::midpoints(0.0, 1.0, 1), quarter_circle);
}

/// The width is a template argument, so the flag chooses among instances.
template <class T, int N = 32>
auto instances_for(int width) {
  if constexpr (N != clfold::auto_width) {
    if (width != N) return instances_for<T, N / 2>(width);
  }
  return std::pair{&pi_from<T, N>, &program_for<T, N>};
}

template <class T>
int compute(const Settings& settings) {
  const auto instances = instances_for<T>(settings.width);
  const clfold::Target target = settings.target();
  if (settings.show_source) {
    const clfold::ProgramText program = instances.second(target);
    std::printf("// Options: %s\n%s\n", program.options.c_str(), program.source.c_str());
  }

  example::Session session;
  clfold::Options options = session.options({settings.checkpoint, settings.interval});
  options.launch.work_items = settings.work_items;
  // The host would otherwise start on the work while the program is built, and mix the two times.
  options.place = clfold::Place::device;
  // A call with one step builds the same program, and tests the device for the report.
  clfold::Options first = options;
  first.progress = {};
  first.checkpoint = {};
  const double build_seconds = example::seconds_of([&] { instances.first(1, target, first); });
  double pi = 0;
  const double run_seconds =
      example::seconds_of([&] { pi = instances.first(settings.steps, target, options); });

  std::printf("pi         %.12f\n", pi);
  std::printf("bits       %a\n", pi);
  std::printf("error      %.2e\n", pi - std::numbers::pi);
  std::printf("build time %.3f s\n", build_seconds);
  std::printf("run time   %.3f s\n", run_seconds);
  if (const std::uint64_t computed = settings.steps - session.report().resumed; computed != 0) {
    const double serial = serial_seconds_per_step<T>(computed) * static_cast<double>(computed);
    std::printf("speed-up   %.1f over a serial loop (timed on up to 2e7 steps)\n",
                serial / run_seconds);
  }
  session.print_report();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Computes pi by the midpoint rule. Width and devices never change the bits."};
  Settings settings{app};
  app.add_option("--type", settings.type, "The type that accumulates")
      ->check(CLI::IsMember({"float", "double"}))
      ->capture_default_str();
  app.add_option("--width", settings.width, "Lanes in a vector; the default suits the device")
      ->check(CLI::IsMember({1, 2, 4, 8, 16, 32}));
  example::add_count(app, "--steps", settings.steps, "Points of the grid");
  example::add_count(app, "--work-items", settings.work_items, "The most work-items in a launch");
  app.add_flag("--show-source", settings.show_source, "Print the generated OpenCL C first");
  return example::run(app, argc, argv, [&] {
    return settings.type == "float" ? compute<float>(settings) : compute<double>(settings);
  });
}
