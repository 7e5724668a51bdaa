// A stable sort on the host: the team sorts runs, and then merges those of each row.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "clfold/ir/interpreter.hpp"
#include "clfold/jobs/sort/job.hpp"
#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

class HostSort {
 public:
  HostSort(const SortWork& work, const Device& device)
      : work_(work),
        device_(device),
        plan_(plan_for(work, device)),
        size_(size_of(work.key)),
        all_(~std::uint64_t{0} >> (64 - 8 * size_)) {}

  /// As estimated.
  static double seconds(const SortWork& work, const Device& device) {
    const TeamPlan plan = plan_for(work, device);
    const auto rows = static_cast<double>(std::min<std::uint64_t>(work.rows, plan.members));
    return plan.seconds / std::sqrt(plan.members * rows);  // The last merges have few threads.
  }

  SortWork::Sorted sort(Workspace& space) const {
    const std::vector<Entry> order = sorted();
    const SortWork::Arrays out = work_.completed(work_.out, space);
    const std::size_t bytes = work_.value_bytes;
    // The output may be the input.
    const bool has_values = work_.in.values.memory != nullptr;
    const std::string given =
        has_values ? std::string(first_of(work_.in.values, bytes), work_.count * bytes) : "";
    char* keys = first_of(out.keys, size_);
    char* values = bytes != 0 ? first_of(out.values, bytes) : nullptr;
    for_each_run(divide_up(plan_.members, work_.rows), [&](Part run) {
      for (std::uint64_t i = run.first; i < run.end(); ++i) {
        const auto& [rank, position] = order[i];
        const std::uint64_t key = key_of(rank);
        Interpreter::copy_lanes(keys + i * size_, reinterpret_cast<const char*>(&key), size_);
        if (bytes == 0) continue;
        const char* value =
            has_values ? &given[position * bytes] : reinterpret_cast<const char*>(&position);
        Interpreter::copy_lanes(values + i * bytes, value, bytes);
      }
    });
    return {out, order.front().rank, order.back().rank - order.front().rank};
  }

 private:
  struct Entry {
    bool operator<(const Entry& other) const {
      return rank < other.rank || (rank == other.rank && position < other.position);
    }
    std::uint64_t rank;
    std::uint64_t position;
  };

  static TeamPlan plan_for(const SortWork& work, const Device& device) {
    constexpr double each_comparison = 4e-9 * host_handicap;
    const auto comparisons = static_cast<double>(work.count * std::bit_width(work.length()));
    return Team::shared().plan(comparisons * each_comparison, device.info().compute_units);
  }

  [[nodiscard]] char* first_of(const Destination& array, std::size_t size) const {
    return reach(device_, *array.memory) + array.offset * size;
  }

  /// Calls `work(Part)` on the team for `runs` parts of each row. With half as many runs, each
  /// has two of those.
  template <class Work>
  void for_each_run(std::uint64_t runs, const Work& work) const {
    const std::uint64_t all = runs * work_.rows;
    const std::uint64_t each = divide_up(all, std::uint64_t{8} * plan_.members);
    Team::shared().run(divide_up(all, each), plan_, [&](std::size_t piece, unsigned /*member*/) {
      for (std::uint64_t run = piece * each; run < std::min(piece * each + each, all); ++run)
        work({start_of(run, runs), start_of(run + 1, runs) - start_of(run, runs)});
    });
  }

  [[nodiscard]] std::uint64_t start_of(std::uint64_t run, std::uint64_t runs) const {
    return run / runs * work_.length() + work_.length() * (run % runs) / runs;
  }

  [[nodiscard]] std::vector<Entry> sorted() const {
    std::vector<Entry> order(work_.count);
    const char* keys = first_of(work_.in.keys, size_);
    std::uint64_t runs = std::bit_ceil(divide_up(plan_.members, work_.rows));
    const auto passes = static_cast<unsigned>(std::bit_width(runs));
    for_each_run(runs, [&](Part run) {
      const std::uint64_t row_start = run.first - run.first % work_.length();
      for (std::uint64_t i = run.first; i < run.end(); ++i) {
        std::uint64_t key = 0;
        Interpreter::copy_lanes(reinterpret_cast<char*>(&key), keys + i * size_, size_);
        order[i] = {rank_of(key), i - row_start};
      }
      std::sort(order.data() + run.first, order.data() + run.end());
    });
    std::vector<Entry> merged(runs > 1 ? order.size() : 0);
    for (unsigned pass = 1;; ++pass, runs /= 2, order.swap(merged)) {
      if (work_.after_pass) work_.after_pass(pass, passes);
      if (runs == 1) return order;
      Team::shared().run(runs / 2 * work_.rows, plan_, [&](std::size_t pair, unsigned /*member*/) {
        const auto at = [&](std::uint64_t run) { return order.data() + start_of(run, runs); };
        std::merge(at(2 * pair), at(2 * pair + 1), at(2 * pair + 1), at(2 * pair + 2),
                   merged.data() + start_of(2 * pair, runs));
      });
    }
  }

  // As in text.hpp: ranks are unsigned and sort alike, with every NaN last.

  [[nodiscard]] std::uint64_t sign() const { return all_ ^ all_ >> 1U; }
  [[nodiscard]] std::uint64_t flip() const { return work_.descending ? all_ : 0; }
  [[nodiscard]] std::uint64_t infinity() const {
    return size_ == 4 ? to_bits(std::numeric_limits<float>::infinity())
                      : to_bits(std::numeric_limits<double>::infinity());
  }

  [[nodiscard]] std::uint64_t rank_of(std::uint64_t key) const {
    if (!is_real(work_.key)) return key ^ (is_signed_integer(work_.key) ? sign() : 0) ^ flip();
    if ((key & ~sign()) > infinity()) return all_;
    return key ^ ((key & sign()) != 0 ? all_ : sign()) ^ flip();
  }

  [[nodiscard]] std::uint64_t key_of(std::uint64_t rank) const {
    if (!is_real(work_.key)) return rank_of(rank);
    if (rank == all_) return infinity() | infinity() >> 1U;
    return rank ^ flip() ^ (((rank ^ flip()) & sign()) != 0 ? sign() : all_);
  }

  const SortWork& work_;
  const Device& device_;
  TeamPlan plan_;
  std::size_t size_;   // Of a key.
  std::uint64_t all_;  // Its bits.
};

}  // namespace clfold::detail
