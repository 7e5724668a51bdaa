// Scans, filters, sorts and selections as other libraries do them. Outputs are allocated
// beforehand.
#pragma once

#include <vector>

#include "key_peers.hpp"

namespace speed {

namespace cpu {
Run scan_with_openmp(const std::vector<float>& values);
Run scan_with_tbb(const std::vector<float>& values);
/// These keep what is above a half.
Run filter_with_openmp(const std::vector<float>& values);
Run filter_with_tbb(const std::vector<float>& values);
/// These three work in place, on a copy that all cores make.
Run sort_with_ips4o(const std::vector<float>& values);
Run sort_with_highway(const std::vector<float>& values);
Run median(const std::vector<float>& values);
Run top_100(const std::vector<float>& values);
}  // namespace cpu

namespace cuda {
Run scan(const std::vector<float>& values);
Run filter(const std::vector<float>& values);
Run sort(const std::vector<float>& values);
Run by_key(const KeyedValues& data);
}  // namespace cuda

}  // namespace speed
