// Defines the two kinds of users' loop.
#pragma once

#include <cstdint>

#include "clfold/trace/control.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void repeat_together(const StepCount& steps, const LoopStep& advance) {
  Recorder* innermost = Recorder::innermost();
  if (innermost != nullptr) ++innermost->even_loops;
  if (Recorder::recording()) {
    Recorder& recorder = Recorder::current();
    const auto block = recorder.begin(Code::begin_loop, node_of(steps.each), steps.expected);
    const NodeId step = recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}, 0);
    advance(value_at<std::uint64_t>(step), Access::traced(steps.each) || steps.most == 0);
    recorder.end(block);
  } else {
    for (std::uint64_t step = 0; step < steps.most; ++step) advance(Access::host(step), false);
  }
  if (innermost != nullptr) --innermost->even_loops;
}

CLFOLD_FUNCTION void repeat_apart(const StepCount& steps, const LoopStep& advance,
                                  const Predicate* condition, ControlFault& control) {
  const auto goes_on = [&](const Value<std::uint64_t>& step) -> Mask {
    if (!steps.is_limited) return (*condition)();
    const Mask has_steps = step < steps.each;
    return condition != nullptr ? has_steps & (*condition)() : has_steps;
  };
  // With the condition in a variable, a kernel can tell between two steps which lanes will go on;
  // see codegen/batch.hpp.
  Variable<bool> going(goes_on(constant(0)));
  Variable<std::uint64_t> counter(constant(0), Lanes::uniform);
  const auto step = [&] {
    if (Recorder::recording()) Recorder::current().mark_users_loop();
    const Value<std::uint64_t> number = counter.get();
    advance(number, true);
    counter.set(number + constant(1));
    going.set(goes_on(number + constant(1)));
  };
  const auto test = [&] {
    const Mask now = going.get();
    control.note(now);
    return control.is_at_fault() ? Mask(false) : Mask(now);
  };
  // The first launch must be short even if every element takes all the steps that it may.
  while_drawing(test, step, steps.expected);
}

CLFOLD_END
