// Every oddity of a driver that the library knows of.
//
// `Quirks` has those that it handles on that driver alone. These others shape what all devices get:
//
//   early_return          PoCL 7.1 puts barriers into a loop that all work-items reach, and then
//                         runs parts of a group of one twice. So every loop of a CPU kernel lies
//                         behind a branch that depends on the work-item.
//   branch_before_next_turn  In a loop that has barriers, PoCL may let all work-items follow the
//                         first one through a branch that comes after the last barrier.
//   masks_over_barrier    PoCL 3.1 spoils the masks of a filter's unrolled steps for a group's last
//                         work-items, so it gets those steps as a loop.
//   replicated_pair       PoCL writes a group of two out twice, and a scan's loops with barriers
//                         then never end.
//   group_on_one_stack    PoCL keeps a whole group's private arrays on one thread's stack.
//   inlined_by_ids        PoCL inlines every function that asks for a work-item's id.
//   slow_rint             PoCL's `rint` is slow, so the math functions round by adding.
//   crashing_assembly     Inline assembly crashes PoCL 5.
//   inverted_fold         The assembler of NVIDIA's driver 580 inverts two lanes of a mask that is
//                         folded by halves, so only a CPU gets such a fold.
//   empty_kernel          NVIDIA's driver 580 refuses a kernel with neither a parameter nor a body.
//   selects_for_stack     NVIDIA's compiler keeps a private array of fewer than 17 elements in
//                         registers, and indexes it with selects.
//   struct_in_memory      NVIDIA's compiler keeps a struct in memory throughout, if a function that
//                         is not inlined ever takes it by value.
//   pinned_in_place       NVIDIA's pinned memory keeps its address, so the host can use it between
//                         launches without mapping it.
//   groups_in_order       NVIDIA starts groups by their numbers, and never starves one.
//   never_warns           NVIDIA's compiler gives none, so `-Werror` refuses nothing.
//   opaque_conversion     NVIDIA's compiler optimises less around `convert_T` than around a cast.
//   scalar_beside_vector  Oclgrind's `min` is wrong for a scalar beside a vector.
//   unstamped_marker      Intel's CPU runtime gives a marker no profiling times.
//
// And these shape `Dialect::cpu`, which is PoCL's:
//
//   slow_any              `any` branches on each pair of lanes.
//   narrow_vload          `vloadN` and `vstoreN` move 8 bytes at a time.
//   narrow_vectoriser     A loop over lanes takes one register at a time, unless it is told
//                         the width.
#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/runtime/api.hpp"
#include "clfold/runtime/device_info.hpp"

CLFOLD_BEGIN_WARM

struct Quirks {
  Dialect dialect = Dialect::generic;
  /// It puts off allocating until the first use and aborts if that fails, unless the memory is
  /// asked of the host.
  bool allocates_late = false;
  /// It hangs or ends the process if a build runs out of memory, mappings or disk; see
  /// build_room.hpp.
  bool dies_without_room = false;
  /// Asking for a binary compiles every kernel once more, which its own cache makes needless.
  bool slow_binaries = false;
  /// It aborts if launches of one kernel overlap and differ in their grids; see launch_gate.hpp.
  bool confuses_variants = false;
  /// It is slow to tell an event's status while it works, and after a failure it completes nothing.
  bool slow_status = false;
  /// A command that fails makes every later wait fail. So a call needs no events, each of which
  /// costs half as much as a launch.
  bool waits_tell_failure = false;
  /// It starts a launch without a flush, which would cost a quarter as much again.
  bool launches_at_once = false;
  /// Its kernels are functions in shared libraries of this process, and work on the host's memory.
  /// Its own threads sleep between launches, so the team calls them; see direct_code.hpp.
  bool is_in_process = false;
  /// What the build log calls the source, where `#line` is ignored.
  const char* name_in_build_log = "<kernel>";
};

inline bool is_oclgrind(const DeviceInfo& info) { return contains(info.name, "Oclgrind"); }
/// Whether dividing doubles on the multipliers too would only slow it.
inline bool has_quick_divider(const DeviceInfo& info) { return info.vendor == "AuthenticAMD"; }
inline bool is_pocl(const DeviceInfo& info) {
  return info.platform == "Portable Computing Language";
}

inline long major_of(const std::string& version) {
  return std::strtol(version.c_str(), nullptr, 10);
}

inline Quirks quirks_of(cl_device_id id, const DeviceInfo& info) {
  const bool is_cpu = (info.type & CL_DEVICE_TYPE_CPU) != 0;
  const bool is_nvidia = info.platform == "NVIDIA CUDA";
  constexpr cl_device_info compute_capability_major = 0x4000;
  const bool has_ptx = is_nvidia && contains(info.extensions, "cl_nv_device_attribute_query") &&
                       device_query<cl_uint>(id, compute_capability_major) >= 8;
  return {.dialect = is_cpu && is_pocl(info) ? Dialect::cpu
                     : has_ptx               ? Dialect::ptx
                                             : Dialect::generic,
          .allocates_late = is_cpu && info.shares_host_memory,  // Seen on PoCL.
          .dies_without_room = is_pocl(info),
          .slow_binaries = is_cpu && is_pocl(info),
          .confuses_variants = is_cpu && is_pocl(info) && major_of(info.driver_version) < 6,
          .slow_status = is_nvidia,
          .waits_tell_failure = is_nvidia,
          .launches_at_once = is_nvidia,
          .is_in_process = is_cpu && is_pocl(info) && info.shares_host_memory,
          .name_in_build_log = is_oclgrind(info) ? "input.cl" : "<kernel>"};
}

/// A variable of the environment that adds options to every build. No query shows it, and PoCL goes
/// on using a value that it has once read.
struct BuildVariable {
  const char* platform;  // Part of its name.
  const char* name;
};

inline constexpr std::array<BuildVariable, 10> build_variables{{
    {"Portable Computing Language", "POCL_EXTRA_BUILD_FLAGS"},
    {"Oclgrind", "OCLGRIND_BUILD_OPTIONS"},
    {"AMD", "AMD_OCL_BUILD_OPTIONS"},
    {"AMD", "AMD_OCL_BUILD_OPTIONS_APPEND"},
    {"AMD", "AMD_OCL_LINK_OPTIONS_APPEND"},
    {"Clover", "CLOVER_EXTRA_BUILD_OPTIONS"},
    {"Clover", "CLOVER_EXTRA_COMPILE_OPTIONS"},
    {"Intel", "IGC_ExtraOCLOptions"},
    {"Intel", "InjectApiBuildOptions"},
    {"Intel", "InjectInternalBuildOptions"},
}};

/// For every driver, since PoCL prints "N warnings generated." for wide vectors.
inline constexpr const char* no_warnings = " -w";

/// Oclgrind cannot run some of what its own optimiser and inliner emit.
inline constexpr const char* no_optimiser = " -cl-opt-disable -D always_inline=unused";

CLFOLD_END
