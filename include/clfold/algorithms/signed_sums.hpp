// Turns the states of signed sums into results, without taking them off their device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "clfold/inputs/strided.hpp"
#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/transform/job.hpp"
#include "clfold/op/signed_sum.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// `words` has states of a `SignedSum` whose higher words are as wide as `T`, one after another.
/// Writes their results to `out`, or throws and leaves it alone.
template <std::size_t Inputs, class T>
void finish_signed_sums(const Buffer<T>& words, const Destination& out, const Launch& launch) {
  const Device& device = words.device();
  const auto word = [&](std::size_t place) { return strided(words, place, Inputs + 1); };
  const auto excess = [](const Value<T>& low, const Value<T>& middle, const Value<T>& highest) {
    const Value<T> sign = low >> constant(8 * sizeof(T) - 1);
    return (middle != sign) | (highest != sign);
  };
  const Fold<T, op::Max> check({}, launch, zip(word(0), word(1), word(Inputs)), excess);
  if (check.result(run_alone(device, check), check.count) != 0) {
    const std::vector<T> all = words.to_vector();
    for (std::size_t first = 0; first < all.size(); first += Inputs + 1) {
      using Word = typename SignedSum<T, Inputs>::Word;
      SignedSum<T, Inputs>::finish({all[first], array_of<Inputs>([&](std::size_t i) -> Word {
                                      return all[first + 1 + i];
                                    })});
    }
  }
  TransformJob copy(type_of<T>, check.count, launch, device);
  copy.destinations.push_back(out);
  Identity same;
  record_map<T>(copy.map, word(0), same,
                [](const Value<T>& low, const Position& /*position*/) { return low; });
  run_alone(device, copy);
}

}  // namespace clfold::detail
