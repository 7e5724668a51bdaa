// Divides one launch of a tally among work-items, and sizes their caches.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/tally/cells.hpp"

namespace clfold::detail {

/// The kernel's arguments of these names, and its grid.
struct TallyPlan {
  std::uint32_t slots = 1;
  std::uint32_t copies = 1;
  bool tagged = false;
  std::int32_t first_cached = 0;
  std::int32_t cached = 0;
  std::uint64_t span = 0;
  std::uint64_t taken = 0;
  std::size_t cache_bytes = 0;  // A group's on a GPU, and all work-items' on a CPU.
  std::size_t groups = 1;
  std::size_t group_size = 1;
};

class TallyPlanner {
 public:
  /// The values that a survey looks at, at most.
  static constexpr std::uint32_t sample_room = 1024;

  TallyPlanner(const Job& job, const TallyShape& shape, const Device& device, const Layout& layout,
               std::size_t group_size, std::uint64_t local_room)
      : job_(job),
        shape_(shape),
        layout_(layout),
        units_(device.info().compute_units),
        group_size_(layout.gpu ? group_size : 1),
        // More would leave too few groups at work.
        room_(layout.gpu ? std::min<std::uint64_t>(local_room, 48U << 10U)
                         : std::min<std::uint64_t>(device.info().max_buffer_size / (2 * items()),
                                                   16U << 20U)) {}

  /// Unless the launch is `by_itself`, the caches are planned as for the job's other launches.
  [[nodiscard]] TallyPlan plan(const Window& window, std::uint64_t count, bool by_itself) const {
    TallyPlan plan = grid(count);
    const std::uint64_t keys = shape_.pitch();
    const auto depth = static_cast<std::uint64_t>(shape_.depth());
    // A slot for each key must be worth clearing and emptying.
    const double adds = static_cast<double>(by_itself ? count : job_.count) * job_.map.cost / 16;
    plan.tagged = 8 * depth * keys > room_ ||
                  (!layout_.gpu && keys > 4096 && static_cast<double>(keys * items()) > adds);
    const std::uint64_t slot_bytes = 8 * depth + (layout_.gpu ? 4 : 8);
    std::uint64_t slots =
        plan.tagged
            ? std::bit_floor(std::min<std::uint64_t>(room_ / slot_bytes, layout_.gpu ? 2048 : 8192))
            : keys;
    // Unusual values are cached too where that is cheap.
    const std::uint64_t cheap =
        std::min<std::uint64_t>(room_, layout_.gpu ? 24U << 10U : 512U << 10U);
    plan.cached = static_cast<int>(std::min(std::max(plan.tagged ? 0 : cheap / (8 * slots), depth),
                                            static_cast<std::uint64_t>(window.planes)));
    plan.first_cached = std::max(
        std::min(window.main - std::max(plan.cached - 2, 0) - 1, window.planes - plan.cached), 0);
    if (plan.cached == shape_.depth()) plan.first_cached = window.main + 1 - plan.cached;
    const auto words = static_cast<std::uint64_t>(plan.cached);
    if (layout_.gpu && !plan.tagged) {
      plan.copies = static_cast<std::uint32_t>(std::bit_floor(
          std::max<std::uint64_t>(std::min<std::uint64_t>(cheap / (8 * words * slots), 16), 1)));
      slots *= plan.copies;
    }
    plan.slots = static_cast<std::uint32_t>(slots);
    const std::uint64_t tags = plan.tagged ? slots : 0;
    plan.cache_bytes =
        layout_.gpu ? 8 * words * slots + 4 * tags : 8 * (words * slots + tags + 16) * items();
    return plan;
  }

  /// For a few tiles from all over the elements, with only the idle key.
  [[nodiscard]] TallyPlan sample(const Window& window, std::uint64_t count) const {
    const std::uint64_t runs = std::min<std::uint64_t>(divide_up(count, 1024), 16);
    TallyPlan plan{.cached = window.planes,
                   .span = divide_up(count, runs * row_size) * row_size,
                   .taken = row_size,
                   .cache_bytes = 256 * (layout_.gpu ? 1 : runs),
                   .group_size = layout_.gpu ? std::min(group_size_, layout_.parts()) : 1};
    plan.groups = layout_.gpu ? teams_to_groups(divide_up(count, plan.span), plan.group_size)
                              : std::min(items(), runs);
    return plan;
  }

 private:
  [[nodiscard]] std::uint64_t items() const {
    return job_.launch.work_items != 0 ? std::min<std::size_t>(job_.launch.work_items, 4 * units_)
                                       : units_;
  }

  [[nodiscard]] std::uint64_t team(std::size_t group_size) const {
    return layout_.batch > 1 ? layout_.parts() : group_size;
  }

  [[nodiscard]] std::size_t teams_to_groups(std::uint64_t teams, std::size_t group_size) const {
    return divide_up(teams * team(group_size), group_size);
  }

  [[nodiscard]] TallyPlan grid(std::uint64_t count) const {
    TallyPlan plan{.groups = items(), .group_size = group_size_};
    if (!layout_.gpu) {
      plan.span = plan.taken = divide_up(count, 64 * items() * row_size) * row_size;
      return plan;
    }
    const std::uint64_t all = job_.launch.work_items != 0 ? job_.launch.work_items : 4096 * units_;
    const std::uint64_t grain = std::max(team(group_size_) * layout_.width, row_size);
    const std::uint64_t teams = std::max<std::uint64_t>(all / team(group_size_), 1);
    plan.span = plan.taken = divide_up(count, teams * grain) * grain;
    plan.groups = teams_to_groups(divide_up(count, plan.span), group_size_);
    return plan;
  }

  const Job& job_;
  const TallyShape& shape_;
  Layout layout_;
  std::uint64_t units_;
  std::size_t group_size_;
  std::uint64_t room_;  // For one cache.
};

}  // namespace clfold::detail
