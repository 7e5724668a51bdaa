// Hides the type of a user's integrand from the methods, and traces it once for all their passes.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/random/generator.hpp"

namespace clfold::detail {

/// What an integrand over a box receives.
template <class T>
class BoxPoint {
 public:
  /// Takes the number of an axis.
  using Coordinate = FunctionRef<Value<T>(const Word&)>;

  BoxPoint(std::size_t size, const Coordinate& coordinate) : size_(size), coordinate_(coordinate) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  template <Integer I>
  Value<T> operator[](const I& index) const {
    const auto given = +lift(index);
    if (Access::traced(given)) {
      const Subscript place =
          subscript_of(given, size_, "reads coordinate $number of a box with $size");
      // Checkpoints name the axis with both of its bounds.
      return on(convert<std::uint32_t>(max(place.as<std::int64_t>(), constant(0))));
    }
    const auto number = number_of(given);
    if (std::cmp_less(number, 0) || std::cmp_greater_equal(number, size_)) {
      fail<InvalidArgument>(
          {"the integrand reads coordinate ", number, " of a box with ", size_, " dimensions"});
    }
    return on(constant(static_cast<std::uint32_t>(number)));
  }

  [[nodiscard]] Value<T> on(const Word& axis) const { return coordinate_(axis); }

 private:
  std::size_t size_;
  Coordinate coordinate_;
};

/// All that a method knows of an integrand.
template <class T, class... Arguments>
struct Integrand {
  std::size_t outputs;
  /// Records the integrand in the current trace.
  FunctionRef<std::vector<Value<T>>(const Position&, const Arguments&...)> trace;
};

/// Takes `x`, and the node of the parameter, which only the integrand of a family reads.
template <class T>
using LineIntegrand = Integrand<T, Value<T>, NodeId>;

template <class T>
using BoxIntegrand = Integrand<T, BoxPoint<T>>;

/// Stands in a subgraph for a coordinate, which each pass computes in its own way.
template <class T>
struct CoordinateInput {
  Value<T> operator()(const Word& axis) const {
    return value_at<T>(Recorder::current().add({.code = Code::input,
                                                .type = type_of<T>,
                                                .varying = true,
                                                .a = node_of(axis),
                                                .data = coordinate_input},
                                               0));
  }
};

/// `f(arguments...)`, which is traced into `subgraph` the first time. The arguments are values.
template <class F, class... T>
auto call_once(Subgraph& subgraph, NodeId opening, const F& f, const Value<T>&... arguments) {
  const std::array given{node_of(arguments)...};
  return subgraph([&] { return std::apply(f, inputs<std::tuple<Value<T>...>>()); },
                  [&](const Node& node, NodeId a) {
                    if (node.code == Code::input && node.data < given.size())
                      return given[node.data];
                    return supply_opening(subgraph.graph(), node, a, opening);
                  });
}

/// The same for a point.
template <class F, class T>
auto call_once(Subgraph& subgraph, NodeId opening, const F& f, const BoxPoint<T>& point) {
  const CoordinateInput<T> placeholder;
  return subgraph([&] { return f(BoxPoint<T>(point.size(), placeholder)); },
                  [&](const Node& node, NodeId a) {
                    if (node.code != Code::input || node.data != coordinate_input)
                      return supply_opening(subgraph.graph(), node, a, opening);
                    const Node& axis = subgraph.graph()[node.a];
                    if (axis.code != Code::literal)
                      return node_of(point.on(value_at<std::uint32_t>(a)));
                    return node_of(point.on(constant(static_cast<std::uint32_t>(axis.data))));
                  });
}

/// To ask a generic lambda is to compile it, so that is done only where `Asked`.
template <bool Asked, class F, class... X>
concept TakesIf = Asked && std::is_invocable_v<F&, X...>;

/// A user's integrand, which runs only once however often it is traced.
template <class T, class F>
class TracedIntegrand {
  static constexpr bool is_text = std::is_same_v<std::remove_const_t<F>, OpenclMap>;

 public:
  /// In each trace, the parameters of a gradient belong to what `opening` then points to.
  TracedIntegrand(F& f, const NodeId* opening) : f_(f), opening_(opening) {}

  /// `f(arguments...)` in `T`: a value, or an array of them.
  template <class... X>
  auto at(const Position& position, const X&... arguments) {
    static_assert(!is_complex_value<decltype(apply_map<T>(f_, position, arguments...))>,
                  "clfold: a complex integrand must return z.real() and z.imag()");
    Recorder::current().graph().element_stride = 0;
    if constexpr (is_text) {
      return apply_map<T>(f_, position, arguments...);
    } else {
      const auto call = [&](const auto&... own) { return apply_map<T>(f_, position, own...); };
      auto y = call_once(subgraph_, opening_ != nullptr ? *opening_ : no_node, call, arguments...);
      refuse_lost_jump(subgraph_.graph());
      return y;
    }
  }

  /// Calls `f` with the point, or with its coordinates if it takes two to four or is OpenCL C.
  template <std::size_t Count = 1>
  auto in_box(const Position& position, const BoxPoint<T>& point) {
    return with_coordinates(position, point, std::make_index_sequence<Count>{});
  }

 private:
  template <std::size_t... I>
  auto with_coordinates(const Position& position, const BoxPoint<T>& point,
                        std::index_sequence<I...> /*axes*/) {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (TakesIf<(count == 1 && !is_text), F, const BoxPoint<T>&>) {
      return at(position, point);
    } else if constexpr (is_text || TakesIf<(count > 1), F, decltype(point[I])...>) {
      if (point.size() == count) {
        const std::array<Value<T>, count> x{point[I]...};
        return at(position, x[I]...);
      }
      if constexpr (count < 4) {
        if constexpr (std::is_same_v<decltype(in_box<count + 1>(position, point)),
                                     decltype(at(position, point[I]...))>)
          return in_box<count + 1>(position, point);
      }
      refuse(point);
    } else if constexpr (count < 4) {
      return in_box<count + 1>(position, point);
    } else {
      refuse(point);
      return Value<T>{};
    }
  }

  [[noreturn]] static void refuse(const BoxPoint<T>& point) {
    fail<InvalidArgument>({"the integrand does not take the ", point.size(),
                           " coordinates of the box; above 4, write a lambda of one point"});
  }

  F& f_;
  const NodeId* opening_;
  Subgraph subgraph_;
};

/// Owns `trace(position, arguments...)`, which gives a value or an array, and converts to the
/// `Integrand` that calls it.
template <class T, class Trace, class... Arguments>
struct TypedIntegrand {
  using Outputs = std::invoke_result_t<Trace&, const Position&, const Arguments&...>;
  static constexpr std::size_t outputs = output_count<Outputs>;

  std::vector<Value<T>> operator()(const Position& position, const Arguments&... arguments) const {
    const auto y = as_array(trace(position, arguments...));
    return {y.begin(), y.end()};
  }

  operator Integrand<T, Arguments...>() const { return {outputs, *this}; }

  mutable Trace trace;
};

/// For `f(x)`, or for `f(x, p)` if the type `P` is given.
template <class T, class... P, class F>
auto line_integrand(F& f, const NodeId* opening = nullptr) {
  auto trace = [traced = TracedIntegrand<T, F>(f, opening)](
                   const Position& position, const Value<T>& x,
                   [[maybe_unused]] NodeId parameter) mutable {
    return traced.at(position, x, value_at<P>(parameter)...);
  };
  return TypedIntegrand<T, decltype(trace), Value<T>, NodeId>{std::move(trace)};
}

template <class T, class F>
auto box_integrand(F& f, const NodeId* opening = nullptr) {
  auto trace = [traced = TracedIntegrand<T, F>(f, opening)](const Position& position,
                                                            const BoxPoint<T>& point) mutable {
    return traced.in_box(position, point);
  };
  return TypedIntegrand<T, decltype(trace), BoxPoint<T>>{std::move(trace)};
}

}  // namespace clfold::detail
