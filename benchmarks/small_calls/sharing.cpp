// Conjugate gradients when the cores are shared, and what the process uses once its calls have
// ended.
#include <omp.h>

#include <atomic>
#include <bit>
#include <ctime>
#include <future>
#include <thread>
#include <vector>

#include "../support/record.hpp"
#include "sections.hpp"
#include "solver.hpp"

namespace speed {
namespace {

/// Solves until a deadline, and keeps any exception, which must not leave a thread.
using Caller = std::packaged_task<int(double deadline)>;
/// Runs all callers at once, for that many seconds.
using Arrangement = void (*)(std::vector<Caller>& callers, double seconds);

void alone(std::vector<Caller>& callers, double seconds) { callers[0](wall_seconds() + seconds); }

void on_threads(std::vector<Caller>& callers, double seconds) {
  const double deadline = wall_seconds() + seconds;
  std::vector<std::jthread> threads;
  threads.reserve(callers.size());
  for (Caller& caller : callers) threads.emplace_back(std::ref(caller), deadline);
}

/// A thread that has no caller waits at the loop's end, where it spins for a while.
void in_openmp(std::vector<Caller>& callers, double seconds) {
  const double deadline = wall_seconds() + seconds;
#pragma omp parallel for schedule(static, 1)
  for (Caller& caller : callers) caller(deadline);
}

void beside_busy_thread(std::vector<Caller>& callers, double seconds) {
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  alone(callers, seconds);
}

struct Throughput {
  double step_seconds;  ///< The wall time over the steps of all callers.
  bool has_equal_bits;
};

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  const auto bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

/// Each caller has data of its own, and every solve is compared with one that was made alone.
Throughput measure(std::size_t unknowns, Arrangement arrangement, int count) {
  PoissonSolver reference(clfold::device(), unknowns);
  const double residual = reference.solve();
  std::atomic<bool> has_equal_bits = true;
  std::vector<PoissonSolver> solvers;
  solvers.reserve(static_cast<std::size_t>(count));
  std::vector<Caller> callers;
  for (int i = 0; i < count; ++i) {
    PoissonSolver& solver = solvers.emplace_back(clfold::device(), unknowns);
    solver.solve();  // Touches its memory.
    callers.emplace_back([&has_equal_bits, &solver, residual](double deadline) {
      for (int solves = 1;; ++solves) {
        if (solver.solve() != residual) has_equal_bits = false;
        if (wall_seconds() >= deadline) return solves;
      }
    });
  }
  let_threads_sleep();
  const double start = wall_seconds();
  arrangement(callers, recording.seconds);
  const double seconds = wall_seconds() - start;
  int solves = 0;
  for (Caller& caller : callers) solves += caller.get_future().get();
  for (const PoissonSolver& solver : solvers) {
    if (!same_bits(solver.solution(), reference.solution())) has_equal_bits = false;
  }
  return {seconds / (solves * PoissonGrid::steps), has_equal_bits};
}

}  // namespace

void time_sharing() {
  const int cores = omp_get_max_threads();
  for (const std::size_t unknowns : {100'000U, 1'000'000U}) {
    const auto row = [&](const std::string& way, Arrangement arrangement, int count) {
      const std::string work = "a step of conjugate gradients, " + way;
      if (!is_chosen(work) || recording.warming != 0) return;
      const Throughput lone = measure(unknowns, alone, 1);
      const Throughput shared = measure(unknowns, arrangement, count);
      record({work, counted(unknowns) + " unknowns", "a lone caller"},
             {shared.step_seconds, lone.step_seconds},
             lone.has_equal_bits && shared.has_equal_bits);
    };
    row("a caller on each core", on_threads, cores);
    row("from each thread of an OpenMP region", in_openmp, cores);
    row("from one thread of an OpenMP region", in_openmp, 1);
    row("beside a busy thread", beside_busy_thread, 1);
  }
}

void time_idling() {
  const std::string work = "processor time in an idle second after calls";
  if (!is_chosen(work)) return;
  PoissonSolver solver(clfold::device(), 100'000);
  solver.solve();
  let_threads_sleep();  // OpenMP's, whose spinning would count.
  solver.solve();
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  record({work}, {static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC});
}

}  // namespace speed
