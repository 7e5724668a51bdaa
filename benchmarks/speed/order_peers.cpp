// Scans, filters, sorts and selections with OpenMP, TBB, IPS4o and Highway.
#include "order_peers.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <omp.h>

#include <algorithm>
#include <execution>
#include <ips4o/ips4o.hpp>
#include <memory>
#include <numeric>

namespace speed::cpu {
namespace {

/// A run of `work(in, out, size)`.
template <class Work>
Run with_output(const std::vector<float>& values, Work work) {
  return [&values, work, out = std::make_shared<std::vector<float>>(values.size() + 64)] {
    return static_cast<double>(work(values.data(), out->data(), values.size()));
  };
}

template <class Work>
Run on_copy(const std::vector<float>& values, Work work) {
  return with_output(values, [work](const float* in, float* out, std::size_t size) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < size; ++i) out[i] = in[i];
    work(out, size);
    return out[size / 2];
  });
}

/// Each thread sums up a run of elements, and then finishes it from the sum of the earlier runs.
template <class Total, class SumUp, class Finish>
void in_two_passes(std::size_t size, SumUp sum_up, Finish finish) {
  const auto threads = static_cast<std::size_t>(omp_get_max_threads());
  std::vector<Total> totals(threads);
#pragma omp parallel
  {
    const auto own = static_cast<std::size_t>(omp_get_thread_num());
    const std::size_t first = size * own / threads;
    const std::size_t end = size * (own + 1) / threads;
    totals[own] = sum_up(first, end);
#pragma omp barrier
    finish(first, end, std::accumulate(totals.data(), totals.data() + own, Total{}), totals[own]);
  }
}

}  // namespace

Run scan_with_openmp(const std::vector<float>& values) {
  return with_output(values, [](const float* in, float* out, std::size_t size) {
    const auto finish = [&](std::size_t first, std::size_t end, float base, float /*own*/) {
      float sum = base;
#pragma omp simd reduction(inscan, + : sum)
      for (std::size_t i = first; i < end; ++i) {
        sum += in[i];
#pragma omp scan inclusive(sum)
        out[i] = sum;
      }
    };
    in_two_passes<float>(
        size, [&](std::size_t first, std::size_t end) { return std::reduce(in + first, in + end); },
        finish);
    return 0;
  });
}

Run scan_with_tbb(const std::vector<float>& values) {
  return with_output(values, [](const float* in, float* out, std::size_t size) {
    return std::inclusive_scan(std::execution::par_unseq, in, in + size, out) - out;
  });
}

Run filter_with_openmp(const std::vector<float>& values) {
  return with_output(values, [](const float* in, float* out, std::size_t size) {
    const auto count = [&](std::size_t first, std::size_t end) {
      unsigned kept = 0;
      for (std::size_t i = first; i < end; ++i) kept += in[i] > 0.5F ? 1U : 0U;
      return kept;
    };
    // Without a branch on the data, which would be mispredicted half of the time.
    const auto finish = [&](std::size_t first, std::size_t /*end*/, std::size_t at,
                            std::size_t own) {
      for (const std::size_t end = at + own; at < end; ++first) {
        out[at] = in[first];
        at += in[first] > 0.5F ? 1U : 0U;
      }
    };
    in_two_passes<std::size_t>(size, count, finish);
    return 0;
  });
}

Run filter_with_tbb(const std::vector<float>& values) {
  return with_output(values, [](const float* in, float* out, std::size_t size) {
    const auto is_kept = [](float x) { return x > 0.5F; };
    return std::copy_if(std::execution::par_unseq, in, in + size, out, is_kept) - out;
  });
}

Run sort_with_ips4o(const std::vector<float>& values) {
  return on_copy(values,
                 [](float* all, std::size_t size) { ips4o::parallel::sort(all, all + size); });
}

Run sort_with_highway(const std::vector<float>& values) {
  return on_copy(
      values, [](float* all, std::size_t size) { hwy::Sorter()(all, size, hwy::SortAscending()); });
}

Run median(const std::vector<float>& values) {
  return on_copy(values, [](float* all, std::size_t size) {
    std::nth_element(all, all + size / 2, all + size);
  });
}

/// A heap for each thread. A block whose maximum is no better is passed over in vectors.
Run top_100(const std::vector<float>& values) {
  return [&values] {
    using Entry = std::pair<float, std::size_t>;
    std::vector<Entry> all;
#pragma omp parallel
    {
      std::vector<Entry> heap(100, {-1.F, 0});
#pragma omp for nowait
      for (std::size_t first = 0; first < values.size(); first += 256) {
        float most = -1;
        for (std::size_t i = first; i < first + 256; ++i) most = std::max(most, values[i]);
        for (std::size_t i = first; most > heap[0].first && i < first + 256; ++i) {
          if (values[i] <= heap[0].first) continue;
          std::pop_heap(heap.begin(), heap.end(), std::greater<>());
          heap.back() = {values[i], i};
          std::push_heap(heap.begin(), heap.end(), std::greater<>());
        }
      }
#pragma omp critical
      all.insert(all.end(), heap.begin(), heap.end());
    }
    std::sort(all.begin(), all.end(), std::greater<>());
    return all[99].first;
  };
}

}  // namespace speed::cpu
