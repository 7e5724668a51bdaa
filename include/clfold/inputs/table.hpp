// Host data that a map reads by a traced index.
#pragma once

#include <memory>
#include <vector>

#include "clfold/runtime/buffer.hpp"

namespace clfold {

/// A copy of some values for maps to look up. Unlike a `Buffer`, it serves every device.
template <Scalar T>
class Table {
 public:
  template <detail::ContiguousOf<T> Range>
  explicit Table(const Range& values)
      : values_(std::make_shared<std::vector<T>>(std::data(values),
                                                 std::data(values) + std::size(values))) {}

  /// 0 for a table that was moved from.
  [[nodiscard]] std::size_t size() const { return values_ ? values_->size() : 0; }

  /// The element at `index`. An index outside takes the nearer end.
  template <detail::Integer I>
  auto operator[](const I& index) const {
    return detail::like<I>(detail::look_up<T>({.type = detail::type_of<T>,
                                               .size = size(),
                                               .host = values_ ? values_->data() : nullptr,
                                               .owner = values_},
                                              detail::lift(index),
                                              [&](std::size_t at) { return (*values_)[at]; }));
  }

 private:
  std::shared_ptr<const std::vector<T>> values_;
};

template <detail::Contiguous Range>
Table(const Range&) -> Table<detail::ElementOf<Range>>;

}  // namespace clfold
