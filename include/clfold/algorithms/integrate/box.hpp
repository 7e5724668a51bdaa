// Integration over a box. Each of the 32 lanes makes an independent estimate, and their scatter
// gives the error.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/scatter.hpp"
#include "clfold/inputs/table.hpp"
#include "clfold/random/sobol.hpp"

namespace clfold {
namespace detail {

inline void check_dimensions(std::size_t dimensions) {
  constexpr std::size_t limit = 1U << 20U;
  if (dimensions > limit) {
    fail<InvalidArgument>({"a box has at most ", limit, " dimensions, not ", dimensions});
  }
}

}  // namespace detail

/// The limits in each dimension.
struct Box {
  std::vector<double> low;
  std::vector<double> high;

  /// From 0 to 1 in each dimension.
  static Box unit(std::size_t dimensions) {
    detail::check_dimensions(dimensions);
    return {std::vector(dimensions, 0.0), std::vector(dimensions, 1.0)};
  }
};

namespace detail {

template <class G>
concept BoxGenerator = std::same_as<G, Sobol> || std::same_as<G, Philox>;

/// From a dimension to the word of that coordinate. A row is one point, and a lane one scrambling.
template <std::same_as<Sobol> G, class W = Word>
auto coordinates(const G& generator, const Position& position, std::size_t dimensions) {
  const W index = low_word((position.block + position.row) >> constant(5));
  const auto keys = sobol_keys(generator.seed, WideWord(position.lane));
  return [point = SobolPoint<W>(index, index, index, keys[0], keys[1]),
          dimensions](const W& dimension) { return point.coordinate(dimension, dimensions, true); };
}

template <std::same_as<Philox> G>
auto coordinates(const G& generator, const Position& position, std::size_t /*dimensions*/) {
  return [stream = start_stream(generator, position.index())](const Word& dimension) {
    const auto words = G::next(stream, WideWord(dimension >> constant(2)));
    if (!Access::traced(dimension)) return words[number_of(dimension) % 4];
    Word word = words[0];
    for (unsigned i = 1; i < 4; ++i)
      word = select((dimension & constant(3)) == constant(i), words[i], word);
    return word;
  };
}

/// What an integrand over a box receives.
template <class T, class Coordinates>
class BoxPoint {
 public:
  BoxPoint(Table<T> low, Table<T> width, Coordinates word)
      : low_(std::move(low)), width_(std::move(width)), word_(std::move(word)) {}

  [[nodiscard]] std::size_t size() const { return low_.size(); }

  /// A traced index, such as the step of a `loop`, takes the nearer end if it is outside.
  template <Integer I>
  Value<T> operator[](const I& index) const {
    auto dimension = +lift(index);
    if (Access::traced(dimension)) {
      dimension = (max)((min)(dimension, size() - 1), constant(0));
    } else if (std::cmp_less(number_of(dimension), 0) ||
               std::cmp_greater_equal(number_of(dimension), size())) {
      fail<InvalidArgument>({"the integrand reads coordinate ", number_of(dimension),
                             " of a box with ", size(), " dimensions"});
    } else {
      dimension = constant(number_of(dimension));
    }
    const Word at = convert<std::uint32_t>(dimension);
    const Value<T> unit = cell_middle_from<T>(word_(at));
    const Value<T> width = width_[at];
    return fma(unit, width, low_[at]);
  }

 private:
  Table<T> low_;
  Table<T> width_;
  Coordinates word_;
};

/// Calls `f` with the point, or with its coordinates if it takes two to four or is OpenCL C.
template <class T, std::size_t Count = 1, class F, class Point>
Value<T> integrand_in_box(F& f, const Position& position, const Point& point) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> Value<T> {
    constexpr bool is_text = std::is_same_v<F, OpenclMap>;
    if constexpr (!is_text && Count == 1) {
      if constexpr (std::is_invocable_v<F&, const Point&>)
        return integrand_at<T>(f, position, point);
    } else if constexpr (is_text || std::is_invocable_v<F&, decltype(point[I])...>) {
      if (point.size() == Count) {
        const std::array<Value<T>, Count> x{point[I]...};
        return integrand_at<T>(f, position, x[I]...);
      }
    }
    if constexpr (Count < 4) return integrand_in_box<T, Count + 1>(f, position, point);
    fail<InvalidArgument>({"the integrand does not take the ", point.size(),
                           " coordinates of the box; above 4, write a lambda of one point"});
  }(std::make_index_sequence<Count>{});
}

template <class G>
void check_box(const Box& box, const G& generator, std::uint64_t cap) {
  if (box.low.size() != box.high.size() || box.low.empty()) {
    fail<InvalidArgument>({"a box needs two limits in each of its dimensions, but has ",
                           box.low.size(), " low and ", box.high.size(), " high ones"});
  }
  check_dimensions(box.low.size());
  if constexpr (std::is_same_v<G, Sobol>) {
    if (box.low.size() > Sobol::max_dimensions) {
      fail<InvalidArgument>({"a Sobol point has ", Sobol::max_dimensions,
                             " dimensions, but the box has ", box.low.size()});
    }
    if (!generator.scrambled) fail<InvalidArgument>({"an error estimate needs scrambled points"});
    Sobol::check_samples(0, cap / row_size);
  }
}

template <class T, class F, class G>
Integral<T> integrate_box(const Integrator<T>& integrator, F& f, const Box& box, const G& generator,
                          const Tolerance& tolerance, const Evaluations& bounds) {
  check_box(box, generator, bounds.most);
  const std::uint64_t cap = std::bit_floor(bounds.most);
  if (bounds.least > cap) {
    fail<InvalidArgument>({"a box takes a power of two of evaluations, and none lies from ",
                           bounds.least, " to ", bounds.most});
  }
  std::vector<T> lows;
  std::vector<T> widths;
  double volume = 1;
  bool is_flat = false;
  for (std::size_t i = 0; i < box.low.size(); ++i) {
    lows.push_back(checked_limit<T>(box.low[i], false));
    widths.push_back(checked_limit<T>(box.high[i], false) - lows.back());
    volume *= widths.back();
    is_flat = is_flat || widths.back() == 0;
  }
  if (is_flat) return integrator.nothing();
  if (!std::isnormal(volume)) {
    fail<InvalidArgument>({"the volume of the box is beyond the range of double; rescale it"});
  }
  bool is_polynomial = false;
  const auto term = [&](const Position& position) {
    const BoxPoint point{Table<T>(lows), Table<T>(widths),
                         coordinates(generator, position, lows.size())};
    Inspection<T> inspection;
    const Value<T> y = integrand_in_box<T>(f, position, point);
    inspection.close();
    is_polynomial = inspection.is_polynomial();
    return y;
  };
  auto [result, lanes] =
      run_until_sound(integrator, integrator.sums(cap, term), volume, tolerance, bounds.least);
  // Points that all have one value say nothing of what lies between them.
  if (result.converged && lanes.is_flat && !is_polynomial &&
      (lanes.magnitude == 0 || seems_constant(integrator, term, smaller(cap, 1024)))) {
    fall_short(result, Shortfall::few_points);
  }
  return result;
}

}  // namespace detail
}  // namespace clfold
