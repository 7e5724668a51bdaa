// Where elements come from: host ranges, buffers, indices, grids, and several side by side.
//
// A source has `size()` and `visit<T>(position, use)`, which traces the element at `position` and
// returns `use(arguments...)`. `T` is the type that accumulates.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/records.hpp"
#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {

/// An integer, or a floating number that is whole, such as 1e6.
template <class I>
concept Count = std::integral<I> || std::floating_point<I>;

template <Count I>
std::uint64_t checked_count(I count, const char* what) {
  if constexpr (std::floating_point<I>) {
    if (!(count >= 0 && count <= static_cast<I>(count_limit) && count == std::floor(count))) {
      fail<InvalidArgument>({what, " must be a whole number from 0 to 2^62, not ", decimal(count)});
    }
  } else if (static_cast<std::uint64_t>(+count) > count_limit) {
    fail<InvalidArgument>({what, " must be from 0 to 2^62, not ", +count});
  }
  return static_cast<std::uint64_t>(+count);
}

template <class E>
class ArraySource : public SourceBase {
 public:
  explicit ArraySource(Array array, bool owns_elements = false)
      : array_(std::move(array)), owns_elements_(owns_elements) {}
  [[nodiscard]] std::uint64_t size() const { return array_.size; }
  [[nodiscard]] const Array& array() const { return array_; }

  /// Only a vector is known to own its elements; any other range that is kept may be a view.
  [[nodiscard]] bool owns_elements() const { return owns_elements_; }

  template <class T, class Use>
  auto visit(const Position& /*position*/, const Use& use) const {
    return use(load<E>(array_));
  }

 private:
  Array array_;
  bool owns_elements_;
};

class Indices : public SourceBase {
 public:
  explicit Indices(std::uint64_t count) : count_(count) {}
  [[nodiscard]] std::uint64_t size() const { return count_; }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    return use(as_index(position.index(), count_));
  }

 private:
  std::uint64_t count_;
};

/// `index + 0.5`. It is exact in double. In float it is a function of the index alone.
template <class R>
Value<R> index_and_a_half(const Position& at) {
  const Value<R> lane = convert<R>(convert<std::int32_t>(at.lane)) + constant(0.5);
  const Value<R> row = convert<R>(convert<std::int32_t>(at.row));
  // Either way, only the last addition is left inside an unrolled block.
  if constexpr (std::is_same_v<R, double>) return (convert<R>(at.block) + lane) + row;
  return convert<R>(at.block) + (lane + row);
}

template <class Limit>
class Midpoints : public SourceBase {
 public:
  Midpoints(Limit low, Limit high, std::uint64_t count) : low_(low), high_(high), count_(count) {
    if (count > std::uint64_t{1} << 52U) {
      fail<InvalidArgument>({"midpoints takes at most 2^52 steps, not ", count});
    }
  }
  [[nodiscard]] std::uint64_t size() const { return count_; }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    using R = std::conditional_t<std::is_floating_point_v<T>, T, Limit>;
    return use(fma(index_and_a_half<R>(position), step<R>(), static_cast<R>(low_)));
  }

 private:
  /// The step in `R`, shortened where rounding would carry the last point past the limit.
  template <class R>
  [[nodiscard]] R step() const {
    const auto low = static_cast<R>(low_);
    const auto high = static_cast<R>(high_);
    const double length = static_cast<double>(high) - static_cast<double>(low);
    auto step = static_cast<R>(length / static_cast<double>(std::max<std::uint64_t>(count_, 1)));
    if (!std::isfinite(step)) {
      fail<InvalidArgument>(
          {"the limits of midpoints, and the distance between them, must be finite"});
    }
    const R last =
        number_of(index_and_a_half<R>(Position::of(std::max<std::uint64_t>(count_, 1) - 1)));
    while (low < high ? fused_multiply_add(last, step, low) > high
                      : fused_multiply_add(last, step, low) < high) {
      step = std::nextafter(step, R{0});
    }
    return step;
  }

  Limit low_;
  Limit high_;
  std::uint64_t count_;
};

template <class S>
inline constexpr bool is_buffer = false;
template <class E>
inline constexpr bool is_buffer<Buffer<E>> = true;

template <class B>
struct BufferElement {
  using type = typename B::value_type;
};

}  // namespace detail

/// A contiguous host range or a `Buffer` of scalars, `std::complex`, `Half` or `BFloat16`, or what
/// `indices`, `midpoints`, `samples`, `field`, `strided` or `zip` returns.
template <class S>
concept Source = std::derived_from<S, detail::SourceBase> ||  // For structs, use field().
                 (detail::is_buffer<S> && detail::Stored<typename S::value_type>) ||
                 (detail::Contiguous<S> && detail::Stored<detail::ElementOf<S>>);

namespace detail {

/// The memory of a host range or a buffer, counted in its elements. A temporary range moves into
/// it.
template <class R>
Array keep_memory(R&& range) {
  if constexpr (is_buffer<std::remove_cvref_t<R>>) {
    return BufferAccess::array(range);
  } else if constexpr (std::is_reference_v<R>) {
    return {.size = count_of(range), .host = data_of(range)};
  } else {
    const auto owner = std::make_shared<const R>(std::forward<R>(range));
    return {.size = count_of(*owner), .host = data_of(*owner), .owner = owner};
  }
}

template <class E>
auto source_on(Array memory, bool owns_elements = false) {
  memory.type = type_of<StoredPart<E>>;
  if constexpr (Scalar<E>) {
    return ArraySource<E>(std::move(memory), owns_elements);
  } else {
    return RecordSource<E>(memory, memory.offset, memory.size);
  }
}

template <Source S>
auto as_source(const S& source) {
  if constexpr (std::derived_from<S, SourceBase>) {
    return source;
  } else if constexpr (is_buffer<S>) {
    return source_on<typename S::value_type>(keep_memory(source));
  } else {
    return source_on<ElementOf<S>>(keep_memory(source));
  }
}

/// As `as_source`, for a source that is kept: a temporary container moves into it.
template <class S>
auto keep_source(S&& source) {
  if constexpr (Contiguous<S> && !std::is_reference_v<S>) {
    return source_on<ElementOf<S>>(keep_memory(std::forward<S>(source)),
                                   std::is_same_v<S, std::vector<ElementOf<S>>>);
  } else {
    return as_source(source);
  }
}

template <class... S>
class Zip : public SourceBase {
  static_assert(!(has_replicates<S> || ...),
                "clfold: a zip would hide the replicates; look its other sources up in a Table");

 public:
  explicit Zip(const S&... sources) : sources_(sources...) {
    for (const std::uint64_t other : {sources.size()...}) {
      if (other != size()) {
        fail<InvalidArgument>({"zip needs equal lengths, but has ", size(), " and ", other});
      }
    }
  }
  [[nodiscard]] std::uint64_t size() const { return std::get<0>(sources_).size(); }
  [[nodiscard]] const std::tuple<S...>& sources() const { return sources_; }

  template <class T, std::size_t Next = 0, class Use, class... Earlier>
  auto visit(const Position& position, const Use& use, Earlier&&... earlier) const {
    if constexpr (Next == sizeof...(S)) {
      return use(earlier...);
    } else {
      return std::get<Next>(sources_).template visit<T>(position, [&](auto&&... more) {
        return this->template visit<T, Next + 1>(position, use, earlier..., more...);
      });
    }
  }

 private:
  std::tuple<S...> sources_;
};

template <class... S>
inline constexpr bool has_pairs<Zip<S...>> = (has_pairs<S> || ...);

}  // namespace detail

/// 0, 1, ..., `count - 1`, as `std::int64_t`.
template <detail::Count I>
detail::Indices indices(I count) {
  return detail::Indices(detail::checked_count(count, "the count of indices"));
}

/// The centres of `count` equal steps from `low` to `high`, in the reducer's type if it is
/// floating.
template <Scalar A, Scalar B, detail::Count I>
auto midpoints(A low, B high, I count) {
  using Limit = detail::CommonReal<A, B>;
  return detail::Midpoints<Limit>(static_cast<Limit>(low), static_cast<Limit>(high),
                                  detail::checked_count(count, "the count of midpoints"));
}

/// Sources of equal length side by side. The map takes one argument from each.
template <class... S>
  requires(sizeof...(S) > 0 && (Source<std::remove_cvref_t<S>> && ...))
auto zip(S&&... sources) {
  return detail::Zip(detail::keep_source(std::forward<S>(sources))...);
}

}  // namespace clfold
