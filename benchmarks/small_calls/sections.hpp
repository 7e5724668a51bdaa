// The groups of rows. Each prints its rows, and returns whether all results were right.
#pragma once

#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <string>

namespace speed {

struct SmallCallSettings {
  clfold::Device device;
  std::uint64_t seed;
  double seconds;         ///< That are sampled for each row.
  std::size_t most_size;  ///< Rows with more elements are left out.
};

bool time_vectors(const SmallCallSettings& settings);
bool time_solver(const SmallCallSettings& settings);
bool time_sharing(const SmallCallSettings& settings);
bool time_idling(const SmallCallSettings& settings);
bool time_host(const SmallCallSettings& settings);

/// Prints a row whose ratio is the peer's time over ours, and returns `is_right`.
inline bool print_comparison(const std::string& work, double ours, const std::string& peer,
                             double theirs, bool is_right) {
  std::printf("%-52s %10.2f  %-18s %10.2f %7.3f%s\n", work.c_str(), ours * 1e6, peer.c_str(),
              theirs * 1e6, theirs / ours, is_right ? "" : "  WRONG");
  std::fflush(stdout);
  return is_right;
}

}  // namespace speed
