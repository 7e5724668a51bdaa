// The result of an integration, and the bounds on its effort.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

#include "clfold/core/scalar.hpp"

namespace clfold {

/// Why an integral has not converged.
enum class Shortfall : std::uint8_t {
  none,
  evaluations,   ///< The cap, or a fixed rule's steps, ran out.
  rounding,      ///< The tolerance is finer than the type allows.
  singularity,   ///< A place could not be resolved. The integral may diverge.
  overflow,      ///< The integrand overflows inside, and drops to 0, before it has died away.
  not_finite,    ///< The integrand or its integral is NaN or infinite.
  few_points,    ///< Few points, or none, carry the estimate, so its error is unknown.
  disagreement,  ///< The rounds of `Vegas` differ by more than their errors allow.
};

/// Bounds on the evaluations of an integral.
struct Evaluations {
  std::uint64_t least = 0;  ///< Spent before any estimate is believed.
  std::uint64_t most = 0;   ///< 0 stands for the method's cap, or four times `least` if greater.
};

/// The result of `Integrate`. A structured binding takes the first four members.
template <Real T>
struct Integral {
  T value = 0;
  T error = 0;  ///< An estimate that errs on the high side. Infinite where there is none.
  std::uint64_t evaluations = 0;
  bool converged = true;  ///< Whether `error` meets the tolerance.
  Shortfall shortfall = Shortfall::none;
  /// Of the last rounds of `Vegas`, for each degree of freedom: near 1 if they agree. Else 0.
  T reduced_chi_squared = 0;

  /// `shortfall` in words.
  [[nodiscard]] constexpr const char* reason() const {
    switch (shortfall) {
      case Shortfall::none:
        break;
      case Shortfall::evaluations:
        return "the evaluations ran out";
      case Shortfall::rounding:
        return "the tolerance is finer than rounding allows";
      case Shortfall::singularity:
        return "a singularity could not be resolved, and the integral may diverge";
      case Shortfall::overflow:
        return "the integrand overflows before it has died away";
      case Shortfall::not_finite:
        return "the integrand or its integral is NaN or infinite";
      case Shortfall::few_points:
        return "too few points carry the estimate";
      case Shortfall::disagreement:
        return "the rounds disagree";
    }
    return "";
  }

  /// For structured bindings.
  template <std::size_t I>
  constexpr auto& get() & {
    return std::get<I>(std::tie(value, error, evaluations, converged));
  }
  template <std::size_t I>
  constexpr const auto& get() const& {
    return std::get<I>(std::tie(value, error, evaluations, converged));
  }
  template <std::size_t I>
  constexpr auto&& get() && {
    return std::move(get<I>());
  }
};

}  // namespace clfold

template <clfold::Real T>
struct std::tuple_size<clfold::Integral<T>> : std::integral_constant<std::size_t, 4> {};

template <std::size_t I, clfold::Real T>
struct std::tuple_element<I, clfold::Integral<T>>
    : std::tuple_element<I, std::tuple<T, T, std::uint64_t, bool>> {};
