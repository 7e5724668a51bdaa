// Solves a fit's normal equations in about 104 bits, by sweeping one regressor after another into
// it.
//
// Before a regressor is swept, its diagonal entry is the square of what those in the fit leave of
// it. So to take the greatest, relative to the regressor's size, is the pivoting of a QR
// factorisation. Afterwards the entry is minus that of the inverse. The last row ends with the
// coefficients and the residual sum.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/core/double_double.hpp"
#include "clfold/jobs/gram/shape.hpp"

namespace clfold::detail {

class NormalEquations {
 public:
  /// `sums` are finite, and their last column is the response. Each column had been multiplied by 2
  /// to its entry in `exponents`.
  NormalEquations(const GramShape& shape, std::vector<DoubleDouble> sums,
                  std::vector<int> exponents, std::uint64_t count)
      : response_(shape.columns - 1),
        count_(count),
        matrix_(std::move(sums)),
        exponents_(std::move(exponents)),
        is_swept_(response_),
        sizes_(shape.columns) {
    equilibrate();
    // The share of a regressor that must be left, squared. Less could be the rounding of its
    // floats, or that of the sums of doubles.
    const double least_share = shape.is_double ? 0x1p-84 : 0x1p-42;
    for (std::size_t next = 0; rank_ < count_ && (next = pivot(least_share)) != response_; ++rank_)
      has_wide_vectors() ? sweep_widely(next) : sweep(next);
  }

  [[nodiscard]] std::size_t rank() const { return rank_; }

  [[nodiscard]] double coefficient(std::size_t i) const {
    if (!is_swept_[i]) return 0;
    const double scaled = at(response_, i).nearest();
    return scaled == 0 ? 0 : std::ldexp(scaled, exponents_[i] - exponents_[response_]);
  }

  [[nodiscard]] double standard_error(std::size_t i) const {
    if (!is_swept_[i] || count_ == rank_) return std::numeric_limits<double>::quiet_NaN();
    const double variance = as_rounded(scaled_residual_sum() / static_cast<double>(count_ - rank_));
    return std::ldexp(square_root(rounded_product(variance, -at(i, i).nearest())),
                      exponents_[i] - exponents_[response_]);
  }

  [[nodiscard]] double residual_sum() const {
    return std::ldexp(scaled_residual_sum(), -2 * exponents_[response_]);
  }

 private:
  [[nodiscard]] static std::size_t place(std::size_t i, std::size_t j) {
    return GramShape::product(std::max(i, j), std::min(i, j));
  }
  [[nodiscard]] const DoubleDouble& at(std::size_t i, std::size_t j) const {
    return matrix_[place(i, j)];
  }

  [[nodiscard]] double scaled_residual_sum() const {
    const double left = at(response_, response_).nearest();
    return count_ == rank_ || left <= 0 ? 0 : left;
  }

  /// Brings the diagonal near 1, so that nothing leaves the range of double.
  void equilibrate() {
    std::vector<double> scales(sizes_.size());
    for (std::size_t i = 0; i <= response_; ++i) {
      const double size = at(i, i).high;
      const int exponent = size > 0 ? -std::ilogb(size) / 2 : 0;
      exponents_[i] += exponent;
      scales[i] = std::ldexp(1.0, exponent);
      for (std::size_t j = 0; j <= i; ++j) {
        DoubleDouble& entry = matrix_[place(i, j)];
        const double scale = rounded_product(scales[i], scales[j]);
        entry = {rounded_product(entry.high, scale), rounded_product(entry.low, scale)};
      }
      sizes_[i] = at(i, i).high;
    }
  }

  /// The regressor of which most is left, or `response_` if none has the `least_share`.
  [[nodiscard]] std::size_t pivot(double least_share) const {
    // Of shares that differ only by rounding the first wins, so that of two equal regressors it
    // stays.
    constexpr double clearly_more = 1 + 0x1p-10;
    std::size_t best = response_;
    for (std::size_t i = 0; i < response_; ++i) {
      if (is_swept_[i] || sizes_[i] == 0) continue;
      const double share = as_rounded(at(i, i).high / sizes_[i]);
      if (!(share > least_share)) continue;
      best = i;
      least_share = rounded_product(share, clearly_more);
    }
    return best;
  }

  CLFOLD_WIDE void sweep_widely(std::size_t k) { sweep(k); }

  void sweep(std::size_t k) {
    const DoubleDouble inverse = at(k, k).inverse();
    column_.resize(sizes_.size());
    for (std::size_t i = 0; i <= response_; ++i) column_[i] = at(i, k);
    for (std::size_t i = 0; i <= response_; ++i) {
      if (i == k) continue;
      const DoubleDouble product = column_[i] * inverse;
      const DoubleDouble factor = DoubleDouble::normalized(product.high, product.low);
      DoubleDouble* row = &matrix_[place(i, 0)];
      for (std::size_t j = 0; j <= i; ++j) row[j] = row[j] + -factor * column_[j];
      matrix_[place(i, k)] = factor;
    }
    matrix_[place(k, k)] = -inverse;
    is_swept_[k] = true;
  }

  std::size_t response_;  // Its column, which is the number of regressors.
  std::uint64_t count_;
  std::vector<DoubleDouble> matrix_;  // The lower triangle.
  std::vector<int> exponents_;
  std::vector<bool> is_swept_;
  std::vector<double> sizes_;  // The diagonal at the start.
  std::vector<DoubleDouble> column_;
  std::size_t rank_ = 0;
};

}  // namespace clfold::detail
