// The 21-point Gauss-Kronrod rule on one panel in each lane.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/common.hpp"
#include "clfold/inputs/table.hpp"
#include "clfold/random/generator.hpp"
#include "clfold/trace/control.hpp"

namespace clfold::detail {

struct Kronrod {
  static constexpr std::uint32_t points = 21;

  // From the centre outwards. The nodes at odd positions are those of the 10-point Gauss rule.
  // NOLINTBEGIN(modernize-use-std-numbers): one node is near log10(e) by chance.
  static constexpr std::array<double, 11> nodes{0.0,
                                                0.14887433898163121088,
                                                0.29439286270146019813,
                                                0.43339539412924719080,
                                                0.56275713466860468334,
                                                0.67940956829902440623,
                                                0.78081772658641689706,
                                                0.86506336668898451073,
                                                0.93015749135570822600,
                                                0.97390652851717172008,
                                                0.99565716302580808074};
  // NOLINTEND(modernize-use-std-numbers)
  static constexpr std::array<double, 11> weights{
      0.14944555400291690566,  0.14773910490133849137,  0.14277593857706008080,
      0.13470921731147332593,  0.12349197626206585108,  0.10938715880229764190,
      0.093125454583697605535, 0.075039674810919952767, 0.054755896574351996031,
      0.032558162307964727479, 0.011694638867371874278};
  static constexpr std::array<double, 5> gauss_weights{
      0.29552422471475287017, 0.26926671930999635509, 0.21908636251598204400,
      0.14945134915058059315, 0.066671344308688137594};

  /// The share of a panel's width that lies beyond its outermost node, on each side.
  static constexpr double margin = (1 - nodes.back()) / 2;

  enum Column : std::uint32_t { node, weight, even_null, odd_null, to_left, to_right, columns };

  /// One row for each node, from left to right. The null rules give 0 on polynomials of degree 19
  /// and 18; the first is Kronrod's rule less Gauss's. The last two columns extend the polynomial
  /// through the nodes to the edges.
  template <class T>
  static constexpr auto rows() {
    const auto at = [](std::size_t i) { return i < 10 ? -nodes[10 - i] : nodes[i - 10]; };
    std::array<T, std::size_t{points} * columns> table{};
    for (std::size_t i = 0; i < points; ++i) {
      const std::size_t k = i < 10 ? 10 - i : i - 10;
      double lagrange = 1;
      for (std::size_t j = 0; j < points; ++j)
        lagrange *= j == i ? 1 : (1 - at(j)) / (at(i) - at(j));
      table[i * columns + node] = static_cast<T>(at(i));
      table[i * columns + weight] = static_cast<T>(weights[k]);
      const double excess = weights[k] - (k % 2 == 1 ? gauss_weights[k / 2] : 0);
      table[i * columns + even_null] = static_cast<T>(excess);
      table[i * columns + odd_null] = static_cast<T>(excess * at(i));
      table[i * columns + to_right] = static_cast<T>(lagrange);
      table[(points - 1 - i) * columns + to_left] = static_cast<T>(lagrange);
    }
    return table;
  }
};

/// Integrands seldom have a feature that is nearer than this to a limit, or to 0. In a range that
/// is narrower than 1, it is a share of the width.
inline constexpr double least_common_scale = 0x1p-40;

/// Keeps rounding from putting `x` on a limit.
template <class T>
Value<T> inside(const Value<T>& x, const Value<T>& least, const Value<T>& greatest) {
  const Value<T> raised = select(x < least, least, x);
  return select(raised > greatest, greatest, raised);
}

/// Where a change of variable takes a node.
template <class T>
struct Abscissa {
  Value<T> x;
  Value<T> jacobian;  // |dx/dt| times half the panel's width.
  Value<T> x_error;   // `x` may be off by this many epsilons.
};

template <class V>
struct PanelEstimate {
  V value;
  V error;      // Of the rule, apart from rounding.
  V magnitude;  // The integral of |f|.
  V roundoff;   // What rounding may add, which no subdivision removes.
  V left;       // The integrand in t, extended to each edge. A jump that hides in the margins
  V right;      // shows as a mismatch between neighbours.
};

/// What the rule gathers of one integrand, node by node.
template <class V>
using KronrodSums = std::array<V, 10>;

template <class T>
PanelEstimate<Value<T>> estimate_from(const KronrodSums<Value<T>>& sums, const Value<T>& half) {
  const auto& [sum, even, odd, magnitude, left, right, variation, from_x, last_y, last_term] = sums;
  const Value<T> roundoff =
      fma(magnitude, constant(relative_roundoff<T>), from_x * constant(epsilon<T>));
  // On a kink one null rule may vanish by chance, but seldom both.
  const Value<T> difference = max(abs(even), abs(odd));
  // Far from convergence the difference understates the error. QUADPACK's scaling allows for that:
  // the spread, times (200 difference / spread)^(3/2) where that is less than 1.
  constexpr int quadpack_factor = 200;
  const Value<T> spread = variation * constant(0.5);
  const Value<T> ratio = difference * constant(quadpack_factor) / spread;
  const Value<T> scaled = select(ratio < constant(1), spread * (ratio * sqrt(ratio)), spread);
  const Value<T> error =
      select((difference > roundoff) & (scaled > difference), scaled, difference);
  // Around a singularity, x may run out of digits while the panel is still far from resolved.
  constexpr int resolved_ratio = 1024;  // Of the magnitude to the difference.
  const Mask unresolved =
      (difference <= roundoff) & (difference * constant(resolved_ratio) > magnitude);
  return {sum,         error,       magnitude, select(unresolved, roundoff + scaled, roundoff),
          left / half, right / half};
}

/// The rule on t from `centre - half` to `centre + half`, for each of the `outputs` of `f`.
/// `observe(t, term)` follows each of those.
template <class T>
std::vector<PanelEstimate<Value<T>>> kronrod_panels(
    const Value<T>& centre, const Value<T>& half, std::size_t outputs,
    const FunctionRef<Abscissa<T>(const Value<T>&)>& substitute,
    const FunctionRef<std::vector<Value<T>>(const Value<T>&)>& f,
    const FunctionRef<void(const Value<T>&, const Value<T>&)>& observe) {
  static constexpr auto rows = Kronrod::rows<T>();
  const Table<T> table(rows);
  std::vector<KronrodSums<Variable<T>>> all(outputs);
  for (auto& own : all) {
    for (Variable<T>& variable : own) variable = Variable<T>(constant(0));
  }
  const auto current = [&](std::size_t output) {
    return map_leaves([](const auto& variable) { return variable.get(); }, all[output]);
  };
  loop(constant(Kronrod::points), [&](const Value<std::uint64_t>& step) {
    const Word row = low_word(step) * constant(std::uint32_t{Kronrod::columns});
    const auto entry = [&](std::uint32_t column) { return table[row + constant(column)]; };
    const Value<T> t = fma(entry(Kronrod::node), half, centre);
    const Abscissa<T> at = substitute(t);
    const std::vector<Value<T>> values = f(at.x);
    for (std::size_t output = 0; output < outputs; ++output) {
      auto state = current(output);
      auto& [sum, even, odd, magnitude, left, right, variation, from_x, last_y, last_term] = state;
      const Value<T>& y = values[output];
      const Value<T> term = y * at.jacobian;
      observe(t, term);
      const Value<T> weight = entry(Kronrod::weight);
      sum = fma(weight, term, sum);
      magnitude = fma(weight, abs(term), magnitude);
      even = fma(entry(Kronrod::even_null), term, even);
      odd = fma(entry(Kronrod::odd_null), term, odd);
      left = fma(entry(Kronrod::to_left), term, left);
      right = fma(entry(Kronrod::to_right), term, right);
      const Mask first = step == constant(0);
      variation += abs(term - select(first, term, last_term));
      from_x = fma(abs(y - select(first, y, last_y)), at.x_error, from_x);
      last_y = y;
      last_term = term;
      for (std::size_t i = 0; i < state.size(); ++i) all[output][i].set(state[i]);
    }
  });
  std::vector<PanelEstimate<Value<T>>> estimates;
  estimates.reserve(outputs);
  for (std::size_t output = 0; output < outputs; ++output)
    estimates.push_back(estimate_from<T>(current(output), half));
  return estimates;
}

}  // namespace clfold::detail
