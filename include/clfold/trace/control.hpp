// Counted loops, which are recorded, or run at once on the host.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/trace/carried_counts.hpp"
#include "clfold/trace/follow_body.hpp"
#include "clfold/trace/region.hpp"

namespace clfold {
namespace detail {

template <class Count>
Value<std::uint64_t> trip_count(const Count& count) {
  const auto value = lift(count);
  if (!is_uniform(value)) {
    fail<InvalidArgument>(
        {"the count of a loop must be the same for every element; loop to the "
         "greatest count and use select"});
  }
  if constexpr (Number<Count> && std::is_signed_v<Element<Count>>) {
    if (Access::number(value) < 0) {
      fail<InvalidArgument>({"the count of a loop is negative: ", Access::number(value)});
    }
  }
  if constexpr (std::is_signed_v<Element<Count>>) {
    return at_least_zero(+value);
  } else {
    return at_least_zero(value);
  }
}

/// A bound on the steps of a loop with this count.
template <class Count>
std::uint64_t most_steps(const Count& count, const Value<std::uint64_t>& steps) {
  if (!Access::traced(steps)) return Access::number(steps);
  const Provenance given = provenance_in<std::uint64_t>(count);
  return static_cast<std::uint64_t>(given.is_small() ? smaller(larger(given.high, 0), 0x1p62)
                                                     : 0x1p62);
}

/// An argument of `replay`.
template <class X>
auto as_argument(const X& x) {
  if constexpr (MayCount<X> && sizeof(X) == 8) {
    if (x >> 62U == 0) return as_count(lift(x), x + 1);
  }
  return lift(x);
}

template <class State, class Count, class Body>
State repeat(const Count& count, State state, Body& body, bool follows_in_float) {
  const Value<std::uint64_t> steps = trip_count(count);
  const std::uint64_t most = most_steps(count, steps);
  CarriedCounts counts(state);
  const auto first_step = [&](const Value<std::uint64_t>& step, const State& before) {
    const auto next = [&] {
      LoopBody watch;
      watch.may_be_skipped = Access::traced(steps) || most == 0;
      watch.follows_in_float = follows_in_float;
      return body(as_count(step, most), counts.entering(before));
    };
    state = as_state<State>(next());
    counts.settle(state);
  };
  if (!Recorder::recording()) {
    if (number_of(steps) != 0) first_step(lift(std::uint64_t{0}), state);
    const LoopBody::Unwatched as_the_first;
    for (std::uint64_t step = 1; step < most; ++step) {
      state = as_state<State>(body(as_count(lift(step), most), counts.entering(state)));
    }
    return counts.leaving(state);
  }
  Recorder& recorder = Recorder::current();
  if (recorder.observer != nullptr && !recorder.in_block()) recorder.observer->before_loop();
  auto variables = map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  const auto read = [&] {
    return map_leaves([](const auto& leaf) { return leaf.get(); }, variables);
  };
  const double repeats = Access::traced(steps) ? 1000 : static_cast<double>(most);
  const auto block = recorder.begin(Code::begin_loop, node_of(steps), repeats);
  const NodeId step = recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}, 0);
  counts.record_fates(step);
  first_step(value_at<std::uint64_t>(step), read());
  for_each_leaf([](auto& variable, const auto& next) { variable.set(next); }, variables, state);
  recorder.end(block);
  return counts.leaving(read());
}

}  // namespace detail

/// Repeats `state = body(step, state)` for steps 0 to `count - 1`, and returns the last state. The
/// body is traced once. The state is a number or value, or a tuple or array of them, and keeps
/// the types of `start`.
template <detail::Integer Count, detail::Tree Start, class Body>
auto loop(const Count& count, const Start& start, Body body) {
  return detail::repeat(count, detail::lift_all(start), body, false);
}

/// The same with a start from `follow_body`.
template <detail::Integer Count, class Start, class Body>
auto loop(const Count& count, const detail::Following<Start>& start, Body body) {
  using T = detail::FollowedType<Start, Body>;
  return detail::repeat(count, detail::with_reals_in<T>(start.start), body,
                        std::is_same_v<T, float>);
}

/// What `function` gives on a device, computed on the host: the arguments become values, and the
/// result comes back as plain numbers. A `std::uint64_t` stands for an index.
template <class Function, class... X>
  requires((Scalar<X> || detail::Traits<X>::is_constant) && ...) &&
          std::invocable<Function&, Value<detail::Element<X>>...>
auto replay(Function function, X... arguments) {
  const detail::Recorder suspended(nullptr);
  return detail::numbers_of(function(detail::as_argument(arguments)...));
}

}  // namespace clfold
