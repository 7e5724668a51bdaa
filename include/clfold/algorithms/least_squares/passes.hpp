// Defines a fit: one pass sums the products of its columns, and the host solves for the rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/algorithms/least_squares.hpp"
#include "clfold/algorithms/least_squares/normal_equations.hpp"
#include "clfold/algorithms/weight.hpp"
#include "clfold/jobs/gram/job.hpp"

namespace clfold::detail {

struct ColumnProducts {
  [[nodiscard]] bool are_finite() const {
    return std::all_of(sums.begin(), sums.end(),
                       [](const DoubleDouble& sum) { return std::isfinite(sum.high); });
  }

  /// The powers of two that bring the columns near 1, or none if their products were in range.
  [[nodiscard]] std::vector<int> exponents_for_range() const {
    constexpr int safe = 350;    // The low parts of products are then far from denormal.
    constexpr int reach = 1000;  // Of a scale.
    std::vector<int> exponents;
    bool is_safe = true;
    for (std::size_t i = 0; shape.is_double && i < shape.columns; ++i) {
      const double peak = sums[shape.peak(i)].high;
      const int size = peak == 0 ? 0 : std::isfinite(peak) ? std::ilogb(peak) : reach;
      exponents.push_back(-std::clamp(size, -reach, reach));
      is_safe = is_safe && std::abs(size) <= safe;
    }
    return is_safe ? std::vector<int>{} : exponents;
  }

  GramShape shape;
  std::vector<DoubleDouble> sums;
};

/// Whether an element counts, and the root of its weight if it does.
template <Real T>
std::pair<Mask, Value<T>> root_of_weight(const Typed& given) {
  if (given.type == Type::mask) return {Access::from<bool>(given.value), constant(1)};
  const Value<T> weight = checked_weight(Access::from<T>(given.value));
  return {weight > constant(0), sqrt(weight)};
}

/// Each column is multiplied by the root of the weight, and by 2 to its exponent if there are any.
template <Real T>
ColumnProducts column_products(Call& call, MappedSource& source,
                               const std::vector<int>& exponents) {
  GramJob job(type_of<T>, source.count, call.launch());
  record_job<T>(job.map, [&](const Position& position) {
    const std::vector<Typed> given = source.at(position);
    const auto [counts, root] = root_of_weight<T>(given.back());
    for (std::size_t i = 0; i + 1 < given.size(); ++i) {
      const Value<T> x = Access::from<T>(given[i].value);
      const Value<T> scaled = exponents.empty() ? x : x * std::ldexp(T{1}, exponents[i]);
      output(Value<T>(select(counts, scaled * root, constant(0))));
    }
    output(Value<T>(select(counts, Value<T>(constant(1)), constant(0))));
  });
  job.note_cost();
  const Partial total = call.run(job);
  const DefaultArithmetic arithmetic;
  return {job.shape(), job.sums(total)};
}

template <Real T>
LinearFit<T> LinearModel<T>::fit(Call& call, MappedSource& source) {
  ColumnProducts products = column_products<T>(call, source, {});
  std::vector<int> exponents = products.exponents_for_range();
  if (!exponents.empty()) products = column_products<T>(call, source, exponents);
  const DefaultArithmetic arithmetic;
  const GramShape& shape = products.shape;
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const std::vector<T> unknown(shape.columns - 1, nan);
  LinearFit<T> fit{unknown, unknown, nan, 0,
                   static_cast<std::uint64_t>(products.sums[shape.count()].high)};
  if (!products.are_finite()) return fit;
  exponents.resize(shape.columns);
  const NormalEquations solved(shape, std::move(products.sums), std::move(exponents), fit.count);
  for (std::size_t i = 0; i < unknown.size(); ++i) {
    fit.coefficients[i] = static_cast<T>(solved.coefficient(i));
    fit.standard_errors[i] = static_cast<T>(solved.standard_error(i));
  }
  fit.residual_sum = static_cast<T>(solved.residual_sum());
  fit.rank = solved.rank();
  return fit;
}

#ifdef CLFOLD_COMPILING
template struct LinearModel<float>;
template struct LinearModel<double>;
#endif

}  // namespace clfold::detail
