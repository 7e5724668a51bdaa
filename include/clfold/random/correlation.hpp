// A correlation matrix, and the factor that turns independent normals into correlated ones.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/random/discrete.hpp"
#include "clfold/random/law_parts.hpp"
#include "clfold/trace/private_array.hpp"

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

/// A matrix as it was given, row by row.
struct GivenMatrix {
  template <class Matrix>
  explicit GivenMatrix(const Matrix& given) {
    const auto append = [&](const auto& numbers) {
      const std::size_t before = entries.size();
      for (const auto number : numbers) {
        in_float = std::is_same_v<decltype(number), const float>;
        entries.push_back(static_cast<double>(number));
      }
      return entries.size() - before;
    };
    if constexpr (NumberRange<Matrix>) {
      append(given);
    } else {
      for (const auto& row : given) lengths.push_back(append(row));
    }
  }

  std::vector<double> entries;
  std::vector<std::size_t> lengths;  // Of the rows, if it came in rows.
  bool in_float = false;
};

/// A lower triangular factor, for a loop that computes several rows at once and so reads each
/// normal less often. It has blocks of rows from the last up, and each block column by column.
struct PackedFactor {
  static constexpr std::uint32_t block_rows = 4;
  static constexpr std::size_t row_limit = 2048;

  CLFOLD_FUNCTION explicit PackedFactor(GivenMatrix matrix);

  std::uint32_t rows = 0;
  std::vector<float> in_float;
  std::vector<double> in_double;
};

struct CorrelationAccess;

}  // namespace detail

/// The correlations of `D` normals, for `rng.normals`. The matrix is given row by row, as `D * D`
/// numbers or as `D` rows. It must be symmetric and positive semi-definite, with 1 on its diagonal.
/// `Correlation<>` takes its size from the matrix.
template <std::size_t D = std::dynamic_extent>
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

  [[nodiscard]] std::size_t size() const {
    if constexpr (is_fixed) {
      return D;
    } else {
      return factor_ ? factor_->rows : 0;
    }
  }

 private:
  friend struct detail::CorrelationAccess;

  static constexpr bool is_fixed = D != std::dynamic_extent;

  template <class Matrix>
  void read(const Matrix& given) {
    detail::GivenMatrix matrix(given);
    if constexpr (is_fixed) {
      for (const std::size_t length : matrix.lengths) {
        if (length == D || length == matrix.entries.size())
          continue;  // `{{1, 0, 0, 1}}` arrives as one row.
        detail::fail<InvalidArgument>({"Correlation<", D, "> has a row of ", length, " numbers"});
      }
      if (matrix.entries.size() != D * D) {
        detail::fail<InvalidArgument>(
            {"Correlation<", D, "> needs ", D * D, " numbers, not ", matrix.entries.size()});
      }
      std::copy(matrix.entries.begin(), matrix.entries.end(), factor_.begin());
      detail::factorise_correlations(factor_, D, matrix.in_float);
    } else {
      factor_ = std::make_shared<const detail::PackedFactor>(std::move(matrix));
    }
  }

  std::conditional_t<is_fixed, std::array<double, is_fixed ? D * D : 1>,  // Row by row.
                     std::shared_ptr<const detail::PackedFactor>>
      factor_{};
};

namespace detail {

struct CorrelationAccess {
  template <class Source, std::size_t D>
  static std::array<ValueOf<Source>, D> normals(const Source& source,
                                                const Correlation<D>& correlation) {
    std::array<ValueOf<Source>, D> independent;
    for (auto& z : independent) z = source.normal();
    return mixed(independent, correlation);
  }

  template <class T, std::size_t D>
  static std::array<Value<T>, D> mixed(const std::array<Value<T>, D>& independent,
                                       const Correlation<D>& correlation) {
    std::array<Value<T>, D> sums;
    for (std::size_t i = 0; i < D; ++i) {
      const auto weight = [&](std::size_t j) {
        return static_cast<T>(correlation.factor_[i * D + j]);
      };
      sums[i] = independent[0] * weight(0);
      for (std::size_t j = 1; j <= i; ++j) sums[i] = fma(independent[j], weight(j), sums[i]);
    }
    return sums;
  }

  /// Sets `normals` to the mix of `independent(0)`, `independent(1)`, ..., rounded to `T`.
  template <class T, class Drawn, class U, class Independent>
  static void fill(PrivateArray<U>& normals, const Correlation<>& correlation,
                   const Independent& independent) {
    if (normals.size() != correlation.size()) {
      fail<InvalidArgument>({"a correlation of ", correlation.size(),
                             " normals cannot fill a private array of ", normals.size()});
    }
    const WithoutChecks stays_inside;
    const auto draw_and_mix = [&](PrivateArray<Drawn>& drawn) {
      loop(drawn.size(), [&](const auto& j) { drawn.set(j, independent(low_word(j))); });
      mix<T>(drawn, correlation.factor_, normals);
    };
    if constexpr (std::is_same_v<U, Drawn>) {
      draw_and_mix(normals);
    } else {
      PrivateArray<Drawn> drawn(normals.size());
      draw_and_mix(drawn);
    }
  }

 private:
  /// A row needs no later normal, so `to` may be `from`. Rows before the first are written over it,
  /// before it is.
  template <class T, class Drawn, class U>
  static void mix(const PrivateArray<Drawn>& from,
                  const std::shared_ptr<const PackedFactor>& factor, PrivateArray<U>& to) {
    using Int = Value<std::int32_t>;
    constexpr int block = PackedFactor::block_rows;
    using Sums = std::array<Value<Drawn>, block>;
    const std::vector<Drawn>& weights =
        std::get<sizeof(Drawn) / 8>(std::tie(factor->in_float, factor->in_double));
    const Array table{.type = type_of<Drawn>,
                      .size = weights.size(),
                      .host = weights.data(),
                      .owner = std::shared_ptr<const void>(factor, weights.data())};
    const auto rows = static_cast<std::int32_t>(factor->rows);
    loop(divide_up(factor->rows, block), [&](const auto& step) {
      const Int done = convert<std::int32_t>(step) * constant(block);
      const Int columns = within(rows - done, Range::below(factor->rows + 1));
      const Int first = done * (2 * rows + block - done) >> constant(1);  // The blocks before.
      Sums zeros;
      zeros.fill(constant(-0.0));
      const Sums sums = loop(columns, zeros, [&](const auto& j, const Sums& before) {
        const Value<Drawn> z = from[j];
        const Int column = first + convert<std::int32_t>(j) * constant(block);
        return array_of<block>([&](std::size_t i) {
          const Int at = within(column + constant(static_cast<int>(i)), Range::below(table.size));
          const auto read = [&](std::size_t k) { return weights[k]; };
          return fma(z, look_up<Drawn>(table, at, read), before[i]);
        });
      });
      for (int i = 0; i < block; ++i)
        to.set(columns + constant(i - block), convert<U>(convert<T>(sums[index_of(i)])));
    });
  }
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/cholesky.hpp"
#endif
