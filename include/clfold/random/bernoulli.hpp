// An event with a given probability, however small.
#pragma once

#include <cstdint>

#include "clfold/random/law_parts.hpp"

namespace clfold::detail {

/// Whether a uniform of 64 bits is below `given`. Its second word, which `second()` draws, matters
/// once in 2^32 times.
template <class Drawn, class X, class Second>
Mask draw_bernoulli(const Word& first, const X& given, const Second& second) {
  using P = std::conditional_t<Integer<X>, Drawn, Element<X>>;
  const Value<P> unchecked = to_value<P>(given);
  const Mask not_negative = unchecked >= constant(0);
  const Mask is_chance = not_negative & (unchecked <= constant(1));
  require_parameter(given, is_chance, "bernoulli needs a probability from 0 to 1");
  const Value<P> p = if_valid(is_chance, unchecked, P{0});
  const Mask is_sure = p == constant(1);
  const Value<P> scaled = select(is_sure, constant(0), p * constant(0x1p32));
  const Value<P> whole = floor(scaled);
  const auto word_of = [](const Value<P>& x) { return convert<std::uint32_t>(x); };
  const Word high = word_of(whole);
  Variable<bool> is_below(first < high);
  when(
      first == high, [&] { is_below.set(second() < word_of((scaled - whole) * constant(0x1p32))); },
      0);
  return checked_draw(is_below.get() | is_sure, is_chance, given,
                      "draws bernoulli with the probability $number");
}

}  // namespace clfold::detail
