// Defines how regions are recorded, or run on the host.
#pragma once

#include "clfold/trace/region.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void when(const Mask& condition, const Callback& body, double share) {
  if (!Recorder::recording()) {
    const ReplayState::Unseen sometimes;
    if (number_of(condition)) body();
    return;
  }
  Recorder& recorder = Recorder::current();
  const auto block = recorder.begin(Code::begin_if, node_of(condition), share);
  body();
  recorder.end(block);
}

CLFOLD_FUNCTION void while_any(const Predicate& condition, const Callback& body, double turns) {
  if (!Recorder::recording()) {
    const ReplayState::Unseen sometimes;
    while (number_of(condition())) body();
    return;
  }
  Recorder& recorder = Recorder::current();
  const auto block = recorder.begin(Code::begin_repeat, no_node, turns);
  recorder.leave_unless(block, node_of(condition()));
  body();
  recorder.end(block);
}

inline void with_side_streams(const Callback& region, bool repeats) {
  const Recorder* recorder = Recorder::innermost();
  LoopObserver* observer = recorder != nullptr ? recorder->observer : nullptr;
  observer != nullptr ? observer->around(region, repeats) : region();
}

CLFOLD_FUNCTION void when_drawing(const Mask& condition, const Callback& body, double share) {
  with_side_streams([&] { when(condition, body, share); }, false);
}

CLFOLD_FUNCTION void while_drawing(const Predicate& condition, const Callback& body, double turns) {
  with_side_streams([&] { while_any(condition, body, turns); }, true);
}

CLFOLD_END
