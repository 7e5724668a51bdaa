// Sorts short rows by networks, in one pass over memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/sort/job.hpp"
#include "clfold/jobs/sort/network_text.hpp"
#include "clfold/jobs/sort/text.hpp"

CLFOLD_BEGIN_WARM

/// The output may be the input.
inline constexpr const char* network_parameters =
    R"(__global const Key* in, const ulong in_offset, __global $result* out, const ulong out_offset,
    const ulong rows, const uint length, const Key flip)";

// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_network_kernel =
    R"(#define LANES $lanes  // Rows that are sorted side by side.
#define RUN 128  // Keys of a row whose ranks are made together, in vectors.
#define WORDS $words  // Vectors that hold an entry of each row.
typedef $word Word;
typedef $word$lanes Words;

CLFOLD_INLINE void order(__global Words* a, __global Words* b) {
  const Words left = *a, right = *b;
#if $pairs
  const Words first = a[1], second = b[1];
  const long8 swaps = (right < left) | ((right == left) & (second < first));
  a[1] = swaps ? second : first, b[1] = swaps ? first : second;
#endif
  *a = right < left ? right : left, *b = right < left ? left : right;
}

// Batcher's merge exchange, which takes any length.
CLFOLD_INLINE void sort_lanes(__global Words* lanes, const uint length) {
  const uint top = 1u << (31 - clz(max(length - 1, 1u)));
  for (uint bit = top; bit != 0; bit /= 2) {
    for (uint reach = 2 * top; reach > bit; reach /= 2) {
      const uint side = reach > top ? 0 : bit, gap = reach > top ? bit : reach - bit;
      for (ulong at = side; at + gap < length; at = (((at | bit) + 1) & ~(ulong)bit) | side) {
        order(lanes + at * WORDS, lanes + (at + gap) * WORDS);
      }
    }
  }
}

__kernel void sort_rows($arrays,
    const ulong each, __global Word* room) {
  const ulong own = get_global_id(0) * each;
  if (own >= rows) return;
  room += get_global_id(0) * length * (LANES * WORDS);
  for (ulong first = own; first < min(own + each, rows); first += LANES) {
    const uint lanes = min(rows - first, (ulong)LANES);
    Key ranks[RUN];
    for (uint done = 0; done < length; done += RUN) {
      const ulong count = min(length - done, (uint)RUN);
      for (uint lane = 0; lane < lanes; ++lane) {
        __global const Key* from = in + in_offset + (first + lane) * length + done;
        __global Word* to = room + done * (LANES * WORDS) + lane;
        for (ulong i = 0; i < count; ++i) ranks[i] = rank_of(from[i], flip);
        $scalar for (ulong i = 0; i < count; ++i, to += LANES * WORDS) $put
      }
    }
    sort_lanes((__global Words*)room, length);
    for (uint done = 0; done < length; done += RUN) {
      const ulong count = min(length - done, (uint)RUN);
      for (uint lane = 0; lane < lanes; ++lane) {
        __global const Word* from = room + done * (LANES * WORDS) + lane;
        __global $result* to = out + out_offset + (first + lane) * length + done;
#if $positions
        $scalar for (ulong i = 0; i < count; ++i) to[i] = (uint)from[(i * WORDS + WORDS - 1) * LANES];
#else
        $scalar for (ulong i = 0; i < count; ++i) ranks[i] = from[i * LANES];
        for (ulong i = 0; i < count; ++i) to[i] = key_of(ranks[i], flip);
#endif
      }
    }
  }
}
)";

/// A group takes as many rows as fit its tile, each padded to 2^bits entries.
inline constexpr const char* gpu_network_kernel = R"(__kernel void sort_rows($arrays,
    const uint bits) {
  __local Entry entries[$tile];
  const ulong first = get_group_id(0) * (ulong)($tile >> bits);
  const uint own = min(rows - first, (ulong)($tile >> bits)), count = ((own << bits) + 3) & ~3u;
  in += in_offset + first * length, out += out_offset + first * length;
  for (uint i = get_local_id(0); i < count; i += get_local_size(0)) {
    const uint row = i >> bits, at = i - (row << bits);
    entries[i] = row < own && at < length ? ENTRY(rank_of(in[row * length + at], flip), at) : LAST_ENTRY;
  }
  sort_entries(entries, count, 1u << bits);
  for (uint i = get_local_id(0); i < count; i += get_local_size(0)) {
    const uint row = i >> bits, at = i - (row << bits);
    if (row < own && at < length) out[row * length + at] = $output;
  }
}
)";

/// Gives keys or positions, but moves no other values. It runs whole on one device.
class NetworkSort final : public Computation {
 public:
  explicit NetworkSort(const SortWork& given)
      : Computation(given.key, given.count, given.launch),
        work(given),
        form{size_of(given.key), given.value_bytes != 0} {
    own_cost = 200;
  }

  /// Whether the rows are short enough. For longer ones, a radix sort is quicker.
  [[nodiscard]] bool suits(const Device& device) const {
    constexpr std::uint64_t core_cache = 512U << 10U;
    return work.rows > 1 &&
           work.length() <=
               (layout(device).gpu ? gpu_tile(device) : core_cache / (form.bytes() * lanes()));
  }

  [[nodiscard]] std::string kind() const override { return cat({"network ", work.value_bytes}); }
  [[nodiscard]] bool writes_on_host() const override { return work.is_all_on_host(); }

  /// Of a CPU's vector of 64 bytes.
  [[nodiscard]] unsigned lanes() const { return form.bytes() == 4 ? 16 : 8; }

  /// The entries that a GPU's group sorts at once.
  [[nodiscard]] unsigned gpu_tile(const Device& device) const {
    constexpr unsigned most = 2048;
    return device.info().local_memory > std::uint64_t{most} * form.bytes() ? most : most / 2;
  }

  [[nodiscard]] Layout layout(const Device& device) const {
    return {.dialect = quirks_of(device).dialect,
            .gpu = has_gpu_shape(launch, device) &&
                   device.info().local_memory > std::uint64_t{gpu_tile(device)} * form.bytes()};
  }

  [[nodiscard]] ProgramText text(const Device& device) const override {
    const char* result = form.has_position ? "ulong" : "Key";
    const std::string arrays = fill(network_parameters, {{"result", result}});
    if (layout(device).gpu) {
      const char* output =
          form.has_position ? "POSITION_IN(entries[i])" : "key_of(entries[i], flip)";
      return sort_program(
          device, type,
          group_sort_text(form) +
              fill(gpu_network_kernel,
                   {{"arrays", arrays}, {"tile", gpu_tile(device)}, {"output", output}}));
    }
    const char* put = form.is_pair()      ? "to[0] = ranks[i], to[LANES] = done + i;"
                      : form.has_position ? "*to = (ulong)ranks[i] << 32 | (done + i);"
                                          : "*to = ranks[i];";
    // Scatters and gathers are slower than single moves.
    const char* scalar = layout(device).dialect == Dialect::cpu
                             ? "_Pragma(\"clang loop vectorize(disable) unroll_count(4)\")"
                             : "";
    return sort_program(device, type,
                        fill(cpu_network_kernel, {{"arrays", arrays},
                                                  {"result", result},
                                                  {"lanes", lanes()},
                                                  {"word", lanes() == 16 ? "uint" : "ulong"},
                                                  {"words", form.is_pair() ? 2 : 1},
                                                  {"pairs", form.is_pair() ? 1 : 0},
                                                  {"positions", form.has_position ? 1 : 0},
                                                  {"put", put},
                                                  {"scalar", scalar}}));
  }

  SortWork::Sorted sort(const Device& device, Workspace& space) const;

  const SortWork& work;
  EntryForm form;
};

class NetworkLauncher final : public LauncherOf<NetworkSort> {
 public:
  NetworkLauncher(const NetworkSort& job, const Device& device)
      : LauncherOf(job, device, job.layout(device)) {}

 private:
  Partial launch(Part /*part*/) override {
    const SortWork& work = job().work;
    const Destination& out = job().form.has_position ? work.out.values : work.out.keys;
    const std::uint64_t flip = work.descending ? ~std::uint64_t{0} : 0;
    KernelCall& call = kernel(0, "sort_rows").begin();
    call.add(work.in.keys.memory).add(work.in.keys.offset).add(out.memory).add(out.offset);
    call.add(work.rows).add(static_cast<cl_uint>(work.length()));
    call.add_bytes(&flip, size_of(work.key));
    if (layout_.gpu) {
      const auto bits = static_cast<cl_uint>(std::bit_width(work.length() - 1));
      call.add(bits).launch(divide_up(work.rows, job().gpu_tile(device_) >> bits),
                            group_size(call, 256));
    } else {
      const std::uint64_t room = work.length() * job().lanes() * job().form.bytes();
      const std::uint64_t items = std::min(cpu_items(4), host_piece_bytes / room);
      const std::uint64_t each = divide_up(work.rows, items * job().lanes()) * job().lanes();
      const std::uint64_t used = divide_up(work.rows, each);
      call.add(each).add(scratch(0, used * room)).launch(used, 1);
    }
    return fetch(nullptr, 0);
  }
};

inline SortWork::Sorted NetworkSort::sort(const Device& device, Workspace& /*space*/) const {
  NetworkLauncher(*this, device).run({0, work.count});
  if (work.after_pass) work.after_pass(1, 1);
  return {work.out};
}

CLFOLD_END
