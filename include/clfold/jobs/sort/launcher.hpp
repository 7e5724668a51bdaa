// What both shapes of a radix sort share: its passes, which go to and fro between two arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/sort/job.hpp"

CLFOLD_BEGIN_WARM

class SortLauncher : public Launcher {
 public:
  SortWork::Sorted sort(Workspace& space) {
    space_ = &space;
    run({0, work_.count});
    return end_;
  }

 protected:
  struct Limits {
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t most = 0;
  };

  SortLauncher(const Computation& job, const SortWork& work, const Device& device,
               const Layout& layout)
      : Launcher(job, device, layout), work_(work), from_(work.in) {}

  /// Sets `passes_`, and perhaps `low_` and what it learns of `end_`.
  virtual void survey(bool needs_even_passes) = 0;
  /// Makes the pass `pass_`. The last one ends with `fetch`.
  virtual void move_keys() = 0;

  /// Cuts the keys into about so many blocks, each within a row and of a multiple of `grain`.
  void cut_into_blocks(std::uint64_t wanted, std::uint64_t grain) {
    span_ = std::min(divide_up(work_.count, wanted * grain), (1U << 30U) / grain) * grain;
    row_blocks_ = static_cast<cl_uint>(divide_up(work_.length(), span_));
    blocks_ = work_.rows * row_blocks_;
  }

  /// Joins the least and the greatest rank of each block.
  Limits fetch_limits(const Memory* memory) {
    const Partial bytes = fetch(memory, sizeof(Limits) * blocks_);
    Limits all;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof all) {
      std::array<std::uint64_t, 2> own{};
      std::memcpy(own.data(), &bytes[at], sizeof own);
      all = {std::min(all.least, own[0]), std::max(all.most, own[1])};
    }
    return all;
  }

  /// Starts a kernel's arguments with `in`, `in_offset` and `size`.
  KernelCall& start(std::size_t slot, const char* name) {
    KernelCall& call = kernel(slot, name).begin();
    return call.add(from_.keys.memory).add(from_.keys.offset).add(work_.length());
  }

  /// Adds `flip` and `low`.
  KernelCall& add_ranking(KernelCall& call) const {
    const std::uint64_t flip = work_.descending ? ~std::uint64_t{0} : 0;
    return call.add_bytes(&flip, size_of(work_.key)).add_bytes(&low_, size_of(work_.key));
  }

  /// Adds `out`, `values`, `numbers` and `moved`. A `spare` stands for an array that is not used.
  KernelCall& add_arrays(KernelCall& call, const Memory* spare) const {
    const auto add = [&](const Destination& array) -> KernelCall& {
      return call.add(array.memory != nullptr ? array.memory : spare).add(array.offset);
    };
    add(to_.keys);
    add(from_.values).add(cl_uint{from_.values.memory == nullptr});
    return add(to_.values);
  }

  const SortWork& work_;
  std::uint64_t span_ = 0;  // The keys of a block.
  cl_uint row_blocks_ = 0;
  std::uint64_t blocks_ = 0;
  std::uint64_t low_ = 0;
  unsigned pass_ = 0;
  unsigned passes_ = 0;
  bool reads_before_writing_ = false;  // All of a row, so that it can stay where it is.
  SortWork::Sorted end_;

 private:
  Partial launch(Part /*part*/) final {
    const SortWork::Arrays out = work_.completed(work_.out, *space_);
    const bool is_in_place =
        !reads_before_writing_ && (is_same_memory(out.keys.memory, from_.keys.memory) ||
                                   is_same_memory(out.values.memory, from_.values.memory));
    survey(is_in_place && !work_.only_groups);
    const SortWork::Arrays other = passes_ > 1 || is_in_place ? work_.completed({}, *space_) : out;
    for (pass_ = 0; pass_ < passes_; ++pass_) {
      to_ = (is_in_place ? pass_ : passes_ - pass_) % 2 == 1 ? out : other;
      move_keys();
      from_ = to_;
      if (work_.after_pass) work_.after_pass(pass_ + 1, passes_);
    }
    end_.arrays = to_;
    return {};
  }

  Workspace* space_ = nullptr;
  SortWork::Arrays from_;
  SortWork::Arrays to_;
};

CLFOLD_END
