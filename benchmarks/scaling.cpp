// Measures how a job scales over devices. Usage: scaling [SECONDS], the length of a job (1.5).
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <clfold/core/clock.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace clfold;

namespace {

struct Timing {
  double seconds = 0;
  double sum = 0;
  Report report{};
};

Timing time_pi(const Target& target, double steps) {
  Timing timing;
  const double start = detail::now();
  timing.sum = Sum<double>{target, {.report = &timing.report}}(
      midpoints(0.0, 1.0, static_cast<std::uint64_t>(steps)),
      [](auto x) { return 4 / (1 + (x * x)); });
  timing.seconds = detail::now() - start;
  return timing;
}

/// The steps that take `device` about `seconds`. Also builds its program.
double steps_for(const Device& device, double seconds) {
  time_pi(device, 1e6);
  for (double steps = 1e7;; steps *= 4) {
    const double taken = std::min(time_pi(device, steps).seconds, time_pi(device, steps).seconds);
    if (taken > seconds / 30) return steps * seconds / taken;
  }
}

/// Prints the medians of three runs on the first device and on both. Returns whether the bits
/// agree.
bool compare(const char* title, const std::vector<Device>& pair, double seconds) {
  const double steps = steps_for(pair[0], seconds);
  const double second_steps = steps_for(pair[1], seconds);
  std::array<Timing, 3> alone;
  std::array<Timing, 3> both;
  for (std::size_t i = 0; i < alone.size(); ++i) {
    both[i] = time_pi(pair, steps);
    // Lets a launch that the call did not wait for end before the next timing.
    time_pi(pair[1], 1);
    alone[i] = time_pi(pair[0], steps);
  }
  std::ranges::sort(alone, {}, &Timing::seconds);
  std::ranges::sort(both, {}, &Timing::seconds);
  std::printf("%s, %.3g steps; the first is %.1f times as fast as the second\n", title, steps,
              steps / second_steps);
  std::printf("  first alone %.3f s, both %.3f s: time ratio %.3f, speed-up %.3f\n",
              alone[1].seconds, both[1].seconds, both[1].seconds / alone[1].seconds,
              alone[1].seconds / both[1].seconds);
  for (const Share& share : both[1].report.shares) {
    std::printf("  %5.1f%% from %.3f s to %.3f s on %u units of %s\n",
                100 * static_cast<double>(share.elements) / steps, share.start, share.end,
                share.device.info().compute_units, share.device.name().c_str());
  }
  return alone[1].sum == both[1].sum;
}

}  // namespace

int main(int argc, char** argv) try {
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 1.5;

  if (!(seconds > 0)) throw InvalidArgument("usage: scaling [SECONDS]");

  const Device cpu = device("cpu");
  // PoCL gives each sub-device threads of its own. POCL_AFFINITY=1 also pins them to cores.
  bool same = compare("two halves of the CPU", cpu.split(2), seconds);
  if (device().is_gpu()) {
    same = compare("a GPU beside the CPU", {device(), cpu}, seconds) && same;
  } else {
    std::printf("no GPU to put beside the CPU\n");
  }
  std::printf("the bits %s\n", same ? "agree" : "DIFFER");
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
