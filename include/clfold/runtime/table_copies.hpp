// Keeps a device's copies of the host's tables, which never change, for later calls that read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/runtime/api.hpp"

CLFOLD_BEGIN_WARM

class TableCopies {
 public:
  /// The copy of these bytes, which `owner` keeps. Unless there is one, `upload()` makes it.
  template <class Upload>
  Handle<cl_mem> find(const std::shared_ptr<const void>& owner, const void* data, std::size_t bytes,
                      std::uint64_t limit, const Upload& upload) {
    {
      const std::lock_guard lock(mutex_);
      // Another table may lie where one was that is gone.
      std::erase_if(copies_, [](const Copy& copy) { return copy.owner.expired(); });
      for (const Copy& copy : copies_) {
        if (copy.data == data && copy.bytes == bytes)
          return Handle<cl_mem>::share(copy.memory.get());
      }
    }
    Handle<cl_mem> made = upload();
    if (bytes > limit) return made;
    const std::lock_guard lock(mutex_);
    while (copies_.size() == most_copies || held() + bytes > limit) copies_.erase(copies_.begin());
    copies_.push_back({owner, data, bytes, Handle<cl_mem>::share(made.get())});
    return made;
  }

  /// Returns whether there were any.
  bool free() {
    const std::lock_guard lock(mutex_);
    return !std::exchange(copies_, {}).empty();
  }

 private:
  static constexpr std::size_t most_copies = 32;  // Keeps the search short.

  struct Copy {
    std::weak_ptr<const void> owner;
    const void* data;
    std::size_t bytes;
    Handle<cl_mem> memory;
  };

  [[nodiscard]] std::uint64_t held() const {
    std::uint64_t bytes = 0;
    for (const Copy& copy : copies_) bytes += copy.bytes;
    return bytes;
  }

  std::mutex mutex_;
  std::vector<Copy> copies_;  // From the oldest on.
};

CLFOLD_END
