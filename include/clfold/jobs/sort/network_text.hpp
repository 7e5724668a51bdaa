// The OpenCL C of sorting networks, whose comparisons do not depend on the data.
#pragma once

#include <string>

#include "clfold/core/fill.hpp"

CLFOLD_BEGIN_COLD

/// An entry is a rank, perhaps with its position. That breaks ties, so a network's order is stable.
inline constexpr const char* bare_entry_text = R"(typedef $rank Entry;
#define ENTRY(rank, at) (Entry)(rank)
#define RANK_IN(entry) (entry)
#define PRECEDES(a, b) (a < b)
)";

inline constexpr const char* packed_entry_text = R"(typedef ulong Entry;
#define ENTRY(rank, at) ((ulong)(rank) << 32 | (at))
#define RANK_IN(entry) (uint)((entry) >> 32)
#define POSITION_IN(entry) (uint)(entry)
#define PRECEDES(a, b) (a < b)
)";

inline constexpr const char* paired_entry_text = R"(typedef ulong2 Entry;
#define ENTRY(rank, at) (Entry)((ulong)(rank), (ulong)(at))
#define RANK_IN(entry) (entry).x
#define POSITION_IN(entry) (entry).y
#define PRECEDES(a, b) (a.x < b.x || (a.x == b.x && a.y < b.y))
)";

/// The form of an entry.
struct EntryForm {
  [[nodiscard]] bool is_pair() const { return has_position && rank_bytes == 8; }
  [[nodiscard]] unsigned bytes() const {
    return (rank_bytes == 8 ? 8U : 4U) * (has_position ? 2 : 1);
  }

  [[nodiscard]] std::string text() const {
    if (has_position) return is_pair() ? paired_entry_text : packed_entry_text;
    return fill(bare_entry_text, {{"rank", rank_bytes == 8 ? "ulong" : "uint"}});
  }

  unsigned rank_bytes;
  bool has_position;
};

inline constexpr const char* bitonic_text = R"(#define LAST_ENTRY (~(Entry)(0))
#define ORDER(a, b) { const Entry first = a; const bool swaps = PRECEDES(b, a); a = swaps ? b : a; b = swaps ? first : b; }

// The group sorts each run of `pitch` entries, which is a power of two. `count` is a multiple of it, and of 4.
// A work-item takes four entries through two steps of a bitonic network at a time.
CLFOLD_INLINE void sort_entries($space Entry* entries, const uint count, const uint pitch) {
  barrier($fence);
  for (uint size = 2; size <= pitch; size *= 2) {
    for (uint step = size / 2; step != 0; step /= 4) {
      const uint gap = max(step / 2, 1u);
      const bool mirrors = step > 1 && step == size / 2;
      for (uint four = get_local_id(0); four < count / 4; four += get_local_size(0)) {
        const uint low = 4 * four - 3 * (four & (gap - 1)), high = mirrors ? (low + gap) ^ (size - 1) : low + 2 * gap;
        Entry a = entries[low], b = entries[low + gap], c = entries[high], d = entries[high + gap];
        if (mirrors) { ORDER(a, d) ORDER(b, c) } else if (step > 1) { ORDER(a, c) ORDER(b, d) }
        ORDER(a, b)
        ORDER(c, d)
        entries[low] = a, entries[low + gap] = b, entries[high] = c, entries[high + gap] = d;
      }
      barrier($fence);
    }
  }
}

)";

/// Defines `Entry` with its macros, and `sort_entries` for a GPU's group.
inline std::string group_sort_text(EntryForm form, bool is_local = true) {
  return form.text() +
         fill(bitonic_text, {{"space", is_local ? "__local" : "__global"},
                             {"fence", is_local ? "CLK_LOCAL_MEM_FENCE"
                                                : "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"}});
}

CLFOLD_END
