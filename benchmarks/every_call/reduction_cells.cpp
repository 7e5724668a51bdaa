// The cells of plain reductions, and of axpy.
#include "cells.hpp"
#include "peers.hpp"

namespace speed {

template <class T>
std::vector<Cell> reduction_cells(CellData<T>& data) {
  using namespace clfold;
  const Sum<T> sum{data.device, data.options};
  const Dot<T> dot{data.device, data.options};
  const Moments<T> moments{data.device, data.options};
  const ArgMax<T> argmax{data.device, data.options};
  const Transform<T> transform{data.device, data.options};
  const auto axpy = [](auto x, auto y) { return CallConstants::factor * x + y; };
  constexpr double rounding = rounding_tolerance<T>;
  return {
      {"sum", rounding, [=, &data] { return sum(data.x); }, [&] { return peer::sum(data.host_x); }},
      {"dot", rounding, [=, &data] { return dot(data.x, data.y); },
       [&] { return peer::dot(data.host_x, data.host_y); }},
      {"variance", rounding, [=, &data] { return moments(data.x).variance; },
       [&] { return peer::variance(data.host_x); }},
      {"argmax", 0, [=, &data] { return argmax(data.x).index; },
       [&] { return peer::argmax(data.host_x); }},
      {"axpy", rounding,
       [=, &data] {
         transform(zip(data.x, data.y), axpy, data.out);
         return data.out;
       },
       [&] {
         peer::axpy<T>(CallConstants::factor, data.host_x, data.host_y, data.host_out);
         return std::span(data.host_out);
       }},
  };
}

template std::vector<Cell> reduction_cells(CellData<float>&);
template std::vector<Cell> reduction_cells(CellData<double>&);

}  // namespace speed
