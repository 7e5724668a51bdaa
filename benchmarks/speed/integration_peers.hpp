// A family of integrals as Boost.Math does them.
#pragma once

#include <vector>

namespace speed::boost_math {

/// The sum over `frequencies` of the integrals of exp(-x) cos(p x) from 0 to `limit`.
double damped_waves(const std::vector<double>& frequencies, double limit, double tolerance);

/// The sum over `widths` of the integrals of 1 / (p^2 + x^2) from 0 to `limit`.
double peaks(const std::vector<double>& widths, double limit, double tolerance);

}  // namespace speed::boost_math
