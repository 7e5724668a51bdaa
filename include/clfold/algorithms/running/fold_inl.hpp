// Defines how a chunk is cut into the subtrees of a running reduction.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/algorithms/running/fold.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/jobs/partial_results.hpp"
#include "clfold/jobs/transform/job.hpp"

CLFOLD_BEGIN_WARM

/// Makes a job that has a `chunk_shift` take these elements of its chunk.
inline void move_to(Job& job, Part part) {
  for (Array& array : job.map.arrays) {
    if (array.is_table) continue;
    if (array.seam != nullptr)
      fail<InvalidArgument>({"this accumulator takes no array that is spread over ranks"});
    array.offset += (part.first - job.first_element) * array.stride;
    array.size = part.count;
  }
  job.map.parameters[0].bits = job.first_element = part.first;
  job.count = part.count;
}

/// The work on one chunk. It leaves the total as it is, and writes only past what that has staged.
class RunningFold::Addition {
 public:
  Addition(const RunningFold& total, Call& call, const Jobs& jobs)
      : total_(total), call_(call), jobs_(jobs) {}

  Change run(std::uint64_t count, bool is_last) {
    const std::uint64_t size = total_.block_size_;
    const std::uint64_t staged = total_.staged();
    is_in_one_cache_ = count <= size && !call_.is_shared() && call_.device().is_cpu() &&
                       !has_gpu_shape(call_.launch(), call_.device());
    const std::uint64_t head = staged == 0 ? 0 : std::min(count, size - staged);
    if (head != 0) {
      Staged block = stage({0, head}, total_.staged_);
      if (block.size() < size) return {{}, std::move(block)};
      folds_ = jobs_.fold_staged(total_.values_in(block), total_.folded());
      const auto run = [&](const Job& job, PassOptions /*how*/) {
        return total_.staging_.run(job);
      };
      fresh_.push_back({{total_.folded(), size}, states_of({0, size}, run)});
    }
    const std::uint64_t tail = is_last ? 0 : (count - head) % size;
    fold({head, count - head - tail});
    return {joined(), tail != 0 ? stage({count - tail, tail}, {}) : Staged{}};
  }

 private:
  Staged stage(Part part, const Staged& before) {
    if (!values_) {
      values_.reset(new TransformJob(total_.type_, 0, call_.launch(), total_.staging_.device()));
      jobs_.record_values(values_->map);
    }
    move_to(*values_, part);
    return total_.staging_.append(call_, *values_, before, total_.block_size_);
  }

  template <class Run>
  Partial states_of(Part subtree, const Run& run) {
    const auto on_subtree = [&](FoldJob& job, PassOptions how) {
      // Other cores would take the block from this one's cache, and the next chunks take it back.
      constexpr double sharing_seconds = 50e-6;
      move_to(job, subtree);
      if (is_in_one_cache_ && !job.map.has_loop && job.launch.work_items == 0 &&
          Effort(job).compiled() * static_cast<double>(job.count) < sharing_seconds) {
        job.launch.work_items = 1;
      }
      return run(job, how);
    };
    if (!folds_.quick) return on_subtree(*folds_.full, {});
    Partial states = folds_.complete(on_subtree(*folds_.quick, {}));
    if (states.empty()) states = on_subtree(*folds_.full, aside);
    return states;
  }

  /// These elements of the chunk start a block.
  void fold(Part part) {
    if (part.count == 0) return;
    folds_ = jobs_.fold_chunk();
    const auto run = [&](const Job& job, PassOptions how) { return call_.run(job, how); };
    const std::uint64_t before = total_.size();
    const std::uint64_t end = before + part.end();
    for (std::uint64_t at = before + part.first; at != end; at = fresh_.back().part.end()) {
      const Part tree = first_subtree({at, end - at}, end - at, end);
      fresh_.push_back({tree, states_of({at - before, tree.count}, run)});
    }
  }

  std::vector<Subtree> joined() {
    if (fresh_.empty()) return {};
    PartialResults all(*folds_.full);
    for (const Subtree& tree : total_.trees_) all.add(tree.part, tree.states);
    for (Subtree& tree : fresh_) all.add(tree.part, std::move(tree.states));
    std::vector<Subtree> trees;
    for (const PartialResults::Tree& tree : all.trees()) trees.push_back({tree.part, tree.partial});
    return trees;
  }

  const RunningFold& total_;
  Call& call_;
  const Jobs& jobs_;
  Owned<TransformJob> values_;
  Folds folds_;
  bool is_in_one_cache_ = false;
  std::vector<Subtree> fresh_;
};

/// A block takes about as long to fold as a pass takes to start.
inline std::uint64_t block_size_on(const Device& device, std::uint64_t element_bytes) {
  const std::uint64_t bytes = device.is_host() || device.is_cpu() ? 512U << 10U : 8U << 20U;
  return std::bit_floor(std::max(bytes / element_bytes, row_size));
}

CLFOLD_FUNCTION RunningFold::RunningFold(const Reducer& reducer, Type type, std::size_t outputs)
    : staging_(reducer, type),
      type_(type),
      outputs_(outputs),
      block_size_(block_size_on(staging_.device(), outputs * size_of(type))) {}

CLFOLD_FUNCTION RunningFold::Change RunningFold::compute(Call& call, std::uint64_t count,
                                                         bool is_last, const Jobs& jobs) const {
  if (count == 0) return {{}, staged_};
  if (count > count_limit - size())
    fail<InvalidArgument>({"an accumulator takes at most 2^62 elements"});
  call.begin_series(count);
  return Addition(*this, call, jobs).run(count, is_last);
}

CLFOLD_FUNCTION Partial RunningFold::total(FoldJob& job) const {
  if (size() == 0) return {};
  PartialResults all(job);
  for (const Subtree& tree : trees_) all.add(tree.part, tree.states);
  if (staged() != 0) {
    move_to(job, {0, staged()});
    all.add({folded(), staged()}, staging_.run(job));
  }
  return all.total();
}

CLFOLD_END
