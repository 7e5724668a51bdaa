// A family of integrals as Boost.Math does them.
#pragma once

#include <vector>

namespace speed {

/// Heston's model with no interest, for one year. The call struck at 100 is worth 5.785155.
struct HestonMarket {
  static constexpr double spot = 100;
  static constexpr double variance = 0.0175;
  static constexpr double kappa = 1.5768;
  static constexpr double theta = 0.0398;
  static constexpr double xi = 0.5751;
  static constexpr double rho = -0.5711;
};

}  // namespace speed

namespace speed::boost_math {

/// The sum over `frequencies` of the integrals of exp(-x) cos(p x) from 0 to `limit`.
double damped_waves(const std::vector<double>& frequencies, double limit, double tolerance);

/// The sum over `widths` of the integrals of 1 / (p^2 + x^2) from 0 to `limit`.
double peaks(const std::vector<double>& widths, double limit, double tolerance);

/// The sum of Lewis's Fourier integrals for Heston calls, one for each log(spot / strike).
double heston(const std::vector<double>& log_moneyness, double limit, double tolerance);

}  // namespace speed::boost_math
