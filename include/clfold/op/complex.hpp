// The operations that have a meaning on complex values.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "clfold/op/arithmetic.hpp"
#include "clfold/op/combined.hpp"

namespace clfold {
namespace op {
struct CompensatedSum;
}  // namespace op

namespace detail {

template <class T>
auto as_complex_number(const std::array<T, 2>& parts) {
  static_assert(
      requires { typename StdComplex<T>; }, "clfold: a complex result needs #include <complex>");
  return StdComplex<T>(parts[0], parts[1]);
}

/// `Op` on complex values. A sum takes the parts separately. The result is a `std::complex`.
template <class Op>
struct OnComplex {
  static constexpr bool multiplies = std::is_same_v<Op, op::Product>;
  static_assert(multiplies || std::is_same_v<Op, op::Sum> || std::is_same_v<Op, op::CompensatedSum>,
                "clfold: only Sum, CompensatedSum and Product take complex values. Give the others "
                "a map that returns abs(z), or std::pair{z.real(), z.imag()}.");
  static constexpr std::size_t inputs = 2;
  Each<Op, 2> parts;

  auto start(const auto& z, const Index& index) const {
    const auto& [re, im] = z;
    return parts.start(std::array{re, im}, index);
  }
  template <class State>
  State merge(const State& a, const State& b) const {
    if constexpr (multiplies) {
      const auto product = ComplexValue{a[0], a[1]} * ComplexValue{b[0], b[1]};
      return {product.re, product.im};
    } else {
      return parts.merge(a, b);
    }
  }
  template <class T>
  auto finish(const auto& state, std::uint64_t count, std::type_identity<T> type) const {
    return as_complex_number<T>(parts.finish(state, count, type));
  }
  template <class T>
  auto empty() const {
    return as_complex_number<T>({empty_result<T>(parts.op), 0});
  }
};

}  // namespace detail
}  // namespace clfold
