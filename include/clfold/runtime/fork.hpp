// Keeps a forked child away from the driver, whose threads stayed behind in the parent.
#pragma once

#ifndef _WIN32
#include <pthread.h>
#endif

#include "clfold/core/compiled.hpp"
#include "clfold/core/error.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_COLD

/// Whether this process was forked from one that had used OpenCL. It is set while the child has one
/// thread. A destructor must then neither call the driver nor wait for a thread.
inline bool is_forked_child = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

inline void require_own_process() {
  if (is_forked_child) {
    fail<DeviceError>(
        {"OpenCL does not work in a process that was forked after its first use; "
         "fork before the first call, or exec a new program"});
  }
}

/// To be called before the driver is first used.
inline void watch_for_fork() {
  require_own_process();
#ifndef _WIN32
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
#endif
}

CLFOLD_END
