// One call on all ranks. Rank 0 plans the rounds, joins their subtrees and keeps the checkpoint.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clfold/mpi/ranks.hpp"
#include "clfold/mpi/rounds.hpp"
#include "clfold/mpi/seams.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/schedule/supervised_run.hpp"

namespace clfold::detail {

/// A base class, so that the seams outlast the threads that read them.
struct WithSeams {
  Seams seams;
};

class ClusterRun final : WithSeams, public SupervisedRun {
 public:
  ClusterRun(Ranks& ranks, const std::vector<Device>& devices, Pass& pass)
      : WithSeams{{pass.job, devices}},
        SupervisedRun(devices, pass, PromiseCheck::promise),
        ranks_(ranks),
        rounds_(job_, ranks.size()) {
    const JobIdentity identity = identify(job_, devices);
    name_ = cat({identity.type, " ", identity.count, " ", identity.operation, " ", identity.map,
                 " ", seams.names(), " "});
  }

  Partial run_to(std::uint64_t end) override {
    try {
      Partial total;  // NOLINT(misc-const-correctness): `plan` and `broadcast` write it.
      for (;;) {
        if (ranks_.rank() == 0) plan_ = plan(end, total);
        ranks_.agree(cat({name_, end}));
        ranks_.broadcast(plan_);
        if (plan_.round.count == 0) break;
        run_round();
      }
      ranks_.broadcast(total);
      look(std::max(plan_.done, end));
      return total;
    } catch (...) {
      salvage();
      ranks_.share_error();
    }
  }

 private:
  struct Plan {
    Part round;
    std::uint64_t done = 0;  // Before it.
  };

  /// Thrown to leave the team's loop when another rank has failed.
  struct Alarm {};

  /// Fills `total` and plans no round if the step is complete.
  Plan plan(std::uint64_t end, Partial& total) {
    if (const Partial* known = recall(end)) {
      total = *known;
      return {{}, done_.size()};
    }
    const Part gap = done_.first_gap({0, end});
    if (gap.count == 0) total = record(end);
    if (gap.count == 0 || seams.size() != 0) return {gap, done_.size()};
    const double interval = pass_.call.options().checkpoint.interval();
    return {rounds_.next(gap, pass_.has_checkpoint() ? std::max(interval, 0.05) : 0), done_.size()};
  }

  void run_round() {
    const Part round = plan_.round;
    std::array<Part, 2> own{};
    if (seams.size() != 0) {
      if (!std::exchange(exchanged_, true)) seams.exchange(ranks_);
      own = seams.own(round);
    } else {
      own[0] = ranks_.scatter(ranks_.rank() == 0 ? rounds_.divide(round) : std::vector<Part>{});
    }

    PartialResults results(job_);
    const auto count = static_cast<double>(own[0].count + own[1].count);
    // The others are taken to be as far as this rank. Only the result makes it the whole.
    const auto look_out = [&] {
      const double fraction = count == 0 ? 0 : static_cast<double>(results.size()) / count;
      look(plan_.done +
           std::min(static_cast<std::uint64_t>(fraction * static_cast<double>(round.count)),
                    round.count - 1));
    };
    const double start = now();
    try {
      for (const Part part : own) {
        scheduler_.compute(results, part, [&] {
          if (ranks_.alarmed()) throw Alarm{};  // NOLINT(hicpp-exception-baseclass)
          look_out();
        });
      }
    } catch (const Alarm&) {  // NOLINT(bugprone-empty-catch): `agree` throws that rank's error.
    }
    const double speed = count / std::max(now() - start, 1e-6);

    ranks_.agree("the end of a round", look_out);
    rounds_.observe(round, ranks_.gather(speed));
    gather(results);
    if (ranks_.rank() != 0) return;
    for (const PartialResults::Tree& tree : results.trees()) done_.add(tree.part, tree.partial);
  }

  /// Brings all subtrees to rank 0 along a binomial tree. Neighbours are joined on the way, so no
  /// message has more than two of each size.
  void gather(PartialResults& results) const {
    std::exception_ptr error;  // Waits until no rank depends on this one.
    const int rank = ranks_.rank();
    for (int step = 1; step < ranks_.size(); step *= 2) {
      if ((rank & step) != 0) {
        ranks_.send(pack(results), rank - step);
        break;
      }
      if (rank + step >= ranks_.size()) continue;
      const std::string bytes = ranks_.receive(rank + step);
      try {
        unpack(bytes, results);
      } catch (...) {
        error = std::current_exception();
      }
    }
    if (error) std::rethrow_exception(error);
  }

  using Label = std::array<std::uint64_t, 3>;  // A tree's first element, count and bytes.

  static std::string pack(const PartialResults& results) {
    std::string bytes;
    for (const auto& [part, partial] : results.trees()) {
      const Label label{part.first, part.count, partial.size()};
      bytes.append(reinterpret_cast<const char*>(label.data()), sizeof label).append(partial);
    }
    return bytes;
  }

  static void unpack(const std::string& bytes, PartialResults& results) {
    Label label{};
    for (std::size_t at = 0; at < bytes.size(); at += sizeof label + label[2]) {
      std::memcpy(label.data(), &bytes[at], sizeof label);
      results.add({label[0], label[1]}, bytes.substr(at + sizeof label, label[2]));
    }
  }

  Ranks& ranks_;
  Rounds rounds_;
  std::string name_;
  Plan plan_;
  bool exchanged_ = false;
};

}  // namespace clfold::detail
