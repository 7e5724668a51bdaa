// Decides when a program is worth its build, and has that done in the background.
//
// The host does a program's work until that has cost, or is about to cost, nearly as much as a
// build. So neither a short program nor a long one takes more than about twice what it must. What
// earlier processes have lost counts too, so a program that is run again and again gets its build.
#pragma once

#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "clfold/jobs/build.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/runtime/builder.hpp"
#include "clfold/runtime/self_test.hpp"

namespace clfold::detail {

/// Quicker to make than a launcher's key. If two programs share one, a call may wait for a build.
inline std::string fingerprint(const Computation& job) {
  std::uint64_t hash = quick_hash(job.kind());
  const auto mix = [&](std::uint64_t word) {
    hash = std::rotl(hash, 5) ^ word * 0x9E3779B97F4A7C15;
  };
  for (const Graph* graph : {&job.map, &job.merge}) {
    for (const Node& node : graph->nodes) {
      const auto kind = static_cast<unsigned>(node.code) << 8U | static_cast<unsigned>(node.type);
      mix((to_bits(node.a) << 40U ^ to_bits(node.b) << 20U ^ kind) + node.data * 0x10001 +
          reinterpret_cast<std::uintptr_t>(node.function));
    }
  }
  mix(static_cast<std::uint64_t>(job.launch.width) << 16U | static_cast<unsigned>(job.type) << 8U |
      (is_stoppable(job) ? 1U : 0U));
  return std::string("order").append(reinterpret_cast<const char*>(&hash), sizeof hash);
}

/// The state of one kind of job's programs on one device. Thread-safe.
class ProgramOrder : public std::enable_shared_from_this<ProgramOrder> {
 public:
  static std::shared_ptr<ProgramOrder> of(const Computation& job, const Device& device) {
    require_own_process();
    std::string key = fingerprint(job);
    const TeamShape team = choose_team(job, device);
    Graph::append_counted(key, &team, sizeof team);
    return DeviceAccess::state(device).memo.at<ProgramOrder>(key);
  }

  [[nodiscard]] bool is_ready() const { return state_ == State::ready; }
  [[nodiscard]] bool is_open() const { return state_ == State::open; }
  /// The device cannot build the program, or might give other bits. The host then does all.
  [[nodiscard]] bool has_failed() const { return state_ == State::failed; }

  /// The host has taken so many seconds more than the program would have.
  void charge(double seconds) {
    const double lost = lost_ = lost_ + seconds;  // A race only loses a little.
    if (lost < next_note_ || !has_looked_ || !is_open()) return;
    const std::lock_guard lock(mutex_);
    next_note_ = lost + (lost - lost_before_) / 4;
    ledger_.store({reinterpret_cast<const char*>(&lost), sizeof lost});
  }

  /// Takes the program from the disk, if so many `seconds` on the host are worth a look for it.
  void look(const Computation& job, const Device& device, const Effort& effort, double seconds) {
    // Any other program takes the driver's time even from there.
    const double least = is_direct(job, device) ? effort.writing() : least_note;
    if (!is_open() || lost_ + seconds < least || has_looked_.exchange(true)) return;
    Wanted wanted(job, device);
    if (wanted.is_on_disk(device)) {
      place(std::move(wanted), device, true);
      return;
    }
    const std::lock_guard lock(mutex_);
    ledger_ = program_entry(device.info(), wanted.texts[0]);
    ledger_.key = cat({"seconds lost on ", checksum(ledger_.key), "\n"});
    const std::string earlier = ledger_.load();
    if (earlier.size() == sizeof(double))
      std::memcpy(&lost_before_, earlier.data(), sizeof(double));
    lost_ = lost_ + lost_before_;
    next_note_ = lost_before_ + least_note;
  }

  /// The host would lose so many `seconds` on the work that is at hand. Orders the program if that
  /// is worth it, and waits for it if the host's help would hardly count.
  void consider(const Computation& job, const Device& device, const Effort& effort,
                double seconds) {
    look(job, device, effort, seconds);
    const double building = effort.building(device);
    // A build is ordered a little early, since the next process gains from it too.
    if (is_open() && lost_ + seconds > 0.75 * building) place(Wanted(job, device), device, false);
    if (seconds > 4 * building) wait();
  }

  /// Until the order, if there is one, has been carried out.
  void wait() {
    wait_for_driver(Wait::build, [this] {
      std::unique_lock lock(mutex_);
      settled_.wait(lock, [this] { return state_ != State::placed; });
    });
  }

  void give_up() { settle(State::failed); }

 private:
  enum class State : std::uint8_t { open, placed, ready, failed };

  /// All that a build needs, since the job may be gone before it starts.
  struct Wanted {
    inline Wanted(const Computation& job, const Device& device);

    std::vector<ProgramText> texts;
    bool is_direct;
    std::vector<Type> types;  // In which the device must pass its self-test.

    [[nodiscard]] bool is_on_disk(const Device& device) const {
      for (const ProgramText& text : texts) {
        if (!is_direct || !build_direct(device, text, Compile::no)) return false;
      }
      return true;
    }

    [[nodiscard]] State fulfil(const Device& device) const noexcept try {
      for (const Type type : types) {
        if (why_not_reproducible(device, type) != nullptr) return State::failed;
      }
      for (const ProgramText& text : texts) build_text(device, text, is_direct);
      return State::ready;
    } catch (...) {
      return State::failed;
    }
  };

  static constexpr double least_note = 0.01;  // A smaller loss is not worth a file.

  void place(Wanted wanted, const Device& device, bool is_at_hand) {
    State expected = State::open;
    if (!state_.compare_exchange_strong(expected, State::placed)) return;
    if (is_at_hand && (wanted.types.empty() || is_tested(DeviceAccess::state(device)))) {
      settle(wanted.fulfil(device));
      return;
    }
    bool is_taken = false;
    try {
      is_taken = Builder::submit(
          [self = shared_from_this(), wanted = std::move(wanted), device](bool is_dropped) {
            self->settle(is_dropped ? State::failed : wanted.fulfil(device));
          });
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the host goes on.
    }
    if (!is_taken) give_up();
  }

  void settle(State state) {
    const std::lock_guard lock(mutex_);
    state_ = state;
    settled_.notify_all();
  }

  std::atomic<State> state_ = State::open;
  std::atomic<double> lost_ = 0;
  std::atomic<bool> has_looked_ = false;  // For the program on the disk.
  std::atomic<double> next_note_ = least_note;
  std::mutex mutex_;
  CacheEntry ledger_;       // Has `lost_`, for later processes.
  double lost_before_ = 0;  // By earlier ones.
  std::condition_variable settled_;
};

}  // namespace clfold::detail

CLFOLD_BEGIN_COLD

// Here for its virtual call; see core/compiled.hpp.
inline ProgramOrder::Wanted::Wanted(const Computation& job, const Device& device)
    : is_direct(detail::is_direct(job, device)) {
  for (const Computation* part = &job; part != nullptr; part = part->companion)
    texts.push_back(part->text(device));
  // Any other device was tested when it was chosen, or else is what the user asked for.
  if (DeviceAccess::state(device).uses_host_memory) types = real_types_of(job);
}

CLFOLD_END
