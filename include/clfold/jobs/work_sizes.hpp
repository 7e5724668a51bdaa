// Divides the work of a launch among groups, work-items and the team's threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "clfold/jobs/choose_team.hpp"
#include "clfold/runtime/kernel_call.hpp"

CLFOLD_BEGIN_WARM

/// A base of `Launcher`.
class WorkSizes {
 protected:
  WorkSizes(const Computation& job, Device device, const Layout& layout)
      : computation_(job), device_(std::move(device)), layout_(layout) {
    plan_.members = device_.info().compute_units;
  }

  [[nodiscard]] bool is_direct() const { return is_direct_; }

  /// Those that the job is worth.
  [[nodiscard]] std::uint64_t compute_units() const { return plan_.members; }

  /// For a kernel in which each member of the team has so many `seconds` of work of its own, as in
  /// clearing and adding a table.
  void allow_for_each_member(double seconds) {
    const double worthwhile = std::max(plan_.seconds / (2 * seconds), 1.0);
    if (is_direct() && !plan_.is_uneven)
      plan_.members = static_cast<unsigned>(std::min<double>(plan_.members, worthwhile));
  }

  /// The work-items for each core of a CPU: up to `most`, which even out the load of long work.
  [[nodiscard]] std::uint64_t items_per_core(std::uint64_t most) const {
    if (!is_direct() || plan_.is_uneven) return most;
    if (plan_.members == 1 || plan_.is_brief()) return 1;
    constexpr double least_item = 10e-6;  // Seconds.
    return static_cast<std::uint64_t>(
        std::min(plan_.seconds / (plan_.members * least_item), static_cast<double>(most)));
  }

  /// The rows for each work-item of a direct call on `count` elements that may stay in the cores'
  /// caches, or else 0. It is a power of two, as a fold needs, and no kind of kernel has a say in
  /// it. So a core reads what it has itself written in the call before.
  [[nodiscard]] std::uint64_t cached_rows(std::uint64_t count) const {
    if (!is_direct() || !plan_.is_cached() || computation_.launch.work_items != 0) return 0;
    constexpr std::uint64_t item_cost = 3;  // In the time of a row.
    const std::uint64_t total = divide_up(count, row_size);
    const auto time = [&](std::uint64_t rows) {
      const std::uint64_t items = divide_up(total, rows);
      return std::min(divide_up(items, plan_.members) * rows, total) + items * item_cost;
    };
    std::uint64_t best = std::bit_ceil(divide_up(total, plan_.members));
    for (std::uint64_t rows = best / 2;
         plan_.members > 1 && rows != 0 && total / rows < 16 * plan_.members; rows /= 2)
      best = time(rows) < time(best) ? rows : best;
    return best;
  }

  /// The group size that the user asks for, or else 1 on a CPU and `most` on a GPU.
  [[nodiscard]] std::size_t group_size(const KernelCall& call, std::size_t most) const {
    const std::size_t asked = computation_.launch.group_size;
    const std::size_t wanted = asked != 0    ? asked
                               : layout_.gpu ? spread_group(computation_, device_, most)
                                             : 1;
    // See `group_on_one_stack` in runtime/quirks.hpp.
    if (device_.is_cpu() &&
        (computation_.map.private_bytes != 0 || layout_.batch * layout_.stage_batch > 1))
      most = layout_.gpu ? 8 : 1;
    return std::bit_floor(std::min({wanted, most, call.group_limit()}));
  }

  /// The work-items that the user asks for, or else `usual`.
  [[nodiscard]] std::uint64_t work_items(std::uint64_t usual) const {
    return computation_.launch.work_items != 0 ? computation_.launch.work_items : usual;
  }

  /// Enough work-items to even out the load of a CPU's cores, unless the user asks for others.
  [[nodiscard]] std::uint64_t cpu_items(std::uint64_t most_per_core = 32) const {
    return work_items(items_per_core(most_per_core) * compute_units());
  }

  /// What each work-item takes of `count` independent tasks. On a GPU that is one, as a rule.
  [[nodiscard]] std::uint64_t tasks_per_item(std::uint64_t count,
                                             unsigned most_per_core = 32) const {
    return divide_up(count, layout_.gpu ? work_items(count) : cpu_items(most_per_core));
  }

  /// The local memory for each work-item in a group to join a State. Only lines need all its units
  /// at once.
  [[nodiscard]] std::size_t shared_bytes(std::size_t group) const {
    const std::size_t state = local_state_bytes(computation_.map, layout_.width);
    return group * (layout_.lines ? state : state / layout_.units);
  }

  const Computation& computation_;
  const Device device_;
  const Layout layout_;
  TeamPlan plan_;
  bool is_direct_ = false;
};

CLFOLD_END
