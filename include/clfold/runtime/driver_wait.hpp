// Lets a call return while one of its threads still waits for a slow driver.
#pragma once

#include <cstdint>

#include "clfold/runtime/api.hpp"

CLFOLD_BEGIN_WARM

class Memory;

/// What a thread waits for.
enum class Wait : std::uint8_t { build, launch };

/// Ties a thread to the call whose job it reads. The call cannot return until the thread has ended
/// or has detached.
class DriverWait {
 public:
  /// Whether the thread has detached. It must then leave the job alone until `reattach`.
  virtual bool detach(Wait wait) = 0;
  /// Throws if the call has returned meanwhile.
  virtual void reattach() = 0;
  /// The `StopFlag` through which the call can end the thread's launches early.
  virtual const Memory* stop_flag() = 0;
  /// Stands for that flag while the host computes. Any thread may then ask `was_stopped`.
  virtual void watch_on_host() = 0;
  /// Whether that flag may have cut the last launch short.
  virtual bool was_stopped() = 0;

  /// Null on a thread of the user's.
  static inline thread_local DriverWait* current = nullptr;

 protected:
  DriverWait() = default;
  DriverWait(const DriverWait&) = default;
  DriverWait& operator=(const DriverWait&) = default;
  ~DriverWait() = default;
};

/// Runs `body`, which blocks in the driver and does not touch the job. If this throws, the job may
/// be gone, so no destructor on the way out may touch it either.
template <class Body>
void wait_for_driver(Wait wait, const Body& body) {
  const bool is_detached = DriverWait::current != nullptr && DriverWait::current->detach(wait);
  try {
    body();
  } catch (...) {
    if (is_detached) DriverWait::current->reattach();
    throw;
  }
  if (is_detached) DriverWait::current->reattach();
}

CLFOLD_END
