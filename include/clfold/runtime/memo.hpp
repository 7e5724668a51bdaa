// A bounded, thread-safe memo of objects that are slow to make.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_WARM

/// Maps keys to shared objects, and forgets the least recently used. A key must tell its type.
class Memo {
 public:
  /// The object under `key`, default-constructed at first. The caller fills it under a lock of
  /// its own, so that a slow build delays only those who wait for the same object.
  template <class T>
  std::shared_ptr<T> at(const std::string& key) {
    return std::static_pointer_cast<T>(find(key, [] { return std::shared_ptr<void>(new T()); }));
  }

 private:
  static constexpr std::size_t capacity = 256;

  struct Entry {
    std::size_t hash;
    std::uint64_t last_use;
    std::string key;
    std::shared_ptr<void> object;
  };

  std::shared_ptr<void> find(const std::string& key, std::shared_ptr<void> (*make)()) {
    const std::size_t hash = std::hash<std::string>{}(key);
    const std::lock_guard lock(mutex_);
    Entry* oldest = entries_.data();
    for (Entry& entry : entries_) {
      if (entry.hash == hash && entry.key == key) {
        entry.last_use = ++clock_;
        return entry.object;
      }
      if (entry.last_use < oldest->last_use) oldest = &entry;
    }
    Entry fresh{hash, ++clock_, key, make()};
    if (entries_.size() < capacity) oldest = &entries_.emplace_back();
    *oldest = std::move(fresh);
    return oldest->object;
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::uint64_t clock_ = 0;
};

CLFOLD_END
