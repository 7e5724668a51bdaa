// The cells that arithmetic bounds: a logistic likelihood, its gradient, and a European call.
#include "../support/european.hpp"
#include "cells.hpp"
#include "peers.hpp"

namespace speed {

template <class T>
std::vector<Cell> model_cells(CellData<T>& data) {
  using namespace clfold;
  const Sum<T> sum{data.device, data.options};
  const std::array<T, 2> parameters{CallConstants::intercept, CallConstants::slope};
  const auto term = [](auto x, auto y, auto p) {
    const auto log_odds = p[0] + p[1] * x;
    return y * log_odds - softplus(log_odds);
  };
  const auto likelihood = [=, &data] {
    return sum(zip(data.x, data.y), [&](auto x, auto y) { return term(x, y, parameters); });
  };
  const auto gradient = [=, &data] {
    const auto found = sum.gradient(zip(data.x, data.y), parameters, term);
    return std::array{found.value, found.gradient[0], found.gradient[1]};
  };
  const auto european = [=, &data] {
    return sum(samples(data.size, Philox{1}), european_payoff) / static_cast<T>(data.size);
  };
  // The sides draw different paths. A payoff's deviation is 1.41 means, so this is six errors.
  const double sampling = 12 / std::sqrt(static_cast<double>(data.size));
  return {
      {"logistic likelihood", rounding_tolerance<T>, likelihood,
       [&] { return peer::logistic(data.host_x, data.host_y); }},
      {"logistic gradient", rounding_tolerance<T>, gradient,
       [&] { return peer::logistic_gradient(data.host_x, data.host_y); }},
      {"European call", sampling, european, [&] { return peer::european<T>(data.size); }},
  };
}

template std::vector<Cell> model_cells(CellData<float>&);
template std::vector<Cell> model_cells(CellData<double>&);

}  // namespace speed
