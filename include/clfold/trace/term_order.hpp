// Records the loops that take the terms of one `over` in the canonical order.
//
// One work-item takes lane after lane, and folds the rows of each. In a team, each member folds the
// rows of its own lane, and the members then exchange their states.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/trace/pairwise_loop.hpp"

CLFOLD_BEGIN_COLD

class TermOrder {
  using Word = Value<std::uint32_t>;
  using State = PairwiseLoop::State;

 public:
  /// Records term `j`. Its `place` is `j & rows_of_four`, or else unknown.
  using Term = FunctionRef<State(const Word& j, unsigned place)>;
  static constexpr unsigned unknown = 1;

  static constexpr unsigned row_levels = 27;  // For 2^26 rows.
  static constexpr unsigned lane_levels = 6;

  /// A block has `unroll` rows.
  TermOrder(const PairwiseLoop& pairwise, const Term& term, const Word& count, unsigned unroll)
      : pairwise_(pairwise), term_(term), count_(count), unroll_(unroll) {}

  /// For up to one row of terms.
  [[nodiscard]] State in_row() const {
    return pairwise_.fold(
        count_, count_, is_uniform(count_) ? std::min(unroll_, 4U) : 1, lane_levels,
        [&](const Word& j, unsigned offset, bool /*is_last*/) { return term_(j + offset, 0); });
  }

  [[nodiscard]] State alone() const {
    const Word lanes = min(count_, 32U);
    return pairwise_.fold(
        lanes, lanes, 1, lane_levels, [&](const Word& lane, unsigned /*offset*/, bool /*is_last*/) {
          const Word rows = rows_in(lane, count_);
          return pairwise_.fold(rows, rows, is_uniform(count_) ? unroll_ : 1, row_levels,
                                [&](const Word& row, unsigned offset, bool is_last) {
                                  return term_(row * 32U + lane + offset * 32U,
                                               place_of(offset, is_last));
                                });
        });
  }

  /// In a group, each 32 members take a subtree of `span` terms.
  [[nodiscard]] State in_team(Sharing sharing) const {
    const bool is_group = sharing == Sharing::group;
    const unsigned members = is_group ? group_members : row_size;
    const Word number = member(sharing);
    const Word lane = is_group ? number & 31U : number;
    const Word span = is_group ? subtree() : count_;
    const Word start = is_group ? (number >> 5U) * span + lane : lane;
    const Word share = is_group ? min(count_ - min(start - lane, count_), span) : count_;
    State own = pairwise_.fold(share >> 5U, rows_in(lane, share), unroll_, row_levels,
                               [&](const Word& row, unsigned offset, bool is_last) {
                                 // In a vector, the members past the end look up too.
                                 const Word j = row * 32U + start + offset * 32U;
                                 return term_(is_last ? select(j < count_, j, count_ - 1U) : j,
                                              place_of(offset, is_last));
                               });
    for (unsigned distance = row_size; distance < members; distance *= 2)
      own = pairwise_.with_member(own, distance, start + distance / 32U * span < count_);
    for (unsigned distance = 1; distance < row_size; distance *= 2)
      own = pairwise_.with_member(own, distance, lane + distance < count_);
    return PairwiseLoop::from_member(own, is_group ? group_members : 0,
                                     sharing == Sharing::wide_team);
  }

  /// Whether this member of a team stores what its element writes.
  static Mask is_writer(Sharing sharing) {
    return sharing == Sharing::team ? member(sharing) == 0U : word(writer_input, false) != 0U;
  }

 private:
  static Word word(std::uint64_t input, bool varying) {
    return value_at<std::uint32_t>(Recorder::current().add(
        {.code = Code::input, .type = Type::u32, .varying = varying, .data = input}));
  }

  static Word member(Sharing sharing) {
    return sharing == Sharing::team ? word(2, true) : word(member_input, false);
  }

  [[nodiscard]] unsigned place_of(unsigned offset, bool is_last) const {
    return is_last || unroll_ < 4 ? unknown : offset * 32U & rows_of_four;
  }

  static Word rows_in(const Word& lane, const Word& count) { return (count + 31U - lane) >> 5U; }

  /// The terms in the least subtree of which a group has enough.
  [[nodiscard]] Word subtree() const {
    Word rows = (max(count_, 1U) - 1U) / group_members;
    for (unsigned shift = 1; shift < 32; shift *= 2) rows = rows | (rows >> shift);
    return (rows + 1U) * 32U;
  }

  const PairwiseLoop& pairwise_;
  Term term_;
  Word count_;
  unsigned unroll_;
};

CLFOLD_END
