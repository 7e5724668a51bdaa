// The loops that OpenMP peers are made of. With one thread, they start no parallel region.
#pragma once

#include <omp.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace speed {

inline std::size_t team_size() { return static_cast<std::size_t>(omp_get_max_threads()); }

/// One thread's run of elements.
struct Part {
  std::size_t first;
  std::size_t end;
  std::size_t thread;
};

/// Gives each thread a run that starts at a multiple of `grain`, by default on a cache line.
template <class Body>
void in_parts(std::size_t size, const Body& body, std::size_t grain = 16) {
  const std::size_t threads = team_size();
  if (threads == 1) return body(Part{0, size, 0});
  const std::size_t grains = (size + grain - 1) / grain;
  const auto edge = [=](std::size_t k) { return std::min(grains * k / threads * grain, size); };
#pragma omp parallel
  {
    const auto own = static_cast<std::size_t>(omp_get_thread_num());
    body(Part{edge(own), edge(own + 1), own});
  }
}

/// The sums of the `Count` values of `term(i)` over a part, which may also write element `i`.
template <class T, std::size_t Count, class Term>
std::array<double, Count> part_sums(Part part, Term term) {
  constexpr std::size_t width = 256 / sizeof(T);  // Enough vectors to hide an addition's latency.
  constexpr std::size_t block = 256 * width;      // Short enough to keep the digits of a float.
  std::array<double, Count> totals{};
  for (std::size_t i = part.first; i < part.end;) {
    const std::size_t end = std::min(i + block, part.end);
    std::array<std::array<T, width>, Count> lanes{};
    const auto add = [&](std::size_t count) {
      for (std::size_t lane = 0; lane < count; ++lane) {
        const std::array<T, Count> values = term(i + lane);
        for (std::size_t k = 0; k < Count; ++k) lanes[k][lane] += values[k];
      }
      i += count;
    };
    while (i + width <= end) add(width);
    add(end - i);
    for (std::size_t k = 0; k < Count; ++k) {
      T sum = 0;
      for (const T value : lanes[k]) sum += value;
      totals[k] += sum;
    }
  }
  return totals;
}

/// The same over all elements, on all threads.
template <class T, std::size_t Count = 1, class Term>
std::array<double, Count> parallel_sums(std::size_t size, Term term) {
  const std::size_t threads = team_size();
  if (threads == 1) return part_sums<T, Count>({0, size, 0}, term);
  std::vector<std::array<double, Count>> parts(threads);
  in_parts(size, [&](Part part) { parts[part.thread] = part_sums<T, Count>(part, term); });
  std::array<double, Count> totals{};
  for (const auto& part : parts) {
    for (std::size_t k = 0; k < Count; ++k) totals[k] += part[k];
  }
  return totals;
}

}  // namespace speed
