// The value type of maps: a node of the graph being traced, or a number on the host.
#pragma once

#include <cmath>
#include <concepts>
#include <iosfwd>
#include <limits>
#include <type_traits>

#include "clfold/core/scalar.hpp"
#include "clfold/trace/loop_body.hpp"
#include "clfold/trace/signed_reading.hpp"

namespace clfold {

template <class T>
  requires Scalar<T> || std::same_as<T, bool>
class Value;

/// The result of a comparison. It has no conversion to `bool`; choose with `select`.
using Mask = Value<bool>;

/// A number that is written into the source. Make one with `constant`.
template <Scalar T>
struct Constant {
  T number;
};

/// Writes `number` into the source, where any other number would travel as a kernel argument. The
/// compiler can then exploit it, but each new value builds a new program.
template <Scalar T>
constexpr Constant<T> constant(T number) {
  return {number};
}

namespace detail {

template <class X>
struct Traits {
  static constexpr bool is_value = false;
  static constexpr bool is_constant = false;
  using Element = std::conditional_t<std::is_same_v<X, long double>, double, X>;
};
template <class T>
struct Traits<Value<T>> {
  static constexpr bool is_value = true;
  static constexpr bool is_constant = false;
  using Element = T;
};
template <class T>
struct Traits<Constant<T>> {
  static constexpr bool is_value = false;
  static constexpr bool is_constant = true;
  using Element = T;
};

/// The scalar type of a number, constant or value.
template <class X>
using Element = typename Traits<X>::Element;

template <class X>
concept IsValue = Traits<X>::is_value;
template <class X>
concept Plain = std::is_arithmetic_v<X>;
template <class X>
concept Number = Plain<X> || Traits<X>::is_constant;
template <class X>
concept Numeric = Number<X> || (IsValue<X> && !std::same_as<X, Mask>);
template <class X>
concept Integer = Numeric<X> && std::integral<Element<X>>;
template <class X>
concept Logical = std::same_as<X, Mask> || std::same_as<X, bool>;

struct Access;
struct NoProvenance {};

namespace bases {  // Keeps `detail` out of argument-dependent lookup.
/// A function that takes this base of `Value<T>` yields to any overload for the value itself.
template <class T>
struct Yielding {};
}  // namespace bases

template <class T, class X>
Value<T> to_value(const X& x);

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
      : number_(other.read().number_),
        node_(other.node_),
        trace_(other.trace_),
        provenance_(other.provenance_) {}

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it owns nothing.
  Value& operator=(const Value& other) {
    number_ = other.read().number_;
    node_ = other.node_;
    trace_ = other.trace_;
    provenance_ = other.provenance_;
    if (made_ < detail::LoopBody::serial && detail::LoopBody::note_write(this, made_)) {
      confine();
    }
    return *this;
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
        "clfold: a traced value is no plain integer. To index with it, put the data into a Table; "
        "to pass it on, take `auto`.");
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
  [[no_unique_address]] std::conditional_t<detail::MayCount<T>, detail::Provenance,
                                           detail::NoProvenance> provenance_{};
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
    return value.node_ == Operand::own;
  }
  /// Makes a number on the host a constant or the element's own, if what it was made `from` is.
  template <class T, class... From>
  static void inherit(Value<T>& value, const Value<From>&... from) {
    value.node_ = (is_own(from) || ...)        ? Operand::own
                  : (is_constant(from) && ...) ? Operand::constant
                                               : Operand::number;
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
    return {{to_bits(number(value)), value.node_, value.trace_}, type_of<T>};
  }
  template <class V>
  static auto& provenance(V& value) {
    return value.provenance_;
  }
  template <class T>
  static Value<T> host(T number, bool is_constant = false) {
    Value<T> value;
    value.number_ = number;
    value.node_ = is_constant ? Operand::constant : Operand::number;
    return value;
  }
  template <class T>
  static Value<T> node(const Operand& operand) {
    Value<T> value;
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
  return Access::node<T>(Recorder::current().operand(id));
}

/// `value` with another provenance, by default that of data.
template <class T>
Value<T> regarded_as(Value<T> value, const Provenance& provenance = {}) {
  if constexpr (MayCount<T>) Access::provenance(value) = provenance;
  return value;
}

/// In `replay`, `value` as one that differs between elements.
template <class T>
Value<T> as_own(Value<T> value) {
  Access::make_own(value);
  return value;
}

/// `value` as a count that is below `end`.
template <MayCount T>
Value<T> as_count(const Value<T>& value, std::uint64_t end) {
  return regarded_as(value, Provenance::up_to(static_cast<double>(larger(end, 1) - 1)));
}

/// What `now()` traces, a new node that takes the place of what `released()` traces.
template <class T, class Released>
Value<T> mended(const Released& released, const char* fault, const auto& now) {
  Recorder& recorder = Recorder::current();
  const NodeId old = node_of<T>(recorder.as_released(released));
  // NOLINTNEXTLINE(misc-const-correctness): it is moved.
  Value<T> value = now();
  recorder.graph().mends.push_back({node_of(value), old, fault});
  return value;
}

/// An operation whose result depends on whether its operands, of this provenance, have a sign.
template <class Unsigned, class Signed>
auto by_reading(const Provenance& count, bool traced, const Unsigned& as_unsigned,
                const Signed& as_signed) {
  if (count.kind != Provenance::Kind::count ||
      !(count.negative || (traced && count.carried != 0))) {
    return as_unsigned();
  }
  if (!traced) return as_signed();
  const Typed old = Access::typed(Recorder::current().as_released(as_unsigned));
  using R = Element<decltype(as_unsigned())>;
  return Access::node<R>(choose_reading(count, old, Access::typed(as_signed())));
}

template <class T>
Value<T> input(bool varying = true) {
  return Access::node<T>(Recorder::current().input(type_of<T>, varying));
}

/// One expression of the table: recorded if an operand is traced, and otherwise carried out.
template <Code code, class R, class... T>
Value<R> operate(const Value<T>&... operands) {
  static_assert(sizeof...(T) == row_of(code).arity &&
                is_well_typed(code, type_of<R>, std::array{type_of<T>...}.back()));
  if ((Access::traced(operands) || ...)) {
    return Access::node<R>(record(code, type_of<R>, {Access::typed(operands)...}));
  }
  Value<R> result = Access::host(HostValue<code>::template of<R>(Access::number(operands)...));
  Access::inherit(result, operands...);
  return result;
}

/// C's conversion, whatever the value's provenance.
template <class T, class U>
Value<T> convert_bits(const Value<U>& value) {
  return operate<Code::convert, T>(value);
}

template <MayCount U>
auto as_signed(const Value<U>& value) {
  return convert_bits<std::make_signed_t<Bits<U>>>(value);
}

/// C's conversion, which takes a count as signed. A floating value must be in the range of an
/// integer `T`.
template <class T, class U>
Value<T> convert(const Value<U>& value) {
  if constexpr (std::is_same_v<T, U>) {
    return value;
  } else if constexpr (MayCount<U> && (std::is_floating_point_v<T> || sizeof(T) > sizeof(U))) {
    const Provenance& provenance = Access::provenance(value);
    return regarded_as(
        by_reading(
            provenance, Access::traced(value), [&] { return convert_bits<T>(value); },
            [&] { return convert_bits<T>(as_signed(value)); }),
        provenance.kind == Provenance::Kind::count ? provenance : Provenance{});
  } else if constexpr (MayCount<U> && sizeof(T) == sizeof(U)) {
    return regarded_as(convert_bits<T>(value), Access::provenance(value));
  } else {
    return convert_bits<T>(value);
  }
}

template <class T, class X>
Value<T> to_value(const X& x) {
  if constexpr (IsValue<X>) {
    return convert<T>(x);
  } else if constexpr (Plain<X>) {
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
