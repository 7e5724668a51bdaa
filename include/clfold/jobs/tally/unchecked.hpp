// Adds to a GPU's memory that do not wait for the old value, and so take a quarter less time.
//
// They go to a plane of their own, after the window's. None of them can see that its word runs
// over, so a second launch proves that none has: a word with few adds of small digits cannot have,
// and the counts of such words must come to all the adds that were made. Else the job starts again
// without.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/jobs/tally/digits.hpp"
#include "clfold/jobs/tally/spec.hpp"

CLFOLD_BEGIN_WARM

/// What a launch does with that plane.
enum class UncheckedPhase : std::int32_t {
  unused,
  adds,
  settles
};  // NOLINT(performance-enum-size)

inline constexpr const char* unchecked_add_text =
    R"(// Adds to a key's main cell, or else without a check. Returns an old value that carries as it should.
CLFOLD_INLINE ulong add_uncached(Adder* adder, const uint key, const ulong word) {
  const Store s = adder->store;
#if $unchecked
  if (adder->adds_unchecked && (word + (1ul << 54)) >> 55 == 0) {
    add_global(cell(s, key, s.planes), word);
    ++adder->unproven;
    return 0;
  }
#endif
  return add_global(cell(s, key, s.main), word);
}

)";

inline constexpr const char* unchecked_opening =
    "  adder->adds_unchecked = unchecked == 1;\n  adder->unproven = 0;\n";

inline constexpr const char* settling_text =
    R"(  // Up to 511 digits of at most 2^38 fit a word.
  for (uint key = get_global_id(0); unchecked == 2 && key <= keys; key += get_global_size(0)) {
    const ulong word = *cell(adder->store, key, planes);
    if (word == 0 || (ushort)word > 511) continue;
    *cell(adder->store, key, planes) = 0;
    adder->unproven -= (ushort)word;
    move_word(adder->store, key, main_plane, word, true);
  }
  if (adder->unproven != 0) atomic_add(header + UNPROVEN, adder->unproven);
)";

/// Whether the job's program has those adds. With fewer keys, most go to a group's cache or come
/// too often.
inline bool has_unchecked_adds(const TallySpec& job) {
  constexpr std::uint32_t least_keys = 1U << 16U;
  return job.type == Type::f32 && job.shape.depth() == 1 && job.shape.size() >= least_keys &&
         !job.map.has_loop;
}

/// Whether `count` elements are enough to pay for the second launch, and few enough for each key.
inline bool suits_unchecked_adds(const TallySpec& job, std::uint64_t count) {
  constexpr std::uint64_t least = 1U << 22U;
  constexpr std::uint64_t most_for_key = 384;  // On average.
  const auto is_add = [](const Node& node) { return node.code == Code::tally; };
  const std::uint64_t keys = job.shape.size();
  const std::uint64_t adds = count * static_cast<std::uint64_t>(std::count_if(
                                         job.map.nodes.begin(), job.map.nodes.end(), is_add));
  // Their balance has 32 bits.
  return adds >= std::max(least, 4 * keys) &&
         adds <= std::min<std::uint64_t>(most_for_key * keys, 0xFFFFFFFF);
}

/// Whether the keys of a sample repeat no more than those of an even spread over so many `keys`
/// would.
inline bool are_spread(std::span<const Term> sample, std::uint32_t keys) {
  std::vector<std::uint32_t> own;
  own.reserve(sample.size());
  for (const Term& term : sample) own.push_back(term.key);
  std::sort(own.begin(), own.end());
  const auto repeats = static_cast<std::size_t>(own.end() - std::unique(own.begin(), own.end()));
  const std::size_t expected = own.size() * own.size() / (2 * std::size_t{keys});
  return !own.empty() && repeats <= 2 * expected + 3;
}

CLFOLD_END
