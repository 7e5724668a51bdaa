// A tally in the CPU's shape: each work-item has a cache of its own, and a queue of adds before it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/jobs/tally/launcher.hpp"
#include "clfold/jobs/tally/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_cache_text = R"(// Each work-item has a cache to itself.
#define WORD(slot, plane) s.cache[(ulong)((plane) - s.first_cached) * s.slots + (slot)]
#define TAG(slot) WORD(slot, s.first_cached + s.cached)

CLFOLD_INLINE ulong add_cached(const Store s, const uint slot, const int plane, const ulong word) {
  return (WORD(slot, plane) += word) - word;
}
CLFOLD_INLINE ulong take_cached(const Store s, const uint slot, const int plane) {
  return add_cached(s, slot, plane, -WORD(slot, plane));
}
CLFOLD_INLINE uint claim(const Store s, const uint slot, const uint tag) {
  const uint owner = TAG(slot);
  if (owner == 0) TAG(slot) = tag;
  return owner;
}
CLFOLD_INLINE uint take_tag(const Store s, const uint slot) {
  return take_cached(s, slot, s.first_cached + s.cached);
}
)";

inline constexpr const char* cpu_adder_text =
    R"(// Adds wait in a queue, so that the scalar loop never waits for the vector one.
#define QUEUE 256
typedef struct {
  uint$lanes keys[QUEUE / LANES];  // The top bit is for the lower plane.
  ulong$lanes words[QUEUE / LANES], lows[DEPTH > 1 ? QUEUE / LANES : 1];
  Store store;
  int units[TALLIES];
  uint special, unusual, queued, misses;
  bool full;
} Adder;

#define KEY(i) (DEPTH > 2 ? keys[i] << 1 >> 1 : keys[i])
#define LOWER(i) (DEPTH > 2 ? keys[i] >> 31 : 0)

CLFOLD_NOINLINE void evict(Adder* adder, const uint key, const uint slot, const int plane) {
  adder->full |= empty_word(adder->store, key, slot, plane, false);
}

// A word that is at most half full, in its digit and in its count, can take any add.
CLFOLD_INLINE void add_to_slot(Adder* adder, __global ulong* main_plane, const ulong slots, const ulong i,
    const ulong slot) {
  const uint* keys = (const uint*)adder->keys;
  __global ulong* to = main_plane + slot - LOWER(i) * slots;
  ulong old = *to;
  if (UNLIKELY((old + (1ul << 62) & 0x8000000000008000ul) != 0)) {
    evict(adder, KEY(i), slot, adder->store.main - LOWER(i));
    old = 0;
  }
  if (DEPTH > 1) {
    const ulong low = ((const ulong*)adder->lows)[i], below = *(to - slots);
    *(to - slots) = below + low;
    old += (ulong)carries(below, low) << 16;
  }
  *to = old + ((const ulong*)adder->words)[i];
}

CLFOLD_NOINLINE void drain(Adder* adder) {
  const Store s = adder->store;
  const ulong count = adder->queued * LANES;
  const uint* keys = (const uint*)adder->keys;
  __global ulong* main_plane = &WORD(0, s.main);
  adder->queued = 0;
  if (s.tagged) {
    for (ulong i = 0; i < count; ++i) {
      for (int k = 0; k < min(DEPTH, 2); ++k) PREFETCH(cell(s, KEY(i + 16 < count ? i + 16 : i), s.main - k));
      const uint slot = slot_of(s, KEY(i));
      if (slot != NONE) add_to_slot(adder, main_plane, s.slots, i, slot);
      else adder->full |= add_to_cell(s, KEY(i), LOWER(i), DEPTH > 1, ((const ulong*)adder->lows)[DEPTH > 1 ? i : 0],
          ((const ulong*)adder->words)[i]), ++adder->misses;
    }
    // Keys that have become frequent get their chance of a slot.
    if (adder->misses > 16 * s.slots) adder->misses = 0, adder->full |= empty_cache(s, 0, 1);
  } else if (count == QUEUE && s.slots <= 32768) {
    _Pragma("unroll 8") for (ulong i = 0; i < QUEUE; ++i) add_to_slot(adder, main_plane, s.slots, i, KEY(i));
  } else {
    for (ulong i = 0; i < min(count, 32ul); ++i) PREFETCH(main_plane + KEY(i));
    for (ulong i = 0; i < count; ++i) {
      for (int k = 0; k < min(DEPTH, 2); ++k) PREFETCH(main_plane - k * (ulong)s.slots + KEY(min(i + 32, count - 1)));
      add_to_slot(adder, main_plane, s.slots, i, KEY(i));
    }
  }
}

// Empties a run of the keys from each of the `caches`, of which `s` has the first.
CLFOLD_NOINLINE void gather(Store s, const uint caches, const ulong pitch, const uint first, const uint end) {
  for (uint i = 0; i < caches; ++i, s.cache += pitch) {
    for (int plane = s.first_cached; plane < s.first_cached + s.cached; ++plane) {
      for (uint key = first; key < end; ++key) {
        if (empty_word(s, key, key, plane, true)) return;
      }
    }
  }
}

CLFOLD_INLINE void deposit(Adder* adder, const uint$lanes keys, const int lower, const bool deep,
    const ulong$lanes lows, const ulong$lanes words) {
  const uint at = adder->queued++;
  adder->keys[at] = min(keys, (uint$lanes)(adder->store.keys)) | (uint)lower << 31;
  adder->words[at] = words;
  if (DEPTH > 1) adder->lows[at] = lows;
  if (at + 1 == QUEUE / LANES) drain(adder);
}

)";

// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_tally_body =
    R"(  // The gap keeps neighbouring work-items off each other's cache lines.
  const ulong own = (ulong)(cached + tagged) * slots;
  if (get_global_id(0) > end + 0xFFFFFF) return;
  if (gathered != 0) {
    const uint each = (slots / get_num_groups(0) + 8) & ~7u, first = get_global_id(0) * each;
    gather(adder->store, gathered, own + 16, first, min(first + each, slots));
    return;
  }
  adder->store.cache = cache += get_global_id(0) * (own + 16);
  adder->queued = adder->misses = 0;
  for (ulong i = 0; opens && i < own; ++i) cache[i] = 0;
  while (!adder->full) {
    const ulong first = begin + atomic_inc(header + NEXT_TICKET) * span, stop = min(first + taken, end);
    if (first >= end) break;
    $until(stop)
    ulong at = first;
    if ($small) for (; at + WIDTH <= stop; at += WIDTH) $tile(at, UNALIGNED);
    for (; at < stop; at += WIDTH) $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
  }
  drain(adder);
  if (closes && !adder->full) empty_cache(adder->store, 0, 1);
)";

inline TallyText cpu_tally_text(const Layout& layout, const TallySpec& /*job*/) {
  return {.lanes = static_cast<int>(std::min(layout.width, 16U)),
          .cache = "__global ulong",
          .access = cpu_cache_text,
          .adder = cpu_adder_text,
          .tally_add = "#define tally_add add_lanes\n\n",
          .options = "const int opens, const int closes, const uint gathered"};
}

inline std::string cpu_tally_statements(const ProgramWriter& program) {
  constexpr double small = 150;  // Operations, of which a second copy may take the whole tiles.
  return program.fill(cpu_tally_body, {{"small", program.map().size < small ? "true" : "false"}});
}

class CpuTallyLauncher final : public TallyLauncher {
 public:
  CpuTallyLauncher(const TallySpec& job, const Device& device, const Layout& layout)
      : TallyLauncher(job, device, layout) {
    constexpr double each_key = 2e-9;  // Seconds, for clearing its slot and emptying it.
    allow_for_each_member(each_key *
                          static_cast<double>(std::min<std::uint64_t>(shape_.pitch(), few_keys)));
    items_ = std::min(work_items(compute_units()), 4 * compute_units());
  }

 private:
  static constexpr std::uint64_t most_cache_bytes = 16U << 20U;
  static constexpr std::uint64_t spare_bytes = 512U << 10U;  // That stay in a core's own cache.
  static constexpr std::uint64_t most_tagged_slots = 8192;
  static constexpr std::uint64_t few_keys = 4096;     // Each gets a slot, however few the adds.
  static constexpr double cost_per_add = 16;          // A guess, in the map's operations.
  static constexpr std::uint64_t runs_per_item = 64;  // That even out the load.

  [[nodiscard]] TallyPlan plan_for(const Window& window, std::uint64_t count) const override {
    const std::uint64_t room =
        std::min(device_.info().max_buffer_size / (2 * items_), most_cache_bytes);
    const std::uint64_t keys = shape_.pitch();
    const std::uint64_t key_bytes = 8 * static_cast<std::uint64_t>(shape_.depth());
    TallyPlan plan{.groups = items_};
    plan.span = plan.taken =
        divide_up(count, items_per_core(runs_per_item) * items_ * row_size) * row_size;
    // A slot for each key must be worth clearing and emptying. Caches that stay on the device serve
    // all of the job's launches.
    const double adds = static_cast<double>(job().writes_buffers ? job().count : count) *
                        job().map.cost / cost_per_add;
    plan.tagged =
        key_bytes * keys > room || (keys > few_keys && static_cast<double>(keys * items_) > adds);
    const std::uint64_t slots =
        plan.tagged ? std::bit_floor(std::min(room / (key_bytes + 8), most_tagged_slots)) : keys;
    plan.slots = static_cast<std::uint32_t>(slots);
    plan.cache_planes(window, shape_.depth(), std::min(room, spare_bytes));
    const std::uint64_t planes = static_cast<std::uint64_t>(plan.cached) + (plan.tagged ? 1 : 0);
    plan.cache_bytes = 8 * (planes * slots + 16) * items_;  // With the kernel's gap.
    return plan;
  }

  void plan_sample(TallyPlan& plan, std::uint64_t /*count*/, std::uint64_t runs) const override {
    plan.cache_bytes = sample_cache_bytes * runs;
    plan.groups = is_direct() && !job().map.has_loop ? 1 : std::min(items_, runs);
  }

  void launch_with_cache(const TallyPlan& plan, Turn turn) override {
    // Atomics from all cores on the same few cells would take longer than a second launch.
    const bool gathers = turn.closes && !plan.tagged && is_direct();
    call_.add(memory(4, plan.cache_bytes))
        .add(cl_int{turn.opens})
        .add(cl_int{turn.closes && !gathers});
    const cl_uint kept = call_.arguments();
    call_.add(cl_uint{0}).launch(plan.groups, 1);
    if (gathers) call_.begin(kept).add(static_cast<cl_uint>(plan.groups)).launch(plan.groups, 1);
  }

  std::uint64_t items_ = 1;
};

CLFOLD_END
