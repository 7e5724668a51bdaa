// Measures how a job scales over devices. --seconds is the length of a job.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <vector>

#include "support/record.hpp"

using namespace clfold;

namespace {

struct Timing {
  double seconds = 0;
  double sum = 0;
};

Timing time_pi(const Target& target, double steps) {
  Timing timing;
  const double start = speed::wall_seconds();
  timing.sum = Sum<double>{target}(midpoints(0.0, 1.0, static_cast<std::uint64_t>(steps)),
                                   [](auto x) { return 4 / (1 + (x * x)); });
  timing.seconds = speed::wall_seconds() - start;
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

/// The medians of three runs on both devices and on the first.
void compare(const speed::Label& label, const std::vector<Device>& pair) {
  if (!speed::is_chosen(label.work)) return;
  const double steps = steps_for(pair[0], speed::recording.seconds);
  time_pi(pair[1], 1e6);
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
  speed::record(label, {both[1].seconds, alone[1].seconds}, alone[1].sum == both[1].sum);
}

void time_pairs(const speed::Arguments& /*arguments*/) {
  const Device cpu = device("cpu");
  if (device().is_gpu()) {
    compare({"pi on the GPU and the far slower CPU", "", "the GPU alone", 1 / 1.1},
            {device(), cpu});
  } else {
    // PoCL gives each sub-device threads of its own. POCL_AFFINITY=1 also pins them to cores.
    compare({"pi on two halves of the CPU", "", "one half", 1.8}, cpu.split(2));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Devices and memory", time_pairs, {{"--seconds", "1.5"}});
}
