// Small arrays that are read and written at a traced index.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/trace/region.hpp"

namespace clfold {
namespace detail {

/// `index`, which is at fault unless it is below `size`.
template <class I>
auto checked_index(const Value<I>& index, std::uint64_t size, const char* words) {
  return subscript_of(index, size, words).template as<decltype(+I{})>();
}

/// Says that a private array's size may be written into the program, since it seldom changes.
struct FixedSize {
  std::size_t size;
};

}  // namespace detail

/// An array that each element has to itself, inside a map. Unlike a value, it may be changed inside
/// loops and branches.
template <Scalar T>
class PrivateArray {
 public:
  static constexpr std::size_t size_limit = 32768;

  explicit PrivateArray(std::size_t size, const Value<T>& start = constant(T{0}))
      : PrivateArray(size, start, size <= greatest_fixed_size) {}

  explicit PrivateArray(detail::FixedSize fixed) : PrivateArray(fixed.size, constant(T{0}), true) {}

  // A copy would name the same array on a device, and another in `replay`.
  PrivateArray(const PrivateArray&) = delete;
  PrivateArray& operator=(const PrivateArray&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }

  template <detail::Numeric I>
  Value<T> operator[](const I& index) const {
    using namespace detail;
    const Subscript at =
        subscript_of(whole_index(index), size_, "reads index $number of a private array of $size");
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_)) {
      Value<T> element = as_own(at.found(on_host_[at.number()]));
      if (ReplayState::current != nullptr)
        Access::add_fault(element, ReplayState::current->array_fault);
      Access::add_fault(element, fault_);
      return element;
    }
    return value_at<T>(Recorder::current().add(
        {.code = Code::read_cell, .type = type_of<T>, .a = node_of(node_), .b = at.node()}, 4));
  }

  template <detail::Numeric I>
  void set(const I& index, const Value<T>& value) {
    using namespace detail;
    const Subscript at =
        subscript_of(whole_index(index), size_, "writes index $number of a private array of $size");
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the copy is a watched read.
    const Value<T> given = value;
    const LoopBody::Unwatched carried;
    if (!Access::traced(node_)) {
      number_of(given);
      on_host_[at.number()] = Access::number(given);
      if (fault_ == 0) fault_ = at.operand.trace != 0 ? at.operand.trace : Access::fault(given);
      if (ReplayState::current != nullptr) ++ReplayState::current->stores;
      return;
    }
    Recorder::current().add({.code = Code::assign_cell,
                             .type = type_of<T>,
                             .a = node_of(node_),
                             .b = node_of(given),
                             .c = at.node()},
                            4);
  }

 private:
  /// A compiler can keep so few in registers, and fills them without a loop, if it knows how many.
  static constexpr std::size_t greatest_fixed_size = 8;

  PrivateArray(std::size_t size, const Value<T>& start, bool is_fixed) : size_(size) {
    using namespace detail;
    if (size == 0 || size > size_limit) {
      fail<InvalidArgument>({"a private array has 1 to ", size_limit, " elements, not ", size});
    }
    if (!Recorder::recording()) {
      for (std::size_t i = 0; i < size; ++i) on_host_.push_back(Access::number(start));
      fault_ = Access::fault(start);
      return;
    }
    Recorder& recorder = Recorder::current();
    recorder.graph().private_bytes += size * sizeof(T);
    if (recorder.graph().private_bytes > Graph::private_limit) {
      fail<InvalidArgument>(
          {"a map's private arrays can take at most ", Graph::private_limit, " bytes"});
    }
    const NodeId first = node_of(start);
    const NodeId count = is_fixed || recorder.graph().numbers_are_constants
                             ? no_node
                             : node_of(Value<std::uint32_t>(static_cast<std::uint32_t>(size)));
    node_ = value_at<T>(recorder.add({.code = Code::cells,
                                      .type = type_of<T>,
                                      .varying = true,
                                      .a = first,
                                      .b = count,
                                      .data = size},
                                     static_cast<double>(size)));
  }

  std::size_t size_;
  Value<T> node_;
  std::vector<T> on_host_;
  std::uint32_t fault_ = 0;  // In `replay`, one that a store has come of.
};

/// Element `index` of an array of states. It costs a `select` for each element.
template <detail::Tree X, std::size_t K, std::integral I>
auto element_at(const std::array<X, K>& array, const Value<I>& index) {
  auto chosen = detail::lift_all(array[0]);
  const auto at = detail::checked_index(index, K, "reads index $number of an array of $size");
  for (std::size_t k = K > 1 ? 1 : 0; k < K; ++k) {
    chosen = detail::as_state<decltype(chosen)>(select(at == constant(k), array[k], chosen));
  }
  return chosen;
}

/// A copy of the array with `value` as that element.
template <detail::Tree X, std::size_t K, std::integral I, detail::Tree New>
auto with_element(const std::array<X, K>& array, const Value<I>& index, const New& value) {
  const auto at = detail::checked_index(index, K, "writes index $number of an array of $size");
  return detail::array_of<K>([&](std::size_t k) {
    const auto old = detail::lift_all(array[k]);
    return detail::as_state<std::remove_const_t<decltype(old)>>(
        select(at == constant(k), value, old));
  });
}

}  // namespace clfold
