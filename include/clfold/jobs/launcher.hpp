// What every kind of kernel needs to run on one device: its program, inputs and checks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/inputs/binding.hpp"
#include "clfold/jobs/build.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/jobs/fault_watch.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/scratch_user.hpp"
#include "clfold/runtime/pooled.hpp"

CLFOLD_BEGIN_WARM

/// The most that one launch leaves in scratch memory for the host to fetch.
inline constexpr std::uint64_t host_piece_bytes = 32U << 20U;

/// The most local memory that a GPU's group should take. More would leave too few groups at work.
inline constexpr std::uint64_t group_local_bytes = 48U << 10U;

/// A kind of kernel derives from `LauncherOf` its job, sets `most_elements_`, and writes `launch`.
class Launcher : public Runner, protected ScratchUser {
 public:
  [[nodiscard]] std::uint64_t capacity() const override {
    return std::min(most_elements_, input_capacity());
  }

  Partial run(Part part) final try {
    const DrainOnFailure drain(is_direct() || later_ != nullptr ? nullptr : device_.queue());
    for (KernelCall& call : kernels_->calls) call.forget_launches();
    scratch_.recover();
    faults_.forget();
    by_teams_ = {};
    if (must_check_order_) check_order(part);
    return computation_.map.sweep.results == 0 ? launch(part) : sweep(part);
  } catch (...) {
    scratch_.spoil();
    throw;
  }

 protected:
  Launcher(const Computation& job, const Device& device, const Layout& layout)
      : Launcher(job, device, layout, detail::is_direct(job, device)) {}

  /// Launches the kernels for `part`, and ends with `fetch`.
  virtual Partial launch(Part part) = 0;

  /// The most elements whose inputs, and whose saved values, fit one launch.
  [[nodiscard]] std::uint64_t input_capacity() const {
    if (saved_bytes() == 0) return inputs_.capacity();
    // What a sweep saves is read once for each result, so it should stay in the cache.
    constexpr std::uint64_t gpu_cache = 32U << 20U;
    constexpr std::uint64_t core_cache = 512U << 10U;
    const std::uint64_t cache = std::min(layout_.gpu ? gpu_cache : compute_units() * core_cache,
                                         device_.info().max_buffer_size / 2);
    return std::min(inputs_.capacity(), std::max(cache / saved_bytes(), row_size));
  }

  /// The program's kernel in `slot` 0, 1 or 2. On a GPU,
  /// the first two may join states in local memory.
  KernelCall& kernel(std::size_t slot, const char* name) {
    KernelCall& call = kernels_->calls[slot];
    if (!call) {
      call = KernelCall(device_, kernels_->program, name);
      if (slot < 2 && layout_.gpu && computation_.has_merge()) {
        call.leave_room_for(shared_bytes(1));
      }
    }
    call.plan = plan_;
    return call;
  }

  /// What the launcher of an earlier call of this program has left. It may change only the speed.
  template <class Kept>
  Kept& kept_with_program() {
    if (!kernels_->kept) kernels_->kept = std::make_shared<Kept>();
    return *static_cast<Kept*>(kernels_->kept.get());
  }

  /// Whether the last launch may have been cut short, and so have computed anything.
  [[nodiscard]] bool was_stopped() const {
    return layout_.stoppable && DriverWait::current->was_stopped();
  }

  /// Starts the kernel's arguments with the `$inputs` for `part`. Returns whether every array can
  /// be read in aligned vectors.
  bool bind(KernelCall& call, Part part) {
    const bool is_saved = part.first == by_teams_.first && part.count <= by_teams_.count;
    if (layout_.team.members != 0 && !is_saved) launch_teams(part);
    call.begin().add(part.first).add(part.end());
    if (layout_.stoppable) call.add(DriverWait::current->stop_flag());
    if (computation_.map.can_fault) faults_.bind(call, layout_.dialect, zeroings_);
    if (can_check_in_passing(computation_.map, layout_)) add_checked_sizes(call);
    bound_ = part;
    const bool is_sweep = computation_.map.sweep.results != 0;
    if (is_sweep || layout_.team.members != 0) call.add(saved_).add(saved_stride_);
    if (is_sweep) call.add(static_cast<cl_uint>(first_result_)).add(replicates());
    return inputs_.bind(call, part, layout_.width, scratch_);
  }

  /// Waits for the launches, checks them, and returns the first `bytes` of `memory`.
  Partial fetch(const Memory* memory, std::size_t bytes) {
    if (later_ != nullptr) {
      if (bytes != 0) Enqueuing::refuse();
      faults_.look_later(computation_, bound_, throw_fault);
      return {};
    }
    Partial result(bytes, '\0');
    // Where devices share a job, the next piece may go to another.
    if (DriverWait::current == nullptr && computation_.map.sweep.results == 0)
      inputs_.send_ahead(scratch_);
    FaultWords fault;
    wait_for_driver(Wait::launch, [&] {
      if (bytes != 0) {
        scratch_.pinned.read(device_, *memory, result);
      } else if (!is_direct() && !faults_.needs_read()) {
        finish(device_.queue());
      }
      fault = faults_.collect();
      for (; !zeroings_.empty(); zeroings_.pop_back())
        confirm(zeroings_.back(), "zeroing a buffer");
      for (KernelCall& call : kernels_->calls) call.confirm_launches();
    });
    if (!fault.is_raised()) faults_.note_clear();
    if (fault.is_raised() && !was_stopped())
      throw_fault(computation_, device_, false, suspects(bound_, fault), fault.layer());
    return result;
  }

  /// For launches that are enqueued. `use` gets those bytes once they have run without a fault.
  void fetch_later(const Memory* memory, std::size_t bytes, EnqueuedCall::Use use) {
    fetch(nullptr, 0);
    later_->fetch(*memory, bytes, std::move(use));
  }

  std::uint64_t most_elements_ = std::uint64_t{1} << 30U;
  bool starts_with_all_ = false;  // Its first launch computes all elements of a piece.
  std::size_t most_results_ = 1;  // That one `launch` can compute, as layers of its grid.
  std::size_t results_ = 1;       // That it must compute now.

 private:
  static constexpr std::size_t stage_slot = 3;  // For the kernel of a sweep or of teams.

  struct Kernels {
    Program program;
    std::array<KernelCall, stage_slot + 2> calls;
    std::shared_ptr<void> kept;
    bool fits_stack = false;  // Of the driver's threads.
  };

  Launcher(const Computation& job, Device device, const Layout& layout, bool wants_direct)
      : ScratchUser(job, std::move(device), layout),
        kernels_(memo(), program_key(wants_direct)),
        inputs_(job.map, device_, built(wants_direct)) {
    if (is_direct()) {
      plan_ = team_plan(job, device_, Effort(job).compiled() * static_cast<double>(job.count));
      plan_.stack_bytes = kernel_stack_bytes(job.map, layout_);
    } else if (quirks_of(device_).is_in_process) {
      require_driver_stack();
    }
  }

  /// Sees to the program, and returns whether it is direct.
  bool built(bool wants_direct) {
    require_own_buffers(computation_.map, device_);
    if (later_ != nullptr) prepare_to_enqueue();
    if (!kernels_->program) {
      refuse_long_wait();
      kernels_->program = build_program(computation_, device_, wants_direct);
    }
    return is_direct_ = kernels_->program->code != nullptr;
  }

  /// Only a thread may do a direct call, or send an array piece by piece.
  void prepare_to_enqueue() const {
    if (kernels_->program && kernels_->program->code != nullptr) Enqueuing::refuse();
    for (const Array& array : computation_.map.arrays) {
      if (array.host != nullptr && !(array.is_table && array.owner)) Enqueuing::refuse();
      later_->keep(array.owner);
    }
  }

  void require_driver_stack() {
    const Graph& map = computation_.map;
    std::size_t needed = private_array_bytes(map);
    if (needed == 0 || kernels_->fits_stack || 2 * needed <= default_stack_bytes()) return;
    if (map.has_derivatives()) needed = derived_array_bytes(map);
    kernels_->fits_stack = 2 * needed <= default_stack_bytes();
    if (kernels_->fits_stack) return;
    fail<DeviceError>({"the map needs a stack of ", 2 * needed >> 10U,
                       " KiB, and the threads of \"", device_.name(), "\" have ",
                       default_stack_bytes() >> 10U, "; see ulimit -s"});
  }

  [[nodiscard]] cl_uint replicates() const {
    return static_cast<cl_uint>(computation_.map.sweep.replicates);
  }
  [[nodiscard]] std::size_t saved_bytes() const {
    return layout_.team.members != 0 ? output_bytes(computation_.map)
                                     : computation_.map.sweep.bytes * replicates();
  }

  void reserve_saved(Part part) {
    saved_stride_ = divide_up(part.count, 128) * 128;  // Keeps the widest vectors aligned.
    saved_ =
        scratch(Scratch::job_slots - 1, std::max<std::uint64_t>(saved_stride_ * saved_bytes(), 1));
  }

  // NOLINTNEXTLINE(misc-no-recursion): the part is saved by then.
  void launch_teams(Part part) {
    reserve_saved(part);
    by_teams_ = part;
    KernelCall& call = kernel(stage_slot, "by_teams");
    const std::uint64_t members = layout_.gpu ? layout_.team.members : 1;  // Work-items.
    // Groups of one warp could fill only half of an NVIDIA compute unit.
    const bool pairs = members == row_size && layout_.dialect == Dialect::ptx;
    const std::size_t group =
        members > 1 ? members * (pairs ? 2 : 1) : group_size(call, layout_.gpu ? row_size : 1);
    bind(call, part);
    call.launch(divide_up(divide_up(part.count, layout_.team.width) * members, group), group);
  }

  void add_checked_sizes(KernelCall& call) {
    const bool checks = std::exchange(must_check_order_, false);
    for (const Array& array : computation_.map.arrays) {
      if (array.require_ascending != nullptr)
        call.add(static_cast<cl_uint>(checks ? array.size : 0));
    }
  }

  /// Launches the check, or leaves it to the first kernel if that has far more to do.
  void check_order(Part part) {
    std::uint64_t longest = 1;
    for (const Array& array : computation_.map.arrays)
      longest = std::max(longest, array.require_ascending != nullptr ? array.size : 0);
    if (starts_with_all_ && can_check_in_passing(computation_.map, layout_) &&
        longest <= 4 * part.count)
      return;
    must_check_order_ = false;
    KernelCall& call = kernel(stage_slot + 1, "check_order");
    const cl_uint each = layout_.gpu ? 1 : 8192;
    faults_.bind(call.begin(), layout_.dialect, zeroings_);
    call.add(each);
    for (const Array& array : computation_.map.arrays) {
      if (array.require_ascending != nullptr)
        call.add(array.memory).add(array.offset).add(array.size);
    }
    const std::size_t group = layout_.gpu ? std::min<std::size_t>(call.group_limit(), 256) : 1;
    call.launch(divide_up(longest, each * group), group);
  }

  Partial sweep(Part part) {
    reserve_saved(part);
    first_result_ = 0;
    if (computation_.map.sweep.bytes != 0) {
      KernelCall& call = kernel(stage_slot, "simulate");
      const std::uint64_t total = divide_up(part.count, row_size);
      const std::uint64_t items_per_unit =
          layout_.gpu ? 256 : items_per_core(8);  // That keep it busy.
      const std::uint64_t even = total * replicates() / (compute_units() * items_per_unit);
      const auto rows = static_cast<cl_uint>(std::max<std::uint64_t>(
          layout_.gpu ? std::min<std::uint64_t>(even, layout_.stage_batch) : even, 1));
      const std::size_t group = group_size(call, 256);
      bind(call, part);
      const std::uint64_t items = divide_up(total, rows) * layout_.items_per_row();
      call.add(rows).launch(divide_up(items, group), group, replicates());
    }
    Partial all;
    for (; first_result_ < computation_.results(); first_result_ += results_) {
      results_ = std::min<std::size_t>(most_results_, computation_.results() - first_result_);
      all += launch(part);
      if (was_stopped()) break;
    }
    return all;
  }

  [[nodiscard]] std::string program_key(bool wants_direct) const {
    std::string key = computation_.kind();
    key.reserve(256 +
                sizeof(Node) * (computation_.map.nodes.size() + computation_.merge.nodes.size()));
    key += wants_direct ? '\1' : '\0';
    computation_.merge.append_key(key);
    Graph::append_counted(key, &layout_, sizeof layout_);
    key += static_cast<char>(computation_.type);
    computation_.map.append_key(key);
    return key;
  }

  Pooled<Kernels> kernels_;
  FaultWatch faults_{device_, scratch_};
  InputBinding inputs_;
  bool must_check_order_ = computation_.map.searches_buffer();
  Part bound_;
  Part by_teams_;  // What they have saved.
  const Memory* saved_ = nullptr;
  std::uint64_t saved_stride_ = 0;
  std::uint64_t first_result_ = 0;
};

/// `Kind` is the job's class. Launchers that have headers of their own take its base class from
/// spec.hpp instead, since the job's header includes them.
template <class Kind>
class LauncherOf : public Launcher {
 protected:
  LauncherOf(const Kind& job, const Device& device, const Layout& layout)
      : Launcher(job, device, layout) {}

  [[nodiscard]] const Kind& job() const { return static_cast<const Kind&>(computation_); }
};

/// The launcher for the layout's shape.
template <class OnCpu, class OnGpu, class Kind>
Owned<Runner> launcher_for(const Kind& job, const Device& device, const Layout& layout) {
  Runner* launcher = layout.gpu ? static_cast<Runner*>(new OnGpu(job, device, layout))
                                : new OnCpu(job, device, layout);
  return Owned<Runner>(launcher);
}

/// Launches at least `items` work-items in groups of up to `most`, whatever the user asks for.
inline void launch_items(KernelCall& call, std::uint64_t items, std::size_t most) {
  constexpr std::uint64_t least_share = 512;  // Of such light items.
  call.plan.members = static_cast<unsigned>(
      std::min<std::uint64_t>(call.plan.members, divide_up(items, least_share)));
  const std::size_t group = std::bit_floor(std::min(call.group_limit(), most));
  call.launch(divide_up(items, group), group);
}

CLFOLD_END

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fault_report.hpp"
#endif
