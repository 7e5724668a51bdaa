// A radix sort's pass in the CPU's shape: a work-item gathers a cache line of keys for each digit.
//
// Each block of keys counts its digits, `add_counts` sums those from block to block, and each block
// moves its keys. So no work-item waits for another. Where rows are sorted, each has its own
// blocks.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/jobs/sort/launcher.hpp"
#include "clfold/jobs/sort/text.hpp"

CLFOLD_BEGIN_COLD

// No work-item takes the early returns, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_sort_kernels =
    R"(#define RUN 256  // Keys whose ranks are made together, in vectors.
#define LINE $line  // Keys of one digit that are stored together.
#define EACH_DIGIT _Pragma("unroll 1") for (uint digit = 0; digit < 256; ++digit)

CLFOLD_INLINE void load_run(Key* ranks, __global const Key* in, const uint length, const uint is_first, const Key flip,
    const Key low) {
  if (is_first) for (ulong i = 0; i < length; ++i) ranks[i] = rank_of(in[i], flip) - low;
  else for (ulong i = 0; i < length; ++i) ranks[i] = in[i];
#if $cpu
  for (uint byte = 0; byte < RUN * sizeof(Key); byte += 64) __builtin_prefetch((const void*)((size_t)(in + 2 * RUN) + byte));
#endif
}

// The first pass also finds each block's least and greatest rank.
__kernel void count_digits($pass,
    __global uint* restrict counts, __global ulong* restrict limits) {
  $open
  if (within >= size) return;
  uint own[4][256 + 8];  // Several copies, so that equal digits do not wait for each other.
  EACH_DIGIT own[0][digit] = own[1][digit] = own[2][digit] = own[3][digit] = 0;
  Key ranks[RUN], least = ~(Key)0, most = 0;
  for (uint done = 0; done < count; done += RUN) {
    const uint length = min(count - done, (uint)RUN);
    load_run(ranks, in + done, length, is_first, flip, low);
    if (is_first) for (ulong i = 0; i < length; ++i) least = ranks[i] < least ? ranks[i] : least;
    if (is_first) for (ulong i = 0; i < length; ++i) most = ranks[i] > most ? ranks[i] : most;
    uchar digits[RUN];
    for (ulong i = 0; i < length; ++i) digits[i] = DIGIT(ranks[i]);
    if ($cpu && length == RUN) _Pragma("unroll 8") for (ulong i = 0; i < RUN; ++i) ++own[i % 4][digits[i]];
    else for (ulong i = 0; i < length; ++i) ++own[0][digits[i]];
  }
  counts += get_group_id(0) * 256;
  EACH_DIGIT counts[digit] = own[0][digit] + own[1][digit] + own[2][digit] + own[3][digit];
  if (is_first) vstore2((ulong2)(least, most), get_group_id(0), limits);
}

// `starts` has for each block and digit the keys in earlier blocks, and then the totals. Each row has its own.
__kernel void add_counts(__global const uint* restrict counts, const uint blocks, const ulong rows,
    __global ulong* restrict starts) {
  const ulong row = get_global_id(0) / 256;
  const uint digit = get_global_id(0) % 256;
  if (row >= rows) return;
  counts += row * blocks * 256, starts += row * (blocks + 1) * 256;
  ulong sum = 0;
  _Pragma("unroll 16") for (uint block = 0; block < blocks; ++block) {
    starts[block * 256 + digit] = sum;
    sum += counts[block * 256 + digit];
  }
  starts[blocks * 256 + digit] = sum;
}

// A whole line goes past the caches, which saves reading it first.
#if $cpu
typedef char Block __attribute__((vector_size(64), aligned(64), may_alias));
#define STORE_LINE(to, line, from, until) \
  if (from == 0 && until == LINE && (size_t)(to) % 64 == 0 && sizeof(line) % 64 == 0) { \
    for (uint i = 0; i < sizeof(line) / 64; ++i) __builtin_nontemporal_store(((Block*)(line))[i], (Block*)(size_t)(to) + i); \
  } else for (uint i = from; i < until; ++i) (to)[i] = (line)[i];
#else
#define STORE_LINE(to, line, from, until) for (uint i = from; i < until; ++i) (to)[i] = (line)[i];
#endif

__kernel void move_keys($pass,
    __global const ulong* starts, const uint is_last, __global Key* restrict out, const ulong out_offset,
    __global const Value* restrict values, const ulong values_offset, const uint numbers,
    __global Value* restrict moved, const ulong moved_offset) {
  $open
  out += out_offset, values += values_offset + first, moved += moved_offset, starts += row * (blocks + 1ul) * 256;
  if (within >= size) return;
  Key lines[256][LINE] __attribute__((aligned(64))), ranks[RUN];
  Value carried[HAS_VALUES ? 256 : 1][LINE] __attribute__((aligned(64)));
  ulong targets[256], sum = row * size;  // Where each line goes.
  uint skipped[256], filled[256];
  EACH_DIGIT {
    const ulong start = sum + starts[block * 256 + digit];
    filled[digit] = skipped[digit] = (start + out_offset) % LINE;
    targets[digit] = start - skipped[digit];
    sum += starts[blocks * 256 + digit];
  }
  for (uint done = 0; done < count; done += RUN) {
    const uint length = min(count - done, (uint)RUN);
    load_run(ranks, in + done, length, is_first, flip, low);
    uchar digits[RUN];
    for (ulong i = 0; i < length; ++i) digits[i] = DIGIT(ranks[i]);
    if (is_last) for (ulong i = 0; i < length; ++i) ranks[i] = key_of(ranks[i] + low, flip);
    _Pragma("unroll 1") for (ulong at = 0; at < length; ++at) {
      const ulong digit = digits[at], place = filled[digit]++;
      lines[digit][place] = ranks[at];
      if (HAS_VALUES) carried[digit][place] = VALUE(done + at);
      if (place != LINE - 1) continue;
      STORE_LINE(out + targets[digit], lines[digit], skipped[digit], LINE)
      if (HAS_VALUES) { STORE_LINE(moved + targets[digit], carried[digit], skipped[digit], LINE) }
      targets[digit] += LINE;
      filled[digit] = skipped[digit] = 0;
    }
  }
  EACH_DIGIT {
    STORE_LINE(out + targets[digit], lines[digit], skipped[digit], filled[digit])
    if (HAS_VALUES) { STORE_LINE(moved + targets[digit], carried[digit], skipped[digit], filled[digit]) }
  }
#if $cpu
  __sync_synchronize();
#endif
}
)";

inline std::string cpu_sort_text(const SortWork& work, Dialect dialect) {
  const unsigned bytes = size_of(work.key) + work.value_bytes;
  const char* pass =
      R"(__global const Key* restrict in, const ulong in_offset, const ulong size, const ulong span,
    const uint blocks, const uint shift, const uint is_first, const Key flip, const Key low)";
  const char* open =
      "const uint row = (uint)get_group_id(0) / blocks, block = (uint)get_group_id(0) % blocks;\n"
      "const ulong within = block * span, first = row * size + within;\n"
      "const uint count = min(size - within, span);\n"
      "in += in_offset + first;";
  return radix_opening(work.value_bytes, 8) +
         fill(cpu_sort_kernels, {{"pass", pass},
                                 {"open", open},
                                 {"line", std::max(128 / std::max(bytes, 2U), 16U) / 16 * 16},
                                 {"cpu", dialect == Dialect::cpu ? 1 : 0}});
}

class CpuSortLauncher final : public SortLauncher {
 public:
  CpuSortLauncher(const Computation& job, const SortWork& work, const Device& device,
                  const Layout& layout)
      : SortLauncher(job, work, device, layout) {
    cut_into_blocks(cpu_items(8), 1U << 12U);
    counts_ = scratch(0, std::size_t{1024} * blocks_);
    starts_ = scratch(1, std::size_t{2048} * (blocks_ + work.rows));
    limits_ = scratch(3, std::size_t{16} * blocks_);
  }

 private:
  void survey(bool needs_even_passes) override {
    count_digits();
    const Limits ranks = fetch_limits(limits_);
    low_ = ranks.least - ranks.least % 256;  // The first digits have been counted already.
    end_.least = low_;
    end_.range = ranks.most - low_;
    passes_ = static_cast<unsigned>(divide_up(std::bit_width(end_.range | 1U), 8));
    if (needs_even_passes) passes_ += passes_ % 2;
  }

  void move_keys() override {
    if (pass_ != 0) count_digits();
    KernelCall& adding = kernel(1, "add_counts").begin().add(counts_).add(row_blocks_);
    launch_items(adding.add(work_.rows).add(starts_), 256 * work_.rows, 32);
    KernelCall& call = start_pass(2, "move_keys").add(starts_).add(cl_uint{pass_ + 1 == passes_});
    add_arrays(call, counts_).launch(blocks_, 1);
    fetch(nullptr, 0);
  }

  void count_digits() {
    start_pass(0, "count_digits").add(counts_).add(limits_).launch(blocks_, 1);
  }

  KernelCall& start_pass(std::size_t slot, const char* name) {
    KernelCall& call = start(slot, name).add(span_).add(row_blocks_);
    call.add(cl_uint{8 * pass_}).add(cl_uint{pass_ == 0});
    return add_ranking(call);
  }

  const Memory* counts_ = nullptr;
  const Memory* starts_ = nullptr;
  const Memory* limits_ = nullptr;
};

CLFOLD_END
