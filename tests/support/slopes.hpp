// Checks `value_and_gradient` against differences, at a point that depends on the element.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "support/test.hpp"

namespace test::slopes {

using namespace clfold;

inline constexpr std::size_t size = 5;  // Enough to go in reverse, even with a tape.
using V = Value<double>;
using Point = std::array<V, size>;
using SoftMax = Reduce<double, auto_width, op::LogSumExp>;
using Plain = std::array<long double, size>;

using test::on_host;

template <class X>
std::array<X, size> point_at(const X& t) {
  return {t, 0.5 - t, t * t, t + 0.25, t * 0.125 - 0.75};
}

/// `f(x, t)` at `point_at(t)`: its value and slopes, as the outputs of a map.
inline auto with_slopes(const std::function<V(const Point&, V)>& f) {
  return [f](const V& t) {
    const auto [value, slopes] = value_and_gradient([&](auto x) { return f(x, t); }, point_at(t));
    return std::array{value, slopes[0], slopes[1], slopes[2], slopes[3], slopes[4]};
  };
}

/// Compares `replay` with differences of `plain`, and the sums of each reducer with `replay`.
inline void check_gradient(const std::function<V(const Point&, V)>& f,
                           const std::function<long double(const Plain&, double)>& plain,
                           std::span<const Options> places = {&on_host, 1}) {
  const auto map = with_slopes(f);
  const std::vector ts{0.3, 0.8};
  std::array<double, size + 1> total{};
  for (const double t : ts) {
    const auto found = replay(map, t);
    const Plain x = point_at<long double>(t);
    CHECK(found[0] == doctest::Approx(double(plain(x, t))).epsilon(1e-12));
    CHECK(bits(found[0]) == bits(replay([&](auto own) { return f(point_at(own), own); }, t)));
    for (std::size_t k = 0; k < size; ++k) {
      constexpr long double step = 0x1p-24L;
      Plain above = x;
      Plain below = x;
      above[k] += step;
      below[k] -= step;
      const long double slope = (plain(above, t) - plain(below, t)) / (2 * step);
      CHECK(found[k + 1] == doctest::Approx(double(slope)).epsilon(1e-8));
    }
    for (std::size_t k = 0; k <= size; ++k) total[k] += found[k];
  }
  for (const Options& options : places) CHECK(Sum<double, 4>{options}(ts, map) == total);
}

template <class X>
X term(const std::array<X, size>& x, const X& j) {
  using std::sin;
  return sin(x[0] * j + x[1]) * x[2] + x[3] / (2 + x[4] * x[4] * j);
}

inline bool keeps_tape(const std::function<V(const Point&, V)>& f) {
  detail::Graph graph;
  const auto map = with_slopes(f);
  detail::record_job<double>(graph, [&](const detail::Position& position) {
    detail::output(map(cast<double>(position.index())));
  });
  detail::Graph written;
  graph.differentiate(graph, written);
  return std::ranges::any_of(written.nodes,
                             [](const auto& node) { return node.code == detail::Code::cells; });
}

}  // namespace test::slopes
