// Traces a map whose outputs are written to arrays, in the form in which those hold them.
#pragma once

#include <array>
#include <limits>
#include <tuple>
#include <type_traits>

#include "clfold/inputs/mapping.hpp"

namespace clfold::detail {

/// The type in which a source makes its elements, for outputs that are stored as `E`.
template <class E>
using ComputedAs = std::conditional_t<ShortReal<E>, float, StoredPart<E>>;

/// The parts of the `E` that is nearest to `x`.
template <class E, class X>
auto stored_parts(const X& x) {
  if constexpr (ComplexNumber<E>) {
    const auto z = to_complex<StoredPart<E>>(x);
    return std::array{z.re, z.im};
  } else if constexpr (Complex<X>) {
    static_assert(always_false<X>,
                  "clfold: the map returns a complex value; store it as a std::complex, or return "
                  "z.real(), z.imag() or abs(z)");
    return std::array<Value<StoredPart<E>>, 1>{};
  } else if constexpr (ShortReal<E>) {
    return std::array{narrow<E>(lift(x))};
  } else {
    return std::array{cast<E>(lift(x))};
  }
}

/// An array with the parts of each of a map's outputs.
template <class E, class Result>
auto stored_as(const Result& result) {
  if constexpr (Complex<Result> || Numeric<Result> || Logical<Result>) {
    return std::array<decltype(stored_parts<E>(result)), 1>{stored_parts<E>(result)};
  } else if constexpr (!Tree<Result>) {
    return stored_as<E>(outputs_as<ComputedAs<E>>(result));  // Which says what is wrong.
  } else if constexpr (Struct<Result>) {
    return stored_as<E>(members_of(result));
  } else if constexpr (std::tuple_size_v<Result> == 1) {
    return stored_as<E>(std::get<0>(result));
  } else if constexpr (is_array<Result>) {
    return array_of<std::tuple_size_v<Result>>(
        [&](std::size_t i) { return stored_parts<E>(result[i]); });
  } else {
    return std::apply([](const auto&... part) { return std::array{stored_parts<E>(part)...}; },
                      result);
  }
}

/// A lambda's result is rounded straight to `E`, so that a double is not rounded twice.
template <class E, class S, class M>
auto trace_stored(const S& source, M& map, const Position& position) {
  return source.template visit<ComputedAs<E>>(position, [&](auto&&... arguments) {
    if constexpr (std::is_invocable_v<M&, decltype((arguments))...>) {
      return stored_as<E>(map(arguments...));
    } else {
      return stored_as<E>(apply_map<ComputedAs<E>>(map, position, arguments...));
    }
  });
}

template <class E, class S, class M>
inline constexpr std::size_t stored_outputs = std::tuple_size_v<decltype(trace_stored<E>(
    as_source(std::declval<const S&>()), std::declval<M&>(), Position{}))>;

/// Makes all NaNs the same, inside a trace.
template <class T>
class QuietNans {
 public:
  QuietNans() {
    // A kernel argument, because a compiler that sees a NaN may let any other stand in for it.
    if constexpr (Real<T>)
      quiet_ = value_at<T>(node_of(Value<T>(std::numeric_limits<T>::quiet_NaN())));
  }

  Value<T> operator()(const Value<T>& x) const {
    if constexpr (Real<T>) return select(isnan(x), quiet_, x);
    return x;
  }

 private:
  Value<T> quiet_;
};

/// Records the parts of the mapped source as the outputs of `graph`. All NaNs become the same.
template <class E, class S, class M>
void record_stored(Graph& graph, const S& source, M& map) {
  using P = StoredPart<E>;
  record_job<P>(graph, [&](const Position& position) {
    const auto outputs = trace_stored<E>(source, map, position);
    output(map_leaves(QuietNans<P>(), outputs));
  });
}

}  // namespace clfold::detail
