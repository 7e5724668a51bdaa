// A correlation matrix, and the factor that turns independent normals into correlated ones.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <initializer_list>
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

/// A square matrix on the host. Every operation on it is rounded by itself or fused by name, so
/// that the host's compiler cannot change a draw.
template <std::size_t D>
class SquareMatrix {
 public:
  double& operator()(std::size_t row, std::size_t column) { return entries_[row * D + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return entries_[row * D + column];
  }

 private:
  std::array<double, D * D> entries_{};
};

template <std::size_t D>
void require_correlations(const SquareMatrix<D>& matrix, double tolerance) {
  for (std::size_t i = 0; i < D; ++i) {
    if (!(std::fabs(matrix(i, i) - 1) <= tolerance)) {
      fail<InvalidArgument>({"a correlation matrix has 1 on its diagonal, but row ", i, " has ",
                             decimal(matrix(i, i))});
    }
    for (std::size_t j = 0; j < i; ++j) {
      if (std::fabs(matrix(i, j) - matrix(j, i)) <= tolerance) continue;
      fail<InvalidArgument>({"a correlation matrix is finite and symmetric, but rows ", j, " and ",
                             i, " have ", decimal(matrix(j, i)), " and ", decimal(matrix(i, j))});
    }
  }
}

/// B with B B' = `rest`, by Cholesky's method. Without the largest pivot first, rounding could not
/// be told from a negative eigenvalue in a singular matrix.
template <std::size_t D>
SquareMatrix<D> pivoted_factor(SquareMatrix<D> rest, double tolerance) {
  SquareMatrix<D> factor;
  for (std::size_t column = 0; column < D; ++column) {
    std::size_t pivot = 0;
    for (std::size_t i = 1; i < D; ++i) pivot = rest(i, i) > rest(pivot, pivot) ? i : pivot;
    if (!(rest(pivot, pivot) > tolerance)) break;
    const double root = rounded(std::sqrt(rest(pivot, pivot)));
    for (std::size_t i = 0; i < D; ++i) factor(i, column) = rounded(rest(i, pivot) / root);
    for (std::size_t i = 0; i < D; ++i) {
      for (std::size_t j = 0; j < D; ++j)
        rest(i, j) = fused_multiply_add(-factor(i, column), factor(j, column), rest(i, j));
    }
  }
  for (std::size_t i = 0; i < D * D; ++i) {
    if (std::fabs(rest(i / D, i % D)) <= 2 * tolerance) continue;
    fail<InvalidArgument>({"the correlation matrix is not positive semi-definite"});
  }
  return factor;
}

/// Rotates pairs of columns until the factor is lower triangular with no negative diagonal. Then
/// normal k depends on the first k + 1 draws alone, and one program serves every matrix.
template <std::size_t D>
void make_triangular(SquareMatrix<D>& factor) {
  for (std::size_t row = 0; row < D; ++row) {
    for (std::size_t column = row + 1; column < D; ++column) {
      const double kept = factor(row, row);
      const double lost = factor(row, column);
      if (std::fabs(lost) < 0x1p-500) continue;  // Its square would underflow.
      const double length =
          rounded(std::sqrt(fused_multiply_add(kept, kept, rounded(lost * lost))));
      const double cosine = rounded(kept / length);
      const double sine = rounded(lost / length);
      for (std::size_t i = row; i < D; ++i) {
        const double x = factor(i, row);
        const double y = factor(i, column);
        factor(i, row) = fused_multiply_add(cosine, x, rounded(sine * y));
        factor(i, column) = fused_multiply_add(cosine, y, rounded(-sine * x));
      }
    }
    if (factor(row, row) >= 0) continue;
    for (std::size_t i = row; i < D; ++i) factor(i, row) = -factor(i, row);
  }
}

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
    detail::SquareMatrix<D> matrix;
    std::size_t count = 0;
    bool in_float = false;
    const auto append = [&](const auto& numbers) {
      const std::size_t before = count;
      for (const auto number : numbers) {
        in_float = std::is_same_v<decltype(number), const float>;
        if (count < D * D) matrix(count / D, count % D) = static_cast<double>(number);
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
    // What the rounding of the entries can do to an eigenvalue, with a margin.
    const double tolerance = static_cast<double>(D) * (in_float ? 0x1p-22 : 0x1p-44);
    detail::require_correlations(matrix, tolerance);
    factor_ = detail::pivoted_factor(matrix, tolerance);
    detail::make_triangular(factor_);
  }

  detail::SquareMatrix<D> factor_;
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
      const auto weight = [&](std::size_t j) { return static_cast<T>(correlation.factor_(i, j)); };
      mixed[i] = independent[0] * weight(0);
      for (std::size_t j = 1; j <= i; ++j) mixed[i] = fma(independent[j], weight(j), mixed[i]);
    }
    return mixed;
  }
};

}  // namespace detail
}  // namespace clfold
