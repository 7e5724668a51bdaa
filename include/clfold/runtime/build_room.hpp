// Makes sure that a build has what it needs, for a driver that `dies_without_room`.
#pragma once

#ifndef _WIN32
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "clfold/core/error.hpp"
#include "clfold/core/files.hpp"

CLFOLD_BEGIN_COLD

/// PoCL never unloads a kernel. Some room is kept for the programs that are built but not yet
/// launched.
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

/// Under a limit such as `ulimit -v`, LLVM throws through PoCL's locks or crashes.
inline void require_spare_memory([[maybe_unused]] std::size_t source_bytes) {
#ifndef _WIN32
  // Its library of built-in functions, a heap for the thread that compiles, and the program.
  const std::size_t bytes = (384U << 20U) + 256 * source_bytes;
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial != MAP_FAILED && munmap(trial, bytes) == 0) return;
  fail<DeviceError>({"cannot build a program: PoCL's compiler needs ", bytes >> 20U,
                     " MiB more of memory than this process may have; see ulimit -v"});
#endif
}

/// PoCL starts a linker, and ends the process if it cannot learn how that went.
inline void require_waitable_children() {
#ifndef _WIN32
  struct sigaction action{};
  if (sigaction(SIGCHLD, nullptr, &action) != 0) return;
  if (action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0)
    fail<DeviceError>({"cannot build a program: PoCL's linker fails while SIGCHLD is ignored"});
#endif
}

/// Where PoCL keeps its cache, and the files of a build.
inline std::string pocl_folder() {
  if (const std::string_view chosen = environment("POCL_CACHE_DIR"); !chosen.empty())
    return cat({chosen});
  if (const std::string_view base = environment("XDG_CACHE_HOME"); !base.empty())
    return cat({base, "/pocl/kcache"});
  const std::string_view home = environment("HOME");
  return cat({home.empty() ? "/tmp" : home, home.empty() ? "" : "/.cache", "/pocl/kcache"});
}

/// Why PoCL cannot write so many bytes there, or "".
inline std::string pocl_folder_fault([[maybe_unused]] std::uint64_t bytes) {
#ifndef _WIN32
  const std::string folder = pocl_folder();
  std::string nearest = folder;
  struct statvfs disk{};
  while (statvfs(nearest.c_str(), &disk) != 0) {
    if (nearest.find('/', 1) == std::string::npos) return {};
    nearest.erase(nearest.rfind('/'));
  }
  const char* fault = ::access(cat({nearest, "/."}).c_str(), W_OK) != 0 ? "cannot be written"
                      : disk.f_blocks != 0 && std::uint64_t{disk.f_bavail} * disk.f_frsize < bytes
                          ? "is on a disk that is nearly full"
                          : nullptr;
  if (fault != nullptr)
    return cat({"PoCL's cache \"", folder, "\" ", fault, "; set POCL_CACHE_DIR to another folder"});
#endif
  return {};
}

inline void require_room_to_build(std::size_t source_bytes) {
  require_waitable_children();
  require_spare_mappings();
  require_spare_memory(source_bytes);
  // LLVM ends the process if a write fails. The preprocessed headers alone take 2 MiB.
  const std::string fault = pocl_folder_fault((16U << 20U) + 32 * std::uint64_t{source_bytes});
  if (!fault.empty()) fail<DeviceError>({"cannot build a program: ", fault});
}

CLFOLD_END
