// The runner that computes on the host until the device's program is ready, and then hands over.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "clfold/jobs/program_order.hpp"
#include "clfold/schedule/host_team.hpp"

CLFOLD_BEGIN_WARM

class StandIn final : public Runner {
 public:
  /// Without an `order`, the host does all.
  StandIn(const Job& job, const Device& device, std::shared_ptr<ProgramOrder> order)
      : job_(job), device_(device), order_(std::move(order)), host_(job, device, effort_, poll_) {}

  void expect(std::uint64_t elements) override {
    if (program_) return;
    if (order_ && !order_->has_failed() && elements != 0) {
      const double loss = host_.seconds_for(elements) - device_seconds(elements);
      // An estimate is trusted with a look at the disk, but only a measurement with a build.
      if (loss > 0) {
        order_->look(job_, device_, effort_, loss);
        order_->consider(job_, device_, effort_, spent_ > measuring ? loss : 0);
        if (hand_over()) return;
      }
    }
    // Short pieces let a program take over soon, and show early what loops really cost.
    capacity_ = host_.fitting(std::clamp(spent_ / 4, shortest_piece, longest_piece));
  }

  [[nodiscard]] bool is_on_host() const override { return !program_; }

  [[nodiscard]] std::uint64_t capacity() const override {
    return program_ ? program_->capacity() : capacity_;
  }

  [[nodiscard]] double fixed_seconds() const override {
    return program_ ? program_->fixed_seconds() : 0;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once, if the program has failed.
  Partial run(Part part) override {
    if (program_) return program_->run(part);
    if (watch_ != nullptr) watch_->watch_on_host();
    start_ = now();
    try {
      Partial partial = host_.run(part);
      const double seconds = now() - start_;
      spent_ += seconds;
      if (order_) order_->charge(std::max(seconds - device_seconds(part.count), 0.0));
      return partial;
    } catch (const Interrupted&) {
      if (watch_ != nullptr && watch_->was_stopped()) return {};
    }
    // The loops are far longer than was thought, so the program is worth waiting for.
    order_->consider(job_, device_, effort_, std::numeric_limits<double>::infinity());
    return hand_over() ? run_whole(*program_, job_, part) : run(part);
  }

 private:
  static constexpr double shortest_piece = 1e-3;  // Seconds.
  static constexpr double longest_piece = 0.05;
  static constexpr double measuring = 0.01;  // The first pieces also start threads.

  struct Interrupted {};

  struct Poll {
    void operator()() const {
      if (owner->should_interrupt()) throw Interrupted{};  // NOLINT(hicpp-exception-baseclass)
    }
    const StandIn* owner;
  };

  /// On any thread of the team.
  [[nodiscard]] bool should_interrupt() const {
    if (watch_ != nullptr && watch_->was_stopped()) return true;
    // A scan writes nothing until its map is done.
    const bool may_repeat = !job_.in_place || job_.needs_order;
    return order_ && !order_->has_failed() && may_repeat &&
           now() - start_ > effort_.building(device_) / 2;
  }

  [[nodiscard]] double device_seconds(std::uint64_t elements) const {
    // A direct call has less to set up than the interpreter, whatever its size.
    if (is_direct_) return 0;
    return effort_.on_device(DeviceAccess::state(device_), static_cast<double>(elements));
  }

  /// Returns whether the device has taken over.
  bool hand_over() try {
    if (order_->is_ready()) program_ = job_.prepare(device_);
    return program_ != nullptr;
  } catch (const DeviceError&) {
    order_->give_up();
    return false;
  }

  const Job& job_;
  const Device& device_;
  std::shared_ptr<ProgramOrder> order_;
  const bool is_direct_ = is_direct(job_, device_);
  const Effort effort_{job_};
  DriverWait* watch_ = DriverWait::current;
  const Poll poll_{this};
  HostTeam host_;
  Owned<Runner> program_;
  std::uint64_t capacity_ = row_size;
  double start_ = 0;  // Of the piece.
  double spent_ = 0;  // On the host.
};

CLFOLD_END
