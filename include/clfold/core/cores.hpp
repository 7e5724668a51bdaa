// How many threads this process should keep busy.
#pragma once

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

#include "clfold/core/error.hpp"
#include "clfold/core/files.hpp"
#include "clfold/core/scalar.hpp"

CLFOLD_BEGIN_COLD

inline constexpr unsigned most_threads = 1024;

/// The cores that a control group's quota is worth, from "QUOTA PERIOD" as in the file `cpu.max`.
inline unsigned cores_in_quota(const std::string& text) {
  char* rest = nullptr;
  const std::int64_t quota = std::strtoll(text.c_str(), &rest, 10);
  const std::uint64_t period = std::strtoull(rest, nullptr, 10);
  if (quota <= 0 || period == 0) return most_threads;  // "max", or -1.
  return static_cast<unsigned>(
      std::min<std::uint64_t>(divide_up(static_cast<std::uint64_t>(quota), period), most_threads));
}

/// The least quota of a process, whose file `cgroup` has these `groups`, under the folder `root`.
/// Each group above its own limits it too, and a container sees its own as the root.
inline unsigned quota_of(std::string_view groups, const std::string& root) {
  const auto content = [&](std::string_view folder, std::string_view group, const char* name) {
    std::string text;
    read_file(cat({root, folder, group, "/", name}), text, 100);
    return text;
  };
  unsigned cores = most_threads;
  while (!groups.empty()) {
    const std::string_view line = groups.substr(0, groups.find('\n'));
    groups.remove_prefix(std::min(line.size() + 1, groups.size()));
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && !contains(line, ":cpu:") && !contains(line, ":cpu,")) continue;
    for (std::string_view group = line.substr(std::min(line.find('/'), line.size()));;
         group = group.substr(0, group.rfind('/'))) {
      const std::string quota = is_unified ? content("", group, "cpu.max")
                                           : cat({content("/cpu", group, "cpu.cfs_quota_us"),
                                                  content("/cpu", group, "cpu.cfs_period_us")});
      cores = std::min(cores, cores_in_quota(quota));
      if (group.empty()) break;
    }
  }
  return cores;
}

/// Lets the calling thread run wherever the process's first thread may. A new thread would
/// otherwise be confined to the cores of the one that made it.
inline void take_affinity_of_process() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(process_id(), sizeof cores, &cores) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
#endif
}

/// What `CLFOLD_THREADS` says, or else what the affinity mask and a container's quota allow.
inline unsigned usable_cores() {
  if (const std::string_view text = environment("CLFOLD_THREADS"); !text.empty()) {
    unsigned chosen = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), chosen).ptr;
    if (end == text.data() + text.size() && chosen != 0 && chosen <= most_threads) return chosen;
    fail<InvalidArgument>(
        {"CLFOLD_THREADS is \"", text, "\"; give a whole number from 1 to ", most_threads});
  }
  unsigned cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(process_id(), sizeof mask, &mask) == 0)
    cores = static_cast<unsigned>(CPU_COUNT(&mask));
  std::string groups;
  read_file("/proc/self/cgroup", groups, 1U << 16U);
  cores = std::min(cores, quota_of(groups, "/sys/fs/cgroup"));
#endif
  return std::clamp(cores, 1U, most_threads);
}

CLFOLD_END
