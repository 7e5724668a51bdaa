// Sums by key with OpenMP and an array for each thread.
#include "key_peers.hpp"

#include <omp.h>

namespace speed::openmp {

double tally(const KeyedValues& data) {
  static std::vector<std::vector<float>> arrays(static_cast<std::size_t>(omp_get_max_threads()));
  std::vector<float> sums(data.count);
  const std::uint32_t* keys = data.keys.data();
  const float* values = data.values.data();
  const std::size_t size = data.keys.size();
#pragma omp parallel
  {
    std::vector<float>& array = arrays[static_cast<std::size_t>(omp_get_thread_num())];
    array.assign(data.count, 0);
    float* own = array.data();
#pragma omp for
    for (std::size_t i = 0; i < size; ++i) own[keys[i]] += values[i];
#pragma omp for
    for (std::size_t key = 0; key < data.count; ++key) {
      for (const std::vector<float>& other : arrays) sums[key] += other[key];
    }
  }
  return sums[1];
}

}  // namespace speed::openmp
