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
inline std::uint32_t note_fault(const Fault& fault, std::uint64_t bits) {
  if (ReplayState::current == nullptr) fail<MapFault>({"the map ", fault.describe(bits)});
  return ReplayState::current->note(fault, bits);
}

/// `safe`, which is at fault where `holds` does not. The message gives `number`.
inline Operand guard(const Typed& safe, const Operand& holds, const Typed& number, Fault fault) {
  if (!Checking::is_on || (holds.node < 0 && holds.bits != 0)) return safe.value;
  fault.type = number.type;
  if (!Recorder::recording()) {
    const unsigned spare = is_signed_integer(number.type) ? 64 - 8 * size_of(number.type) : 0;
    const auto bits = to_bits(from_bits<std::int64_t>(number.value.bits << spare) >> spare);
    Operand spoilt = safe.value;
    // An operation's merge is not checked on a device either.
    const bool is_merge = Recorder::innermost() != nullptr && ReplayState::current == nullptr;
    if (spoilt.trace == 0 && !is_merge) spoilt.trace = note_fault(fault, bits);
    return spoilt;
  }
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  if (graph.numbers_are_constants) return safe.value;  // Only a map has a way to report.
  const Type held = recorder.held_type(safe);
  const Node check{.code = Code::check,
                   .type = held,
                   .a = recorder.node_of(safe.value, held),
                   .b = recorder.node_of(holds, Type::mask),
                   .c = recorder.node_of(number.value, recorder.held_type(number)),
                   .data = graph.faults.size()};
  graph.faults.push_back(fault);
  graph.has_checks = true;
  return recorder.operand(recorder.add(check, 0));
}

template <class T, class N>
Value<T> guarded(const Value<T>& safe, const Mask& holds, const Value<N>& number,
                 const char* words) {
  const Typed given = Access::typed(safe);
  return Access::from<T>(guard(given, Access::typed(holds).value, Access::typed(number), {words}));
}

/// A traced index as a position among `fault.size`. Its type is that of its node.
inline Operand record_position(const Typed& index, const Fault& fault) {
  Recorder& recorder = Recorder::current();
  const auto apply = [](Code code, Type type, std::initializer_list<Typed> operands) {
    return Typed{record(code, type, operands), type};
  };
  const Type type = index.type;
  const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - 8 * size_of(type));
  const Typed last{{std::min(fault.size - 1, is_signed_integer(type) ? greatest / 2 : greatest)},
                   type};
  const bool is_inside = recorder.range_of(index).is_below(fault.size);
  const auto nearest = [&] {
    Typed safe =
        apply(Code::select, type, {apply(Code::less, Type::mask, {index, last}), index, last});
    const Type held = recorder.held_type(safe);
    if (is_signed_integer(type) && (held == type || !recorder.range_of(index).is_natural())) {
      const Typed with_sign{recorder.operand(recorder.node_of(safe.value, type)), type};
      const Typed zero{{0, Operand::constant}, type};
      safe = apply(Code::select, type,
                   {apply(Code::greater, Type::mask, {with_sign, zero}), with_sign, zero});
    }
    return Typed{recorder.operand(recorder.node_of(safe.value, held)), held};
  };
  const Typed safe = is_inside ? recorder.without_work(nearest) : nearest();
  const Type held = safe.type;
  recorder.declare(safe.value.node, Range::below(fault.size));
  if (!is_inside && !Checking::is_on) return safe.value;
  const NodeId given = recorder.node_of(index.value, held);
  if (is_inside) {  // The bounds then only name the look-up in a digest.
    return recorder.operand(
        recorder.add({.code = Code::check, .type = held, .a = safe.value.node, .c = given}, 0));
  }
  const Typed is_unmoved = apply(Code::equal, Type::mask, {safe, {recorder.operand(given), held}});
  return guard(safe, is_unmoved.value, index, fault);
}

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
