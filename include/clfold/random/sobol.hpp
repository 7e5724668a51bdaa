// Sobol points, each computed from its index, with Owen's scrambling.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/philox.hpp"
#include "clfold/random/sobol_table.hpp"
#include "clfold/trace/array.hpp"
#include "clfold/trace/control.hpp"

namespace clfold {
namespace detail {

/// A hash of a word that is quick and one to one.
CLFOLD_FUNCTION Word mix(Word x);

/// A Sobol point of one scrambling.
class SobolPoint {
 public:
  /// Each part of the index is looked up by itself, so that a part that is the same in all lanes
  /// costs scalar loads. Only bits 8 and up of `high`, 5 to 7 of `middle` and 0 to 4 of `low`
  /// count.
  CLFOLD_FUNCTION SobolPoint(const Word& high, const Word& middle, const Word& low,
                             const Word& first_key, const Word& second_key);

  /// The coordinate in `dimension`, which is below `dimensions`, as a fraction of 2^32.
  [[nodiscard]] CLFOLD_FUNCTION Word coordinate(const Word& dimension, std::uint64_t dimensions,
                                                bool scrambled) const;

 private:
  std::array<Word, 2> keys_;
  std::array<Word, SobolTable::lane_bits> masks_;
  std::array<Word, SobolTable::groups> entries_;
};

/// The keys of scrambling number `stream` of a seed.
CLFOLD_FUNCTION std::array<Word, 4> sobol_keys(std::uint64_t seed, const WideWord& stream);

}  // namespace detail

/// Sobol points in place of random numbers: sample `i` is point `i`, and each draw takes its next
/// coordinate. Each seed is an independent scrambling.
struct Sobol {
  using State = std::array<Value<std::uint32_t>, 5>;

  static constexpr bool quasi = true;
  static constexpr std::uint32_t max_dimensions = detail::SobolTable::dimensions;
  static constexpr std::uint64_t max_points = std::uint64_t{1} << 32U;

  std::uint64_t seed = 0;
  bool scrambled = true;

  /// The sequence itself. Point 0 is the origin, which Boost's `sobol` leaves out.
  static constexpr Sobol unscrambled() { return {.scrambled = false}; }

  static void check_samples(std::uint64_t first, std::uint64_t count) {
    if (first > max_points || count > max_points - first) {
      detail::fail<InvalidArgument>(
          {"a Sobol sequence holds 2^32 points, too few for ", count, " from ", first, " on"});
    }
  }

  [[nodiscard]] CLFOLD_FUNCTION State start(const Value<std::uint64_t>& sample) const;

  /// `start` for a sample that is given as a multiple of 256, a multiple of 32 and the rest.
  [[nodiscard]] CLFOLD_FUNCTION State
  start_in_parts(const detail::Word& block, const detail::Word& row, const detail::Word& lane,
                 const Value<std::uint64_t>& scrambling = 0) const;

  /// A random word, for draws that have no dimension of their own.
  CLFOLD_FUNCTION static detail::Word side_word(const State& state,
                                                const Value<std::uint64_t>& block);

  [[nodiscard]] CLFOLD_FUNCTION detail::Word next(const State& state,
                                                  const Value<std::uint64_t>& block) const;
};

template <>
inline constexpr bool detail::counts_blocks<Sobol> = true;

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/sobol_inl.hpp"
#endif
