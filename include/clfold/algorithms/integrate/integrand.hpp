// A user's integrand, which is traced once for all passes, and the point that it gets in a box.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "clfold/inputs/mapping.hpp"
#include "clfold/random/generator.hpp"

namespace clfold::detail {

/// What an integrand over a box receives.
template <class T>
class BoxPoint {
 public:
  /// Borrows `coordinate`, which takes the number of an axis.
  template <class Coordinate>
  BoxPoint(std::size_t size, const Coordinate* coordinate)
      : size_(size), coordinate_(coordinate), call_([](const void* erased, const Word& axis) {
          return Value<T>((*static_cast<const Coordinate*>(erased))(axis));
        }) {}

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

  [[nodiscard]] Value<T> on(const Word& axis) const { return call_(coordinate_, axis); }

 private:
  std::size_t size_;
  const void* coordinate_;
  Value<T> (*call_)(const void*, const Word&);
};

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

/// `call(arguments...)`, which is traced into `subgraph` the first time. The arguments are values.
template <class Call, class... T>
auto call_once(Subgraph& subgraph, NodeId opening, const Call& call, const Value<T>&... arguments) {
  const std::array given{node_of(arguments)...};
  return subgraph([&] { return std::apply(call, inputs<std::tuple<Value<T>...>>()); },
                  [&](const Node& node, NodeId a) {
                    if (node.code == Code::input && node.data < given.size())
                      return given[node.data];
                    return supply_opening(subgraph.graph(), node, a, opening);
                  });
}

/// The same for a point.
template <class Call, class T>
auto call_once(Subgraph& subgraph, NodeId opening, const Call& call, const BoxPoint<T>& point) {
  const CoordinateInput<T> placeholder;
  return subgraph([&] { return call(BoxPoint<T>(point.size(), &placeholder)); },
                  [&](const Node& node, NodeId a) {
                    if (node.code != Code::input || node.data != coordinate_input)
                      return supply_opening(subgraph.graph(), node, a, opening);
                    const Node& axis = subgraph.graph()[node.a];
                    if (axis.code != Code::literal)
                      return node_of(point.on(value_at<std::uint32_t>(a)));
                    return node_of(point.on(constant(static_cast<std::uint32_t>(axis.data))));
                  });
}

template <class F>
class TracedIntegrand {
 public:
  explicit TracedIntegrand(F& f) : f_(f) {}

  /// `f(arguments...)` in `T`: a value, or an array of them.
  template <class T, class... X>
  auto at(const Position& position, const X&... arguments) {
    static_assert(!is_complex_value<decltype(apply_map<T>(f_, position, arguments...))>,
                  "clfold: a complex integrand must return z.real() and z.imag()");
    Recorder::current().graph().element_stride = 0;
    if constexpr (std::is_same_v<std::remove_const_t<F>, OpenclMap>) {
      return apply_map<T>(f_, position, arguments...);
    } else {
      const auto call = [&](const auto&... own) { return apply_map<T>(f_, position, own...); };
      auto y = call_once(subgraph_, no_node, call, arguments...);
      refuse_lost_jump(subgraph_.graph());
      return y;
    }
  }

 private:
  F& f_;
  Subgraph subgraph_;
};

template <class T, class F, class... X>
auto integrand_at(TracedIntegrand<F>& f, const Position& position, const X&... arguments) {
  return f.template at<T>(position, arguments...);
}

}  // namespace clfold::detail
