// The work-items of a launch, and the local memory of their groups.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

namespace clfold {
namespace detail {

using Size3 = std::array<std::size_t, 3>;

/// Refuses a negative number, and an unsigned one that has wrapped around from one.
template <std::integral I>
constexpr std::size_t checked_size(I number, const char* what) {
  if (static_cast<std::uint64_t>(+number) > std::numeric_limits<std::size_t>::max() / 2) {
    fail<InvalidArgument>({what, " cannot be ", +number});
  }
  return static_cast<std::size_t>(+number);
}

/// "4", "4 x 2" or "4 x 2 x 3".
inline std::string extent_text(const Size3& extent, std::size_t dimensions) {
  std::string text;
  for (std::size_t i = 0; i < dimensions; ++i) append(text, {i == 0 ? "" : " x ", extent[i]});
  return text;
}

/// The product, or the largest number where that overflows.
constexpr std::size_t saturated_product(std::size_t a, std::size_t b) {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  return b != 0 && a > most / b ? most : a * b;
}

constexpr std::size_t volume(const Size3& extent) {
  return saturated_product(saturated_product(extent[0], extent[1]), extent[2]);
}

struct Geometry {
  unsigned dimensions = 1;
  Size3 items{1, 1, 1};
  Size3 group{0, 0, 0};  // Zeros leave the choice to the driver.
  Size3 offset{0, 0, 0};
};

class KernelState;

}  // namespace detail

/// A grid of work-items in 1, 2 or 3 dimensions. A plain count converts to one.
class NDRange {
 public:
  template <std::integral... I>
    requires(sizeof...(I) >= 1 && sizeof...(I) <= 3)
  constexpr NDRange(I... items)
      : geometry_{sizeof...(I), triple(1, "the size of a range", items...)} {}

  /// The same range in groups of this size, which must divide it. Otherwise the size is automatic.
  template <std::integral... I>
  [[nodiscard]] constexpr NDRange group(I... items) const {
    NDRange range = with_dimensions(sizeof...(I), "group size");
    range.geometry_.group = triple(1, "the size of a group", items...);
    if (detail::volume(range.geometry_.group) == 0) {
      detail::fail<InvalidArgument>({"the size of a group cannot be 0"});
    }
    return range;
  }

  /// The same range, with global ids that start here.
  template <std::integral... I>
  [[nodiscard]] constexpr NDRange offset(I... first) const {
    NDRange range = with_dimensions(sizeof...(I), "offset");
    range.geometry_.offset = triple(0, "the offset of a range", first...);
    return range;
  }

 private:
  friend class detail::KernelState;

  template <class... I>
  static constexpr detail::Size3 triple(std::size_t unused, const char* what, I... numbers) {
    static_assert(sizeof...(I) >= 1 && sizeof...(I) <= 3, "clfold: a range has 1 to 3 dimensions");
    detail::Size3 all{unused, unused, unused};
    std::size_t next = 0;
    ((all[next++] = detail::checked_size(numbers, what)), ...);
    return all;
  }

  [[nodiscard]] constexpr NDRange with_dimensions(std::size_t count, const char* what) const {
    if (count != geometry_.dimensions) {
      detail::fail<InvalidArgument>(
          {"a ", geometry_.dimensions, "-D range cannot have a ", count, "-D ", what});
    }
    return *this;
  }

  detail::Geometry geometry_;
};

/// One work-item.
inline constexpr NDRange single_task = NDRange(1).group(1);

/// The argument for a `__local T*` parameter.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Local {
 public:
  /// `count` elements for each group.
  template <std::integral I>
  explicit Local(I count) : count_(detail::checked_size(count, "the size of local memory")) {}

  /// `count` elements for each work-item of a group, whatever its size turns out to be.
  static Local per_item(std::size_t count = 1) {
    Local local(count);
    local.is_per_item_ = true;
    return local;
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_per_item() const { return is_per_item_; }

 private:
  std::size_t count_;
  bool is_per_item_ = false;
};

}  // namespace clfold
