// Defines how the size of the host's memory is found.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "clfold/core/error.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/core/text.hpp"

#ifdef _WIN32
// As in <windows.h>, which would give users its macros.
struct _MEMORYSTATUSEX;
extern "C" __declspec(dllimport) int __stdcall GlobalMemoryStatusEx(_MEMORYSTATUSEX*);
#else
#include <unistd.h>
#endif

CLFOLD_BEGIN_WARM

/// In bytes, or 0 if the system does not tell.
inline std::uint64_t physical_memory() {
#ifdef _WIN32
  struct Status {
    std::uint32_t length = sizeof(Status);
    std::uint32_t load = 0;
    std::uint64_t physical = 0;
    std::array<std::uint64_t, 6> others{};
  } status;
  const int succeeded = ::GlobalMemoryStatusEx(reinterpret_cast<_MEMORYSTATUSEX*>(&status));
  return succeeded != 0 ? status.physical : 0;
#else
  const auto pages = ::sysconf(_SC_PHYS_PAGES);
  const auto page_size = ::sysconf(_SC_PAGESIZE);
  if (pages <= 0 || page_size <= 0) return 0;
  return static_cast<std::uint64_t>(pages) * static_cast<std::uint64_t>(page_size);
#endif
}

CLFOLD_FUNCTION void require_memory(std::uint64_t count, std::uint64_t bytes, const char* what) {
  constexpr std::uint64_t addressable = std::numeric_limits<std::ptrdiff_t>::max();
  static const std::uint64_t physical = physical_memory();
  const std::uint64_t limit = physical != 0 && physical < addressable ? physical : addressable;
  if (count <= limit / std::max<std::uint64_t>(bytes, 1)) return;
  fail<InvalidArgument>({count, " ", what, " of ", bytes, " bytes each exceed the limit of ", limit,
                         " bytes, which is the host's memory"});
}

CLFOLD_END
