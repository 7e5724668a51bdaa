// Where elements come from: host ranges, buffers, indices, grids, and several side by side.
//
// A source has `size()` and `visit<T>(position, use)`, which traces the element at `position` and
// returns `use(arguments...)`. `T` is the type that accumulates.
#pragma once

#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "clfold/op/operation.hpp"
#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {

/// An element's index in three terms, so that what is slow on 64 bits is done once per block.
struct Position {
  static constexpr std::uint64_t block_size = 256;
  Value<std::uint64_t> block;  // A multiple of `block_size`; the same in all lanes.
  Value<std::uint32_t> row;    // A multiple of 32 below `block_size`; the same in all lanes.
  Value<std::uint32_t> lane;

  [[nodiscard]] Index index() const { return block + row + lane; }

  /// The inputs of the graph being recorded.
  static Position traced() {
    return {input<std::uint64_t>(false), input<std::uint32_t>(false), input<std::uint32_t>()};
  }
  static Position of(std::uint64_t index) {
    return {index - index % block_size, index % block_size - index % 32, index % 32};
  }
};

/// The base of the library's own sources.
struct SourceBase {};

/// Keeps the arithmetic on indices clear of overflow.
inline constexpr std::uint64_t count_limit = std::uint64_t{1} << 62U;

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
  explicit ArraySource(Array array) : array_(std::move(array)) {}
  [[nodiscard]] std::uint64_t size() const { return array_.size; }
  [[nodiscard]] const Array& array() const { return array_; }

  template <class T, class Use>
  auto visit(const Position& /*position*/, const Use& use) const {
    return use(load<E>(array_));
  }

 private:
  Array array_;
};

class Indices : public SourceBase {
 public:
  explicit Indices(std::uint64_t count) : count_(count) {}
  [[nodiscard]] std::uint64_t size() const { return count_; }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    return use(as_count(position.index(), count_));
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
    auto step = static_cast<R>(length / static_cast<double>(larger(count_, 1)));
    if (!std::isfinite(step)) {
      fail<InvalidArgument>(
          {"the limits of midpoints, and the distance between them, must be finite"});
    }
    const R last = number_of(index_and_a_half<R>(Position::of(larger(count_, 1) - 1)));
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
template <Scalar E>
inline constexpr bool is_buffer<Buffer<E>> = true;

}  // namespace detail

/// A contiguous host range of scalars, a `Buffer`, or what `indices`, `midpoints`, `samples` or
/// `zip` returns.
template <class S>
concept Source = std::derived_from<S, detail::SourceBase> || detail::is_buffer<S> ||
                 (detail::Contiguous<S> && Scalar<detail::ElementOf<S>>);

namespace detail {

template <Source S>
auto as_source(const S& source) {
  if constexpr (std::derived_from<S, SourceBase>) {
    return source;
  } else if constexpr (is_buffer<S>) {
    return ArraySource<typename S::value_type>(BufferAccess::array(source));
  } else {
    return ArraySource<ElementOf<S>>(
        {.type = type_of<ElementOf<S>>, .size = std::size(source), .host = std::data(source)});
  }
}

/// As `as_source`, for a source that is kept: a temporary container moves into it.
template <class S>
auto keep_source(S&& source) {
  if constexpr (Contiguous<S> && !std::is_reference_v<S>) {
    const auto owner = std::make_shared<const S>(std::forward<S>(source));
    Array array = as_source(*owner).array();
    array.owner = owner;
    return ArraySource<ElementOf<S>>(std::move(array));
  } else {
    return as_source(source);
  }
}

template <class... S>
class Zip : public SourceBase {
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

}  // namespace detail

/// 0, 1, ..., `count - 1`, as `std::uint64_t`.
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
