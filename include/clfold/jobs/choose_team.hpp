// Chooses who computes the elements of a job that has too few to fill its device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/computation.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/driver_wait.hpp"

CLFOLD_BEGIN_WARM

inline bool has_gpu_shape(const Launch& launch, const Device& device) {
  return launch.shape == Shape::automatic ? !device.is_cpu() : launch.shape == Shape::gpu;
}

/// Without a loop, the pacer alone keeps launches short.
inline bool is_stoppable(const Computation& job) {
  return (job.map.has_loop || job.map.sweep.has_loop) && DriverWait::current != nullptr;
}

/// Whether the work-items of a GPU's shape may wait for each other inside a map. One that saw the
/// stop flag first would leave the others at a barrier. For PoCL, see `branch_before_next_turn` in
/// runtime/quirks.hpp.
inline bool may_wait_in_map(const Computation& job, const Device& device) {
  const Dialect dialect = quirks_of(device).dialect;
  return dialect == Dialect::ptx || (dialect == Dialect::generic && !is_stoppable(job) &&
                                     device.info().max_group_size >= row_size);
}

/// Whether a kernel that knows only an element's position could compute it.
inline bool stands_alone(const Graph& map) {
  for (const Node& node : map.nodes) {
    if (node.code == Code::tally || node.code == Code::adjoints ||
        (node.code == Code::input && node.data >= line_start_input))
      return false;
  }
  return map.sweep.results == 0;
}

/// How much longer a team takes for the same operations: as a rule, on a GPU where one work-item
/// would read a table 32 elements apart, and on a CPU that must gather look-ups with strides.
inline constexpr double usual_handicap = 1.3;
inline constexpr double handicap_with_tables = 0.7;
inline constexpr double handicap_with_gathers = 3.5;

/// Whether teams of 32 end sooner, on `lanes` that all work at once. The same operations take them
/// `handicap` times as long.
inline bool teams_are_quicker(const Computation& job, double lanes, double handicap) {
  const Graph& map = job.map;
  const auto turns = [&](double each) {
    return std::max(static_cast<double>(job.count * job.weight) * each / lanes, 1.0);
  };
  return map.team_saving > 0 &&
         handicap * (map.cost - map.team_saving) * turns(row_size) < map.cost * turns(1) &&
         stands_alone(map);
}

/// As in `x[10 * j + d]`.
inline bool has_strided_terms(const Graph& map) {
  const auto is_term_number = [&](NodeId id) {
    return map[id].code == Code::convert && map[map[id].a].code == Code::read &&
           is_over(map[map[map[id].a].a]);
  };
  for (const Node& node : map.nodes) {
    if (node.code == Code::multiply && !is_real(node.type) &&
        (is_term_number(node.a) || is_term_number(node.b)))
      return true;
  }
  return false;
}

/// Whether all elements take the same terms at the same time, and those look up the same places.
inline bool walks_tables_together(const Graph& map) {
  std::vector<bool> is_common(map.nodes.size());
  bool found = false;
  for (NodeId id = 0; index_of(id) < map.nodes.size(); ++id) {
    const Node& node = map[id];
    bool follows = node.a != no_node && row_of(node.code).role == Role::pure &&
                   node.code != Code::load && node.code != Code::call;
    for (const NodeId operand : {node.a, node.b, node.c})
      follows = follows && (operand == no_node || is_common[index_of(operand)]);
    for (NodeId open = id; is_over(node) && open != no_node; open = map[open].scope) {
      if (map[open].varying) return false;
    }
    is_common[index_of(id)] =
        !node.varying || follows || (node.code == Code::read && is_over(map[node.a]));
    found = found || (node.code == Code::gather && node.varying && follows);
  }
  return found;
}

/// The elements that a GPU's team takes at once, if it can spare so many `times` its work-items.
inline unsigned team_width(const Graph& map, double times) {
  constexpr double nearly = 0.9;  // A GPU that is so full is as quick.
  if (times < nearly * 2 || map.foreign || !walks_tables_together(map)) return 1;
  bool is_derived = false;  // A loop there may need a tape.
  for (const Node& node : map.nodes) {
    is_derived = node.code == Code::seed || (is_derived && node.code != Code::slope);
    const bool loops = opens_region(node.code) && node.code != Code::begin_if && !is_over(node);
    if (node.code == Code::cells || (is_derived && loops)) return 1;
  }
  // Of all elements, since their states take registers too.
  constexpr std::size_t most_stack_bytes = 8192;
  unsigned width = times < nearly * 4 ? 2 : 4;
  while (width > 1 && width * map.private_bytes > most_stack_bytes) width /= 2;
  return width;
}

/// Whether all elements have equally many terms, and some `over` has at least `least`.
inline bool has_even_terms(const Graph& map, double least) {
  bool found = false;
  for (const Node& node : map.nodes) {
    if (!is_over(node)) continue;
    if (node.varying) return false;
    NodeId count = node.a;
    while (map[count].code == Code::convert) count = map[count].a;
    const Node& given = map[count];
    const std::uint64_t terms = given.code == Code::parameter ? map.parameters[given.data].bits
                                : given.code == Code::literal ? given.data
                                                              : 0;
    found = found || static_cast<double>(terms) >= least;
  }
  return found;
}

/// The work-items that keep one compute unit of a GPU busy.
inline constexpr double busy_items = 512;

/// A group of up to `most`, but small enough that costly elements reach every compute unit.
inline std::size_t spread_group(const Computation& job, const Device& device, std::size_t most) {
  constexpr double costly = 2000;  // Operations.
  if (job.map.cost + job.map.sweep.cost < costly) return most;
  const std::uint64_t share = job.count * job.weight / device.info().compute_units / 2;
  return std::min<std::uint64_t>(most, std::max(share, row_size));
}

inline TeamShape gpu_team(const Computation& job, const Device& device) {
  const Graph& map = job.map;
  const double full = device.info().compute_units * busy_items;
  const auto elements = static_cast<double>(job.count * job.weight);
  if (teams_are_quicker(job, full, map.arrays.empty() ? usual_handicap : handicap_with_tables) &&
      may_wait_in_map(job, device)) {
    // No kernel's registers can lower so high a limit below a group's size.
    const bool fits_group = device.info().max_group_size >= 4 * group_members;
    // A group's barriers need many terms, and the more so the fuller teams would keep the GPU.
    const double least_terms = 500 + 4 * elements;
    if (2 * elements * row_size < full && fits_group && has_even_terms(map, least_terms))
      return {group_members};
    return {row_size, team_width(map, 2 * elements * row_size / full)};
  }
  constexpr double worth_a_launch = 50'000;  // Operations, one after the other.
  const bool is_slow = map.cost * job.elements_in_turn >= worth_a_launch;
  const bool is_alone = is_slow && elements < full * job.elements_in_turn && !map.foreign &&
                        job.launch.unroll == 0 && stands_alone(map);
  return {is_alone ? 1U : 0U};
}

/// A width that the user names is one of elements, and so leaves them to the job's own kernel.
inline TeamShape choose_team(const Computation& job, const Device& device) {
  // A launch on columns takes whole lines, however many elements those are.
  constexpr std::uint64_t most_saved_bytes = 256U << 20U;
  const Graph& map = job.map;
  if (job.launch.width != auto_width ||
      (job.weight > 1 && job.count * job.weight > most_saved_bytes / (output_bytes(map) + 1)))
    return {};
  if (has_gpu_shape(job.launch, device)) return gpu_team(job, device);
  if (map.team_saving <= 0) return {};
  const double handicap =
      !map.arrays.empty() && has_strided_terms(map) ? handicap_with_gathers : usual_handicap;
  return {teams_are_quicker(job, device.info().compute_units * 32., handicap) ? 32U : 0U};
}

CLFOLD_END
