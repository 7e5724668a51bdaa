// Traces a map whose outputs are written to arrays, in the form in which those hold them.
#pragma once

#include <array>
#include <limits>
#include <optional>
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

/// One of the outputs `All`, which is to be stored as an `E`. Beside a floating-point output, an
/// integer is an index or a count, and only the shared type would round it.
template <class E, class... All, class X>
auto unrounded(const X& x) {
  if constexpr (Integer<X> && !std::integral<E> && !((Integer<All> || Logical<All>) && ...)) {
    const auto whole = lift(x);
    using I = Element<X>;
    constexpr int digits = [] {
      if constexpr (ShortReal<E>) return int{E::fraction_bits} + 1;
      return std::numeric_limits<StoredPart<E>>::digits;
    }();
    if (std::numeric_limits<I>::digits <= digits ||
        (Access::traced(whole) &&
         Recorder::current().range_of(Access::typed(whole)).is_below(std::uint64_t{1} << digits)))
      return whole;
    const auto stored = [&] {
      if constexpr (ShortReal<E>) {
        return widen<E>(narrow<E>(whole));
      } else {
        return cast<StoredPart<E>>(whole);
      }
    }();
    return guarded(whole, saturated<I>(stored) == whole, whole,
                   "gives the integer $number, which its buffer would round; write it to a Buffer "
                   "of integers, or cast it");
  } else {
    return x;
  }
}

template <class First, class... Rest, class Outputs>
auto stored_list(const Outputs& outputs) {
  if constexpr (sizeof...(Rest) != 0 && 1 + sizeof...(Rest) == std::tuple_size_v<Outputs>) {
    return std::apply(
        []<class X, class... Y>(const X& first, const Y&... rest) {
          return std::tuple{stored_parts<First>(unrounded<First, X, Y...>(first)),
                            stored_parts<Rest>(unrounded<Rest, X, Y...>(rest))...};
        },
        outputs);
  } else if constexpr (is_array<Outputs>) {
    return array_of<std::tuple_size_v<Outputs>>(
        [&](std::size_t i) { return stored_parts<First>(outputs[i]); });
  } else {
    return std::apply(
        []<class... X>(const X&... part) {
          return std::array<std::array<Value<StoredPart<First>>, stored_part_count<First>>,
                            sizeof...(part)>{stored_parts<First>(unrounded<First, X...>(part))...};
        },
        outputs);
  }
}

/// The parts of each of a map's outputs. There is one type `E` for all outputs, or one for each.
template <class T, class... E, class Result>
auto stored_as(const Result& result) {
  if constexpr (Complex<Result> || Numeric<Result> || Logical<Result>) {
    return stored_list<E...>(std::array<Result, 1>{result});
  } else if constexpr (!Tree<Result>) {
    return stored_as<T, E...>(outputs_as<ComputedAs<T>>(result));  // Which says what is wrong.
  } else if constexpr (Struct<Result>) {
    return stored_as<T, E...>(members_of(result));
  } else if constexpr (std::tuple_size_v<Result> == 1) {
    return stored_as<T, E...>(std::get<0>(result));
  } else {
    return stored_list<E...>(result);
  }
}

/// The source makes its elements for a `T`. A lambda's results are rounded straight to their `E`s,
/// so that a double is not rounded twice.
template <class T, class... E, class S, class M>
auto trace_stored(const S& source, M& map, const Position& position) {
  return source.template visit<ComputedAs<T>>(position, [&](auto&&... arguments) {
    if constexpr (std::is_invocable_v<M&, decltype((arguments))...>) {
      return stored_as<T, E...>(map(arguments...));
    } else {
      return stored_as<T, E...>(apply_map<ComputedAs<T>>(map, position, arguments...));
    }
  });
}

template <class T, class S, class M, class... E>
inline constexpr std::size_t stored_outputs = std::tuple_size_v<decltype(trace_stored<T, E...>(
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
template <class T, class... E, class S, class M>
void record_stored(Graph& graph, const S& source, M& map) {
  record_job<StoredPart<T>>(graph, [&](const Position& position) {
    // Made on demand, since a double would need a device with fp64.
    std::tuple<std::optional<QuietNans<float>>, std::optional<QuietNans<double>>> quiet_nans;
    const auto outputs = trace_stored<T, E...>(source, map, position);
    for_each_leaf(
        [&]<class F>(const Value<F>& part) {
          if constexpr (Real<F>) {
            auto& quiet = std::get<std::optional<QuietNans<F>>>(quiet_nans);
            output((quiet ? *quiet : quiet.emplace())(part));
          } else {
            output(part);
          }
        },
        outputs);
  });
}

}  // namespace clfold::detail
