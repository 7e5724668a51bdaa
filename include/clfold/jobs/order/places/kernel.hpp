// The program that finds some places of each line's sorted order, and its launches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/order/launcher.hpp"
#include "clfold/jobs/order/places/job.hpp"
#include "clfold/jobs/order/places/text.hpp"
#include "clfold/jobs/order/quickselect.hpp"
#include "clfold/jobs/sort/network_text.hpp"
#include "clfold/runtime/workspace.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION ProgramText PlacesJob::text(const Device& device) const {
  ProgramWriter program(map, type, order_layout(*this, device));
  write_ranks(program);
  if (program.layout().gpu) {
    program.add_text(sum_before_text(program.layout().dialect, "uint"));
    program.add_text(group_sort_text({size_of(rank()), false}));
  } else {
    write_quickselect(program);
  }
  program.add(places_text);
  program.add(program.layout().gpu ? gpu_places_kernels : cpu_places_kernels,
              {{"lines", places_parameters}});
  return text_for(device, program);
}

class PlacesLauncher final : public OrderLauncher<PlacesJob> {
 public:
  PlacesLauncher(const PlacesJob& job, const Device& device) : OrderLauncher(job, device) {
    constexpr std::uint64_t most_stored = 1U << 26U;  // Enough lines of 10^5 ranks to fill a GPU.
    const std::uint64_t stored =
        std::min(most_stored, device.info().max_buffer_size / (2 * rank_bytes_));
    const std::uint64_t lines = std::max<std::uint64_t>(host_piece_bytes / job.record_bytes(), 1);
    most_elements_ =
        std::min(layout_.gpu ? stored : most_elements_, lines * (job.count / job.lines.count));
  }

 private:
  Partial launch(Part part) override {
    lines_ = job().lines_in(part);
    if (lines_.count == 0) return {};
    elements_ = job().elements_of(lines_);
    send_table();
    const std::size_t bytes = lines_.count * job().record_bytes();
    records_ = result(1, bytes);
    Workspace space(device_);
    stored_ = table_;  // It stands in until ranks are stored.
    if (layout_.gpu) {
      find_in_groups(space);
    } else {
      find_on_cores(space);
    }
    return fetch(records_, bytes);
  }

  /// See `places_parameters`.
  void send_table() {
    const Partition& partition = job().partition;
    if (table_ != nullptr && !partition.has_offsets()) return;
    std::vector<std::uint32_t> words;
    for (std::uint64_t line = lines_.first; partition.has_offsets() && line <= lines_.end(); ++line)
      words.push_back(static_cast<std::uint32_t>(partition.start(line) - elements_.first));
    std::vector<std::uint64_t> places;
    longest_ = 0;
    for (std::uint64_t i = 0; i < (partition.has_offsets() ? lines_.count : 1); ++i) {
      const std::uint64_t length = partition.length(lines_.first + i);
      longest_ = std::max(longest_, length);
      job().places(length, places);
      for (const std::uint64_t place : places) words.push_back(static_cast<std::uint32_t>(place));
    }
    table_ = scratch(0, words.size() * sizeof words[0]);
    write(device_, *table_, 0, words.size() * sizeof words[0], words.data());
  }

  /// Each work-item takes so many elements.
  void store_ranks(Workspace& space, std::uint64_t each) {
    stored_ = space.take((elements_.count + row_size) * rank_bytes_);
    KernelCall& call = kernel(0, "store_ranks");
    const std::size_t group = group_size(call, 256);
    bind(call, elements_);
    call.add(stored_).add(each).launch(divide_up(elements_.count, each * group), group);
  }

  KernelCall& add_lines(KernelCall& call) const {
    const Partition& partition = job().partition;
    call.add(stored_).add(static_cast<cl_uint>(lines_.count));
    call.add(static_cast<cl_uint>(partition.has_offsets() ? 0 : partition.longest));
    return call.add(static_cast<cl_uint>(job().wanted)).add(table_).add(records_);
  }

  void find_in_groups(Workspace& space) {
    store_ranks(space, 4);
    KernelCall& call = kernel(1, "find_places");
    // A few long lines keep a GPU busy only if their groups are large.
    const bool are_few_and_long = lines_.count < 4 * compute_units() && longest_ > 1U << 15U;
    const bool are_many_and_short = lines_.count >= 32 * compute_units() && longest_ <= 256;
    const std::size_t group = barrier_group(call, are_few_and_long     ? 1024
                                                  : are_many_and_short ? 32
                                                                       : 256);
    add_lines(call.begin()).add_local(4 * (group + group / 16 + 1)).launch(lines_.count, group);
  }

  void find_on_cores(Workspace& space) {
    constexpr std::uint64_t least_claim = 4096;  // Elements, which are worth an atomic.
    const std::uint64_t cores = compute_units();
    const bool is_stored = cores > 1 && lines_.count < 2 * cores;
    if (is_stored)
      store_ranks(space, divide_up(elements_.count, cpu_items(8) * row_size) * row_size);
    const std::uint64_t items = std::min(cores, lines_.count);
    const std::uint64_t each = std::min(divide_up(least_claim * lines_.count, elements_.count),
                                        divide_up(lines_.count, 4 * items));
    const std::uint64_t room = (divide_up(longest_, row_size) + 1) * row_size;
    const Memory* taken = zeroed(2, sizeof(cl_uint));
    KernelCall& call = kernel(1, "find_places");
    bind(call, elements_);
    add_lines(call).add(cl_uint{is_stored}).add(static_cast<cl_uint>(each)).add(taken);
    call.add(space.take(items * room * rank_bytes_ * (is_stored ? 1 : 2))).add(room);
    call.launch(items, 1);
  }

  const Memory* stored_ = nullptr;
  const Memory* table_ = nullptr;
  const Memory* records_ = nullptr;
  // Of the piece.
  Part lines_;
  Part elements_;
  std::uint64_t longest_ = 0;
};

CLFOLD_FUNCTION Owned<Runner> PlacesJob::prepare(const Device& device) const {
  return Owned<Runner>(new PlacesLauncher(*this, device));
}

CLFOLD_END
