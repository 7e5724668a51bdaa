// Watches a loop's body for values that it would carry from step to step behind the loop's back.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// Lives while a body is traced, or while `replay` runs its first step. Each value notes the
/// `serial` under which it was made, and so knows whether it is from outside.
class LoopBody {
 public:
  LoopBody() {
    serial = own_serial_;
    innermost = this;
  }
  LoopBody(const LoopBody&) = delete;
  LoopBody& operator=(const LoopBody&) = delete;
  ~LoopBody() {
    serial = outer_ != nullptr ? outer_->own_serial_ : 0;
    innermost = outer_;
  }

  /// Exempts state that the library carries by other means, such as a generator's.
  class Unwatched {
   public:
    Unwatched() = default;
    Unwatched(const Unwatched&) = delete;
    Unwatched& operator=(const Unwatched&) = delete;
    ~Unwatched() { watching = was_watching_; }

   private:
    bool was_watching_ = std::exchange(watching, false);
  };

  CLFOLD_FUNCTION static void note_read(const void* outside);

  /// A body may use a variable from outside as scratch, but not read what the last step left in it.
  /// Returns whether the loop might take no step, and so leave the variable as it was.
  CLFOLD_FUNCTION static bool note_write(const void* outside, std::uint64_t made);

  /// A state that was asked to follow its body must not lose digits to `+=`.
  CLFOLD_FUNCTION static void note_narrowing();

  static inline thread_local std::uint64_t serial = 0;  // 0 outside all loops.
  static inline thread_local LoopBody* innermost = nullptr;

  bool may_be_skipped = false;
  bool only_reads = false;  // Of the variables from outside.
  bool follows_in_float = false;

 private:
  struct Use {
    const void* value;
    bool writes;
  };

  static inline thread_local std::uint64_t serials = 0;
  static inline thread_local bool watching = true;

  LoopBody* outer_ = innermost;
  std::uint64_t own_serial_ = ++serials;
  std::vector<Use> own_uses_;
  std::vector<Use>& uses_ = outer_ != nullptr ? outer_->uses_ : own_uses_;
  std::size_t first_use_ = uses_.size();
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/loop_body_inl.hpp"
#endif
