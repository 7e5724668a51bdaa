// Linear regression by least squares, in one pass.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <vector>

#include "clfold/schedule/call.hpp"

namespace clfold {

/// The result of `LeastSquares`.
template <Real T>
struct LinearFit {
  std::vector<T> coefficients;     ///< 0 for a regressor that the others explain.
  std::vector<T> standard_errors;  ///< NaN for such a one, and for all if `count` is `rank`.
  T residual_sum = 0;              ///< Of the squared residuals, each times its weight.
  std::size_t rank = 0;            ///< How many regressors are in the fit.
  std::uint64_t count = 0;         ///< Of the elements with a positive weight.
};

namespace detail {

inline constexpr std::size_t regressor_limit = 64;

/// Stands for the map of a fit, and gives the regressors, the response and the weight. That stays a
/// mask if it is one, which then needs neither a check nor a root.
template <class M>
class Observations : public TracesElements {
 public:
  explicit Observations(M& map) : map_(map) {}

  template <class T, class S>
  auto element(const S& source, const Position& position) {
    return source.template visit<T>(position, [&]<class... X>(X&&... arguments) {
      if constexpr (std::is_same_v<M, Identity> || std::is_same_v<M, OpenclMap> ||
                    !std::is_invocable_v<M&, X&...>) {
        return observation(as_array(apply_map<T>(map_, position, arguments...)), Mask(true));
      } else {
        return flattened<T>(map_(arguments...));
      }
    });
  }

 private:
  template <class T, std::size_t K, class Weight>
  static auto observation(const std::array<Value<T>, K>& columns, const Weight& weight) {
    static_assert(K > 1, "clfold: without a map, a fit needs zip(regressor, ..., y)");
    static_assert(K <= regressor_limit + 1, "clfold: a fit can have at most 64 regressors");
    if constexpr (Logical<Weight>) {
      return std::tuple{columns, Mask(weight)};
    } else {
      return std::tuple{columns, output_as<T>(weight)};
    }
  }

  template <class Result>
  static consteval bool is_observation() {
    if constexpr (TupleLike<Result>) {
      constexpr std::size_t size = std::tuple_size_v<Result>;
      if constexpr (size == 2 || size == 3)
        return TupleLike<std::remove_cvref_t<std::tuple_element_t<0, Result>>>;
    }
    return false;
  }

  template <class T, class Result>
  static auto flattened(const Result& result) {
    if constexpr (Struct<Result>) {
      return flattened<T>(members_of(result));
    } else if constexpr (!is_observation<Result>()) {
      static_assert(
          always_false<Result>,
          "clfold: the map of a fit returns std::tuple{regressors, y} or "
          "std::tuple{regressors, y, weight}, where the regressors are an array or a tuple");
      return std::array<Value<T>, 3>{};
    } else {
      const auto x = as_array(outputs_as<T>(std::get<0>(result)));
      const Value<T> y = output_as<T>(std::get<1>(result));
      const auto columns = array_of<std::tuple_size_v<decltype(x)> + 1>(
          [&](std::size_t i) { return i < x.size() ? x[i] : y; });
      if constexpr (std::tuple_size_v<Result> == 3) {
        return observation(columns, std::get<2>(result));
      } else {
        return observation(columns, Mask(true));
      }
    }
  }

  M& map_;
};

/// For a source that is mapped by `Observations`. Defined in least_squares/passes.hpp.
template <Real T>
struct LinearModel {
  static LinearFit<T> fit(Call& call, MappedSource& source);
};

}  // namespace detail

/// Finds the coefficients that minimise the sum of `weight (y - coefficients . regressors)^2`.
/// Calls are thread-safe.
template <Real T, int N = auto_width>
  requires Width<N>
class LeastSquares : public detail::Reducer {
 public:
  using Reducer::Reducer;

  /// The map gives `{regressors, y}` or `{regressors, y, weight}`. Without one, the source is
  /// `zip(regressor, ..., y)`.
  template <Source S, Map M = detail::Identity>
  LinearFit<T> operator()(const S& source, M map = {}) const {
    detail::refuse_pairs<S>();
    detail::Observations<M> observations(map);
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::LinearModel<T>::fit(call, call.trace<T>(source, observations));
    });
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/least_squares/passes.hpp"
#endif
