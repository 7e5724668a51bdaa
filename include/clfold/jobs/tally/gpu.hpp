// A tally in the GPU's shape: each group has a cache in local memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/codegen/tile_last.hpp"
#include "clfold/jobs/tally/launcher.hpp"
#include "clfold/jobs/tally/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_cache_text =
    R"(// A word's halves lie apart, so that each half uses all banks of local memory.
#define HALF(slot, plane, upper) (s.cache + (2 * ((plane) - s.first_cached) + upper) * s.slots + (slot))
#define TAG(slot) (s.cache + 2 * s.cached * s.slots + (slot))

CLFOLD_INLINE ulong add_cached(const Store s, const uint slot, const int plane, const ulong word) {
  ADD_HALVES(HALF(slot, plane, 0), HALF(slot, plane, 1), word);
}
CLFOLD_INLINE ulong take_cached(const Store s, const uint slot, const int plane) {
  return upsample(*HALF(slot, plane, 1), *HALF(slot, plane, 0));
}
CLFOLD_INLINE uint claim(const Store s, const uint slot, const uint tag) {
  return atomic_cmpxchg(TAG(slot), 0, tag);
}
CLFOLD_INLINE uint take_tag(const Store s, const uint slot) { return *TAG(slot); }
)";

inline constexpr const char* gpu_adder_text = R"(typedef struct {
  Store store;
  int units[TALLIES];
  uint special, unusual, unproven;
  bool full, adds_unchecked;
} Adder;

CLFOLD_INLINE void deposit(Adder* adder, const uint wanted, const int lower, const bool deep, const ulong low,
    ulong word) {
  if (wanted == NONE) return;
  const Store s = adder->store;
  const uint key = min(wanted, s.keys), slot = slot_of(s, key);
  const int plane = s.main - lower;
  if (slot == NONE) {
    adder->full |= add_to_cell(s, key, lower, deep, low, word);
    return;
  }
  if (deep) word += (ulong)carries(add_cached(s, slot, plane - 1, low), low) << 16;
  const ulong old = add_cached(s, slot, plane, word);
  if (ran_over(old, word)) adder->full |= carry_on(PARTS_OF(s), key, plane, old, word, (long)word >> 63);
}

)";

inline constexpr const char* gpu_add_text =
    R"(#define EACH_LANE _Pragma("unroll") for (int k = 0; k < WIDTH; ++k)
// Rare paths keep their lanes in memory, since registers would limit the groups that run at once.
#define IN_TURN _Pragma("unroll 1") for (int k = 0; k < WIDTH; ++k)

// Adds a whole vector of usual values with few branches, since arithmetic is the limit. Else returns false.
CLFOLD_INLINE bool add_quickly(Adder* adder, const int unit, const uint* keys, const TYPE1* values) {
#if WIDTH > 1 && DEPTH == 1
  const Store s = adder->store;
  ulong words[WIDTH], old[WIDTH];
  bool usual = true, over = false;
  EACH_LANE {
    usual &= keys[k] <= s.keys;  // Not NONE, nor a key that a sampling launch has no cell for.
#ifdef FRACTION
    const uint bits = as_uint(values[k]);
    usual &= (bits << 1) - ((uint)(unit + BIAS) << 24) < 23u << 24 | bits == 0;
    words[k] = (long)(values[k] * as_float((135 - (unit >> 1)) << 23) * as_float((135 - ((unit + 1) >> 1)) << 23)) | 1;
#else
    words[k] = (ulong)values[k] << 16 | 1;
#endif
  }
  if (!usual) return false;
  if (s.tagged) EACH_LANE {
    const uint slot = slot_of(s, keys[k]);
    old[k] = slot != NONE ? add_cached(s, slot, s.main, words[k]) : add_uncached(adder, keys[k], words[k]);
  }
  else EACH_LANE old[k] = add_cached(s, keys[k] * s.copies + s.copy, s.main, words[k]);
  EACH_LANE over |= ran_over(old[k], words[k]);
  if (!over) return true;
  volatile ulong kept[WIDTH][3];
  EACH_LANE kept[k][0] = keys[k], kept[k][1] = old[k], kept[k][2] = words[k];
  IN_TURN adder->full |= carry_on(PARTS_OF(s), kept[k][0], s.main, kept[k][1], kept[k][2], (long)kept[k][2] >> 63);
  return true;
#else
  return false;
#endif
}

CLFOLD_INLINE void tally_add(Adder* adder, const int tally, const bool squares, const $keys keys,
    const $values values) {
  if (add_quickly(adder, adder->units[tally], (const uint*)&keys, (const TYPE1*)&values)) return;
#if WIDTH > 1 && DEPTH == 1
  volatile uint own_keys[WIDTH];
  volatile TYPE1 own_values[WIDTH];
  EACH_LANE own_keys[k] = ((const uint*)&keys)[k], own_values[k] = ((const TYPE1*)&values)[k];
  IN_TURN add_lanes(adder, tally, squares, own_keys[k], own_values[k]);
#else
  EACH_LANE add_lanes(adder, tally, squares, ((const uint*)&keys)[k], ((const TYPE1*)&values)[k]);
#endif
}

)";

inline constexpr const char* gpu_tally_body =
    R"(  for (uint i = get_local_id(0); i < (2 * cached + tagged) * slots; i += get_local_size(0)) cache[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint team = $team;
  const ulong first = begin + get_global_id(0) / team * span, stop = min(first + (unchecked == 2 ? 0 : taken), end);
  $until(stop)
  ulong at = first + get_global_id(0) % team * WIDTH;
  if (WIDTH > 1 && aligned) for (; at + WIDTH <= stop; at += team * WIDTH) {
    const ulong ahead = min(at + team * WIDTH, stop - 1) - begin;
    $prefetches
    $tile(at, ALIGNED);
  }
  for (; at < stop; at += team * WIDTH) $tile(at, EDGE);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!adder->full) empty_cache(adder->store, get_local_id(0), get_local_size(0));
)";

inline constexpr const char* gpu_tally_closing =
    R"(  // If it `finishes`, the last group fills `out`: a copy of the header, the keys of each tally that have wrapped, the
  // counts and the sums. Unless something has spilled, it then leaves zeros in the header and the cells.
  __local uint is_last;
  const bool is_closing = is_last_group(header + NEXT_TICKET, finishes ? get_num_groups(0) : 0, &is_last);
  const uint item = get_local_id(0), items = get_local_size(0);
  const int units[TALLIES] = {$units};
  const bool is_whole = is_closing && header[SPILLS] == 0;
  __global ulong* counts = (__global ulong*)(out + HEADER + $limit);
  if (is_closing && item == 0) vstore4(vload4(0, header), 0, out);
  _Pragma("unroll 1") for (uint key = item; is_whole && key < keys; key += items) {
    const uint tally = $earlier;
    finish_key(header, cells + skipped, keys + 1, planes, main_plane, units[tally] - 48 * main_plane - halvings, key,
        (__global Sum*)(counts + keys) + key, counts + key, out + HEADER + tally);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint i = item; is_whole && i < (uint)skipped + planes * (keys + 1); i += items) cells[i] = 0;
)";

inline TallyText gpu_tally_text(const Layout& layout, const TallySpec& job) {
  const TallyShape& shape = job.shape;
  const bool unchecked = has_unchecked_adds(job);
  const auto width = static_cast<int>(layout.width);
  const auto list = [&](const char* pattern, const char* separator = ", ") {
    return each_lane(static_cast<int>(shape.ranges.size()), separator,
                     [&](int k) { return fill(pattern, {{"k", k}}); });
  };
  return {
      .lanes = 1,
      .cache = "__local uint",
      .access = gpu_cache_text,
      .adder = gpu_adder_text,
      .tally_add = fill(unchecked_add_text, {{"unchecked", unchecked ? 1 : 0}}) +
                   fill(gpu_add_text, {{"keys", vector_name(Type::u32, width)},
                                       {"values", vector_name(shape.type, width)}}),
      .options = cat(
          {"const int aligned,\n    const int finishes, __global uint* out, const int halvings, ",
           list("const uint end$k"), ", const int unchecked"}),
      .opening = unchecked ? unchecked_opening : "",
      .closing = unchecked ? settling_text
                           : fill(gpu_tally_closing, {{"earlier", list("(key >= end$k)", " + ")},
                                                      {"units", list("unit$k")},
                                                      {"limit", TallyShape::tally_limit}})};
}

inline std::string gpu_tally_statements(const ProgramWriter& program) {
  const Layout& layout = program.layout();
  std::string prefetches;
  for (std::size_t i = 0; i < program.map().arrays.size(); ++i) {
    const Array& array = program.map().arrays[i];
    if (layout.dialect != Dialect::ptx || array.is_table || array.is_sparse) continue;
    append(prefetches, {R"(    __asm__ volatile("prefetch.global.L2 [%0];" :: "l"(array)", i,
                        " + ahead * ", array.stride, "));\n"});
  }
  const char* team = layout.batch > 1 ? "32 / WIDTH" : "get_local_size(0)";
  return program.fill(gpu_tally_body, {{"team", team}, {"prefetches", prefetches}});
}

class GpuTallyLauncher final : public TallyLauncher {
 public:
  using TallyLauncher::TallyLauncher;

 private:
  static constexpr std::uint64_t spare_bytes = group_local_bytes / 2;
  static constexpr std::uint64_t most_tagged_slots = 2048;
  static constexpr std::uint64_t most_copies = 16;  // Of a slot, against conflicts.

  [[nodiscard]] TallyPlan plan_for(const Window& window, std::uint64_t count) const override {
    TallyPlan plan{.group_size = group_size_};
    const std::uint64_t team = team_in(group_size_);
    const std::uint64_t grain = std::max(team * layout_.width, row_size);
    // These keep a compute unit busy. More even out the load, but each group empties a cache.
    const std::uint64_t items_per_unit = job().map.has_loop ? 4096 : 2048;
    const std::uint64_t teams =
        std::max<std::uint64_t>(work_items(items_per_unit * compute_units()) / team, 1);
    plan.span = plan.taken = divide_up(count, teams * grain) * grain;
    plan.groups = groups_for(count, plan);

    const std::uint64_t room = std::min(call_.local_room(), group_local_bytes);
    const std::uint64_t spare = std::min(room, spare_bytes);
    const std::uint64_t key_bytes = 8 * static_cast<std::uint64_t>(shape_.depth());
    plan.tagged = key_bytes * shape_.pitch() > room;
    plan.slots = static_cast<std::uint32_t>(
        plan.tagged ? std::bit_floor(std::min(room / (key_bytes + 4), most_tagged_slots))
                    : shape_.pitch());
    plan.cache_planes(window, shape_.depth(), spare);
    const std::uint64_t slot_bytes =
        8 * static_cast<std::uint64_t>(plan.cached) + (plan.tagged ? 4 : 0);
    if (!plan.tagged) {
      plan.copies = static_cast<std::uint32_t>(std::bit_floor(
          std::clamp<std::uint64_t>(spare / (slot_bytes * plan.slots), 1, most_copies)));
      plan.slots *= plan.copies;
    }
    plan.cache_bytes = slot_bytes * plan.slots;
    return plan;
  }

  void plan_sample(TallyPlan& plan, std::uint64_t count, std::uint64_t /*runs*/) const override {
    plan.cache_bytes = sample_cache_bytes;
    plan.group_size = std::min(group_size_, layout_.parts());
    plan.groups = groups_for(count, plan);
  }

  void launch_with_cache(const TallyPlan& plan, Turn turn) override {
    call_.add_local(plan.cache_bytes).add(cl_int{turn.aligned}).add(cl_int{turn.out != nullptr});
    call_.add(turn.out != nullptr ? turn.out : header_).add(job().halvings);
    for (const TallyShape::Range& range : shape_.ranges) call_.add(range.end);
    const cl_uint kept = call_.arguments();
    call_.add(turn.is_unchecked ? UncheckedPhase::adds : UncheckedPhase::unused)
        .launch(plan.groups, plan.group_size);
    if (turn.is_unchecked)
      call_.begin(kept).add(UncheckedPhase::settles).launch(plan.groups, plan.group_size);
  }

  [[nodiscard]] std::uint64_t team_in(std::size_t group) const {
    return layout_.batch > 1 ? layout_.parts() : group;
  }

  [[nodiscard]] std::size_t groups_for(std::uint64_t count, const TallyPlan& plan) const {
    return divide_up(divide_up(count, plan.span) * team_in(plan.group_size), plan.group_size);
  }

  const std::size_t group_size_ = group_size(call_, 512);
};

CLFOLD_END
