// A bounded, thread-safe memo of objects that are slow to make.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/core/checksum.hpp"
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
  static constexpr std::size_t capacity = 512;

  struct Entry {
    std::uint64_t last_use;
    std::string key;
    std::shared_ptr<void> object;
  };

  /// Keys are compared anyway, so a long one need not be read twice.
  static std::uint64_t sampled_hash(std::string_view key) {
    constexpr std::size_t samples = 32;
    std::uint64_t word = 0;
    if (key.size() < 4 * samples * sizeof word) return quick_hash(key);
    std::uint64_t hash = key.size();
    for (std::size_t i = 0; i < samples; ++i) {
      std::memcpy(&word, &key[i * (key.size() / samples)], sizeof word);
      hash = hash * 31 + word;
    }
    return hash;
  }

  std::shared_ptr<void> find(const std::string& key, std::shared_ptr<void> (*make)()) {
    const std::uint64_t hash = sampled_hash(key);
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < hashes_.size(); ++i) {
      if (hashes_[i] != hash || entries_[i].key != key) continue;
      entries_[i].last_use = ++clock_;
      return entries_[i].object;
    }
    Entry fresh{++clock_, key, make()};
    hashes_.reserve(capacity);
    std::size_t oldest = 0;
    for (std::size_t i = 0; i < entries_.size(); ++i)
      oldest = entries_[i].last_use < entries_[oldest].last_use ? i : oldest;
    if (entries_.size() < capacity) {
      oldest = entries_.size();
      entries_.emplace_back();
      hashes_.push_back(0);
    }
    hashes_[oldest] = hash;
    entries_[oldest] = std::move(fresh);
    return entries_[oldest].object;
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<std::uint64_t> hashes_;  // Of their keys, side by side for a quick search.
  std::uint64_t clock_ = 0;
};

CLFOLD_END
