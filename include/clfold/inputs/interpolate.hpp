// Binary search and linear interpolation in tables.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "clfold/inputs/table.hpp"
#include "clfold/trace/region.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold {
namespace detail {

template <class T>
void require_sorted(const Table<T>& table, const char* user) {
  constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
  if (table.size() == 0 || table.size() > most) {
    fail<InvalidArgument>({user, " needs a table of 1 to ", most, " elements, not ", table.size()});
  }
  const std::size_t at = TableAccess::flaws(table).unsorted;
  if (at == table.size()) return;
  fail<InvalidArgument>({user, " needs a table in ascending order, but element ", at,
                         " is NaN or less than the one before"});
}

template <class T>
void require_finite(const Table<T>& table, const char* which) {
  const std::size_t at = TableAccess::flaws(table).unbounded;
  if (at == table.size()) return;
  fail<InvalidArgument>({"interpolate needs finite numbers and differences, but element ", at,
                         " of ", which, " is NaN, infinite or too far from the one before"});
}

/// Every lane takes the same steps, whose number is a kernel argument.
template <class T, class X>
Value<std::int32_t> count_not_above(const Table<T>& sorted, const X& x) {
  using Index = Value<std::int32_t>;
  const WithoutChecks stays_inside;
  Variable<std::int32_t> first(constant(0));
  Variable<std::int32_t> length(static_cast<std::int32_t>(sorted.size()), Lanes::uniform);
  while_any([&] { return length.get() > constant(1); },
            [&] {
              const Index half = length.get() >> constant(1);
              const Index middle = first.get() + half;
              first.set(select(x < sorted[middle], first.get(), middle));
              length.set(length.get() - half);
            },
            static_cast<double>(std::bit_width(sorted.size())));
  const Index last = first.get();
  return within(select(x < sorted[last], last, last + constant(1)),
                Range::below(sorted.size() + 1));
}

template <class T>
void require_knots(const Table<T>& xs, std::size_t heights) {
  require_sorted(xs, "interpolate");
  if (xs.size() != heights) {
    fail<InvalidArgument>(
        {"interpolate needs tables of one size, not ", xs.size(), " and ", heights});
  }
  require_finite(xs, "xs");
}

template <class R, class T, class Heights, class X>
Value<R> along_lines(const Table<T>& xs, const Heights& ys, const X& x) {
  const bool has_steps = TableAccess::flaws(xs).repeated != xs.size();
  return with_smoothness(has_steps ? Smoothness::jumps : Smoothness::kinks, [&]() -> Value<R> {
    const WithoutChecks ends_are_meant;
    const Value<R> at = to_value<R>(x);
    const Value<std::int32_t> above = count_not_above(xs, at);
    const Value<std::int32_t> below = above - constant(1);
    const Value<R> left = xs[below];
    const Value<R> width = xs[above] - left;  // 0 beyond the ends, as an index takes the nearer.
    const Value<R> start = ys[below];
    const Value<R> inside = fma((at - left) / width, ys[above] - start, start);
    return select(isnan(at), at, select(width > constant(0), inside, start));
  });
}

/// What `compute` gives, at once if `x` is not traced.
template <class X, class Compute>
auto at_once_unless_traced(const X& x, const Compute& compute) {
  if (Access::traced(lift(x))) return compute();
  const Recorder suspended(nullptr);
  const ReplayState::Unseen searching;
  return compute();
}

}  // namespace detail

/// How many elements of an ascending table are at most `x`, as a `std::int32_t`: the position that
/// `std::upper_bound` finds. NaN comes after them all.
template <Scalar T, detail::Numeric X>
auto search(const Table<T>& sorted, const X& x) {
  detail::require_sorted(sorted, "search");
  return detail::like<X>(
      detail::at_once_unless_traced(x, [&] { return detail::count_not_above(sorted, x); }));
}

/// The height at `x` of the straight lines that join the points (`xs[i]`, `ys[i]`), and beyond
/// them that of the nearer end. `xs` ascends; where it repeats, the last of the points holds.
template <Real T, Real U, detail::Numeric X>
auto interpolate(const Table<T>& xs, const Table<U>& ys, const X& x) {
  using R = detail::Common<Value<T>, Value<U>, X>;
  detail::require_knots(xs, ys.size());
  detail::require_finite(ys, "ys");
  return detail::like<X>(
      detail::at_once_unless_traced(x, [&] { return detail::along_lines<R>(xs, ys, x); }));
}

}  // namespace clfold
