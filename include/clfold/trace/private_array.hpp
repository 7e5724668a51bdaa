// Small arrays that are read and written at a traced index.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/trace/region.hpp"

namespace clfold {

/// An array that each element has to itself, inside a map. Unlike a value, it may be changed inside
/// loops and branches. An index outside takes the nearer end.
template <Scalar T>
class PrivateArray {
 public:
  static constexpr std::size_t size_limit = 8192;

  explicit PrivateArray(std::size_t size, const Value<T>& start = constant(T{0})) : size_(size) {
    using namespace detail;
    if (size == 0 || size > size_limit) {
      fail<InvalidArgument>({"a private array has 1 to ", size_limit, " elements, not ", size});
    }
    if (!Recorder::recording()) {
      for (std::size_t i = 0; i < size; ++i) on_host_.push_back(Access::number(start));
      return;
    }
    Recorder& recorder = Recorder::current();
    recorder.graph().private_bytes += size * sizeof(T);
    if (recorder.graph().private_bytes > Graph::private_limit) {
      fail<InvalidArgument>(
          {"a map's private arrays can take at most ", Graph::private_limit, " bytes"});
    }
    node_ = value_at<T>(recorder.add({.code = Code::cells,
                                      .type = type_of<T>,
                                      .varying = true,
                                      .a = node_of(start),
                                      .data = size},
                                     static_cast<double>(size)));
  }

  // A copy would name the same array on a device, and another in `replay`.
  PrivateArray(const PrivateArray&) = delete;
  PrivateArray& operator=(const PrivateArray&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }

  /// The result is const, since assigning to it would not change the array.
  template <detail::Integer I>
  const Value<T> operator[](const I& index) const {  // NOLINT(readability-const-return-type)
    using namespace detail;
    const auto at = clamped_index(lift(index), size_);
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_))
      return as_own(lift(on_host_[static_cast<std::size_t>(number_of(at))]));
    return value_at<T>(Recorder::current().add(
        {.code = Code::read_cell, .type = type_of<T>, .a = node_of(node_), .b = node_of(at)}, 4));
  }

  template <detail::Integer I>
  void set(const I& index, const Value<T>& value) {
    using namespace detail;
    const auto at = clamped_index(lift(index), size_);
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the copy is a watched read.
    const Value<T> given = value;
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_)) {
      number_of(given);
      on_host_[static_cast<std::size_t>(number_of(at))] = Access::number(given);
      return;
    }
    Recorder::current().add({.code = Code::assign_cell,
                             .type = type_of<T>,
                             .a = node_of(node_),
                             .b = node_of(given),
                             .c = node_of(at)},
                            4);
  }

 private:
  std::size_t size_;
  Value<T> node_;
  detail::List<T> on_host_;
};

/// Element `index` of an array of states. An index outside takes the nearer end. It costs a
/// `select` for each element.
template <detail::Tree X, std::size_t K, std::integral I>
auto element_at(const std::array<X, K>& array, const Value<I>& index) {
  auto chosen = detail::lift_all(array[0]);
  const auto at = detail::clamped_index(index, K);
  for (std::size_t k = 1; k < K; ++k) {
    chosen = detail::as_state<decltype(chosen)>(select(at == constant(k), array[k], chosen));
  }
  return chosen;
}

/// A copy of the array with `value` as that element.
template <detail::Tree X, std::size_t K, std::integral I, detail::Tree New>
auto with_element(const std::array<X, K>& array, const Value<I>& index, const New& value) {
  const auto at = detail::clamped_index(index, K);
  return detail::array_of<K>([&](std::size_t k) {
    const auto old = detail::lift_all(array[k]);
    return detail::as_state<std::remove_const_t<decltype(old)>>(
        select(at == constant(k), value, old));
  });
}

}  // namespace clfold
