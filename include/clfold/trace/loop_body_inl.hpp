// Defines the rules for a loop body's use of the values from outside it.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/trace/loop_body.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void LoopBody::note_read(const void* outside) {
  if (watching) innermost->uses_.push_back({outside, false});
}

CLFOLD_FUNCTION bool LoopBody::note_write(const void* outside, std::uint64_t made) {
  if (!watching) return false;
  std::vector<Use>& uses = innermost->uses_;
  uses.push_back({outside, true});
  bool skipped = false;
  for (const LoopBody* body = innermost; body != nullptr && made < body->own_serial_;
       body = body->outer_) {
    if (body->only_reads) {
      fail<InvalidArgument>(
          {"a side of a branch, the condition of a loop or a term of `over` assigns to a variable "
           "from outside; "
           "make it part of the state, or of what that code returns"});
    }
    std::size_t first = body->first_use_;
    while (uses[first].value != outside) ++first;
    if (!uses[first].writes) {
      fail<InvalidArgument>(
          {"a loop's body reads a variable from outside and then assigns to it, but only the "
           "state passes from step to step; make the variable part of the state"});
    }
    skipped = skipped || body->may_be_skipped;
  }
  return skipped;
}

CLFOLD_FUNCTION void LoopBody::note_narrowing() {
  if (watching && innermost->follows_in_float) {
    fail<InvalidArgument>(
        {"the body of a loop with follow_body assigns a double to a float; return `state + x` in "
         "place of `state += x`, or narrow it with cast<float>"});
  }
}

CLFOLD_END
