// Loops, which are recorded, or run at once on the host.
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
    if (x >> 62U == 0) return as_count(as_own(lift(x)), x + 1);
  }
  return Plain<X> ? as_own(lift(x)) : lift(x);
}

/// The condition of a `loop`.
struct Always {};

/// A loop's state, and what all kinds of loop do with it.
template <class State, class Body>
class LoopState {
 public:
  LoopState(const State& start, Body& body, bool follows_in_float)
      : body_(body),
        follows_in_float_(follows_in_float),
        counts_(start),
        variables_(map_leaves([](const auto& leaf) { return Variable(leaf); }, start)) {}

  /// Records or takes step number `step` of at most `most`.
  void advance(const Value<std::uint64_t>& step, std::uint64_t most, bool may_be_skipped) {
    if (Access::traced(step)) counts_.record_fates(node_of(step));
    const bool is_first = Access::traced(step) || number_of(step) == 0;
    const State before = read();
    const auto next = [&] {
      if (!is_first) {
        const LoopBody::Unwatched as_the_first;
        return body_(as_count(step, most), counts_.entering(before));
      }
      LoopBody watch;
      watch.may_be_skipped = may_be_skipped;
      watch.follows_in_float = follows_in_float_;
      return body_(as_count(step, most), counts_.entering(before));
    };
    const auto state = as_state<State>(next());
    counts_.settle(state);
    for_each_leaf([](auto& variable, const auto& value) { variable.set(value); }, variables_,
                  state);
  }

  [[nodiscard]] State current(bool apart) const { return counts_.leaving(read(), apart); }

 private:
  [[nodiscard]] State read() const {
    return as_state<State>(map_leaves([](const auto& leaf) { return leaf.get(); }, variables_));
  }

  static auto variables_of(const State& state) {
    return map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  }

  Body& body_;
  bool follows_in_float_;
  CarriedCounts counts_;
  decltype(variables_of(std::declval<State>())) variables_;
};

/// A loop that each element leaves by itself. The condition is kept in a variable, so that a kernel
/// can tell between two steps which lanes will go on; see codegen/batch.hpp.
template <class State, class Body, class Condition>
void repeat_apart(LoopState<State, Body>& state, const Value<std::uint64_t>& steps,
                  std::uint64_t most, Condition& condition) {
  const auto goes_on = [&](const Value<std::uint64_t>& step) {
    const Mask has_steps = regarded_as(step) < regarded_as(steps);
    if constexpr (std::is_same_v<Condition, Always>) {
      // NOLINTNEXTLINE(performance-no-automatic-move)
      return has_steps;
    } else {
      const auto asked = [&] {
        const State now = state.current(true);
        LoopBody watch;
        watch.only_reads = true;
        return condition(now);
      };
      const Mask holds = lift(asked());
      return has_steps & holds;
    }
  };
  Variable<bool> going(goes_on(constant(0)));
  Variable<std::uint64_t> counter(constant(0), Lanes::uniform);
  const auto step = [&] {
    if (Recorder::recording()) Recorder::current().mark_users_loop();
    const Value<std::uint64_t> number = counter.get();
    state.advance(number, most, true);
    counter.set(number + constant(1));
    going.set(goes_on(number + constant(1)));
  };
  // The first launch must be short even if every element takes all the steps that it may.
  const double turns = Access::traced(steps) ? 1000 : static_cast<double>(most);
  while_drawing([&] { return going.get(); }, step, turns);
}

template <class State, class Body, class Condition>
concept LoopParts =
    std::is_invocable_v<Body&, Value<std::uint64_t>, State> &&
    !std::is_void_v<std::invoke_result_t<Body&, Value<std::uint64_t>, State>> &&
    (std::is_same_v<Condition, Always> || std::is_invocable_v<Condition&, const State&>);

template <class State, class Count, class Body, class Condition = Always>
  requires(!LoopParts<State, Body, Condition>)
State repeat(const Count& /*count*/, const State& start, Body& /*body*/, bool /*follows_in_float*/,
             Condition /*condition*/ = {}) {
  static_assert(always_false<State>,
                "clfold: if no error above says more: a loop's body takes (auto step, auto state) "
                "and returns the next state, and its condition takes (auto state)");
  return start;
}

/// A limit may be written as 1e6.
template <class Limit>
auto as_limit(const Limit& limit) {
  if constexpr (std::floating_point<Limit>) {
    if (!(limit >= 0 && limit <= static_cast<Limit>(0x1p62) && limit == std::floor(limit))) {
      fail<InvalidArgument>(
          {"the limit of a loop must be a whole number from 0 to 2^62, not ", decimal(limit)});
    }
    return static_cast<std::uint64_t>(limit);
  } else {
    return limit;
  }
}

template <class Limit>
concept LoopLimit = Integer<Limit> || std::floating_point<Limit>;

template <class State, class Count, class Body, class Condition = Always>
  requires LoopParts<State, Body, Condition>
State repeat(const Count& count, const State& start, Body& body, bool follows_in_float,
             Condition condition = {}) {
  const Value<std::uint64_t> steps = trip_count(count);
  const std::uint64_t most = most_steps(count, steps);
  const bool together = std::is_same_v<Condition, Always> && is_uniform(steps);
  Recorder* recorder = Recorder::recording() ? &Recorder::current() : nullptr;
  if (together && recorder != nullptr && recorder->observer != nullptr)
    recorder->observer->before_loop();
  LoopState<State, Body> state(start, body, follows_in_float);
  if (!together) {
    repeat_apart(state, steps, most, condition);
  } else if (recorder == nullptr) {
    for (std::uint64_t step = 0; step < most; ++step) state.advance(lift(step), most, false);
  } else {
    const double repeats = Access::traced(steps) ? 1000 : static_cast<double>(most);
    const auto block = recorder->begin(Code::begin_loop, node_of(steps), repeats);
    const NodeId step = recorder->add({.code = Code::read, .type = Type::u64, .a = block.node}, 0);
    state.advance(value_at<std::uint64_t>(step), most, Access::traced(steps) || most == 0);
    recorder->end(block);
  }
  return state.current(!together);
}

}  // namespace detail

/// Repeats `state = body(step, state)` for steps 0 to `count - 1`, and returns the last state. The
/// body is traced once. The state is a number or value, or a tuple, array or struct of them, and
/// keeps the types of `start`. The count may differ between elements.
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

/// The same for a `body(step)` that returns nothing, and adds to a tally or sets a private array.
template <detail::Integer Count, class Body>
  requires std::is_void_v<std::invoke_result_t<Body&, Value<std::uint64_t>>>
void loop(const Count& count, Body body) {
  loop(count, constant(0), [&](auto step, auto nothing) {
    body(step);
    return nothing;
  });
}

/// `loop` for as long as `condition(state)` holds, and for at most `limit` steps. Each element
/// stops by itself.
template <detail::LoopLimit Limit, detail::Tree Start, class Condition, class Body>
auto loop_while(const Limit& limit, const Start& start, Condition condition, Body body) {
  return detail::repeat(detail::as_limit(limit), detail::lift_all(start), body, false,
                        std::move(condition));
}

/// The same with a start from `follow_body`.
template <detail::LoopLimit Limit, class Start, class Condition, class Body>
auto loop_while(const Limit& limit, const detail::Following<Start>& start, Condition condition,
                Body body) {
  using T = detail::FollowedType<Start, Body>;
  return detail::repeat(detail::as_limit(limit), detail::with_reals_in<T>(start.start), body,
                        std::is_same_v<T, float>, std::move(condition));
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
