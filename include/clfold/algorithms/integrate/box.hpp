// Integration over a box. Each of the 32 lanes makes an independent estimate, and their spread
// gives the error.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/box_map.hpp"
#include "clfold/algorithms/integrate/inspection.hpp"
#include "clfold/algorithms/integrate/statistics.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/sobol.hpp"

namespace clfold::detail {

/// From a dimension to the word of that coordinate. A row is one point, and a lane one scrambling.
template <std::same_as<Sobol> G>
auto coordinates(const G& generator, const Position& position, std::size_t dimensions) {
  const Word index = low_word((position.block + position.row) >> constant(5));
  const auto keys = sobol_keys(generator.seed, WideWord(position.lane));
  return [point = SobolPoint(index, index, index, keys[0], keys[1]), dimensions](
             const Word& dimension) { return point.coordinate(dimension, dimensions, true); };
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

/// The integrand at the generator's point, weighted for the change of variables.
template <class T, class G>
InspectedOutputs<T> trace_in_box(const BoxIntegrand<T>& f, const BoxMap<T>& box, const G& generator,
                                 const Position& position) {
  const auto word = coordinates(generator, position, box.size());
  const auto on = [&](const Word& axis) { return box.at(axis, cell_middle_from<T>(word(axis))); };
  const auto coordinate = [&](const Word& axis) { return on(axis)[0]; };
  InspectedOutputs<T> outputs = inspect(f, position, BoxPoint<T>(box.size(), coordinate));
  if (box.is_finite()) return outputs;
  const Value<T> jacobian = loop(
      box.size(), Value<T>(constant(1)),
      [&](const auto& axis, const Value<T>& product) { return product * on(low_word(axis))[1]; });
  for (Value<T>& y : outputs.values) y = weighted(y, jacobian);
  return outputs;
}

template <class T>
using BoxTerms = FunctionRef<InspectedOutputs<T>(const Position&)>;

/// Whether an output is equal at the first of `count` points. Equal estimates need not mean that:
/// Sobol points integrate some steps exactly.
template <class T>
bool seems_constant(Call& call, const BoxTerms<T>& terms, std::size_t output, std::uint64_t count) {
  constexpr std::uint64_t most_compared = 1024;
  const auto job = collect_job<T>(
      call, std::min(count, most_compared),
      [&](const Position& position) { return std::vector{terms(position).values[output]}; });
  const Partial values = call.run(*job, aside);
  for (std::size_t i = 1; i < job->count; ++i) {
    if (CollectJob::record<T, 1>(values, i) != CollectJob::record<T, 1>(values, 0)) return false;
  }
  return true;
}

/// Doubles the points until the results can be believed and meet the tolerance, or `cap` is
/// reached. Sobol points are evenly spread at powers of two.
template <class T>
std::vector<Integral<T>> sum_until_converged(Call& call, const BoxTerms<T>& terms, double volume,
                                             const Tolerance& tolerance, std::uint64_t least,
                                             std::uint64_t cap) {
  constexpr std::uint64_t first_count = 1U << 13U;
  std::vector<Dependence> dependences;
  const SumsJob<T> job(call, cap, [&](const Position& position) {
    const InspectedOutputs<T> outputs = terms(position);
    dependences = outputs.dependences;
    return with_magnitudes(outputs.values);
  });
  std::vector<ConvergenceTest<T>> tests(dependences.size());
  std::vector<LaneStatistics> statistics(tests.size());
  {
    Pass pass(call, job);
    bool is_over = false;
    for (std::uint64_t count = std::min(cap, first_count); !is_over && count <= cap; count *= 2) {
      const Partial row = pass.run_to(count);
      is_over = true;
      for (std::size_t k = 0; k < tests.size(); ++k) {
        std::array<LaneSums, 2> sums{};
        for (std::size_t i = 0; i < 2; ++i) add_lanes<T>(sums[i], row, 2 * k + i);
        statistics[k] = statistics_of<T>(sums[0], sums[1], count);
        // A polynomial of high degree can seem flat at the first points, so it is given them all.
        if (dependences[k] == Dependence::constant) statistics[k].is_flat = false;
        const bool is_settled = tests[k].update(statistics[k], volume, tolerance, count);
        is_over = is_over && (!tests[k].is_finite() || (is_settled && count >= least));
      }
    }
  }
  std::vector<Integral<T>> results(tests.size());
  for (std::size_t k = 0; k < tests.size(); ++k) {
    results[k] = tests[k].result;
    // Points that all have one value say nothing of what lies between them.
    if (results[k].converged && statistics[k].is_flat && dependences[k] == Dependence::general &&
        (statistics[k].magnitude == 0 || seems_constant(call, terms, k, cap))) {
      fall_short(results[k], Shortfall::few_points);
    }
  }
  return results;
}

template <class T, class G>
std::vector<Integral<T>> integrate_by_points(Call& call, const BoxIntegrand<T>& f, const Box& box,
                                             const G& generator, const Tolerance& tolerance,
                                             const Evaluations& evaluations) {
  const Evaluations bounds = checked_bounds(call, tolerance, evaluations, box_limits);
  const BoxMap<T> map(box);
  check_points(generator, map.size(), bounds.most);
  const std::uint64_t cap = std::bit_floor(bounds.most);
  if (bounds.least > cap) {
    fail<InvalidArgument>({"a box takes a power of two of evaluations, and none lies from ",
                           bounds.least, " to ", bounds.most});
  }
  if (map.is_flat()) return std::vector<Integral<T>>(f.outputs);
  const auto terms = [&](const Position& position) {
    return trace_in_box(f, map, generator, position);
  };
  return sum_until_converged<T>(call, terms, map.volume(), tolerance, bounds.least, cap);
}

template <class T>
Value<T> at_random_point(const BoxIntegrand<T>& f, const Box& box, const Position& position) {
  const BoxMap<T> map(box);
  const WithoutChecks but_the_integrand;
  return trace_in_box(f, map, Philox{0}, position).values[0] * static_cast<T>(map.volume());
}

#ifdef CLFOLD_COMPILING
template decltype(integrate_by_points<float, Sobol>) integrate_by_points<float, Sobol>;
template decltype(integrate_by_points<float, Philox>) integrate_by_points<float, Philox>;
template decltype(integrate_by_points<double, Sobol>) integrate_by_points<double, Sobol>;
template decltype(integrate_by_points<double, Philox>) integrate_by_points<double, Philox>;
template Value<float> at_random_point(const BoxIntegrand<float>&, const Box&, const Position&);
template Value<double> at_random_point(const BoxIntegrand<double>&, const Box&, const Position&);
#endif

}  // namespace clfold::detail
