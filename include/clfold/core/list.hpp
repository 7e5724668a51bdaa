// A growable array for the code that every program compiles.
#pragma once

#include <cstddef>
#include <utility>

#include "clfold/core/text.hpp"

namespace clfold::detail {

/// The few members of `std::vector` that the engine needs. Each `std::vector` type costs users
/// about 130 functions to compile, and those on the way to one reduction came to a second.
template <class T>
class List {
 public:
  List() = default;
  explicit List(std::size_t count) : size_(count) { reserve(count); }
  List(const List& other) : List(other.size_) {
    for (std::size_t i = 0; i < size_; ++i) items_[i] = other.items_[i];
  }
  List(List&& other) noexcept { swap(other); }
  List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  ~List() { delete[] items_; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const T* data() const { return items_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }
  const T& operator[](std::size_t i) const { return items_[i]; }

  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  T& operator[](std::size_t i) { return items_[i]; }

  CLFOLD_NOINLINE void push_back(T item) {
    if (size_ == capacity_) reserve(2 * size_ + 16);
    items_[size_++] = static_cast<T&&>(item);
  }

  void pop_back() { items_[--size_] = T{}; }

 private:
  void reserve(std::size_t capacity) {
    T* old = std::exchange(items_, new T[capacity]());
    for (std::size_t i = 0; i < capacity_; ++i) items_[i] = static_cast<T&&>(old[i]);
    capacity_ = capacity;
    delete[] old;
  }

  void swap(List& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace clfold::detail
