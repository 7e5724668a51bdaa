// Starts the library's own threads, and tells what a thread's stack can hold.
#pragma once

#include <pthread.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_WARM

/// Twice the usual stack of a main thread. The default may be as little as 128 KiB, and a kernel
/// keeps up to 2 MiB of private arrays there. Only the pages that are used take memory.
inline constexpr std::size_t own_stack_bytes = 16U << 20U;

/// Starts a detached thread with such a stack, which takes none of the process's signals. Returns
/// whether the system allowed that.
inline bool start_thread(void* (*run)(void*), void* argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, own_stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
#ifndef _WIN32
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  // Those of crash handlers and profilers belong to the thread itself.
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, own);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
#endif
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
#endif
  pthread_attr_destroy(&attributes);
  return started;
}

/// Has `Act` called when the calling thread ends. For the main thread, `exit` does that before it
/// destroys any static object. Returns true, so that it can initialise a variable.
template <void (*Act)()>
bool call_at_thread_exit() noexcept {
#ifdef _WIN32
  // There the main thread's objects may be destroyed after all other threads have been killed. A
  // driver's static objects outlive the program's anyway.
  std::atexit(Act);
#else
  struct Hook {
    Hook() = default;
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;
    ~Hook() { Act(); }  // NOLINT(bugprone-exception-escape): only for lack of memory.
  };
  thread_local const Hook hook;
#endif
  return true;
}

/// The bytes that are left on the calling thread's stack, or 0 if that is not known, as on a
/// fiber's.
inline std::size_t stack_room() {
#ifdef __linux__
  struct Stack {
    void* lowest = nullptr;
    std::size_t size = 0;
  };
  static thread_local const Stack stack = [] {
    Stack found;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return found;
    pthread_attr_getstack(&attributes, &found.lowest, &found.size);
    pthread_attr_destroy(&attributes);
    return found;
  }();
  const std::size_t room = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                           reinterpret_cast<std::uintptr_t>(stack.lowest);
  return room <= stack.size ? room : 0;
#else
  return 0;
#endif
}

/// The stack of a thread that is started without a word about it, as a driver's are.
inline std::size_t default_stack_bytes() {
#ifdef _WIN32
  return 1U << 20U;  // The least that linkers give by default.
#else
  pthread_attr_t attributes;
  std::size_t bytes = 0;
  if (pthread_attr_init(&attributes) != 0) return bytes;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
#endif
}

CLFOLD_END
