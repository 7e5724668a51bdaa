// The tiles and the launches of a radix sort in the GPU's shape.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/sort/gpu_text.hpp"
#include "clfold/jobs/sort/launcher.hpp"
#include "clfold/jobs/sort/text.hpp"
#include "clfold/jobs/spin_limit.hpp"

CLFOLD_BEGIN_WARM

/// What one group orders at a time. The numbers were measured on an H200.
struct SortTile {
  static constexpr unsigned team = 32;  // Work-items.
  static constexpr unsigned full_group = 256;
  static constexpr unsigned driver_bytes = 128;  // Of local memory, that a driver may add.

  /// The largest that suits groups of up to `most_items`. It has no `keys` if none does.
  SortTile(const SortWork& work, const Device& device, std::size_t most_items)
      : dialect(quirks_of(device).dialect),
        key_bytes(size_of(work.key)),
        value_bytes(work.has_short_positions() ? 4 : work.value_bytes),
        widest(std::max({key_bytes, value_bytes, 4U})),
        items(
            static_cast<unsigned>(std::bit_floor(std::min<std::size_t>(most_items, full_group)))) {
    if (items < team) return;
    const std::uint64_t local = std::min(device.info().local_memory, group_local_bytes);
    const auto fitting = [&](unsigned most) {
      const std::uint64_t room = local - std::min(local, counter_bytes());
      return static_cast<unsigned>(std::min<std::uint64_t>(room / items / widest, most));
    };
    keys = fitting(16);
    holds_row = work.length() <= size();
    if (holds_row) return;
    // Such digits scatter too widely for several passes, but one is quicker than two.
    if (work.suits_wide_digit && items == full_group) bits = SortWork::wide_digit;
    if (counting_bytes() > local) bits = 8;
    const unsigned in_registers = dialect != Dialect::ptx ? 16 : work.value_bytes != 0 ? 32 : 38;
    keys = counting_bytes() > local ? 0 : fitting(in_registers);
  }

  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{items} * keys; }
  [[nodiscard]] std::size_t digits() const { return std::size_t{1} << bits; }
  /// The digits of a rank. A sort in place takes at least two passes.
  [[nodiscard]] unsigned places() const { return std::max((8 * key_bytes + bits - 1) / bits, 2U); }
  /// The teams whose counts share a word.
  [[nodiscard]] unsigned pack() const { return bits > 8 ? 2 : 1; }
  /// For `sum_before` and `peers_of`.
  [[nodiscard]] unsigned shared_bytes() const { return (dialect == Dialect::ptx ? 1 : 9) * items; }
  /// The local memory of a pass, besides its keys.
  [[nodiscard]] std::uint64_t counter_bytes() const {
    return 4 * digits() * std::max(items / team / pack(), 2U) + shared_bytes() + driver_bytes;
  }
  /// That of `count_digits`.
  [[nodiscard]] std::uint64_t counting_bytes() const {
    return 4 * digits() * places() + std::uint64_t{2} * items * key_bytes + driver_bytes;
  }

  Dialect dialect;
  unsigned key_bytes;
  unsigned value_bytes;  // Between the passes.
  unsigned widest;       // The size of a key or of a value, and at least 4.
  unsigned items;
  unsigned keys = 0;  // For each work-item.
  unsigned bits = 8;  // Of a digit.
  bool holds_row = false;
};

inline std::string gpu_sort_text(const SortWork& work, const SortTile& tile) {
  const auto bits = [](unsigned bytes) {
    return name_of(integer_type(std::max(bytes, 1U), false));
  };
  std::string text = radix_opening(tile.value_bytes, tile.bits);
  append(text, {sum_before_text(tile.dialect, tile.holds_row ? "uint" : "ulong"),
                peers_text(tile.dialect)});
  text += fill(sort_tile_text, {{"items", tile.items},
                                {"keys", tile.keys},
                                {"pack", tile.pack()},
                                {"widest", bits(tile.widest)},
                                {"final", bits(work.value_bytes)},
                                {"count", tile.pack() == 1 ? "uint" : "ushort"},
                                {"each", tile.dialect == Dialect::cpu ? "unroll 1" : "unroll"},
                                {"unroll", tile.dialect == Dialect::ptx ? tile.keys : 1}});
  if (tile.holds_row)
    return text + fill(sort_in_group_kernel, {{"shared", tile.shared_bytes() / 4}});
  return cat({text, relaxed_load_text(tile.dialect), prefetch_text(tile.dialect),
              fill(sort_count_kernels, {{"places", tile.places()}}),
              fill(sort_pass_kernel, {{"shared", tile.shared_bytes() / 8}})});
}

class GpuSortLauncher final : public SortLauncher {
 public:
  GpuSortLauncher(const Computation& job, const SortWork& work, const Device& device,
                  const Layout& layout, const SortTile& tile)
      : SortLauncher(job, work, device, layout), tile_(tile) {
    reads_before_writing_ = tile.holds_row;
  }

  /// What the compiled kernels allow.
  std::size_t group_limit() {
    if (tile_.holds_row) return kernel(0, "sort_row").group_limit();
    return std::min({kernel(0, "count_digits").group_limit(), kernel(1, "add_counts").group_limit(),
                     kernel(2, "move_keys").group_limit()});
  }

 private:
  /// With fewer keys, a pass takes about as long as a wait for it.
  static constexpr std::uint64_t worth_a_wait = 1U << 22U;

  void survey(bool needs_even_passes) override {
    passes_ = tile_.holds_row ? 1 : tile_.places();
    if (tile_.holds_row) return;
    // Integers tend to have a narrow range, and floating numbers do not.
    const bool finds_range = !is_real(work_.key) || work_.count >= worth_a_wait;
    const Memory* limits = count_digits(finds_range);
    if (!finds_range) return;
    const Limits ranks = fetch_limits(limits);
    unsigned shift = 0;  // Of the last pass.
    while ((ranks.most >> shift) - (ranks.least >> shift) >= tile_.digits() ||
           (needs_even_passes && shift / tile_.bits % 2 == 0))
      shift += tile_.bits;
    passes_ = shift / tile_.bits + 1;
    low_ = ranks.least >> shift << shift;
    end_.least = ranks.least;
    end_.range = ranks.most - ranks.least;
    if (passes_ == 1 && work_.only_groups) fetch_counts();
  }

  /// Returns the memory that will have each block's limits.
  const Memory* count_digits(bool finds_range) {
    constexpr std::uint64_t groups_per_unit = 6;
    constexpr std::uint64_t least_keys = 32;  // For a work-item, to repay its share of the counts.
    cut_into_blocks(groups_per_unit * compute_units(), least_keys * tile_.items);
    tiles_ = static_cast<cl_uint>(divide_up(work_.length(), tile_.size()));
    const std::uint64_t status_words = work_.rows * tiles_ * tile_.digits();
    status_ = scratch(0, 4 * status_words);
    totals_ = scratch(1, blocks_ * run_bytes());
    const Memory* limits = finds_range ? result(3, 16 * blocks_) : scratch(3, 16 * blocks_);
    KernelCall& counting = add_ranking(start(0, "count_digits")).add(span_).add(row_blocks_);
    counting.add(totals_).add(limits).add(status_).add(status_words / 4);
    counting.launch(blocks_, tile_.items);

    // Each tile adds up a few blocks itself, which is quicker than a launch.
    constexpr cl_uint few_blocks = 8;
    runs_ = row_blocks_;
    if (row_blocks_ <= few_blocks) return limits;
    const auto each = static_cast<cl_uint>(0xFFFFFFFF / span_);
    runs_ = static_cast<cl_uint>(divide_up(row_blocks_, each));
    KernelCall& adding = kernel(1, "add_counts").begin().add(totals_).add(row_blocks_).add(each);
    totals_ = scratch(4, work_.rows * runs_ * run_bytes());
    adding.add(runs_).add(totals_).launch(work_.rows * runs_ * run_bytes() / 128, tile_.items);
    return limits;
  }

  /// A rank has one digit, so its counts say where each key starts.
  void fetch_counts() {
    const Partial totals = fetch(totals_, (runs_ - 1) * run_bytes() + 4 * tile_.digits());
    end_.counts.resize(end_.range + 1);
    for (std::size_t run = 0; run < runs_; ++run) {
      for (std::size_t i = 0; i < end_.counts.size(); ++i) {
        cl_uint count = 0;
        std::memcpy(&count, &totals[run * run_bytes() + (low_ + i) % tile_.digits() * 4], 4);
        end_.counts[i] += count;
      }
    }
  }

  void move_keys() override {
    const bool is_last = pass_ + 1 == passes_;
    const cl_uint keeps_keys = !work_.drops_keys() && end_.counts.empty() ? 1 : 0;
    if (tile_.holds_row) {
      KernelCall& call = add_ranking(start(0, "sort_row")).add(keeps_keys);
      add_arrays(call, work_.in.keys.memory).launch(work_.rows, tile_.items);
    } else {
      KernelCall& call = add_ranking(start(2, "move_keys")).add(tiles_);
      call.add(static_cast<cl_uint>(SortWork::portion_keys / tile_.size())).add(cl_uint{pass_});
      call.add(cl_uint{is_last})
          .add(spins_for(device_, tile_.items))
          .add(status_)
          .add(totals_)
          .add(runs_);
      call.add(static_cast<cl_uint>(compute_units()));
      add_arrays(call.add(keeps_keys), totals_).launch(work_.rows * tiles_, tile_.items);
    }
    if (is_last || (work_.after_pass && work_.count >= 16 * worth_a_wait)) fetch(nullptr, 0);
  }

  /// Of the counts of a block, or of a run of blocks.
  [[nodiscard]] std::size_t run_bytes() const { return 4 * tile_.digits() * tile_.places(); }

  SortTile tile_;
  cl_uint tiles_ = 0;  // Of a row.
  cl_uint runs_ = 0;
  const Memory* status_ = nullptr;
  const Memory* totals_ = nullptr;
};

CLFOLD_END
