// Keeps a process that builds thousands of programs from the system's limit on memory mappings.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

#include "clfold/core/error.hpp"
#include "clfold/core/files.hpp"

CLFOLD_BEGIN_WARM

/// A driver that `keeps_mappings` aborts when Linux refuses it one.
/// Some room is kept for the programs that are built but not yet launched.
inline void require_spare_mappings() {
  constexpr std::size_t reserve = 1000;
  std::string text;
  if (read_file("/proc/sys/vm/max_map_count", text, 100) != 0) return;
  const auto limit = std::strtoull(text.c_str(), nullptr, 10);
  if (read_file("/proc/self/maps", text, std::size_t{1} << 30U) != 0) return;
  const auto used = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
  if (used + reserve <= limit) return;
  constexpr const char* advice =
      "PoCL keeps those of every program until the process ends; restart it, or raise the limit";
  fail<DeviceError>({"cannot load another program: this process has ", used,
                     " memory mappings of the ", limit, " that vm.max_map_count allows, and ",
                     advice});
}

CLFOLD_END
