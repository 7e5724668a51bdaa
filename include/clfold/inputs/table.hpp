// Host data that a map reads by a traced index.
#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {

/// The first elements that unfit a table for some use, or else its size.
struct TableFlaws {
  std::size_t unsorted;   // NaN, or less than the one before.
  std::size_t unbounded;  // Not finite, or at no finite distance from the one before.
  std::size_t repeated;   // Equal to the one before.
};

template <class T>
class TableData {
 public:
  TableData(const T* first, std::size_t count) : values(first, first + count) {}
  explicit TableData(std::vector<T> given) : values(std::move(given)) {}

  /// Found at the first use, since a map is traced at every call and replayed for every sample.
  /// Threads that race here store the same numbers.
  TableFlaws flaws() const {
    if (!surveyed_) {
      TableFlaws found{values.size(), values.size(), values.size()};
      for (std::size_t i = values.size(); i-- > 0;) {
        const T before = values[i == 0 ? 0 : i - 1];
        if (!(before <= values[i])) found.unsorted = i;
        if (i != 0 && before == values[i]) found.repeated = i;
        if constexpr (std::is_floating_point_v<T>) {
          if (!std::isfinite(values[i] - before)) found.unbounded = i;
        }
      }
      unsorted_ = found.unsorted;
      unbounded_ = found.unbounded;
      repeated_ = found.repeated;
      surveyed_ = true;
    }
    return {unsorted_, unbounded_, repeated_};
  }

  const std::vector<T> values;

 private:
  mutable std::atomic<bool> surveyed_ = false;
  mutable std::atomic<std::size_t> unsorted_ = 0;
  mutable std::atomic<std::size_t> unbounded_ = 0;
  mutable std::atomic<std::size_t> repeated_ = 0;
};

/// For all but a scalar, see struct_table.hpp.
template <class T>
concept TableElement = Scalar<T> || (std::is_class_v<T> && std::is_trivially_copyable_v<T>);

struct TableAccess {
  /// Of a table that is not empty.
  static TableFlaws flaws(const auto& table) { return table.data_->flaws(); }
};

}  // namespace detail

/// A copy of some values for maps to look up. Unlike a `Buffer`, it serves every device.
template <detail::TableElement T>
class Table {
  static_assert(Scalar<T>, "clfold: a table of structs needs <clfold/inputs/struct_table.hpp>");

 public:
  template <detail::ContiguousOf<T> Range>
  explicit Table(const Range& values)
      : data_(std::make_shared<detail::TableData<T>>(detail::data_of(values),
                                                     detail::count_of(values))) {}

  /// One member of each struct.
  template <detail::Contiguous Range, class Owner>
    requires std::is_base_of_v<Owner, detail::ElementOf<Range>>
  Table(const Range& structs, const T Owner::* member) {
    if (member == nullptr)
      detail::fail<InvalidArgument>({"a table needs a member, not a null pointer"});
    std::vector<T> values(detail::count_of(structs));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = detail::data_of(structs)[i].*member;
    data_ = std::make_shared<detail::TableData<T>>(std::move(values));
  }

  /// 0 for a table that was moved from.
  [[nodiscard]] std::size_t size() const { return data_ ? data_->values.size() : 0; }

  /// The element at `index`. An index outside is a fault.
  template <detail::Numeric I>
  auto operator[](const I& index) const {
    return detail::like<I>(detail::look_up<T>({.type = detail::type_of<T>,
                                               .size = size(),
                                               .host = data_ ? data_->values.data() : nullptr,
                                               .owner = data_},
                                              detail::whole_index(index),
                                              [&](std::size_t at) { return data_->values[at]; }));
  }

 private:
  friend struct detail::TableAccess;

  std::shared_ptr<const detail::TableData<T>> data_;
};

template <detail::Contiguous Range>
Table(const Range&) -> Table<detail::ElementOf<Range>>;
template <detail::Contiguous Range, class M, class Owner>
Table(const Range&, M Owner::*) -> Table<std::remove_const_t<M>>;

}  // namespace clfold
