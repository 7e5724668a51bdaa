// Derivatives that no portable function gives. They are recorded in line, so they have their own.
#pragma once

#include <array>
#include <numbers>

#include "clfold/math/portable.hpp"

namespace clfold::detail {

template <class T>
inline constexpr T digamma_shift = sizeof(T) == 4 ? 4 : 10;

/// psi(x) - log(x + digamma_shift) for a positive x, by the recurrence and the asymptotic series.
template <class T>
Value<T> digamma_past_log(const Value<T>& x) {
  constexpr std::array<T, 7> series{T{1} / 12,  T{-1} / 120,     T{1} / 252, T{-1} / 240,
                                    T{1} / 132, T{-691} / 32760, T{1} / 12};
  const Value<T> inverse = T{1} / (x + digamma_shift<T>);
  Value<T> sum = inverse * clfold::fma(inverse, polynomial(inverse * inverse, series), T{0.5});
  for (int k = static_cast<int>(digamma_shift<T>); k-- > 0;) sum += T{1} / (x + static_cast<T>(k));
  return -sum;
}

/// The derivative of lgamma.
template <class T>
Value<T> digamma(const Value<T>& x) {
  const Mask reflected = x < T{0};
  const Value<T> y = select(reflected, T{1} - x, x);
  const Value<T> direct = clfold::log(y + digamma_shift<T>) + digamma_past_log(y);
  const Value<T> cotangent = clfold::cospi(x) / clfold::sinpi(x);
  return select(reflected, clfold::fma(cotangent, -std::numbers::pi_v<T>, direct), direct);
}

/// How a gamma variate `x` moves with its shape `a`, of 1 or more, while its probability stays.
///
/// That is the integral of (t / x)^(a - 1) exp(x - t) (log t - psi(a)) from x to infinity, or as
/// well from x to 0. Over the lesser tail, with t = x exp(+-s), a double exponential rule in s
/// needs the same few points for every shape.
template <class T>
Value<T> gamma_slope(const Value<T>& x, const Value<T>& a) {
  constexpr bool is_float = sizeof(T) == 4;
  constexpr T step = is_float ? T{0.25} : T{0.125};
  constexpr std::array<T, 6> series{T{1} / 2,   T{1} / 6,   T{1} / 24,
                                    T{1} / 120, T{1} / 720, T{1} / 5040};
  const Value<T> log_ratio = select(x + x < a, clfold::log(x / a), portable::log1p((x - a) / a));
  const Value<T> gap = log_ratio - (portable::log1p(digamma_shift<T> / a) + digamma_past_log(a));
  const Value<T> side = select(x - a > T{0.5}, T{1}, T{-1});
  const Value<T> scale = T{1} / (clfold::abs(x - a) + clfold::sqrt(x));
  Variable<T> place(is_float ? T{-2.75} : T{-3.5}, Lanes::uniform);
  Variable<T> sum(T{0});
  while_any([&] { return place.get() < (is_float ? T{3.25} : T{4}); },
            [&] {
              const Value<T> t = place.get();
              const Value<T> fall = clfold::exp(-t);
              const Value<T> s = scale * clfold::exp(t - fall);
              const Value<T> u = side * s;
              const Value<T> bend = select(s < T{is_float ? 0x1p-2 : 0x1p-6},
                                           u * u * polynomial(u, series), portable::expm1(u) - u);
              const Value<T> height = clfold::exp((a - x) * u - x * bend) * (side * gap + s);
              sum.set(clfold::fma(height, s * (fall + T{1}), sum.get()));
              place.set(t + step);
            });
  return sum.get() * step * x;
}

}  // namespace clfold::detail
