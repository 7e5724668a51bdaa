// Objects that are reused, by one thread at a time.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace clfold::detail {

/// Grows to the greatest number of users at one time.
template <class T>
class Pool {
  struct Entry {
    T object{};
    std::unique_ptr<Entry> next;
  };

 public:
  /// Has an idle or new object to itself while it lives.
  class Lease {
   public:
    explicit Lease(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {
      const std::lock_guard lock(pool_->mutex_);
      entry_ = pool_->idle_ ? std::move(pool_->idle_) : std::make_unique<Entry>();
      pool_->idle_ = std::move(entry_->next);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::lock_guard lock(pool_->mutex_);
      entry_->next = std::move(pool_->idle_);
      pool_->idle_ = std::move(entry_);
    }

    T* operator->() const { return &entry_->object; }

   private:
    std::shared_ptr<Pool> pool_;
    std::unique_ptr<Entry> entry_;
  };

 private:
  std::mutex mutex_;
  std::unique_ptr<Entry> idle_;
};

}  // namespace clfold::detail
