// Factorises a correlation matrix. Every operation is rounded by itself or fused by name, so that
// the host's compiler cannot change a draw.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "clfold/random/correlation.hpp"

namespace clfold::detail {

struct SquareMatrix {
  double& operator()(std::size_t row, std::size_t column) { return entries[row * rows + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return entries[row * rows + column];
  }

  std::size_t rows;
  std::vector<double> entries;
};

inline void require_correlations(const SquareMatrix& matrix, double tolerance) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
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
inline SquareMatrix pivoted_factor(SquareMatrix rest, double tolerance) {
  const std::size_t rows = rest.rows;
  SquareMatrix factor{rows, std::vector<double>(rows * rows)};
  for (std::size_t column = 0; column < rows; ++column) {
    std::size_t pivot = 0;
    for (std::size_t i = 1; i < rows; ++i) pivot = rest(i, i) > rest(pivot, pivot) ? i : pivot;
    if (!(rest(pivot, pivot) > tolerance)) break;
    const double root = rounded(square_root(rest(pivot, pivot)));
    for (std::size_t i = 0; i < rows; ++i) factor(i, column) = rounded(rest(i, pivot) / root);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < rows; ++j)
        rest(i, j) = fused_multiply_add(-factor(i, column), factor(j, column), rest(i, j));
    }
  }
  for (const double entry : rest.entries) {
    if (std::fabs(entry) <= 2 * tolerance) continue;
    fail<InvalidArgument>({"the correlation matrix is not positive semi-definite"});
  }
  return factor;
}

/// Rotates pairs of columns until the factor is lower triangular with no negative diagonal. Then
/// normal k depends on the first k + 1 draws alone, and one program serves every matrix.
inline void make_triangular(SquareMatrix& factor) {
  for (std::size_t row = 0; row < factor.rows; ++row) {
    for (std::size_t column = row + 1; column < factor.rows; ++column) {
      const double kept = factor(row, row);
      const double lost = factor(row, column);
      if (std::fabs(lost) < 0x1p-500) continue;  // Its square would underflow.
      const double length =
          rounded(square_root(fused_multiply_add(kept, kept, rounded(lost * lost))));
      const double cosine = rounded(kept / length);
      const double sine = rounded(lost / length);
      for (std::size_t i = row; i < factor.rows; ++i) {
        const double x = factor(i, row);
        const double y = factor(i, column);
        factor(i, row) = fused_multiply_add(cosine, x, rounded(sine * y));
        factor(i, column) = fused_multiply_add(cosine, y, rounded(-sine * x));
      }
    }
    if (factor(row, row) >= 0) continue;
    for (std::size_t i = row; i < factor.rows; ++i) factor(i, row) = -factor(i, row);
  }
}

CLFOLD_FUNCTION void factorise_correlations(std::span<double> entries, std::size_t rows,
                                            bool in_float) {
  // What the rounding of the entries can do to an eigenvalue, with a margin.
  const double tolerance = static_cast<double>(rows) * (in_float ? 0x1p-22 : 0x1p-44);
  const SquareMatrix matrix{rows, {entries.begin(), entries.end()}};
  require_correlations(matrix, tolerance);
  SquareMatrix factor = pivoted_factor(matrix, tolerance);
  make_triangular(factor);
  std::copy(factor.entries.begin(), factor.entries.end(), entries.begin());
}

CLFOLD_FUNCTION PackedFactor::PackedFactor(GivenMatrix matrix) {
  const std::size_t count = matrix.entries.size();
  while (rows <= row_limit && std::size_t{rows} * rows < count) ++rows;
  if (rows > row_limit)
    fail<InvalidArgument>({"a correlation matrix has at most ", row_limit, " rows"});
  for (const std::size_t length : matrix.lengths) {
    if (length == matrix.lengths.size() || length == count) continue;
    fail<InvalidArgument>({"a correlation matrix of ", matrix.lengths.size(), " rows has a row of ",
                           length, " numbers"});
  }
  if (count == 0 || std::size_t{rows} * rows != count)
    fail<InvalidArgument>({"a correlation matrix is square, but this has ", count, " numbers"});
  factorise_correlations(matrix.entries, rows, matrix.in_float);
  for (std::size_t end = rows; end != 0; end -= std::min<std::size_t>(end, block_rows)) {
    for (std::size_t column = 0; column < end; ++column) {
      for (std::size_t up = block_rows; up != 0; --up)
        in_double.push_back(column + up <= end ? matrix.entries[(end - up) * rows + column] : 0);
    }
  }
  for (const double weight : in_double) in_float.push_back(static_cast<float>(weight));
}

}  // namespace clfold::detail
