// A correlation matrix, and the factor that turns independent normals into correlated ones.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "clfold/random/discrete.hpp"
#include "clfold/random/law_parts.hpp"

namespace clfold {
namespace detail {

/// A range whose elements are ranges of plain numbers.
template <class R>
concept NumberRows = requires(const R& rows) {
  std::end(rows);
  requires NumberRange<std::remove_cvref_t<decltype(*std::begin(rows))>>;
};

/// Replaces a correlation matrix of so many rows by its lower triangular factor. Its entries have
/// been rounded to float, or else to double.
CLFOLD_FUNCTION void factorise_correlations(std::span<double> entries, std::size_t rows,
                                            bool in_float);

struct CorrelationAccess;

}  // namespace detail

/// The correlations of `D` normals, for `rng.normals`. The matrix is given row by row, as `D * D`
/// numbers or as `D` rows. It must be symmetric and positive semi-definite, with 1 on its diagonal.
template <std::size_t D>
  requires(D > 0)
class Correlation {
 public:
  template <class Matrix>
    requires detail::NumberRange<Matrix> || detail::NumberRows<Matrix>
  explicit Correlation(const Matrix& matrix) {
    read(matrix);
  }
  explicit Correlation(std::initializer_list<double> matrix) { read(matrix); }
  explicit Correlation(std::initializer_list<std::initializer_list<double>> rows) { read(rows); }

 private:
  friend struct detail::CorrelationAccess;

  template <class Matrix>
  void read(const Matrix& given) {
    std::size_t count = 0;
    bool in_float = false;
    const auto append = [&](const auto& numbers) {
      const std::size_t before = count;
      for (const auto number : numbers) {
        in_float = std::is_same_v<decltype(number), const float>;
        if (count < D * D) factor_[count] = static_cast<double>(number);
        ++count;
      }
      return count - before;
    };
    if constexpr (detail::NumberRange<Matrix>) {
      append(given);
    } else {
      for (const auto& row : given) {
        // `Correlation<2>{{1, 0, 0, 1}}` arrives as one row.
        if (const std::size_t length = append(row); length != D && length != D * D) {
          detail::fail<InvalidArgument>({"Correlation<", D, "> has a row of ", length, " numbers"});
        }
      }
    }
    if (count != D * D) {
      detail::fail<InvalidArgument>(
          {"Correlation<", D, "> needs ", D * D, " numbers, not ", count});
    }
    detail::factorise_correlations(factor_, D, in_float);
  }

  std::array<double, D * D> factor_{};  // Row by row.
};

namespace detail {

struct CorrelationAccess {
  template <class Source, std::size_t D>
  static std::array<ValueOf<Source>, D> normals(const Source& source,
                                                const Correlation<D>& correlation) {
    using T = typename Source::value_type;
    std::array<Value<T>, D> independent;
    for (Value<T>& z : independent) z = source.normal();
    std::array<Value<T>, D> mixed;
    for (std::size_t i = 0; i < D; ++i) {
      const auto weight = [&](std::size_t j) {
        return static_cast<T>(correlation.factor_[i * D + j]);
      };
      mixed[i] = independent[0] * weight(0);
      for (std::size_t j = 1; j <= i; ++j) mixed[i] = fma(independent[j], weight(j), mixed[i]);
    }
    return mixed;
  }
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/cholesky.hpp"
#endif
