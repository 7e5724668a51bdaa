// The mean of many gamma or Poisson variates, as other libraries draw them on all cores.
#pragma once

#include <cstdint>

namespace speed {

namespace boost_random {
double gamma_mean(std::int64_t count, double shape);
double poisson_mean(std::int64_t count, double mean);
}  // namespace boost_random

namespace gsl {
double gamma_mean(std::int64_t count, double shape);
double poisson_mean(std::int64_t count, double mean);
}  // namespace gsl

}  // namespace speed
