// Variables and regions, which are recorded, or run at once on the host. Inside a region, only the
// lanes that are in it change a variable.
#pragma once

#include <cstdint>

#include "clfold/trace/min_max.hpp"

namespace clfold::detail {

/// Whether lanes may differ.
enum class Lanes : bool { uniform, varying };

template <class T>
bool is_uniform(const Value<T>& value) {
  if (!Access::traced(value)) return !Access::is_own(value);
  return !Recorder::current().graph()[node_of(value)].varying;
}

/// A value that outlives the region in which it is set. Copies name the same traced variable.
template <class T>
// NOLINTNEXTLINE(bugprone-exception-escape): assigning a value may throw.
class Variable {
 public:
  Variable() = default;
  explicit Variable(const Value<T>& start, Lanes lanes = Lanes::varying)
      : value_(regarded_as(start)), lanes_(lanes) {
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
      value_ = regarded_as(value);
      return;
    }
    const NodeId variable = node_of(value_);
    Recorder::current().assign(variable, node_of(value));
  }

 private:
  Value<T> value_;
  Lanes lanes_ = Lanes::varying;
};

/// Runs `body` for the lanes in which `condition` holds. `share` is about how often it does.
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

/// Runs `body` in each lane until `condition()` fails there. `turns` is about how often it does.
template <class Condition, class Body>
void while_any(const Condition& condition, const Body& body, double turns = 1) {
  if (!Recorder::recording()) {
    while (number_of(condition())) body();
    return;
  }
  Recorder& recorder = Recorder::current();
  const auto block = recorder.begin(Code::begin_repeat, no_node, turns);
  recorder.leave_unless(block, node_of(condition()));
  body();
  recorder.end(block);
}

template <class Region>
void with_side_streams(const Region& region, bool repeats) {
  const Recorder* recorder = Recorder::innermost();
  if (recorder == nullptr || recorder->observer == nullptr) return region();
  recorder->observer->around(Callback(&region), repeats);
}

/// `when` for a body that may draw. Its draws come from a side stream.
template <class Body>
void when_drawing(const Mask& condition, const Body& body, double share = 1) {
  with_side_streams([&] { when(condition, body, share); }, false);
}

/// `while_any` for a body that may draw. Its draws come from a side stream.
template <class Condition, class Body>
void while_drawing(const Condition& condition, const Body& body, double turns = 1) {
  with_side_streams([&] { while_any(condition, body, turns); }, true);
}

/// The value, or 0 for one that is negative.
template <class T>
Value<T> at_least_zero(const Value<T>& value) {
  if constexpr (MayCount<T>) {
    return by_reading(
        Access::provenance(value), Access::traced(value), [&] { return regarded_as(value); },
        [&] { return convert_bits<T>(at_least_zero(as_signed(value))); });
  } else if constexpr (std::is_signed_v<T>) {
    return convert<T>((max)(value, constant(0)));
  } else {
    return value;
  }
}

/// `index` among `size` positions, or the nearer end.
template <class I>
auto clamped_index(const Value<I>& index, std::uint64_t size) {
  using Wide = Common<Value<I>>;
  const auto last = static_cast<Wide>(
      smaller(size - 1, static_cast<std::uint64_t>((std::numeric_limits<Wide>::max)())));
  return at_least_zero<Wide>((min)(index, last));
}

}  // namespace clfold::detail
