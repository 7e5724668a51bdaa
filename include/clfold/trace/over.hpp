// A reduction inside a map, which is recorded as a loop, or run at once on the host.
//
// The trace is a plain fold from the left, so digests, faults and derivatives need no rules for it:
//
//   for each j:  left = state;  state = term(j);  if (j != 0) state = merge(left, state);
//
// canonical_order.hpp then gives it the order of a reduction.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// Terms are numbered in 32 bits, which a GPU needs to be quick.
inline constexpr std::uint64_t term_limit = std::uint64_t{1} << 31U;

struct TermCount {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<std::uint32_t> each;
  std::uint64_t most = term_limit;
  double expected = StepCount::usual;
  bool may_be_zero = true;
  bool is_none = false;  // The count is a plain 0.
};

template <Integer Count>
TermCount term_count(const Count& count) {
  if constexpr (Number<Count>) {
    const auto number = Access::number(lift(count));
    if (std::cmp_less(+number, 0) || std::cmp_greater(+number, term_limit))
      fail<InvalidArgument>({"`over` takes 0 to 2^31 terms, not ", +number});
  }
  const StepCount steps = step_count(count);
  const auto each = [&]() -> Value<std::uint64_t> {
    if (steps.most <= term_limit) return steps.each;
    const Mask fits = steps.each <= constant(term_limit);
    return guarded(Value<std::uint64_t>(select(fits, steps.each, constant(0))), fits, steps.each,
                   "asks `over` for $number terms, and the limit is 2^31");
  };
  const std::uint64_t most = std::min(steps.most, term_limit);
  return {convert<std::uint32_t>(each()), most, std::min(steps.expected, static_cast<double>(most)),
          steps.most > term_limit || range_of(lift(count)).low <= 0, Number<Count> && most == 0};
}

using TermCallback = FunctionRef<void(const Value<std::uint32_t>& j)>;

/// Records the loop above. `term` reads the state's variables and then sets them, and `merge` does
/// so again. Those variables are declared before this call.
CLFOLD_FUNCTION void record_over(const TermCount& terms, const TermCallback& term,
                                 const Callback& merge);

/// Calls `terms`, in which each `user_term` draws from a side stream of its own.
CLFOLD_FUNCTION void with_term_streams(const Callback& terms);

/// Calls a user's `code` for term `j`. Terms run in any order, so it may change nothing outside.
CLFOLD_FUNCTION void user_term(const Value<std::uint32_t>& j, const Callback& code);

/// Joins states in the canonical order as they come, on the host.
template <class State, class Merge>
class CanonicalFold {
 public:
  explicit CanonicalFold(const Merge& merge) : merge_(merge) {}

  void add(const State& state) {
    push(lanes_[count_ % row_size], count_ / row_size, state);
    ++count_;
  }

  /// At least one state must have been added.
  State result() {
    std::vector<State> across;
    for (std::size_t lane = 0; lane < std::min(count_, row_size); ++lane)
      push(across, lane, joined(lanes_[lane]));
    return joined(across);
  }

 private:
  void push(std::vector<State>& stack, std::uint64_t number, const State& state) {
    stack.push_back(state);
    for (; number % 2 == 1; number /= 2) join_last(stack);
  }

  State joined(std::vector<State>& stack) {
    while (stack.size() > 1) join_last(stack);
    return stack[0];
  }

  void join_last(std::vector<State>& stack) {
    const State both = merge_(stack.end()[-2], stack.back());
    stack.pop_back();
    stack.back() = both;
  }

  const Merge& merge_;
  std::array<std::vector<State>, row_size> lanes_;
  std::uint64_t count_ = 0;
};

template <class State>
State zero_state() {
  State state;
  for_each_leaf([]<class T>(Value<T>& leaf) { leaf = Access::host(T{}, true); }, state);
  return state;
}

template <class State, class One, class Merge>
State replay_terms(const TermCount& terms, const One& one, const Merge& merge) {
  CanonicalFold<State, Merge> fold(merge);
  const auto body = [&](const SignedIndex& j, const Value<int>& nothing) {
    const State state = one(as_own(convert<std::uint32_t>(j)));
    const LoopBody::Unwatched not_users;
    fold.add(state);
    return nothing;
  };
  LoopState<Value<int>, decltype(body)> steps(constant(0), body, false);
  const std::uint32_t count = Access::number(terms.each);
  for (std::uint64_t j = 0; j < count; ++j) steps.advance(Access::host(j), count, false);
  State state = count == 0 ? zero_state<State>() : fold.result();
  for_each_leaf([](auto& leaf) { Access::make_own(leaf); }, state);
  return state;
}

template <class State, class One, class Merge>
State record_terms(const TermCount& terms, const One& one, const Merge& merge) {
  auto variables = map_leaves([](const auto& leaf) { return Variable(leaf); }, zero_state<State>());
  const auto current = [&] {
    return as_state<State>(map_leaves([](const auto& leaf) { return leaf.get(); }, variables));
  };
  const auto set = [&](const State& state) {
    for_each_leaf([](auto& variable, const auto& value) { variable.set(value); }, variables, state);
  };
  State left;
  const auto term = [&](const Value<std::uint32_t>& j) {
    const State own = one(j);
    left = current();
    set(own);
  };
  record_over(terms, term, [&] { set(merge(left, current())); });
  return current();
}

/// The states `start(j)` of all terms, joined by `merge` in the canonical order. With no terms, all
/// its members are 0.
template <class State, class Start, class Merge>
State fold_terms(const TermCount& terms, const Start& start, const Merge& merge) {
  // The term may look up a table that is empty.
  if (terms.is_none) return zero_state<State>();
  const auto one = [&](const Value<std::uint32_t>& j) {
    State state;
    user_term(j, [&] {
      const State made = [&] {
        LoopBody watch;
        watch.only_reads = true;
        return start(j);
      }();
      state = made;
    });
    return state;
  };
  const auto unchecked = [&](const State& a, const State& b) {
    const WithoutChecks as_in_a_call;
    const ReplayState::Unseen in_some_steps;
    return merge(a, b);
  };
  const auto run = [&] {
    State state;
    with_term_streams([&] {
      state = Recorder::recording() ? record_terms<State>(terms, one, unchecked)
                                    : replay_terms<State>(terms, one, unchecked);
    });
    return state;
  };
  ControlFault control;
  control.note(terms.each);
  return control.propagate(PurityCheck::around("a term of `over`", run, terms.most), false);
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/over_inl.hpp"
#endif
