// Defines how logarithmic edges are computed.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/math/exp_log.hpp"

namespace clfold {
namespace detail {

/// The power of 2 or the short decimal that `edge` misses by its rounding errors alone.
inline double tidy_edge(double edge) {
  constexpr double rounding_errors = 1e-12;  // Of exp(x), where x may be 700.
  const double binary = std::ldexp(1, std::ilogb(edge * 1.25));
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.7e", edge);
  const double decimal = std::strtod(text.data(), nullptr);
  for (const double near : {binary, decimal}) {
    if (std::fabs(near / edge - 1) < rounding_errors) return near;
  }
  return edge;
}

}  // namespace detail

CLFOLD_FUNCTION Edges Edges::logarithmic(std::int64_t count, double low, double high) {
  if (count < 1 || count > 1 << 22 || !(low > 0 && low < high && std::isfinite(high))) {
    detail::fail<InvalidArgument>(
        {"logarithmic edges need 1 to 2^22 bins, and finite limits that rise from above 0",
         "; not ", count, " bins from ", detail::decimal(low), " to ", detail::decimal(high)});
  }
  // The library's own functions have the same bits on every host.
  using Number = Value<double>;
  const detail::Recorder suspended(nullptr);
  const Number first = log(Number(low));
  const Number step = (log(Number(high)) - first) / static_cast<double>(count);
  Edges edges{low};
  for (std::int64_t k = 1; k < count; ++k) {
    edges.values_.push_back(
        detail::tidy_edge(detail::number_of(exp(first + step * static_cast<double>(k)))));
  }
  edges.values_.push_back(high);
  return edges;
}

}  // namespace clfold
