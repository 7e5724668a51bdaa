// A contest times the library and a peer on the same work, in turns, in one process.
#pragma once

#include <clfold/clfold.hpp>
#include <functional>
#include <limits>
#include <string>

#include "../support/record.hpp"
#include "peers.hpp"

namespace speed {

/// Each side does the work once, from the call to the result on the host, and returns that result.
struct Rivals {
  std::function<double()> ours;
  std::function<double()> peer{};                           ///< Empty where python_peers.py has it.
  double exact = std::numeric_limits<double>::quiet_NaN();  ///< For the error of each side.
  double bytes = 0;                                         ///< That one run must read and write.
  std::string detail{};
  bool is_own_peer = false;  ///< Whether the peer is a call of the library too.
};

struct Contest {
  std::string device;  ///< "cpu" or "gpu".
  std::string work;
  std::string peer;
  double must = 0;  ///< The peer's time over ours that a release needs, or 0.
  double goal = 0;
  std::function<Rivals(const clfold::Device&)> prepare;  ///< Runs only if the contest is chosen.
};

/// Of the contests on keys and on order.
inline std::size_t size_for(const clfold::Device& device) {
  return std::size_t{1} << (device.is_cpu() && device.info().compute_units <= 2 ? 26U : 28U);
}

/// Made once, since that takes longer than a contest.
template <class T, std::size_t Count>
const std::vector<T>& shared_values() {
  static const std::vector<T> values = uniform_values<T>(Count);
  return values;
}

inline const std::vector<float>& values_for(const clfold::Device& device) {
  return size_for(device) == 1U << 26U ? shared_values<float, 1U << 26U>()
                                       : shared_values<float, 1U << 28U>();
}

inline const clfold::Buffer<float>& buffer_for(const clfold::Device& device) {
  static const clfold::Buffer<float> buffer{device, values_for(device)};
  return buffer;
}

/// Registers contests for a section of the table. Call it to initialise a static variable.
bool enter(const std::string& section, const std::vector<Contest>& contests);

}  // namespace speed
