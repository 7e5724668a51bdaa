// Spreads the pieces of a job over the host's threads, which interpret it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/inputs/binding.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/jobs/partial_results.hpp"

CLFOLD_BEGIN_WARM

/// Joins as the job does, but on any thread.
class AsideJoiner final : public Joinable {
 public:
  explicit AsideJoiner(const Joinable* own) : own_(own) {
    in_any_order = own != nullptr && own->in_any_order;
  }

  void join(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    if (own_ != nullptr) own_->join_aside(left, right, right_count);
  }

 private:
  const Joinable* own_;
};

/// The partial of a subtree that may exceed the runner's capacity.
inline Partial run_whole(Runner& runner, const Job& job, Part part) {
  if (part.count <= runner.capacity()) return runner.run(part);
  const AsideJoiner joiner(job.joinable);
  PartialResults done(&joiner);
  for (Part rest = part; rest.count != 0;) {
    const Part piece = first_subtree(rest, runner.capacity(), part.end());
    done.add(piece, runner.run(piece));
    rest = {piece.end(), rest.count - piece.count};
  }
  return done.total();
}

class HostTeam {
 public:
  HostTeam(const Job& job, const Device& device, const Effort& effort, const Callback& poll)
      : job_(job),
        context_{device, poll, &plan_},
        each_(effort.on_host()),
        starting_(effort.starting_host()),
        joining_(1e-7 + 3e-10 * host_handicap * static_cast<double>(job.signature().partial_bytes)),
        worthwhile_(4 * joining_ / each_) {
    require_own_buffers(job.map, device);
    job.map.require_ascending();
  }

  /// That so many elements should take.
  [[nodiscard]] double seconds_for(std::uint64_t elements) const {
    const double alone = each_ * static_cast<double>(elements + row_size);
    return starting_ + joining_ + alone / plan_for(elements).members;
  }

  /// The elements for a piece of about so many `seconds`, or more if its fixed cost is high.
  [[nodiscard]] std::uint64_t fitting(double seconds) {
    const double members = std::min(context_.device.info().compute_units, Team::shared().size());
    const double elements =
        members * std::max({seconds / each_, members * worthwhile_, double{row_size}});
    const double most =
        static_cast<double>(runner(0).capacity()) * (job_.needs_order ? 1 : members);
    return static_cast<std::uint64_t>(std::min(elements, most));
  }

  Partial run(Part part) {
    const double start = now();
    plan_ = plan_for(part.count);
    Partial all = compute(part);
    job_.settle(context_.device, all);
    // A short piece says little, and the first also starts the interpreters.
    constexpr double telling = 2e-4;
    const double seconds = now() - start - joining_ - std::exchange(starting_, 0);
    if (seconds > telling) {
      // A delay only ever adds, so one slow piece alone is not believed.
      const double measured = seconds * plan_.members / static_cast<double>(part.count);
      each_ = std::min(measured, std::exchange(last_measured_, measured));
    } else if (each_ * static_cast<double>(part.count) > 2 * telling * plan_.members) {
      each_ /= 2;
    }
    return all;
  }

 private:
  [[nodiscard]] TeamPlan plan_for(std::uint64_t elements) const {
    const double alone = each_ * static_cast<double>(elements);
    TeamPlan plan = team_plan(job_, context_.device, alone);
    // Each member's start and partial must be worth it, and one thread joins them all.
    constexpr double least_share = 10e-6;
    const double worthwhile =
        std::min(alone / (starting_ + least_share), std::sqrt(alone / joining_));
    if (!plan.is_uneven)
      plan.members = static_cast<unsigned>(std::clamp<double>(worthwhile, 1, plan.members));
    return plan;
  }

  Runner& runner(unsigned member) {
    if (runners_.empty()) runners_.resize(1);
    if (!runners_[member]) runners_[member] = job_.prepare_on_host(context_);
    return *runners_[member];
  }

  Partial compute(Part part) {
    const DefaultArithmetic arithmetic;
    if (plan_.members == 1 || job_.needs_order) return run_whole(runner(0), job_, part);
    // Pieces are powers of two, so several for each member are needed to keep all at work.
    const double affordable = plan_.is_uneven ? 1e9 : std::sqrt(plan_.seconds / joining_);
    const auto wanted = static_cast<std::uint64_t>(
        std::clamp<double>(affordable, plan_.members, 8. * plan_.members));
    const std::uint64_t size = std::max(std::bit_ceil(divide_up(part.count, wanted)), row_size);
    const auto piece = [&](std::size_t i) {
      return Part{part.first + i * size, std::min(size, part.count - i * size)};
    };
    std::vector<Partial> partials(divide_up(part.count, size));
    runners_.resize(std::max<std::size_t>(runners_.size(), plan_.members));
    Team::shared().run(partials.size(), plan_, [&](std::size_t i, unsigned member) {
      partials[i] = run_whole(runner(member), job_, piece(i));
    });
    const AsideJoiner joiner(job_.joinable);
    PartialResults done(&joiner);
    for (std::size_t i = 0; i < partials.size(); ++i) done.add(piece(i), std::move(partials[i]));
    return done.total();
  }

  const Job& job_;
  TeamPlan plan_;
  HostContext context_;
  // In seconds, on one thread.
  double each_;                      // Element.
  double starting_;                  // An interpreter, until that is done.
  double joining_;                   // A partial, with clearing it.
  double last_measured_ = HUGE_VAL;  // For each element.
  /// The elements that make up for a partial. A measured `each_` includes the partial's own cost,
  /// so going by that, pieces could shrink without end.
  double worthwhile_;
  std::vector<Owned<Runner>> runners_;  // For each member of the team.
};

CLFOLD_END
