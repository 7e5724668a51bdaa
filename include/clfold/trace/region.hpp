// Variables and regions, which are recorded, or run at once on the host. Inside a region, only the
// lanes that are in it change a variable.
#pragma once

#include <cstdint>

#include "clfold/trace/min_max.hpp"
#include "clfold/trace/purity.hpp"

namespace clfold::detail {

/// Whether lanes may differ.
enum class Lanes : bool { uniform, varying };

template <class T>
bool is_uniform(const Value<T>& value) {
  if (!Access::traced(value)) return !Access::is_own(value);
  const Recorder& recorder = Recorder::current();
  const Operand given = Access::typed(value).value;
  recorder.require(given);
  return !recorder.graph()[given.node].varying;
}

/// A value that outlives the region in which it is set. Copies name the same traced variable.
template <class T>
// NOLINTNEXTLINE(bugprone-exception-escape): assigning a value may throw.
class Variable {
 public:
  Variable() = default;
  explicit Variable(const Value<T>& start, Lanes lanes = Lanes::varying)
      : value_(start), lanes_(lanes) {
    if (!Recorder::recording()) return;
    value_ = value_at<T>(Recorder::current().add({.code = Code::variable,
                                                  .type = type_of<T>,
                                                  .varying = lanes == Lanes::varying,
                                                  .a = node_of(start)},
                                                 0));
  }

  [[nodiscard]] Value<T> get() const {
    const LoopBody::Unwatched carried;
    if (!Access::traced(value_)) return lanes_ == Lanes::varying ? as_own(value_) : value_;
    return value_at<T>(Recorder::current().read(node_of(value_)));
  }

  [[nodiscard]] NodeId node() const { return node_of(value_); }

  void set(const Value<T>& value) {
    const LoopBody::Unwatched carried;
    if (!Access::traced(value_)) {
      value_ = value;
      return;
    }
    const NodeId variable = node_of(value_);
    Recorder::current().assign(variable, node_of(value));
  }

 private:
  Value<T> value_;
  Lanes lanes_ = Lanes::varying;
};

using Predicate = FunctionRef<Mask()>;

/// Runs `body` for the lanes in which `condition` holds. `share` is about how often it does.
CLFOLD_FUNCTION void when(const Mask& condition, const Callback& body, double share = 1);

/// Runs `body` in each lane until `condition()` fails there. `turns` is about how often it does.
CLFOLD_FUNCTION void while_any(const Predicate& condition, const Callback& body, double turns = 1);

/// `when` for a body that may draw. Its draws come from a side stream.
CLFOLD_FUNCTION void when_drawing(const Mask& condition, const Callback& body, double share = 1);

/// `while_any` for a body that may draw. Its draws come from a side stream.
CLFOLD_FUNCTION void while_drawing(const Predicate& condition, const Callback& body,
                                   double turns = 1);

/// In `replay`, lets a fault in what steers a loop or a branch spoil all that it may have changed.
class ControlFault {
 public:
  template <class T>
  void note(const Value<T>& value) {
    if (fault_ == 0) fault_ = Access::fault(value);
  }

  [[nodiscard]] bool is_at_fault() const { return fault_ != 0; }

  /// A region that `has_only_effects` is taken to write to private arrays.
  template <class Results>
  Results propagate(Results results, bool has_only_effects) const {
    ReplayState* replay = ReplayState::current;
    if (fault_ == 0 || replay == nullptr) return results;
    for_each_leaf([&](auto& leaf) { Access::set_fault(leaf, fault_); }, results);
    if (has_only_effects || replay->stores != stores_) replay->array_fault = fault_;
    return results;
  }

 private:
  std::uint32_t fault_ = 0;
  std::uint64_t stores_ = ReplayState::current != nullptr ? ReplayState::current->stores : 0;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/region_inl.hpp"
#endif
