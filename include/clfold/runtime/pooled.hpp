// Objects that are reused, by one thread at a time.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "clfold/runtime/memo.hpp"

CLFOLD_BEGIN_WARM

struct IdleObjects {
  std::mutex mutex;
  std::vector<std::shared_ptr<void>> objects;
};

/// Has an idle or new object to itself while it lives. The objects under one key of a memo grow to
/// the greatest number of users at one time.
template <class T>
class Pooled {
 public:
  Pooled(Memo& memo, const std::string& key) : idle_(memo.at<IdleObjects>(key)) {
    const std::lock_guard lock(idle_->mutex);
    if (idle_->objects.empty()) idle_->objects.push_back(std::shared_ptr<void>(new T()));
    object_.swap(idle_->objects.back());
    idle_->objects.pop_back();
  }
  Pooled(const Pooled&) = delete;
  Pooled& operator=(const Pooled&) = delete;
  ~Pooled() {
    const std::lock_guard lock(idle_->mutex);
    idle_->objects.push_back(std::move(object_));
  }

  T& operator*() const { return *static_cast<T*>(object_.get()); }
  T* operator->() const { return &**this; }

 private:
  std::shared_ptr<IdleObjects> idle_;
  std::shared_ptr<void> object_;
};

CLFOLD_END
