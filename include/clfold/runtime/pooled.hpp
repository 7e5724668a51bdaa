// Objects that are reused, by one thread at a time.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "clfold/runtime/memo.hpp"

namespace clfold::detail {

/// Has an idle or new object to itself while it lives. The objects under one key of a memo grow to
/// the greatest number of users at one time.
class AnyPooled {
 public:
  AnyPooled(Memo& memo, const std::string& key, std::shared_ptr<void> (*make)())
      : pool_(memo.at<Pool>(key)) {
    const std::lock_guard lock(pool_->mutex);
    if (pool_->idle.empty()) pool_->idle.push_back(make());
    object_.swap(pool_->idle.back());
    pool_->idle.pop_back();
  }
  AnyPooled(const AnyPooled&) = delete;
  AnyPooled& operator=(const AnyPooled&) = delete;
  ~AnyPooled() {
    const std::lock_guard lock(pool_->mutex);
    pool_->idle.push_back(object_);
  }

 protected:
  [[nodiscard]] void* object() const { return object_.get(); }

 private:
  struct Pool {
    std::mutex mutex;
    std::vector<std::shared_ptr<void>> idle;
  };

  std::shared_ptr<Pool> pool_;
  std::shared_ptr<void> object_;
};

template <class T>
class Pooled : AnyPooled {
 public:
  Pooled(Memo& memo, const std::string& key) : AnyPooled(memo, key, make_erased<T>) {}
  T& operator*() const { return *static_cast<T*>(object()); }
  T* operator->() const { return static_cast<T*>(object()); }
};

}  // namespace clfold::detail
