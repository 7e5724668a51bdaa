// The cells with a result for each bin, key, row or column.
#include "cells.hpp"
#include "peers.hpp"

namespace speed {

template <class T>
std::vector<Cell> key_cells(CellData<T>& data) {
  using namespace clfold;
  const Histogram<T> histogram{data.device, data.options};
  const Tally<T> tally{data.device, data.options};
  const Max<T> greatest{data.device, data.options};
  const Sum<T> sum{data.device, data.options};
  const std::size_t columns = CallConstants::columns(data.size);
  const std::size_t rows = data.size / columns;
  const auto row_sums = [=, matrix = data.x.slice(0, rows * columns),
                         out = data.out.slice(0, rows)] {
    sum.rows_into(out, matrix, columns);
    return out;
  };
  const auto column_sums = [=, matrix = data.x.slice(0, rows * columns),
                            out = data.out.slice(0, columns)] {
    sum.columns_into(out, matrix, columns);
    return out;
  };
  constexpr double rounding = rounding_tolerance<T>;
  return {
      {"histogram", 0,
       [=, &data] { return histogram(data.x, Bins{CallConstants::bins, 0, 1}).bins; },
       [&] { return peer::histogram(data.host_x); }},
      {"tally", rounding,
       [=, &data] { return tally(zip(data.keys, data.x), CallConstants::keys).sums; },
       [&] { return peer::tally(data.host_keys, data.host_x); }},
      {"maximum by key", 0, [=, &data] { return greatest.by_key(zip(data.keys, data.x)).values; },
       [&] { return peer::max_by_key(data.host_keys, data.host_x); }},
      {"sums of rows", rounding, row_sums, [&] { return peer::rows(data.host_x, data.host_out); }},
      {"sums of columns", rounding, column_sums,
       [&] { return peer::columns(data.host_x, data.host_out); }},
  };
}

template std::vector<Cell> key_cells(CellData<float>&);
template std::vector<Cell> key_cells(CellData<double>&);

}  // namespace speed
