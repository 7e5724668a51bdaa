// Seeded compositions of two to four functions, with their slopes from Boost.Math's autodiff.
#pragma once

#include <array>
#include <boost/math/differentiation/autodiff.hpp>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <vector>

namespace compositions {

using Wide = long double;
inline constexpr unsigned functions = 21;

/// For a traced value, a number, or one of Boost's.
template <class X>
X apply(unsigned function, const X& x) {
  using namespace std;
  // clang-format off
  switch (function) {
    case 0: return exp(x);
    case 1: return exp(-x);
    case 2: return log(x);
    case 3: return sqrt(x);
    case 4: return 1 / x;
    case 5: return 1 / (1 + x);
    case 6: return 1 + x;
    case 7: return x * x;
    case 8: return pow(x, -2.5F);
    case 9: return pow(x, 0.25F);
    case 10: return sin(x);
    case 11: return cos(x);
    case 12: return tan(x);
    case 13: return atan(x);
    case 14: return asin(x);
    case 15: return cosh(x);
    case 16: return acosh(x);
    case 17: return erf(x);
    case 18: return erfc(x);
    case 19: return x * 0x1p40F;
    default: return x * 0x1p-40F;
  }
  // clang-format on
}

template <class T>
bool is_normal_in(Wide x) {
  return std::fabs(x) >= std::numeric_limits<T>::min() &&
         std::fabs(x) <= std::numeric_limits<T>::max();
}

/// The slope by `p` at 1 of the composition at `p x`. There is none unless it and every value are
/// normal in `T`, and rounding those values to `T` leaves its first five digits alone.
template <class T>
std::optional<Wide> true_slope(const std::vector<unsigned>& chain, T x) {
  using boost::math::differentiation::make_fvar;
  // Twice with each value a few ulps off, which finds a slope that the type cannot resolve.
  constexpr Wide ulps = 4 * Wide{std::numeric_limits<T>::epsilon()};
  std::optional<Wide> exact;
  for (Wide error : {Wide{0}, ulps, -ulps}) {
    Wide value = x;
    Wide slope = x;
    for (const unsigned function : chain) {
      try {
        const auto next = apply(function, make_fvar<Wide, 1>(value));
        value = next.derivative(0) * (1 + error);
        error *= 1.5L;  // Equal errors could cancel.
        slope *= next.derivative(1);
      } catch (const std::exception&) {
        return {};
      }
      if (!is_normal_in<T>(value)) return {};
    }
    if (!is_normal_in<T>(slope) || std::fabs(slope / exact.value_or(slope) - 1) > 1e-5L) return {};
    exact = exact.value_or(slope);
  }
  return exact;
}

struct Score {
  std::size_t cases = 0;
  std::array<std::size_t, 2> right{};  // To 4 digits, forward and in reverse.
};

/// Half of the arguments are spread over all exponents, and half over those where exp is finite.
template <class T>
T any_argument(std::mt19937_64& random) {
  const auto uniform = [&] { return static_cast<Wide>(random() >> 11U) * 0x1p-52L - 1; };
  const Wide reach = std::log(Wide{std::numeric_limits<T>::max()});
  const Wide x = reach * uniform();
  return static_cast<T>(random() % 2 == 0 ? x : std::copysign(std::exp(x), uniform()));
}

/// One program takes many compositions, since building it costs more than running it.
template <class T>
Score score(std::uint64_t seed, std::size_t count, std::size_t arguments) {
  std::mt19937_64 random(seed);
  std::vector<std::vector<unsigned>> chains(count);
  std::vector<int> owners;
  std::vector<T> xs;
  std::vector<Wide> expected;
  for (std::size_t k = 0; k < count; ++k) {
    chains[k].resize(2 + random() % 3);
    for (unsigned& function : chains[k]) function = static_cast<unsigned>(random() % functions);
    for (std::size_t i = 0; i < arguments; ++i) {
      const T x = any_argument<T>(random);
      if (const std::optional<Wide> slope = true_slope(chains[k], x)) {
        owners.push_back(static_cast<int>(k));
        xs.push_back(x);
        expected.push_back(*slope);
      }
    }
  }
  const auto chosen = [&](const auto& owner, const clfold::Value<T>& p, const auto& x) {
    clfold::Value<T> result = 0;
    for (std::size_t k = 0; k < count; ++k) {
      clfold::Value<T> y = p * x;
      for (const unsigned function : chains[k]) y = apply(function, y);
      result = select(owner == static_cast<int>(k), y, result);
    }
    return result;
  };
  const auto forward = [&](auto owner, auto x) {
    return derivative([&](auto p) { return chosen(owner, p, x); }, clfold::Value<T>(1));
  };
  const auto reverse = [&](auto i, auto owner, auto x, auto p) { return chosen(owner, p[i], x); };
  const std::array found{clfold::Transform<T, 1>{}(clfold::zip(owners, xs), forward).to_vector(),
                         clfold::Sum<T, 1>{}
                             .gradient(clfold::zip(clfold::indices(xs.size()), owners, xs),
                                       std::vector<T>(xs.size() + 17, 1), reverse)
                             .gradient};
  Score total{xs.size()};
  for (std::size_t mode = 0; mode < 2; ++mode) {
    for (std::size_t i = 0; i < xs.size(); ++i)
      total.right[mode] += std::fabs(found[mode][i] / expected[i] - 1) < 1e-4L ? 1U : 0U;
  }
  return total;
}

}  // namespace compositions
