// The program of a radix sort, and the launcher for its shape.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/jobs/sort/cpu.hpp"
#include "clfold/jobs/sort/gpu.hpp"
#include "clfold/jobs/sort/job.hpp"

CLFOLD_BEGIN_WARM

/// Has no map, and runs whole on one device.
class RadixSort final : public Computation {
 public:
  RadixSort(const SortWork& given, const Device& device)
      : RadixSort(given, device, most_items(given.launch, device)) {}

  [[nodiscard]] std::string kind() const override {
    return cat({"sort ", work.value_bytes, " ", tile_.value_bytes, " ", tile_.items, " ",
                tile_.bits, tile_.holds_row ? " row" : ""});
  }
  [[nodiscard]] bool writes_on_host() const override { return work.is_all_on_host(); }

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return sort_program(
        device, type,
        layout().gpu ? gpu_sort_text(work, tile_) : cpu_sort_text(work, tile_.dialect));
  }

  SortWork::Sorted sort(const Device& device, Workspace& space) const {
    if (!layout().gpu) return CpuSortLauncher(*this, work, device, layout()).sort(space);
    GpuSortLauncher launcher(*this, work, device, layout(), tile_);
    const std::size_t limit = launcher.group_limit();
    if (limit >= tile_.items) return launcher.sort(space);
    return RadixSort(work, device, limit).sort(device, space);
  }

  const SortWork& work;

 private:
  RadixSort(const SortWork& given, const Device& device, std::size_t items)
      : Computation(given.key, given.count, given.launch),
        work(given),
        tile_(given, device, items) {
    own_cost = 80;  // Of one pass.
  }

  static std::size_t most_items(const Launch& launch, const Device& device) {
    if (!has_gpu_shape(launch, device)) return 0;
    const DeviceInfo& info = device.info();
    const std::size_t most = std::min(info.max_group_size, info.max_group_extent[0]);
    if (launch.group_size == 0) return most;
    return std::min(most, std::max<std::size_t>(launch.group_size, SortTile::team));
  }

  /// The CPU's shape suits any device.
  [[nodiscard]] Layout layout() const { return {.dialect = tile_.dialect, .gpu = tile_.keys != 0}; }

  SortTile tile_;
};

CLFOLD_END
