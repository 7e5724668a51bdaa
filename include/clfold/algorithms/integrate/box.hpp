// Integration over a box. Each of the 32 lanes makes an independent estimate, and their scatter
// gives the error.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/integrate/box_map.hpp"
#include "clfold/algorithms/integrate/scatter.hpp"
#include "clfold/random/sobol.hpp"

namespace clfold::detail {

/// From a dimension to the word of that coordinate. A row is one point, and a lane one scrambling.
template <std::same_as<Sobol> G, class W = Word>
auto coordinates(const G& generator, const Position& position, std::size_t dimensions) {
  const W index = low_word((position.block + position.row) >> constant(5));
  const auto keys = sobol_keys(generator.seed, WideWord(position.lane));
  return [point = SobolPoint(index, index, index, keys[0], keys[1]),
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

template <class G>
void check_points(const G& generator, std::size_t dimensions, std::uint64_t cap) {
  if constexpr (std::is_same_v<G, Sobol>) {
    if (dimensions > Sobol::max_dimensions) {
      fail<InvalidArgument>({"a Sobol point has ", Sobol::max_dimensions,
                             " dimensions, but the box has ", dimensions});
    }
    if (!generator.scrambled) fail<InvalidArgument>({"an error estimate needs scrambled points"});
    Sobol::check_samples(0, cap / row_size);
  }
}

/// `integrand(point)` at the generator's point, weighted for the change of variables.
template <class T, class G, class Integrand>
auto in_box(const BoxMap<T>& box, const G& generator, const Position& position,
            const Integrand& integrand) {
  const auto word = coordinates(generator, position, box.size());
  const auto on = [&](const Word& axis) { return box.at(axis, cell_middle_from<T>(word(axis))); };
  const auto coordinate = [&](const Word& axis) { return on(axis)[0]; };
  auto y = integrand(BoxPoint<T>(box.size(), &coordinate));
  if (box.is_finite()) return y;
  const Value<T> jacobian = loop(
      box.size(), Value<T>(constant(1)),
      [&](const auto& axis, const Value<T>& product) { return product * on(low_word(axis))[1]; });
  for_each_leaf([&](Value<T>& one) { one = weighted(one, jacobian); }, y);
  return y;
}

template <class T, class F, class G>
auto integrate_box(const Integrator<T>& integrator, F& f, const BoxMap<T>& box, const G& generator,
                   const Tolerance& tolerance, const Evaluations& bounds) {
  check_points(generator, box.size(), bounds.most);
  const std::uint64_t cap = std::bit_floor(bounds.most);
  if (bounds.least > cap) {
    fail<InvalidArgument>({"a box takes a power of two of evaluations, and none lies from ",
                           bounds.least, " to ", bounds.most});
  }
  using Outputs = decltype(integrand_in_box<T>(f, Position{}, std::declval<BoxPoint<T>>()));
  std::array<Form, output_count<Outputs>> forms{};
  const auto term = [&](const Position& position) {
    return in_box(box, generator, position, [&](const BoxPoint<T>& point) {
      Inspection<T> inspection;
      auto y = integrand_in_box<T>(f, position, point);
      inspection.close();
      forms = inspection.forms_of(as_array(y));
      return y;
    });
  };
  if (box.is_flat()) return integrator.template nothing<Outputs>();
  const auto job = integrator.sums(cap, term);
  auto [results, lanes] =
      run_until_sound(integrator, job, forms, box.volume(), tolerance, bounds.least);
  for (std::size_t k = 0; k < results.size(); ++k) {
    // Points that all have one value say nothing of what lies between them.
    if (results[k].converged && lanes[k].is_flat && forms[k] == Form::other &&
        (lanes[k].magnitude == 0 ||
         seems_constant(integrator, term, k, std::min<std::uint64_t>(cap, 1024)))) {
      fall_short(results[k], Shortfall::few_points);
    }
  }
  return shaped_as<Outputs>(results);
}

}  // namespace clfold::detail
