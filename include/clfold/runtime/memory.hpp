// One allocation on a device.
#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "clfold/runtime/api.hpp"
#include "clfold/runtime/fault_marks.hpp"

CLFOLD_BEGIN_WARM

/// It is the driver's own, or else bytes of the host that the driver sees only once it has to.
class Memory {
 public:
  explicit Memory(Handle<cl_mem> handle) : handle_(std::move(handle)), raw_(handle_.get()) {}

  /// Over the caller's bytes, which must outlive it and every launch that it is given to.
  Memory(void* bytes, std::size_t size) : bytes_(static_cast<char*>(bytes)), size_(size) {}

  /// Null if the host has no such memory.
  static std::unique_ptr<Memory> on_host(std::size_t size) {
    auto memory = std::make_unique<Memory>(::operator new(size, alignment, std::nothrow), size);
    if (memory->bytes_ == nullptr) return nullptr;
    memory->frees_bytes_ = true;
    ask_for_huge_pages(memory->bytes_, size);
    return memory;
  }

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (frees_bytes_) free_bytes(nullptr, bytes_);
  }

  /// Null for the driver's own memory. To use them, go through `reach` in commands.hpp.
  [[nodiscard]] char* bytes() const { return bytes_; }

  [[nodiscard]] FaultMarks& marks() const { return marks_; }

  /// Null unless the driver knows this memory.
  [[nodiscard]] cl_mem known_handle() const { return raw_.load(std::memory_order_acquire); }

  [[nodiscard]] cl_mem handle(cl_context context) const {
    if (cl_mem known = known_handle()) return known;
    const std::lock_guard lock(mutex_);
    if (handle_) return handle_.get();
    Handle<cl_mem> made = create("clCreateBuffer", clCreateBuffer, context,
                                 cl_mem_flags{CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR}, size_,
                                 static_cast<void*>(bytes_));
    // Commands and users may hold on to the handle for longer than this object lives.
    if (frees_bytes_) {
      check(clSetMemObjectDestructorCallback(made.get(), free_bytes, bytes_),
            "clSetMemObjectDestructorCallback");
    }
    frees_bytes_ = false;
    handle_ = std::move(made);
    return raw_ = handle_.get();
  }

 private:
  static constexpr std::align_val_t alignment{128};  // Drivers copy what is less aligned.

  static void CL_CALLBACK free_bytes(cl_mem /*gone*/, void* bytes) {
    ::operator delete(bytes, alignment);
  }

  /// The first write to a large buffer would otherwise spend most of its time on page faults.
  static void ask_for_huge_pages([[maybe_unused]] char* bytes, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t page = 2U << 20U;
    const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(bytes) % page) % page;
    if (size >= 2 * page) madvise(bytes + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
#endif
  }

  char* bytes_ = nullptr;
  std::size_t size_ = 0;
  mutable std::mutex mutex_;
  mutable bool frees_bytes_ = false;
  mutable Handle<cl_mem> handle_;
  mutable std::atomic<cl_mem> raw_ = nullptr;
  mutable FaultMarks marks_;
};

using OwnedMemory = std::unique_ptr<const Memory>;

CLFOLD_END
