// Variables, branches and loops that are recorded, or run at once on the host.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/trace/min_max.hpp"

namespace clfold {
namespace detail {

/// Whether lanes may differ. Only a uniform mask can decide a branch.
enum class Lanes : bool { uniform, varying };

template <class T>
bool is_uniform(const Value<T>& value) {
  return !Access::traced(value) || !Recorder::current().graph()[node_of(value)].varying;
}

/// A value that outlives the block in which it is set. Copies name the same traced variable.
template <class T>
class Variable {
 public:
  Variable() = default;
  explicit Variable(const Value<T>& start, Lanes lanes = Lanes::varying) : value_(start) {
    if (!Recorder::recording()) return;
    value_ = value_at<T>(Recorder::current().add({.code = Code::variable,
                                                  .type = type_of<T>,
                                                  .varying = lanes == Lanes::varying,
                                                  .a = node_of(start)},
                                                 0));
  }

  [[nodiscard]] Value<T> get() const {
    if (!Access::traced(value_)) return value_;
    return value_at<T>(
        Recorder::current().add({.code = Code::read, .type = type_of<T>, .a = node_of(value_)}, 0));
  }

  void set(const Value<T>& value) {
    if (!Access::traced(value_)) {
      value_ = value;
      return;
    }
    Recorder::current().add(
        {.code = Code::assign, .type = type_of<T>, .a = node_of(value_), .b = node_of(value)}, 0);
  }

 private:
  Value<T> value_;
};

/// Runs `body` where the uniform `condition` holds. `share` is about how often it does.
template <class Body>
void when(const Mask& condition, const Body& body, double share = 1) {
  if (!Recorder::recording()) {
    if (number_of(condition)) body();
    return;
  }
  Recorder& recorder = Recorder::current();
  const auto block = recorder.begin(Code::begin_if, node_of(condition), share);
  body();
  recorder.end(block);
}

/// Runs `body` for as long as `condition()` holds in any lane. The body must leave the other
/// lanes as they are, or the width would change the answer.
template <class Condition, class Body>
void while_any(const Condition& condition, const Body& body) {
  if (!Recorder::recording()) {
    while (number_of(condition())) body();
    return;
  }
  Recorder& recorder = Recorder::current();
  const auto block = recorder.begin(Code::begin_repeat, no_node, 1);
  recorder.add({.code = Code::leave_unless, .a = block.node, .b = node_of(condition())});
  body();
  recorder.end(block);
}

template <class Count>
Value<std::uint64_t> trip_count(const Count& count) {
  const auto value = lift(count);
  if (!is_uniform(value)) {
    fail<InvalidArgument>(
        {"the count of a loop must be the same for every element; loop to the "
         "greatest count and use select"});
  }
  if constexpr (std::is_signed_v<Element<Count>>) {
    if (!Access::traced(value) && Access::number(value) < 0) {
      fail<InvalidArgument>({"the count of a loop is negative: ", Access::number(value)});
    }
    return (max)(value, constant(0));
  } else {
    return value;
  }
}

}  // namespace detail

/// Repeats `state = body(step, state)` for steps 0 to `count - 1`, and returns the last state. The
/// body is traced once. The state is a number or value, or a tuple or array of them, and keeps
/// the types of `start`.
template <detail::Integer Count, detail::Tree Start, class Body>
auto loop(const Count& count, const Start& start, Body body) {
  using namespace detail;
  using State = decltype(lift_all(start));
  const Value<std::uint64_t> steps = trip_count(count);
  State state = lift_all(start);
  if (!Recorder::recording()) {
    for (std::uint64_t step = 0; step < number_of(steps); ++step) {
      state = as_state<State>(body(lift(step), state));
    }
    return state;
  }
  Recorder& recorder = Recorder::current();
  if (recorder.observer != nullptr && !recorder.in_block()) recorder.observer->before_loop();
  auto variables = map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  const auto read = [&] {
    return map_leaves([](const auto& leaf) { return leaf.get(); }, variables);
  };
  const double repeats = Access::traced(steps) ? 1000 : static_cast<double>(Access::number(steps));
  const auto block = recorder.begin(Code::begin_loop, node_of(steps), repeats);
  const NodeId step = recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}, 0);
  state = as_state<State>(body(value_at<std::uint64_t>(step), read()));
  for_each_leaf([](auto& variable, const auto& next) { variable.set(next); }, variables, state);
  recorder.end(block);
  return read();
}

/// What `function` gives on a device, computed on the host: the arguments become values, and the
/// result comes back as plain numbers.
template <class Function, Scalar... T>
  requires std::invocable<Function&, Value<T>...>
auto replay(Function function, T... arguments) {
  const detail::Recorder suspended(nullptr);
  return detail::numbers_of(function(Value<T>(arguments)...));
}

}  // namespace clfold
