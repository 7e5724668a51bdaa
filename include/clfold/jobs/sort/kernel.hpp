// The passes of a radix sort.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/sort/cpu.hpp"
#include "clfold/jobs/sort/gpu.hpp"
#include "clfold/jobs/sort/job.hpp"

CLFOLD_BEGIN_WARM

/// Has no map, and runs whole on one device.
class RadixSort final : public Computation {
 public:
  explicit RadixSort(const SortWork& given)
      : Computation(given.key, given.count, given.launch), work(given) {
    own_cost = 80;  // Of one pass.
  }

  [[nodiscard]] std::string kind() const override { return cat({"sort ", work.value_bytes}); }
  [[nodiscard]] bool writes_on_host() const override { return work.is_all_on_host(); }

  [[nodiscard]] unsigned widest() const { return std::max({size_of(type), work.value_bytes, 4U}); }

  /// The CPU's shape suits any device.
  [[nodiscard]] Layout layout(const Device& device) const {
    return {.dialect = quirks_of(device).dialect,
            .gpu = has_gpu_shape(launch, device) && fits_gpu_sort(device.info(), widest())};
  }

  [[nodiscard]] ProgramText text(const Device& device) const override {
    const Layout shape = layout(device);
    const auto bits = [](unsigned size) { return name_of(integer_type(size, false)); };
    std::string source = fill(radix_text, {{"value", bits(std::max(work.value_bytes, 1U))},
                                           {"widest", bits(widest())},
                                           {"values", work.value_bytes != 0 ? 1 : 0}});
    source += shape.gpu ? gpu_sort_text(shape.dialect)
                        : cpu_sort_text(shape.dialect, size_of(type) + work.value_bytes);
    return sort_program(device, type, source);
  }

  const SortWork& work;
};

class SortLauncher final : public Launcher {
  using Arrays = SortWork::Arrays;

 public:
  SortLauncher(const RadixSort& job, const Device& device)
      : Launcher(job, device, job.layout(device)),
        request_(job.work),
        key_bytes_(size_of(job.type)),
        from_(request_.in) {
    const std::uint64_t wanted =
        std::max<std::uint64_t>((layout_.gpu ? work_items(grid_.items_per_unit * compute_units())
                                             : cpu_items(grid_.items_per_unit)) /
                                    grid_.group_size,
                                1);
    span_ = std::min<std::uint64_t>(divide_up(request_.count, wanted * grid_.grain) * grid_.grain,
                                    1U << 30U);
    row_blocks_ = static_cast<cl_uint>(divide_up(request_.length(), span_));
    blocks_ = request_.rows * row_blocks_;
    counts_ = scratch(0, std::size_t{1024} * blocks_);
    starts_ = scratch(1, std::size_t{2048} * (blocks_ + request_.rows));
    limits_ = scratch(3, std::size_t{16} * blocks_);
  }

  SortWork::Sorted sort(Workspace& space) {
    note_limits(run({}));
    const Arrays out = request_.completed(request_.out, space);
    const bool is_in_place = is_same_memory(out.keys.memory, from_.keys.memory) ||
                             is_same_memory(out.values.memory, from_.values.memory);
    if (is_in_place && !request_.may_end_elsewhere) passes_ += passes_ % 2;
    const Arrays other = passes_ > 1 || is_in_place ? request_.completed({}, space) : out;
    for (pass_ = 0; pass_ < passes_; ++pass_) {
      to_ = (is_in_place ? pass_ : passes_ - pass_) % 2 == 1 ? out : other;
      run({0, request_.count});
      from_ = to_;
      if (request_.after_pass) request_.after_pass(pass_ + 1, passes_);
    }
    return {to_, range_};
  }

 private:
  /// For no elements, it only counts the first digits, and gives each block's limits.
  Partial launch(Part part) override {
    if (part.count == 0 || pass_ != 0) {
      KernelCall& counting = start_pass(0, "count_digits");
      counting.add(counts_).add(limits_).launch(blocks_, grid_.group_size);
    }
    if (part.count == 0) return fetch(limits_, std::size_t{16} * blocks_);
    KernelCall& adding = kernel(1, "add_counts").begin().add(counts_).add(row_blocks_);
    launch_items(adding.add(request_.rows).add(starts_), 256 * request_.rows, 32);
    KernelCall& call = start_pass(2, "move_keys").add(starts_).add(cl_uint{pass_ + 1 == passes_});
    const auto add = [&](const Destination& array) {
      call.add(array.memory != nullptr ? array.memory : counts_).add(array.offset);
    };
    add(to_.keys);
    add(from_.values);
    call.add(cl_uint{from_.values.memory == nullptr});
    add(to_.values);
    call.launch(blocks_, grid_.group_size);
    return fetch(nullptr, 0);
  }

  KernelCall& start_pass(std::size_t slot, const char* name) {
    const std::uint64_t flip = request_.descending ? ~std::uint64_t{0} : 0;
    KernelCall& call = kernel(slot, name).begin();
    call.add(from_.keys.memory).add(from_.keys.offset).add(request_.length()).add(span_);
    call.add(row_blocks_).add(cl_uint{8 * pass_}).add(cl_uint{pass_ == 0});
    return call.add_bytes(&flip, key_bytes_).add_bytes(&low_, key_bytes_);
  }

  void note_limits(const Partial& bytes) {
    std::uint64_t most = 0;
    low_ = ~most;
    for (std::size_t at = 0; at < bytes.size(); at += 16) {
      std::array<std::uint64_t, 2> own{};
      std::memcpy(own.data(), &bytes[at], sizeof own);
      low_ = std::min(low_, own[0]);
      most = std::max(most, own[1]);
    }
    low_ -= low_ % 256;  // The first digits have been counted already.
    range_ = most - low_;
    passes_ = static_cast<unsigned>(divide_up(std::bit_width(range_ | 1U), 8));
  }

  const SortWork& request_;
  const SortGrid grid_ = layout_.gpu ? gpu_sort_grid : cpu_sort_grid;
  std::size_t key_bytes_;
  Arrays from_;
  Arrays to_;
  std::uint64_t span_ = 0;  // The keys of a block.
  cl_uint row_blocks_ = 0;
  std::uint64_t blocks_ = 0;
  const Memory* counts_ = nullptr;
  const Memory* starts_ = nullptr;
  const Memory* limits_ = nullptr;
  std::uint64_t low_ = 0;
  std::uint64_t range_ = 0;
  unsigned pass_ = 0;
  unsigned passes_ = 0;
};

CLFOLD_END
