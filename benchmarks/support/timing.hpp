// Times the library and an OpenMP peer in turns, so that both meet the same load on the machine.
#pragma once

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <thread>
#include <vector>

namespace speed {

using Timed = std::function<void()>;

inline double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// GNU OpenMP's idle threads spin 300,000 times before they sleep, which takes up to 20 ms.
inline void let_threads_sleep() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

/// Appends the times of calls for about `seconds`, and at least one.
inline void sample_times(const Timed& call, double seconds, std::vector<double>& times) {
  constexpr double least_batch_seconds = 3e-6;  // A hundred readings of the clock.
  const double end = wall_seconds() + seconds;
  for (int batch = 1;;) {
    const double start = wall_seconds();
    for (int i = 0; i < batch; ++i) call();
    const double stop = wall_seconds();
    times.push_back((stop - start) / batch);
    if (stop >= end) return;
    if (stop - start < least_batch_seconds) batch *= 2;
  }
}

inline double seconds_of(const Timed& call) {
  const double start = wall_seconds();
  call();
  return wall_seconds() - start;
}

inline double median_time(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

struct Medians {
  double ours = 0;
  double peer = 0;
};

/// `call` must have run before.
inline double time_alone(const Timed& call, double seconds) {
  std::vector<double> times;
  while (times.size() < 3) sample_times(call, seconds, times);
  return median_time(times);
}

/// Shares `seconds` between the two sides. Each must have run before.
inline Medians take_turns(const Timed& ours, const Timed& peer, double seconds) {
  constexpr int turns = 3;
  constexpr double long_turn_seconds = 1.5;  // One such turn is enough.
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int turn = 0; turn < turns; ++turn) {
    let_threads_sleep();
    sample_times(ours, seconds / (2 * turns), our_times);
    let_threads_sleep();
    sample_times(peer, seconds / (2 * turns), peer_times);
    if (turn == 0 && our_times[0] + peer_times[0] > long_turn_seconds) break;
  }
  return {median_time(our_times), median_time(peer_times)};
}

/// Of all OpenMP threads, a quarter of them and so on down to one, the quickest count for `peer`.
inline int best_threads(const Timed& peer) {
  constexpr double trial_seconds = 4e-3;
  const int all = omp_get_max_threads();
  int best = all;
  double least = std::numeric_limits<double>::max();
  peer();  // Touches the outputs.
  for (int threads = all;; threads = std::max(threads / 4, 1)) {
    omp_set_num_threads(threads);
    std::vector<double> times;
    sample_times(peer, trial_seconds, times);
    const double time = median_time(times);
    if (time < least) {
      least = time;
      best = threads;
    }
    // A long call that fewer threads have slowed will not gain from fewer still.
    if (threads == 1 || (best != threads && time > trial_seconds)) break;
  }
  omp_set_num_threads(all);
  return best;
}

/// `ours` must have run before. The peer gets its best threads.
inline Medians time_beside_openmp(const Timed& ours, const Timed& peer, double seconds) {
  const int all = omp_get_max_threads();
  let_threads_sleep();
  omp_set_num_threads(best_threads(peer));
  const Medians medians = take_turns(ours, peer, seconds);
  omp_set_num_threads(all);
  return medians;
}

}  // namespace speed
