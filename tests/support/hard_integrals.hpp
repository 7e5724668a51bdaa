// Seeded integrals that are easy to get wrong, with their closed forms. The integrands take plain
// numbers too, so that other libraries can be tried on them.
#pragma once

#include <algorithm>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

namespace hard {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr long double pi = std::numbers::pi_v<long double>;

/// The same numbers with every standard library.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) * 0x1p-32;
  }
  double by_scale(double low, double high) { return low * std::pow(high / low, between(0, 1)); }
  unsigned below(unsigned count) { return static_cast<unsigned>(engine_() % count); }

 private:
  std::mt19937 engine_;
};

struct Normal {
  static auto density(auto z) {
    using std::exp;
    return exp(-z * z / 2);
  }
  static long double below(long double z) {
    return std::sqrt(pi / 2) * std::erfc(-z / std::numbers::sqrt2_v<long double>);
  }
};

struct Cauchy {
  static auto density(auto z) { return 1 / (1 + z * z); }
  static long double below(long double z) { return std::atan(z); }
};

struct Laplace {
  static auto density(auto z) {
    using std::abs;
    using std::exp;
    return exp(-abs(z));
  }
  static long double below(long double z) { return z < 0 ? std::exp(z) : 2 - std::exp(-z); }
};

/// Written as people write it, so that it is NaN far to the right.
struct Logistic {
  static auto density(auto z) {
    using std::exp;
    const auto e = exp(z);
    return e / ((1 + e) * (1 + e));
  }
  static long double below(long double z) { return 1 / (1 + std::exp(-z)); }
};

/// A peak of width 1e-9 to 1, up to 1,000 widths from 0, in a range that reaches up to 1e12 or
/// has no end. Its height is 1 or one over its width.
template <class T, class Shape>
struct Peak {
  T width, parameter, height;
  T floor = 0;
  T low = 0;
  T high = 0;

  explicit Peak(Dice& dice)
      : width(static_cast<T>(dice.by_scale(1e-9, 1))),
        parameter(static_cast<T>(width * dice.by_scale(0.1, 1000))),
        height(dice.below(2) == 0 ? 1 : 1 / width) {
    const auto end = [&] {
      return static_cast<T>(dice.below(3) == 0 ? infinity : dice.by_scale(parameter + width, 1e12));
    };
    high = end();
    const unsigned start = dice.below(4);
    if (start == 0) low = static_cast<T>(parameter * dice.between(0, 1));
    if (start == 1) low = -end();
  }

  auto operator()(auto x, auto centre) const {
    return floor + height * Shape::density((x - centre) / width);
  }
  [[nodiscard]] long double exact() const {
    const auto below = [&](long double x) { return Shape::below((x - parameter) / width); };
    const long double ground = floor == 0 ? 0 : floor * (static_cast<long double>(high) - low);
    return ground + (below(high) - below(low)) * height * width;
  }
};

/// A normal peak up to 1,000 widths inside either limit, which is not 0.
template <class T>
struct PeakAtLimit : Peak<T, Normal> {
  explicit PeakAtLimit(Dice& dice) : Peak<T, Normal>(dice) {
    const double side = dice.below(2) == 0 ? 1 : -1;
    const double limit = this->width * dice.by_scale(1, sizeof(T) == 4 ? 1e3 : 1e5) * side;
    const double inward = dice.below(2) == 0 ? 1 : -1;
    const double length = this->high;
    this->parameter = static_cast<T>(limit + inward * this->parameter);
    this->low = static_cast<T>(inward > 0 ? limit : limit - length);
    this->high = static_cast<T>(inward > 0 ? limit + length : limit);
  }
};

/// A normal peak with a mass of about 1 on a floor of 1, up to `Widths` from the start of [0, 1].
template <class T, int Widths>
struct PeakOnFloor : Peak<T, Normal> {
  explicit PeakOnFloor(Dice& dice) : Peak<T, Normal>(dice) {
    this->parameter = static_cast<T>(this->width * dice.by_scale(0.1, Widths));
    this->height = 1 / this->width;
    this->low = 0;
    this->floor = this->high = 1;
  }
};

/// x^p / (1 + k x)^2 from 0 on, with a tail as slow as x^-1.02.
template <class T>
struct SlowTail {
  T parameter, rate;
  T low = 0;
  T high = static_cast<T>(infinity);

  explicit SlowTail(Dice& dice)
      : parameter(static_cast<T>(1 - dice.by_scale(0.02, 1.9))),
        rate(static_cast<T>(dice.by_scale(1e-3, 1e3))) {}

  auto operator()(auto x, auto power) const {
    using std::pow;
    return pow(x, power) / ((1 + rate * x) * (1 + rate * x));
  }
  [[nodiscard]] long double exact() const {
    const long double p = parameter;
    return std::pow(static_cast<long double>(rate), -1 - p) * pi * p / std::sin(pi * p);
  }
};

/// A normal density in 2 to 8 dimensions, 0.003 to 0.3 wide, on a floor of 0 or 1.
template <class T>
struct BoxPeak {
  T width, floor;
  std::vector<T> centre;

  explicit BoxPeak(Dice& dice)
      : width(static_cast<T>(dice.by_scale(0.003, 0.3))),
        floor(static_cast<T>(dice.below(2))),
        centre(2 + dice.below(7)) {
    for (T& place : centre) place = static_cast<T>(dice.between(0.1, 0.9));
  }

  [[nodiscard]] T height() const {
    return static_cast<T>(std::pow(width * std::sqrt(2 * pi), -static_cast<int>(centre.size())));
  }
  template <class Point>
  auto operator()(const Point& x) const {
    const clfold::Table<T> places(centre);
    const auto add = [&](auto i, auto sum) {
      const auto z = (x[i] - places[i]) * (1 / width);
      return sum + z * z;
    };
    return floor + height() * exp(clfold::loop(x.size(), T{0}, add) / -2);
  }
  [[nodiscard]] long double exact() const {
    long double mass = height();
    for (const long double place : centre) {
      mass *= width * (Normal::below((1 - place) / width) - Normal::below(-place / width));
    }
    return floor + mass;
  }
};

struct Tally {
  int cases = 0;
  int converged = 0;
  int wrong = 0;  ///< Converged, and off by more than the error.

  void add(bool claims, long double value, long double error, long double exact) {
    ++cases;
    converged += claims ? 1 : 0;
    wrong += claims && !(std::fabs(value - exact) <= error) ? 1 : 0;
  }
  template <class T>
  void add(const clfold::Integral<T>& result, long double exact) {
    add(result.converged, result.value, result.error, exact);
  }
};

template <class T, class Case>
clfold::Integral<T> alone(const Case& f, const clfold::Evaluations& evaluations = {}) {
  return clfold::Integrate<T>{}([&](auto x) { return f(x, f.parameter); }, f.low, f.high,
                                clfold::Integrate<T>::default_tolerance, evaluations);
}

/// Too many members for a cross-check.
inline constexpr std::size_t large_family = 17;

template <class T, class Case>
clfold::Integral<T> in_family(const Case& f, const clfold::Evaluations& evaluations = {},
                              std::size_t members = large_family) {
  return clfold::Integrate<T>{}(f, f.low, f.high, std::vector(members, f.parameter),
                                clfold::Integrate<T>::default_tolerance, evaluations)[0];
}

}  // namespace hard
