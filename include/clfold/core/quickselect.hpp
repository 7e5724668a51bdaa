// Finds elements of the sorted order in an array on the host, without sorting it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace clfold::detail {

/// Moves to the front the ranks that `is_early` holds for, and returns how many they are. It has no
/// branch to mispredict, which makes it several times quicker than `std::partition`.
template <class Rank, class IsEarly>
std::size_t move_to_front(std::span<Rank> ranks, const IsEarly& is_early) {
  std::size_t front = 0;
  for (Rank& place : ranks) {
    const Rank rank = place;
    place = ranks[front];
    ranks[front] = rank;
    front += static_cast<std::size_t>(is_early(rank));
  }
  return front;
}

/// The same as `partition_at`, for ranks that start at place `first`. After so many `splits` it
/// sorts, so that no order of the ranks takes long.
template <class Rank>
void quickselect(std::span<Rank> ranks, std::span<const std::uint64_t> places, std::uint64_t first,
                 std::size_t splits) {
  constexpr std::size_t too_few_to_split = 8;
  if (places.empty()) return;
  if (ranks.size() <= too_few_to_split || splits == 0) return std::sort(ranks.begin(), ranks.end());
  const std::size_t quarter = ranks.size() / 4;
  const auto [least, most] = std::minmax(ranks[quarter], ranks[3 * quarter]);
  const Rank pivot = std::clamp(ranks[2 * quarter], least, most);
  const std::size_t below = move_to_front(ranks, [pivot](Rank rank) { return rank < pivot; });
  // Ties are set aside only where they would keep the ranks from getting fewer.
  const std::size_t done =
      below != 0 ? below : move_to_front(ranks, [pivot](Rank rank) { return rank == pivot; });
  const auto before = [&](std::size_t count) {
    return static_cast<std::size_t>(std::lower_bound(places.begin(), places.end(), first + count) -
                                    places.begin());
  };
  quickselect(ranks.first(below), places.first(before(below)), first, splits - 1);
  quickselect(ranks.subspan(done), places.subspan(before(done)), first + done, splits - 1);
}

/// Puts into each of these rising places what a sort would, with no greater rank before it and no
/// lesser one after it.
template <class Rank>
void partition_at(std::span<Rank> ranks, std::span<const std::uint64_t> places) {
  quickselect(ranks, places, 0, 3 * static_cast<std::size_t>(std::bit_width(ranks.size())));
}

}  // namespace clfold::detail
