// Binary search and linear interpolation in tables and buffers.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "clfold/inputs/table.hpp"
#include "clfold/trace/region.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold {
namespace detail {

template <class X>
inline constexpr bool is_table = false;
template <class T>
inline constexpr bool is_table<Table<T>> = true;

/// What a look-up in an `A` gives.
template <class A>
using LookedUp = decltype(std::declval<const A&>()[Value<std::int32_t>()]);

/// A `Table` or a `Buffer` of scalars.
template <class A>
concept Searchable =
    (is_table<A> || std::same_as<A, Buffer<typename A::value_type>>) && IsValue<LookedUp<A>>;

template <class A>
concept Knots = Searchable<A> && Real<Element<LookedUp<A>>>;

/// Also the parameters of a gradient, or a private array.
template <class A>
concept Heights = !Contiguous<A> && IsValue<LookedUp<A>> && Real<Element<LookedUp<A>>> &&
                  requires(const A& heights) {
                    { heights.size() } -> std::same_as<std::size_t>;
                  };

/// A buffer may change, so each call checks it. It may fall by rounding, as prefix sums do.
/// Comparing also with an earlier element keeps such falls from adding up.
template <class T>
void require_ascending(const Array& array) {
  std::string copy;
  const auto* x = reinterpret_cast<const T*>(array.bring_to_host(array, copy));
  const auto follows = [](T earlier, T later) {
    if constexpr (Real<T>) {
      constexpr T slack = rounding_steps * std::numeric_limits<T>::epsilon();
      if (later >= earlier - slack * std::fabs(earlier)) return true;
    }
    return later >= earlier;
  };
  for (std::size_t k = 0; k < array.size; ++k) {
    if (follows(x[std::max<std::size_t>(k, 1) - 1], x[k]) && follows(x[k & (k - 1)], x[k]))
      continue;
    fail<MapFault>({"search and interpolate need a buffer in ascending order, but element ", k,
                    " is NaN or less than one before it"});
  }
}

template <class A>
void require_sorted(const A& sorted, const char* user) {
  constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
  if (sorted.size() == 0 || sorted.size() > most) {
    fail<InvalidArgument>({user, " needs a ", is_table<A> ? "table" : "buffer", " of 1 to ", most,
                           " elements, not ", sorted.size()});
  }
  if constexpr (is_table<A>) {
    const std::size_t at = TableAccess::flaws(sorted).unsorted;
    if (at == sorted.size()) return;
    fail<InvalidArgument>({user, " needs a table in ascending order, but element ", at,
                           " is NaN or less than the one before"});
  } else {
    Array array = BufferAccess::array(sorted);
    array.is_table = true;
    array.bring_to_host = bring_to_host;
    array.require_ascending = require_ascending<typename A::value_type>;
    if (Recorder::recording()) {
      add_array(array);
    } else {
      array.require_ascending(array);
    }
  }
}

template <class A>
void require_finite(const A& table, [[maybe_unused]] const char* which) {
  if constexpr (is_table<A>) {
    const std::size_t at = TableAccess::flaws(table).unbounded;
    if (at == table.size()) return;
    fail<InvalidArgument>({"interpolate needs finite numbers and differences, but element ", at,
                           " of ", which, " is NaN, infinite or too far from the one before"});
  }
}

/// Every lane takes the same steps, whose number is a kernel argument.
template <class A, class X>
Value<std::int32_t> count_not_above(const A& sorted, const X& x) {
  using Index = Value<std::int32_t>;
  const WithoutChecks stays_inside;
  // A known range spares each step its clamp. Checkpoints know a table's search by its clamps.
  const auto at = [&](const Index& i) {
    return sorted[is_table<A> ? i : within(i, Range::below(sorted.size()))];
  };
  Variable<std::int32_t> first(constant(0));
  Variable<std::int32_t> length(static_cast<std::int32_t>(sorted.size()), Lanes::uniform);
  while_any([&] { return length.get() > constant(1); },
            [&] {
              const Index half = length.get() >> constant(1);
              const Index middle = first.get() + half;
              first.set(select(x < at(middle), first.get(), middle));
              length.set(length.get() - half);
            },
            static_cast<double>(std::bit_width(sorted.size())));
  const Index last = first.get();
  return within(select(x < at(last), last, last + constant(1)), Range::below(sorted.size() + 1));
}

/// A line may have a step where a knot repeats.
template <class A>
bool may_repeat(const A& knots) {
  if constexpr (is_table<A>) {
    return TableAccess::flaws(knots).repeated != knots.size();
  } else {
    return true;
  }
}

/// The two knots around a point. Beyond the ends one of them is outside, and stands for the nearer.
template <class R>
struct KnotPair {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  template <class A, class X>
  KnotPair(const A& knots, const X& x)
      : at(to_value<R>(x)),
        above(count_not_above(knots, at)),
        below(above - constant(1)),
        left(knots[below]),
        width(knots[above] - left) {}

  /// On the straight line through `height(below)` and `height(above)`.
  template <class Height>
  [[nodiscard]] Value<R> between(const Height& height) const {
    const Value<R> start = height(below);
    const Value<R> inside = fma((at - left) / width, height(above) - start, start);
    return select(isnan(at), at, select(width > constant(0), inside, start));
  }

  Value<R> at;
  Value<std::int32_t> above;
  Value<std::int32_t> below;
  Value<R> left;
  Value<R> width;  // 0 beyond the ends.
};

template <class R, class A, class H, class X>
Value<R> along_lines(const A& xs, const H& ys, const X& x) {
  return with_smoothness(may_repeat(xs) ? Smoothness::jumps : Smoothness::kinks, [&] {
    const WithoutChecks ends_are_meant;
    return KnotPair<R>(xs, x).between([&](const auto& i) { return ys[i]; });
  });
}

template <class R, class A, class B, class H, class X, class Y>
Value<R> on_grid(const A& xs, const B& ys, const H& heights, const X& x, const Y& y) {
  const bool has_steps = may_repeat(xs) || may_repeat(ys);
  return with_smoothness(has_steps ? Smoothness::jumps : Smoothness::kinks, [&] {
    const WithoutChecks ends_are_meant;
    const auto nearest = [](const Value<std::int32_t>& i, std::size_t size) {
      return subscript_of(i, size, "").as<std::int32_t>();
    };
    const KnotPair<R> down(xs, x);
    const KnotPair<R> across(ys, y);
    return down.between([&](const auto& i) {
      const Value<std::int32_t> row = nearest(i, xs.size()) * static_cast<std::int32_t>(ys.size());
      return across.between([&](const auto& j) { return heights[row + nearest(j, ys.size())]; });
    });
  });
}

/// What `compute` gives, at once if it reads only `A`s that hold numbers, and no `x` is traced.
template <class A, class Compute, class... X>
auto at_once_unless_traced(const Compute& compute, const X&... x) {
  if (!Searchable<A> || (Access::traced(lift(x)) || ...)) return compute();
  const Recorder suspended(nullptr);
  const ReplayState::Unseen searching;
  return compute();
}

/// A plain number if it comes of those alone.
template <class H, class... X, class R>
auto like_inputs(const Value<R>& height) {
  return like<std::conditional_t<Searchable<H>, R, Value<R>>, X...>(height);
}

}  // namespace detail

/// How many elements of an ascending `Table` or `Buffer` are at most `x`, as a `std::int32_t`: the
/// position that `std::upper_bound` finds. NaN comes after them all.
template <detail::Searchable A, detail::Numeric X>
auto search(const A& sorted, const X& x) {
  using namespace detail;
  require_sorted(sorted, "search");
  return like<X>(at_once_unless_traced<A>([&] { return count_not_above(sorted, x); }, x));
}

/// The height at `x` of the straight lines that join the points (`xs[i]`, `ys[i]`), and beyond
/// them that of the nearer end. `xs` ascends; where it repeats, the last of the points holds.
template <detail::Knots A, detail::Heights H, detail::Numeric X>
auto interpolate(const A& xs, const H& ys, const X& x) {
  using namespace detail;
  using R = Common<LookedUp<A>, LookedUp<H>, X>;
  if (xs.size() != ys.size()) {
    fail<InvalidArgument>(
        {"interpolate needs tables of one size, not ", xs.size(), " and ", ys.size()});
  }
  require_sorted(xs, "interpolate");
  require_finite(xs, "xs");
  require_finite(ys, "ys");
  return like_inputs<H, X>(at_once_unless_traced<H>([&] { return along_lines<R>(xs, ys, x); }, x));
}

/// The same on a grid, bilinearly. The height at (`xs[i]`, `ys[j]`) is `heights[i * ys.size() +
/// j]`.
template <detail::Knots A, detail::Knots B, detail::Heights H, detail::Numeric X, detail::Numeric Y>
auto interpolate(const A& xs, const B& ys, const H& heights, const X& x, const Y& y) {
  using namespace detail;
  using R = Common<LookedUp<A>, LookedUp<B>, LookedUp<H>, X, Y>;
  require_sorted(xs, "interpolate");
  require_sorted(ys, "interpolate");
  const std::uint64_t points = std::uint64_t{xs.size()} * ys.size();
  if (points > std::numeric_limits<std::int32_t>::max())
    fail<InvalidArgument>({"interpolate needs a grid of fewer than 2^31 points, not ", points});
  if (points != heights.size()) {
    fail<InvalidArgument>({"a grid of ", xs.size(), " by ", ys.size(), " points needs ", points,
                           " heights, not ", heights.size()});
  }
  require_finite(xs, "xs");
  require_finite(ys, "ys");
  require_finite(heights, "heights");
  return like_inputs<H, X, Y>(
      at_once_unless_traced<H>([&] { return on_grid<R>(xs, ys, heights, x, y); }, x, y));
}

}  // namespace clfold
