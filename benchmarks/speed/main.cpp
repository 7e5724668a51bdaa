// Runs the contests under Google Benchmark. scripts/benchmark turns the output into a table.
#include <benchmark/benchmark.h>
#include <clfold/core/clock.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <vector>

#include "clfold/runtime/builder.hpp"
#include "contest.hpp"

namespace speed {
namespace {

using clfold::detail::now;

class Side {
 public:
  /// The first run is not timed.
  explicit Side(std::function<double()> run) : run_(std::move(run)), result_(run_()) {}

  void take_turn() {
    // Lets the other side's worker threads stop spinning.
    std::this_thread::sleep_for(std::chrono::milliseconds(15));
    const double end = now() + 0.08;
    do {
      const double start = now();
      result_ = run_();
      seconds_.push_back(now() - start);
    } while (now() < end);
  }

  [[nodiscard]] double result() const { return result_; }

  double median() {
    std::sort(seconds_.begin(), seconds_.end());
    return seconds_[seconds_.size() / 2];
  }

 private:
  std::function<double()> run_;
  double result_;
  std::vector<double> seconds_;
};

/// With default settings the host stands in at first, until its loss is worth a build.
void run_until_built(const std::function<double()>& run, const clfold::Device& device) {
  constexpr double patience = 1.5;  // Seconds without a new program.
  if (!clfold::detail::environment("CLFOLD_PLACE").empty()) return;
  std::uint64_t programs = device.programs_built();
  for (double end = now() + patience; now() < end;) {
    run();
    clfold::detail::Builder::wait_until_idle();
    if (device.programs_built() != programs) end = now() + patience;
    programs = device.programs_built();
  }
}

void hold(benchmark::State& state, const Contest& contest) {
  const clfold::Device device = clfold::device(contest.device);
  const Rivals rivals = contest.prepare(device);
  Side ours(rivals.ours);
  run_until_built(rivals.ours, device);
  Side peer(rivals.peer);
  while (state.KeepRunning()) {
    const double start = now();
    for (int turn = 0; turn < 7 && now() < start + (turn < 3 ? 4 : 1); ++turn) {
      ours.take_turn();
      peer.take_turn();
    }
    state.SetIterationTime(ours.median());
  }
  state.SetLabel(device.name());
  state.counters = {{"peer_ms", peer.median() * 1e3},
                    {"ratio", peer.median() / ours.median()},
                    {"must", contest.must},
                    {"goal", contest.goal},
                    {"bytes", rivals.bytes}};
  if (std::isnan(rivals.exact)) return;
  state.counters["error"] = std::fabs(ours.result() / rivals.exact - 1);
  state.counters["peer_error"] = std::fabs(peer.result() / rivals.exact - 1);
}

std::vector<Contest>& entered() {
  static std::vector<Contest> contests;
  return contests;
}

}  // namespace

bool enter(const std::vector<Contest>& contests) {
  entered().insert(entered().end(), contests.begin(), contests.end());
  return true;
}

}  // namespace speed

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::vector<clfold::Device> all = clfold::devices();
  for (const speed::Contest& contest : speed::entered()) {
    const auto is_its_kind =
        contest.device == "gpu" ? &clfold::Device::is_gpu : &clfold::Device::is_cpu;
    if (std::none_of(all.begin(), all.end(), std::mem_fn(is_its_kind))) continue;
    const std::string name = contest.device + "/" + contest.work + "/" + contest.peer;
    benchmark::RegisterBenchmark(name.c_str(), speed::hold, contest)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
