// Traces one point of a VEGAS iteration. A row is a Sobol point in one cell, and each lane flips
// its bits in a random way, so each lane makes an unbiased estimate of its own.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "clfold/algorithms/integrate/box_map.hpp"
#include "clfold/algorithms/integrate/vegas/plan.hpp"
#include "clfold/random/sobol.hpp"
#include "clfold/trace/control.hpp"
#include "clfold/trace/private_array.hpp"

namespace clfold::detail {

template <class T>
class VegasSampler {
  using Grid = VegasGrid<T>;

 public:
  VegasSampler(const BoxMap<T>& box, const Grid& grid, const Strata& strata, std::uint64_t seed,
               std::uint64_t iteration)
      : box_(box),
        edges_(grid.edges()),
        owners_(strata.owners),
        firsts_(strata.firsts),
        bits_(strata.bits),
        seed_(seed),
        iteration_(iteration) {}

  /// The cell's weight, which is 1 for one with an even share of the points, and the Jacobian.
  struct Weights {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Value<T> cell;
    Value<T> jacobian;
    Mask is_at_end;
  };

  /// Puts the point at `position`, after `earlier` others, into `x`. `note(axis, word)` is told
  /// each coordinate before the grid, as a fraction of 2^32.
  Weights place(const Position& position, std::uint64_t earlier, PrivateArray<T>& x,
                const FunctionRef<void(const Word&, const Word&)>& note) const {
    const auto slots = static_cast<std::uint32_t>(owners_.size());
    const Word row = low_word((position.block + position.row + earlier) >> constant(5));
    const Word slot = row & (slots - 1);
    const Word cell = owners_[slot];
    const Word first = firsts_[cell];
    const Word owned = firsts_[cell + constant(1)] - first;
    const Word index =
        (row >> static_cast<std::uint32_t>(std::countr_zero(slots))) * owned + (slot - first);
    const auto keys = sobol_keys(seed_, WideWord(cell) + ((iteration_ + 1) << 32U));
    const SobolPoint point(index, index, index, keys[0], keys[1]);
    const Word lane_key = mix(position.lane + keys[2]) ^ keys[3];

    const auto on_axis = [&](const auto& step, const auto& state) {
      const auto& [product, was_at_end] = state;
      const Word axis = low_word(step);
      const auto [shift, halvings] = cuts_of(axis, bits_);
      const Word word = ((cell >> shift) << (constant(31) - halvings) << constant(1)) |
                        (point.coordinate(axis, box_.size(), true) ^
                         mix(lane_key + axis * constant(golden_ratio))) >>
                            halvings;
      note(axis, word);
      const Word edge = axis * constant(Grid::bins + 1) + bin_of(word);
      const Value<T> low = edges_[edge];
      const Value<T> width = edges_[edge + constant(1)] - low;
      const Value<T> u =
          fma(cell_middle_from<T>(word << constant(Grid::bin_bits) | constant(Grid::bins / 2)),
              width, low);
      const auto [own, slope] =
          box_.at(axis, select(u < constant(1), u, constant(1 - epsilon<T> / 2)));
      x.set(axis, own);
      return std::pair{product * (width * constant(T{Grid::bins}) * slope),
                       was_at_end | box_.is_at_end(axis, u)};
    };
    const auto [jacobian, is_at_end] =
        loop(box_.size(), std::pair{Value<T>(constant(1)), Mask(false)}, on_axis);
    return {static_cast<T>(slots >> bits_) / convert<T>(owned), jacobian, is_at_end};
  }

  static Word bin_of(const Word& word) { return word >> constant(32 - Grid::bin_bits); }

  /// What a coordinate adds to the number of its cell among 2^`bits`.
  [[nodiscard]] Word cell_part(const Word& axis, const Word& word, std::uint32_t bits) const {
    const auto [shift, halvings] = cuts_of(axis, bits);
    return word >> constant(1) >> (constant(31) - halvings) << shift;
  }

 private:
  static constexpr unsigned golden_ratio = 0x9E3779B9U;  // As a fraction of 2^32.

  /// Where an axis's bits are in a cell's number, and how many it has.
  [[nodiscard]] std::array<Word, 2> cuts_of(const Word& axis, std::uint32_t bits) const {
    const auto dimensions = static_cast<std::uint32_t>(box_.size());
    const std::uint32_t rest = bits % dimensions;
    return {axis * (bits / dimensions) + min(axis, rest),
            cast<std::uint32_t>(axis < rest) + bits / dimensions};
  }

  const BoxMap<T>& box_;
  Table<T> edges_;
  Table<std::uint32_t> owners_;
  Table<std::uint32_t> firsts_;
  std::uint32_t bits_;
  std::uint64_t seed_;
  std::uint64_t iteration_;
};

}  // namespace clfold::detail
