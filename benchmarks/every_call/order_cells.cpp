// The cells of scans, filters, sorts and selections. Outputs are allocated beforehand.
#include "cells.hpp"
#include "peers.hpp"

namespace speed {

template <class T>
std::vector<Cell> order_cells(CellData<T>& data) {
  using namespace clfold;
  const Scan<T> scan{data.device, data.options};
  const Filter<T> filter{data.device, data.options};
  const Sort<T> sort{data.device, data.options};
  const ArgSort<T> argsort{data.device, data.options};
  const Quantiles<T> quantiles{data.device, data.options};
  const auto is_kept = [](auto x) { return x > CallConstants::threshold; };
  const auto top = [top_k = TopK<T>{data.device, data.options}, &data] {
    std::array<std::uint64_t, CallConstants::top> positions{};
    std::ranges::transform(top_k(data.x, CallConstants::top), positions.begin(),
                           &Extreme<T>::index);
    return positions;
  };
  return {
      {"scan", rounding_tolerance<T>, [=, &data] { return scan(data.x, data.out); },
       [&] { return peer::scan(data.host_x, data.host_out); }},
      {"filter", 0, [=, &data] { return filter(data.x, is_kept, data.out); },
       [&] { return peer::filter(data.host_x, data.host_out); }},
      {"sort", 0, [=, &data] { return sort(data.x, data.out); },
       [&] { return peer::sort(data.host_x, data.host_out); }},
      {"argsort", 0, [=, &data] { return argsort(data.x, data.order); },
       [&] { return peer::argsort(data.host_x, data.host_order); }},
      {"median", std::numeric_limits<T>::epsilon(),
       [=, &data] { return quantiles(data.x, {0.5})[0]; },
       [&] { return peer::median(data.host_x); }},
      {"top 10", 0, top, [&] { return peer::top(data.host_x); }},
  };
}

template std::vector<Cell> order_cells(CellData<float>&);
template std::vector<Cell> order_cells(CellData<double>&);

}  // namespace speed
