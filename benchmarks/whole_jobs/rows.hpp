// A row of the table of whole jobs. Each job's file adds its own, so any of them link with
// main.cpp.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "../support/record.hpp"

namespace speed {

/// Each side returns one number that sums up its result.
struct Work {
  std::string job;                         ///< Names the peer in jax_peers.py,
  std::map<std::string, double> settings;  ///< which gets these
  std::vector<float> data;                 ///< and this.
  double tolerance;                        ///< Absolute. The sides draw different random numbers.
  std::function<double()> ours;
  std::function<double()> openmp;
  std::string detail{};  ///< A size that depends on the device.
  double must = 0;       ///< Of the ratio to JAX.
};

using MakeWork = std::function<Work(bool on_gpu)>;

inline std::map<std::string, MakeWork>& all_rows() {
  static std::map<std::string, MakeWork> rows;
  return rows;
}

struct Row {
  Row(const std::string& name, MakeWork make) { all_rows()[name] = std::move(make); }
};

}  // namespace speed
