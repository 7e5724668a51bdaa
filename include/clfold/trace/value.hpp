// The value type of maps: a node of the graph being traced, or a number on the host.
#pragma once

#include <cmath>
#include <concepts>
#include <iosfwd>
#include <limits>
#include <type_traits>

#include "clfold/trace/clamping.hpp"
#include "clfold/trace/concepts.hpp"
#include "clfold/trace/expression.hpp"
#include "clfold/trace/loop_body.hpp"
#include "clfold/trace/replay_state.hpp"

namespace clfold {

namespace detail {

struct Access;

namespace bases {  // Keeps `detail` out of argument-dependent lookup.
/// A function that takes this base of `Value<T>` yields to any overload for the value itself.
template <class T>
struct Yielding {};
}  // namespace bases

template <class T, class X>
Value<T> to_value(const X& x);

template <class X>
void refuse_assignment() {
  static_assert(always_false<X>,
                "clfold: this would assign to a copy. Write a.set(i, x) for a PrivateArray, and "
                "with_element(a, i, x) for a std::array; Transform and Tally fill buffers.");
}

}  // namespace detail

/// One element's worth of a `T`, at whatever width the map is emitted. Operations on traced values
/// are recorded. Operations on host numbers are carried out at once, with the device's result.
template <class T>
  requires Scalar<T> || std::same_as<T, bool>
class Value : public detail::bases::Yielding<T> {
 public:
  using value_type = T;

  Value() = default;
  ~Value() = default;

  Value(const Value& other)
      : number_(other.read().number_), node_(other.node_), trace_(other.trace_) {}

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing.
  Value& operator=(const Value& other) & {
    number_ = other.read().number_;
    node_ = other.node_;
    trace_ = other.trace_;
    if (made_ < detail::LoopBody::serial && detail::LoopBody::note_write(this, made_)) {
      confine();
    }
    return *this;
  }

  template <class X>
  void operator=(const X& /*x*/) const&& {  // NOLINT(*-unconventional-assign-operator)
    detail::refuse_assignment<X>();
  }

  /// From a number, or from a value where no fraction is lost; `cast` does the rest.
  template <detail::Numeric X>
    requires(std::same_as<T, bool> ? std::same_as<X, bool>
                                   : std::floating_point<T> || detail::Integer<X>)
  Value(const X& x) : Value(detail::to_value<T>(x)) {
    if constexpr (std::same_as<T, float> && std::same_as<X, Value<double>>) {
      if (detail::LoopBody::serial != 0) detail::LoopBody::note_narrowing();
    }
  }

  template <class Never = void>
  explicit operator bool() const {
    static_assert(
        detail::always_false<Never>,
        "clfold: a traced value cannot decide `if`, `while` or `?:`. "
        "Use select(mask, a, b), loop(count, state, body), or min and max without std::.");
    return false;
  }

  /// Only the overloads of `<cmath>` and the subscripts of containers ask for these two types.
  template <class Wanted>
    requires(!std::same_as<T, bool> && std::same_as<Wanted, long double>) ||
            (std::integral<T> && !std::same_as<T, bool> && std::same_as<Wanted, std::size_t>)
  operator Wanted() const {
    static_assert(
        std::floating_point<Wanted>,
        "clfold: a traced value is no plain integer. To index with it, put the data into a Table, "
        "or write element_at(array, i) for a std::array of values; to pass it on, take `auto`.");
    static_assert(std::integral<Wanted>,
                  "clfold: the functions of <cmath> cannot take a traced value. Call clfold's, "
                  "without std::, "
                  "or those in fast::.");
    return {};
  }

 private:
  friend struct detail::Access;

  const Value& read() const {
    if (made_ < detail::LoopBody::serial) detail::LoopBody::note_read(this);
    return *this;
  }

  void confine() {
    const detail::Operand inside =
        detail::confine({{detail::to_bits(number_), node_, trace_}, detail::type_of<T>});
    node_ = inside.node;
    trace_ = inside.trace;
  }

  T number_{};
  detail::NodeId node_ = detail::Operand::number;
  std::uint32_t trace_ = 0;
  std::uint64_t made_ = detail::LoopBody::serial;
};

namespace detail {

struct Access {
  template <class T>
  static bool traced(const Value<T>& value) {
    return value.node_ >= 0;
  }
  template <class T>
  static bool is_constant(const Value<T>& value) {
    return value.node_ == Operand::constant;
  }
  template <class T>
  static bool is_own(const Value<T>& value) {
    return value.node_ <= Operand::own;
  }
  template <class T>
  static bool is_marked(const Value<T>& value) {
    return value.node_ < Operand::own;
  }
  /// In `replay`, the fault that the value comes of, or 0.
  template <class T>
  static std::uint32_t fault(const Value<T>& value) {
    return traced(value) ? 0 : value.trace_;
  }
  template <class T>
  static void set_fault(Value<T>& value, std::uint32_t fault) {
    if (!traced(value)) value.trace_ = fault;
  }
  template <class T>
  static void add_fault(Value<T>& value, std::uint32_t fault) {
    if (fault != 0) set_fault(value, fault);
  }
  /// Makes a number on the host a constant, the element's own or at fault, if what it was made
  /// `from` is.
  template <class T, class... From>
  static void inherit(Value<T>& value, const Value<From>&... from) {
    value.node_ = (is_own(from) || ...)        ? Operand::own
                  : (is_constant(from) && ...) ? Operand::constant
                                               : Operand::number;
    value.trace_ = 0;
    ((value.trace_ = value.trace_ != 0 ? value.trace_ : from.trace_), ...);
  }
  template <class T>
  static void make_own(Value<T>& value) {
    if (!traced(value)) value.node_ = Operand::own;
  }
  template <class T>
  static T number(const Value<T>& value) {
    return value.read().number_;
  }
  template <class T>
  static Typed typed(const Value<T>& value) {
    return unwatched(value.read());
  }
  /// These two are for a value whose read has been noted.
  template <class T>
  static T unwatched_number(const Value<T>& value) {
    return value.number_;
  }
  template <class T>
  static Typed unwatched(const Value<T>& value) {
    return {{to_bits(value.number_), value.node_, value.trace_}, type_of<T>};
  }
  template <class T>
  static Value<T> host(T number, bool is_constant = false) {
    Value<T> value;
    value.number_ = number;
    value.node_ = is_constant ? Operand::constant : Operand::number;
    return value;
  }
  template <class T>
  static Value<T> from(const Operand& operand) {
    Value<T> value;
    value.number_ = from_bits<T>(operand.bits);
    value.node_ = operand.node;
    value.trace_ = operand.trace;
    return value;
  }
};

template <class T>
NodeId node_of(const Value<T>& value) {
  return Recorder::current().node_of(Access::typed(value).value, type_of<T>);
}

template <class T>
Value<T> value_at(NodeId id) {
  return Access::from<T>(Recorder::current().operand(id));
}

/// In `replay`, `value` as one that differs between elements.
template <class T>
Value<T> as_own(Value<T> value) {
  Access::make_own(value);
  return value;
}

/// Of an integer.
template <class T>
Range range_of(const Value<T>& value) {
  const Typed given = Access::typed(value);
  if (Access::traced(value)) return Recorder::current().range_of(given);
  return Range::of_number(given.value.bits, given.type).read_as(given.type);
}

/// `value`, which has just been computed, and is known to lie in `range`.
template <class T>
Value<T> within(const Value<T>& value, const Range& range) {
  if (Access::traced(value)) Recorder::current().declare(Access::typed(value).value.node, range);
  return value;
}

/// An index or a step as a map sees it.
using SignedIndex = Value<std::int64_t>;

/// The same bits as that, of a 64-bit value; of a 32-bit one, the same number.
template <std::unsigned_integral U>
SignedIndex as_index(const Value<U>& value) {
  return Access::from<std::int64_t>(Access::typed(value).value);
}

/// The same for one that has just been computed, and is below `end`.
template <std::unsigned_integral U>
SignedIndex as_index(const Value<U>& value, std::uint64_t end) {
  return as_index(within(value, Range::below(end)));
}

template <class T>
Value<T> input(bool varying = true) {
  return Access::from<T>(Recorder::current().input(type_of<T>, varying));
}

/// In `replay`, the fault that a choice comes of.
inline std::uint32_t fault_of_choice(const Operand& condition, const Operand& a, const Operand& b) {
  return condition.trace != 0 ? condition.trace : condition.bits != 0 ? a.trace : b.trace;
}

/// One expression of the table: recorded if an operand is traced, and otherwise carried out.
template <Code code, class R, class... T>
Value<R> operate(const Value<T>&... operands) {
  static_assert(sizeof...(T) == row_of(code).arity &&
                is_well_typed(code, type_of<R>, std::array{type_of<T>...}.back()));
  constexpr bool scales = ClampedValues::follows(code) && Real<R> && (Real<T> && ...);
  (Access::number(operands), ...);  // Notes the reads.
  if ((Access::traced(operands) || ...)) {
    const std::initializer_list<Typed> given{Access::unwatched(operands)...};
    const Operand made = record(code, type_of<R>, given);
    return Access::from<R>(scales ? followed(code, {made, type_of<R>}, given) : made);
  }
  Value<R> result =
      Access::host(HostValue<code>::template of<R>(Access::unwatched_number(operands)...));
  Access::inherit(result, operands...);
  if constexpr (scales) {
    if ((Access::is_marked(operands) || ...))
      return Access::from<R>(
          followed(code, Access::unwatched(result), {Access::unwatched(operands)...}));
  }
  if constexpr (code == Code::select) {
    Access::set_fault(result, fault_of_choice(Access::unwatched(operands).value...));
  } else if constexpr (std::is_same_v<R, bool> && (code == Code::bit_and || code == Code::bit_or)) {
    // A sound side that settles the result makes the other needless.
    if (((Access::fault(operands) == 0 &&
          Access::unwatched_number(operands) == (code == Code::bit_or)) ||
         ...))
      Access::set_fault(result, 0);
  }
  return result;
}

/// C's conversion. A floating value must be in the range of an integer `T`.
template <class T, class U>
Value<T> convert(const Value<U>& value) {
  if constexpr (std::is_same_v<T, U>) {
    return value;
  } else if constexpr (type_of<T> == type_of<U>) {
    return Access::from<T>(Access::typed(value).value);
  } else {
    return operate<Code::convert, T>(value);
  }
}

template <class T, class X>
Value<T> to_value(const X& x) {
  if constexpr (IsValue<X>) {
    return convert<T>(x);
  } else if constexpr (Plain<X>) {
    ReplayState::see(to_bits(static_cast<T>(x)));
    return Access::host(static_cast<T>(x));
  } else {
    return Access::host(static_cast<T>(x.number), true);
  }
}

/// `x` as a value of its own type.
template <class X>
auto lift(const X& x) {
  return to_value<Element<X>>(x);
}

/// The number in a value that is not traced.
template <class T>
T number_of(const Value<T>& value) {
  if (Access::traced(value)) {
    fail<InvalidArgument>({"a traced value was used where a number on the host is needed"});
  }
  return with_quiet_nan(Access::number(value));
}

/// A function's result: a plain number where all its arguments `X` were plain numbers.
template <class... X, class T>
auto like(const Value<T>& value) {
  if constexpr ((Plain<X> && ...)) {
    return number_of(value);
  } else {
    return value;
  }
}

}  // namespace detail

/// Prints the number that a value holds in `replay`. While a map is traced there is none yet.
template <class Char, class CharTraits, class T>
std::basic_ostream<Char, CharTraits>& operator<<(std::basic_ostream<Char, CharTraits>& out,
                                                 const Value<T>& value) {
  if (detail::Access::traced(value)) return out << "(traced)";
  if constexpr (std::is_same_v<T, bool>) return out << detail::Access::number(value);
  return out << +detail::Access::number(value);
}

}  // namespace clfold
