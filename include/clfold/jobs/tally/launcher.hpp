// The launches that both shapes of a tally share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "clfold/codegen/tile_last.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/jobs/tally/device_cells.hpp"
#include "clfold/jobs/tally/unchecked.hpp"
#include "clfold/jobs/tally/window_chooser.hpp"

CLFOLD_BEGIN_WARM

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

  /// Chooses the planes to cache, for `slots`. Unusual values are cached too within `spare_bytes`.
  void cache_planes(const Window& window, int depth, std::uint64_t spare_bytes) {
    const auto fitting = static_cast<int>(tagged ? 0 : spare_bytes / (std::uint64_t{8} * slots));
    cached = std::min(std::max(fitting, depth), window.planes);
    first_cached = window.main + 1 - cached;  // The main plane is the last, if enough lie below it.
    if (cached != depth) first_cached = std::max(first_cached, 0);
  }
};

/// A short launch samples the values, unless the `RecentWindow` will do, and the real one adds
/// them. If that spills more than its list holds, it is made again with a wider window and a longer
/// list.
class TallyLauncher : public DeviceCells {
 public:
  TallyLauncher(const TallySpec& job, const Device& device, const Layout& layout)
      : DeviceCells(job, device, layout) {
    most_elements_ = std::uint64_t{1} << 32U;
  }

 protected:
  /// Where a launch stands among those that add to the same cells.
  struct Turn {
    bool aligned;
    bool opens;
    bool closes;
    const Memory* out = nullptr;  // Where a GPU's last group is to put the results, if it is.
    bool is_unchecked = false;    // See unchecked.hpp.
  };

  static constexpr std::size_t sample_cache_bytes = 256;  // For the idle key alone.

  [[nodiscard]] virtual TallyPlan plan_for(const Window& window, std::uint64_t count) const = 0;
  /// Completes the plan of a launch that samples `runs` rows.
  virtual void plan_sample(TallyPlan& plan, std::uint64_t count, std::uint64_t runs) const = 0;
  /// Adds the kernel's arguments from `cache` on, and launches it.
  virtual void launch_with_cache(const TallyPlan& plan, Turn turn) = 0;

  KernelCall& call_ = kernel(0, "tally");

 private:
  static constexpr std::uint32_t sample_room = 1024;  // The values that a sample has at most.
  static constexpr std::size_t sample_start = 64;     // After the header and the idle key's cells.
  static constexpr std::uint64_t rare_unusual = 256;  // One add in so many may take the slow way.

  Partial launch(Part part) final {
    const std::uint64_t step = job().batches.step();
    const bool is_last =
        !job().writes_buffers || part.end() == job().count || (step != 0 && part.end() % step == 0);
    if (!is_open_) first_ = part.first;
    longest_ = std::max(longest_, part.count);
    for (std::uint64_t at = part.first; at < part.end();) {
      const Part piece{at, std::min(std::bit_ceil(longest_), part.end() - at)};
      const bool fits = add(piece, is_last && piece.end() == part.end());
      if (was_stopped()) {
        is_open_ = false;
        return {};
      }
      if (is_finished_) return {};
      at = fits ? piece.end() : first_;
    }
    if (!is_last) return {};
    is_open_ = false;
    // The host may have done the first elements.
    if (job().writes_buffers && step == 0 && spilled_.empty() && first_ == 0)
      return finish_on_device();
    return cells_on_host(step == 0 ? 0 : first_ / step);
  }

  /// Returns false if all since `first_` must be added again.
  bool add(Part piece, bool closes) {
    const bool aligned = bind(call_, piece);
    const cl_uint inputs = call_.arguments();
    const bool opens = !std::exchange(is_open_, true);
    if (opens) {
      choose_window(piece, aligned);
      open(piece);
    }
    const Memory* out = finishes_at_once(piece) ? zeroed_result(5, out_bytes()) : nullptr;
    const bool is_unchecked = has_unchecked_plane_ && suits_unchecked_adds(job(), piece.count);
    call_.begin(inputs);
    enqueue(window_, shape_.size(), plan_for(window_, piece.count),
            {aligned, opens, closes, out, is_unchecked});
    if (closes && job().is_alone && job().output != nullptr && !is_direct()) {
      // The host clears its arrays while the device works.
      flush(device_.queue());
      for (std::size_t i = 0; i < shape_.ranges.size(); ++i) job().output->arrays(i);
    }
    fetched_ = out != nullptr ? fetch(out, out_bytes()) : fetch(header_, opening_bytes());
    const std::uint32_t spills = header_of(fetched_)[0];
    if (spills != 0 || header_of(fetched_)[3] > piece.count / rare_unusual) recent_.distrust();
    if (is_unchecked && header_of(fetched_)[1] != 0) {
      recent_.crowded_keys = shape_.size();
      return is_open_ = false;
    }
    if (out != nullptr && spills == 0) {
      take_results();
      return is_finished_ = true;
    }
    if (out != nullptr) {
      fetched_ = fetch(header_, opening_bytes());
      zero(header_, opening_bytes());
      fetch(nullptr, 0);
    }
    const std::vector<Term> terms = read_spills(window_, std::min(spills, room_));
    if (spills <= room_) {
      spilled_.insert(spilled_.end(), terms.begin(), terms.end());
      return true;
    }
    chooser_.note(terms, false);
    if (room_ >=
        std::min<std::uint64_t>(device_.info().max_buffer_size / sizeof(Term), 1U << 30U)) {
      fail<DeviceError>({"a tally of ", shape_.size(),
                         " keys with values so widely spread does not fit the memory of \"",
                         device_.name(), "\""});
    }
    room_ = std::min(room_, 1U << 27U) * 8;
    return is_open_ = false;
  }

  /// Whether one launch can do all, with no fill before it and no read after it.
  [[nodiscard]] bool finishes_at_once(Part piece) const {
    constexpr std::size_t most_bytes = 256U << 10U;  // For one group to go through.
    return layout_.gpu && has_device_fence(layout_.dialect) && !layout_.stoppable &&
           job().is_alone && job().output != nullptr && job().batches.step() == 0 &&
           piece.count == job().count && is_small() && cell_bytes() <= most_bytes;
  }

  void choose_window(Part piece, bool aligned) {
    // Beside more adds, a sample costs less than a window that suits badly would.
    const bool is_brief =
        !job().map.has_loop && job().count <= (is_direct() ? 1U << 17U : 1U << 25U);
    if (is_brief && recent_.lend(shape_.size())) {
      window_ = recent_.window();
      return;
    }
    if (is_real(job().type)) sample(piece, aligned);
    window_ =
        chooser_.window(std::min(std::max<std::uint64_t>(ample_bytes, 8 * sizeof(Term) * room_),
                                 device_.info().max_buffer_size));
    recent_.note_sampled(window_, shape_.size());
  }

  void sample(Part piece, bool aligned) {
    const Window window = WindowChooser::sampling_window();
    constexpr std::size_t bytes = sample_start + sample_room * sizeof(Term);
    header_ = cells_ = spills_ = scratch(0, bytes);
    zero(header_, sample_start);
    // A few rows from all over the elements.
    const std::uint64_t runs = std::min<std::uint64_t>(
        divide_up(piece.count, is_direct() ? 8 * sample_room : sample_room), 16);
    TallyPlan plan{.cached = window.planes,
                   .span = divide_up(piece.count, runs * row_size) * row_size,
                   .taken = row_size};
    plan_sample(plan, piece.count, runs);
    enqueue(window, 0, plan, {aligned, true, false});
    const Partial found = fetch(header_, bytes);
    std::vector<Term> terms(std::min(header_of(found)[0], sample_room));
    if (!terms.empty())
      std::memcpy(static_cast<void*>(terms.data()), &found[sample_start],
                  terms.size() * sizeof(Term));
    for (Term& term : terms) term.exponent += window.base(0);
    chooser_.note(terms, true);
    recent_.has_spread_keys =
        layout_.gpu && has_unchecked_adds(job()) && are_spread(terms, shape_.size());
  }

  /// Makes the window's cells, for the first piece that adds to them.
  void open(Part piece) {
    const bool are_kept = finishes_at_once(piece);  // At zero, from call to call.
    const double start = now();
    const std::uint64_t limit = device_.info().max_buffer_size;
    room_ = static_cast<std::uint32_t>(std::min<std::uint64_t>(limit / sizeof(Term), room_));
    if (cell_bytes() > limit) {
      fail<InvalidArgument>({"a tally of ", shape_.size(), " keys needs a buffer of ", cell_bytes(),
                             " bytes, which exceeds the limit of ", limit, " on \"", device_.name(),
                             "\""});
    }
    const std::size_t bytes = header_bytes + 8 * shape_.pitch() + (is_small() ? cell_bytes() : 0);
    header_ = cells_ = are_kept ? kept_zero(bytes) : memory(0, bytes);
    if (!are_kept) zero(header_, bytes);
    const std::size_t roomy = cell_bytes() + 8 * shape_.pitch();
    has_unchecked_plane_ = recent_.has_spread_keys && recent_.crowded_keys != shape_.size() &&
                           !is_small() && roomy <= limit &&
                           suits_unchecked_adds(job(), piece.count);
    const std::size_t planes = has_unchecked_plane_ ? roomy : cell_bytes();
    if (!is_small()) zero(cells_ = memory(1, planes), planes);
    spills_ = memory(3, sizeof(Term) * room_);
    spilled_.clear();
    is_clean_ = true;
    fixed_seconds_ = now() - start;
  }

  void enqueue(const Window& window, std::uint32_t keys, const TallyPlan& plan, Turn turn) {
    if (keys != 0 && !std::exchange(is_clean_, false)) zero(header_, header_bytes);
    const std::uint64_t skipped = cells_ == header_ ? header_bytes / 8 + keys + 1 : 0;
    const auto first_spill = static_cast<cl_uint>(keys == 0 ? sample_start / sizeof(Term) : 0);
    call_.add(header_).add(cells_).add(skipped).add(spills_).add(first_spill);
    call_.add(keys).add(keys == 0 ? sample_room : room_);
    call_.add(plan.slots).add(plan.copies).add(cl_uint{plan.tagged});
    call_.add(window.planes).add(window.main).add(plan.first_cached).add(plan.cached);
    call_.add(plan.span).add(plan.taken);
    for (std::size_t i = 0; i < shape_.ranges.size(); ++i) call_.add(window.units[i]);
    call_.plan.members = static_cast<unsigned>(compute_units());
    launch_with_cache(plan, turn);
  }

  WindowChooser chooser_{shape_};
  RecentWindow& recent_ = kept_with_program<RecentWindow>();
  std::uint32_t room_ = 1U << 16U;  // For spills in one launch.
  bool is_open_ = false;            // The cells hold all elements from `first_` on.
  bool has_unchecked_plane_ = false;
  bool is_finished_ = false;  // The output has the results.
  bool is_clean_ = false;     // The header's counters are 0.
  std::uint64_t first_ = 0;
  std::uint64_t longest_ = 0;
};

CLFOLD_END
