// A 256-bin histogram of 2^28 floats, against OpenMP and CUB.
#include <algorithm>

#include "contest.hpp"
#include "peers.hpp"

namespace speed {
namespace {

using namespace clfold;

template <bool AllEqual, bool OnGpu>
Rivals histogram(const Device& device) {
  static const std::vector<float> equal(AllEqual ? 1U << 28U : 0, 0.5F);
  const std::vector<float>* values = AllEqual ? &equal : &shared_values<float, 1U << 28U>();
  const Buffer<float> buffer{device, *values};
  const auto in_bin = [](float x) { return x >= 128.F / 256 && x < 129.F / 256; };
  Rivals rivals{
      [=] {
        return static_cast<double>(Histogram<float>{device}(buffer, Bins{256, 0, 1}).bins[128]);
      },
      [=] { return openmp::histogram(*values); },
      static_cast<double>(std::count_if(values->begin(), values->end(), in_bin)), 1U << 30U};
  if constexpr (OnGpu) rivals.peer = cuda::histogram(*values);
  return rivals;
}

/// A sum reads as fast as the machine can.
Rivals beside_sum(const Device& device) {
  const Buffer<float> buffer{device, shared_values<float, 1U << 28U>()};
  return {
      .ours =
          [=] {
            return static_cast<double>(Histogram<float>{device}(buffer, Bins{256, 0, 1}).bins[128]);
          },
      .peer = [=] { return Sum<float>{device}(buffer); },
      .bytes = 1U << 30U,
      .is_own_peer = true};
}

const bool entered =
    enter("By key",
          {
              {"cpu", "histogram, uniform, beside reading", "a plain sum", 0.5, 0.8, beside_sum},
              {"cpu", "histogram, uniform", "OpenMP", 0.9, 0, histogram<false, false>},
              {"cpu", "histogram, all equal", "OpenMP", 0.9, 0, histogram<true, false>},
#ifdef CLFOLD_CUDA_PEERS
              {"gpu", "histogram, uniform", "CUB", 0.8, 0, histogram<false, true>},
              {"gpu", "histogram, all equal", "CUB", 0.8, 0, histogram<true, true>},
#endif
          });

}  // namespace
}  // namespace speed
