// Every portable function, and the namespace in which each takes plain numbers too.
#pragma once

#include "clfold/math/erf.hpp"
#include "clfold/math/exact.hpp"
#include "clfold/math/exp_log.hpp"
#include "clfold/math/exponentials.hpp"
#include "clfold/math/gamma.hpp"
#include "clfold/math/hyperbolic.hpp"
#include "clfold/math/inverse_trigonometric.hpp"
#include "clfold/math/log_sum_exp.hpp"
#include "clfold/math/logarithms.hpp"
#include "clfold/math/normal.hpp"
#include "clfold/math/pow.hpp"
#include "clfold/math/roots.hpp"
#include "clfold/math/tangent.hpp"
#include "clfold/math/trigonometric.hpp"

/// On plain numbers, these give what a device would.
namespace clfold::portable {

using clfold::abs, clfold::ceil, clfold::floor, clfold::fma, clfold::max, clfold::min, clfold::rint,
    clfold::sqrt, clfold::trunc;
using clfold::cos, clfold::cospi, clfold::exp, clfold::log, clfold::pow, clfold::sin, clfold::sinpi;
using clfold::erfc, clfold::inverse_normal_cdf, clfold::normal_cdf;
using clfold::fabs, clfold::isfinite, clfold::isinf, clfold::isnan;

auto fabs(Real auto x) { return clfold::abs(x); }
bool isfinite(Real auto x) { return detail::Access::number(clfold::isfinite(detail::lift(x))); }
bool isinf(Real auto x) { return detail::Access::number(clfold::isinf(detail::lift(x))); }
bool isnan(Real auto x) { return detail::Access::number(clfold::isnan(detail::lift(x))); }

}  // namespace clfold::portable
