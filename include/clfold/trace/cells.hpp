// A small array of each element's own, with a traced index.
#pragma once

#include <cstdint>

#include "clfold/trace/region.hpp"

namespace clfold::detail {

/// Like a `Variable` for each cell. An index outside takes the nearer end.
template <Scalar T>
class Cells {
 public:
  static constexpr std::size_t size_limit = 4096;

  Cells(std::size_t size, const Value<T>& start) : size_(size) {
    if (size == 0 || size > size_limit) {
      fail<InvalidArgument>({"a private array has 1 to ", size_limit, " elements, not ", size});
    }
    if (Recorder::recording()) {
      node_ = value_at<T>(Recorder::current().add({.code = Code::cells,
                                                   .type = type_of<T>,
                                                   .varying = true,
                                                   .a = node_of(start),
                                                   .data = size},
                                                  static_cast<double>(size)));
    }
    for (std::size_t i = 0; !Recorder::recording() && i < size; ++i)
      on_host_.push_back(number_of(start));
  }

  template <std::integral I>
  [[nodiscard]] Value<T> get(const Value<I>& index) const {
    const auto at = clamped_index(index, size_);
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_)) return on_host_[static_cast<std::size_t>(number_of(at))];
    return value_at<T>(Recorder::current().add(
        {.code = Code::read_cell, .type = type_of<T>, .a = node_of(node_), .b = node_of(at)}, 4));
  }

  template <std::integral I>
  void set(const Value<I>& index, const Value<T>& value) {
    const auto at = clamped_index(index, size_);
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_)) {
      on_host_[static_cast<std::size_t>(number_of(at))] = Access::number(value);
      return;
    }
    Recorder::current().add({.code = Code::assign_cell,
                             .type = type_of<T>,
                             .a = node_of(node_),
                             .b = node_of(value),
                             .c = node_of(at)},
                            4);
  }

 private:
  std::size_t size_;
  Value<T> node_;
  List<T> on_host_;
};

}  // namespace clfold::detail
