// Guards an operation that can go wrong, unless it is known before the launch that it cannot.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "clfold/trace/value.hpp"

namespace clfold::detail {

/// Says for its life whether operations are checked. The library's own need not be, and a look-up
/// of theirs takes the nearer end.
class Checking {
 public:
  explicit Checking(bool on) : was_on_(std::exchange(is_on, on)) {}
  Checking(const Checking&) = delete;
  Checking& operator=(const Checking&) = delete;
  ~Checking() { is_on = was_on_; }

  static inline thread_local bool is_on = true;

 private:
  bool was_on_;
};

struct WithoutChecks : Checking {
  WithoutChecks() : Checking(false) {}
};

/// For a fault on the host. Only `replay` can wait to see whether it matters.
CLFOLD_FUNCTION std::uint32_t note_fault(const Fault& fault, std::uint64_t bits);

/// `safe`, which is at fault where `holds` does not. The message gives `number`.
CLFOLD_FUNCTION Operand guard(const Typed& safe, const Operand& holds, const Typed& number,
                              Fault fault);

template <class T, class N>
Value<T> guarded(const Value<T>& safe, const Mask& holds, const Value<N>& number,
                 const char* words) {
  const Typed given = Access::typed(safe);
  return Access::from<T>(guard(given, Access::typed(holds).value, Access::typed(number), {words}));
}

/// The traced `value`, for which the job's own kernel has a `quicker` way.
template <class T>
Value<T> computed_as(const Value<T>& value, const Value<T>& quicker) {
  return value_at<T>(Recorder::current().add(
      {.code = Code::check, .type = type_of<T>, .a = node_of(value), .c = node_of(quicker)}, 0));
}

/// A traced index as a position among `fault.size`. Its type is that of its node.
CLFOLD_FUNCTION Operand record_position(const Typed& index, const Fault& fault);

/// A position among `size` elements: traced, or on the host.
struct Subscript {
  Operand operand;
  Type type;  // Of a number.

  [[nodiscard]] bool is_traced() const { return operand.node >= 0; }

  /// Only for one that is not traced.
  [[nodiscard]] std::size_t number() const { return static_cast<std::size_t>(operand.bits); }

  /// Its node, which is new for a number.
  [[nodiscard]] NodeId node() const {
    return is_traced() ? operand.node : Recorder::current().node_of(operand, type);
  }

  template <class T>
  [[nodiscard]] Value<T> as() const {
    // A signed 64-bit value can have any unsigned node.
    if (!is_traced() || type_of<T> == Type::i64) return Access::from<T>(operand);
    return value_at<T>(Recorder::current().node_of(operand, type_of<T>));
  }

  /// A number on the host that was found there.
  template <class T>
  [[nodiscard]] Value<T> found(T element) const {
    return Access::from<T>({to_bits(element),
                            operand.node == Operand::own ? Operand::own : Operand::number,
                            operand.trace});
  }
};

template <Numeric I>
auto whole_index(const I& index) {
  static_assert(Integer<I>, "clfold: an index is an integer; write cast<int>(floor(x))");
  if constexpr (Integer<I>) {
    return index;
  } else if constexpr (Plain<I>) {
    return 0;
  } else {
    return Value<int>();
  }
}

/// `index` as a position among `size`, which is not 0. A plain number outside is refused at once.
template <Integer I>
Subscript subscript_of(const I& index, std::uint64_t size, const char* words) {
  const auto value = lift(index);
  const auto wide = convert<decltype(+Element<I>{})>(value);
  const Typed given = Access::typed(wide);
  if (Access::traced(wide)) return {record_position(given, {words, size}), given.type};
  const auto number = Access::number(wide);
  const bool is_inside = std::cmp_greater_equal(number, 0) && std::cmp_less(number, size);
  if (Number<I> && !is_inside && Checking::is_on) {
    const Fault fault{words, size, given.type};
    fail<MapFault>({"the map ", fault.describe(static_cast<std::uint64_t>(number))});
  }
  Typed safe = given;
  safe.value.bits =
      std::cmp_less(number, 0) ? 0 : std::min(static_cast<std::uint64_t>(number), size - 1);
  return {guard(safe, {is_inside ? 1U : 0U}, given, {words, size}), given.type};
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/checks_inl.hpp"
#endif
