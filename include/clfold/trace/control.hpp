// Loops, which are recorded, or run at once on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "clfold/trace/follow_body.hpp"
#include "clfold/trace/region.hpp"
#include "clfold/trace/replay.hpp"
#include "clfold/trace/widening.hpp"

namespace clfold {
namespace detail {

/// The count of a `loop_while` that has none.
struct Unlimited {};

/// The condition of a `loop`.
struct Always {};

/// How many steps a loop may take.
struct StepCount {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  static constexpr std::uint64_t bound = std::uint64_t{1} << 62U;
  /// What the first launch allows for where the host does not know.
  static constexpr double usual = 1000;

  Value<std::uint64_t> each;
  std::uint64_t most = bound;
  double expected = usual;
  bool is_limited = true;
};

template <class Count>
StepCount step_count(const Count& count) {
  if constexpr (std::is_same_v<Count, Unlimited>) {
    return {.each = {}, .is_limited = false};
  } else {
    const auto value = lift(count);
    const Range range = range_of(value);
    if (Number<Count> && range.low < 0)
      fail<InvalidArgument>({"the count of a loop is negative: ", Access::number(value)});
    const auto natural = [&]() -> Value<std::uint64_t> {
      if constexpr (std::is_signed_v<Element<Count>>) {
        if (!Access::traced(value) || !range.is_natural())
          return max(cast<Common<decltype(lift(count))>>(value), constant(0));
      }
      return value;
    };
    const Value<std::uint64_t> each = natural();
    if (Access::traced(each))
      return {each, static_cast<std::uint64_t>(
                        std::clamp(range.high, 0.0, static_cast<double>(StepCount::bound)))};
    return {each, Access::number(each), static_cast<double>(Access::number(each))};
  }
}

/// A loop's state, and what all kinds of loop do with it.
template <class State, class Body>
class LoopState {
 public:
  LoopState(const State& start, Body& body, bool follows_in_float)
      : body_(body), follows_in_float_(follows_in_float), variables_(variables_of(start)) {}

  /// Records or takes step number `step` of at most `most`.
  void advance(const Value<std::uint64_t>& step, std::uint64_t most, bool may_be_skipped) {
    const PurityCheck::Exempt optional(may_be_skipped);
    if (optional.skips()) return;
    const bool is_first = Access::traced(step) || number_of(step) == 0;
    ReplayState* replay = Access::traced(step) ? nullptr : ReplayState::current;
    const std::uint64_t seen = replay != nullptr ? std::exchange(replay->seen, 0) : 0;
    const State before = current();
    const auto next = [&] {
      if (!is_first) {
        const LoopBody::Unwatched as_the_first;
        return body_(as_index(step, most), before);
      }
      LoopBody watch;
      watch.may_be_skipped = may_be_skipped;
      watch.follows_in_float = follows_in_float_;
      return body_(as_index(step, most), before);
    };
    const auto state = as_state<State>(next());
    for_each_leaf([](auto& variable, const auto& value) { variable.set(value); }, variables_,
                  state);
    if (replay == nullptr) return;
    if (is_first) seen_at_first_ = replay->seen;
    replay->have_steps_differed = replay->have_steps_differed || replay->seen != seen_at_first_;
    replay->seen = is_first ? seen + seen_at_first_ : seen;
  }

  [[nodiscard]] State current() const {
    return as_state<State>(map_leaves([](const auto& leaf) { return leaf.get(); }, variables_));
  }

 private:
  static auto variables_of(const State& state) {
    return map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  }

  Body& body_;
  bool follows_in_float_;
  std::uint64_t seen_at_first_ = 0;
  decltype(variables_of(std::declval<State>())) variables_;
};

/// Records or takes the step of this number, which an element may be able to skip.
using LoopStep = FunctionRef<void(const Value<std::uint64_t>& number, bool may_be_skipped)>;

/// A loop whose count is the same in all lanes.
CLFOLD_FUNCTION void repeat_together(const StepCount& steps, const LoopStep& advance);

/// A loop that each element leaves by itself, after its steps or when a `condition` fails.
CLFOLD_FUNCTION void repeat_apart(const StepCount& steps, const LoopStep& advance,
                                  const Predicate* condition, ControlFault& control);

template <class State, class Body, class Condition>
concept LoopParts = LoopBodyFor<Body, State> && (std::is_same_v<Condition, Always> ||
                                                 std::is_invocable_v<Condition&, const State&>);

/// How a loop was written.
enum class LoopForm : std::uint8_t { usual, follows_in_float, has_only_effects };

template <class State, class Count, class Body, class Condition = Always>
  requires(!LoopParts<State, Body, Condition>)
State repeat(const Count& /*count*/, const State& start, Body& /*body*/, LoopForm /*form*/,
             Condition /*condition*/ = {}) {
  static_assert(always_false<State>,
                "clfold: if no error above says more: a loop's body takes (auto step, auto state) "
                "and returns the next state, and its condition takes (auto state)");
  return start;
}

template <class State, class Count, class Body, class Condition = Always>
  requires LoopParts<State, Body, Condition>
State repeat(const Count& count, const State& start, Body& body, LoopForm form,
             Condition condition = {}) {
  const StepCount steps = step_count(count);
  const bool together = std::is_same_v<Condition, Always> && is_uniform(steps.each);
  Recorder* recorder = Recorder::recording() ? &Recorder::current() : nullptr;
  if (together && recorder != nullptr && recorder->observer != nullptr)
    recorder->observer->before_loop();
  ControlFault control;
  if (together) control.note(steps.each);
  const auto run = [&] {
    LoopState<State, Body> state(start, body, form == LoopForm::follows_in_float);
    const auto advance = [&](const Value<std::uint64_t>& step, bool may_be_skipped) {
      state.advance(step, steps.most, may_be_skipped);
    };
    if constexpr (std::is_same_v<Condition, Always>) {
      together ? repeat_together(steps, advance) : repeat_apart(steps, advance, nullptr, control);
    } else {
      const auto holds = [&]() -> Mask {
        const State now = state.current();
        LoopBody watch;
        watch.only_reads = true;
        return lift(condition(now));
      };
      const Predicate predicate(holds);
      repeat_apart(steps, advance, &predicate, control);
    }
    return state.current();
  };
  return control.propagate(PurityCheck::around("a loop's body", run, steps.most),
                           form == LoopForm::has_only_effects);
}

template <class X>
inline constexpr bool is_following = false;
template <class Start>
inline constexpr bool is_following<Following<Start>> = true;

/// `repeat`, from a start as a user gives it.
template <class Count, class Start, class Body, class... Condition>
auto repeat_from(const Count& count, const Start& start, Body& body, Condition... condition) {
  if constexpr (is_following<Start>) {
    using T = FollowedType<decltype(start.start), Body>;
    return repeat(count, widened_start<Body>(with_reals_in<T>(start.start)), body,
                  std::is_same_v<T, float> ? LoopForm::follows_in_float : LoopForm::usual,
                  std::move(condition)...);
  } else if constexpr (Tree<Start>) {
    return repeat(count, widened_start<Body>(start), body, LoopForm::usual,
                  std::move(condition)...);
  } else {
    static_assert(always_false<Start>,
                  "clfold: a loop's state is a value, or a std::array, tuple or struct of them; "
                  "for a size that is known only at run time, use a PrivateArray");
    return start;
  }
}

template <class Count>
auto whole_count(const Count& count) {
  static_assert(Integer<Count>,
                "clfold: a loop's count is an integer; write std::lround(T / dt) for a plain "
                "number, or cast<int>(round(x)) for a value");
  if constexpr (Integer<Count>) {
    return count;
  } else {
    return 0;
  }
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
    return whole_count(limit);
  }
}

}  // namespace detail

/// Repeats `state = body(step, state)` for steps 0 to `count - 1`, and returns the last state. The
/// body is traced once. The state is a number or value, or a tuple, array or struct of them, and
/// widens to what the body returns. The count may differ between elements.
template <detail::Numeric Count, class Start, class Body>
auto loop(const Count& count, const Start& start, Body body) {
  return detail::repeat_from(detail::whole_count(count), start, body);
}

/// The same for a `body(step)` that returns nothing, and adds to a tally or sets a private array.
template <detail::Numeric Count, class Body>
  requires std::is_void_v<std::invoke_result_t<Body&, Value<std::int64_t>>>
void loop(const Count& count, Body body) {
  const auto with_state = [&](const Value<std::int64_t>& step, const Value<int>& nothing) {
    body(Value<std::int64_t>(step));
    return nothing;
  };
  detail::repeat(detail::whole_count(count), Value<int>(constant(0)), with_state,
                 detail::LoopForm::has_only_effects);
}

/// `loop` for as long as `condition(state)` holds. Each element stops by itself.
template <class Start, class Condition, class Body>
  requires std::is_class_v<Condition>
auto loop_while(const Start& start, Condition condition, Body body) {
  return detail::repeat_from(detail::Unlimited{}, start, body, std::move(condition));
}

/// The same for at most `limit` steps.
template <detail::Numeric Limit, class Start, class Condition, class Body>
auto loop_while(const Limit& limit, const Start& start, Condition condition, Body body) {
  return detail::repeat_from(detail::as_limit(limit), start, body, std::move(condition));
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/control_inl.hpp"
#endif
