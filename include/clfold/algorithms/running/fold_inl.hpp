// Defines how a chunk is cut into the subtrees of a running reduction.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/algorithms/running/fold.hpp"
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
    const std::uint64_t head = staged == 0 ? 0 : std::min(count, size - staged);
    if (head != 0) {
      std::shared_ptr<const RawBuffer> block = own_block();
      stage({0, head}, *block, staged);
      if (staged + head < size) return {{}, std::move(block), staged + head};
      fold_ = jobs_.fold_staged(total_.values_in(block.get()), total_.folded());
      move_to(*fold_, {0, size});
      fresh_.push_back({{total_.folded(), size}, Call(total_.alone_, auto_width).run(*fold_)});
    }
    const std::uint64_t tail = is_last ? 0 : (count - head) % size;
    fold({head, count - head - tail});
    Change change{joined(), nullptr, tail};
    if (tail != 0) stage({count - tail, tail}, *(change.block = new_block()), 0);
    return change;
  }

 private:
  [[nodiscard]] std::shared_ptr<const RawBuffer> new_block() const {
    return std::make_shared<const RawBuffer>(
        total_.alone_.device(), total_.block_size_ * total_.outputs_, size_of(total_.type_));
  }

  [[nodiscard]] std::shared_ptr<const RawBuffer> own_block() const {
    if (total_.block_.use_count() == 1) return total_.block_;
    std::string bytes(total_.block_->size, '\0');
    total_.block_->read(bytes.data());
    std::shared_ptr<const RawBuffer> copy = new_block();
    copy->write(bytes.data());
    return copy;
  }

  void stage(Part part, const RawBuffer& block, std::uint64_t at) {
    if (!values_) {
      values_.reset(new TransformJob(total_.type_, 0, call_.launch(), total_.alone_.device()));
      jobs_.record_values(values_->map);
    }
    move_to(*values_, part);
    values_->destinations.clear();
    for (std::size_t i = 0; i < total_.outputs_; ++i)
      values_->destinations.push_back({block.get(), i * total_.block_size_ + at});
    if (call_.has_ranks()) {  // Each needs all values.
      Call(total_.alone_, auto_width).run(*values_);
    } else {
      call_.run(*values_);
    }
  }

  /// These elements of the chunk start a block.
  void fold(Part part) {
    if (part.count == 0) return;
    fold_ = jobs_.fold_chunk();
    const std::uint64_t before = total_.size();
    const std::uint64_t end = before + part.end();
    for (std::uint64_t at = before + part.first; at != end; at = fresh_.back().part.end()) {
      const Part tree = first_subtree({at, end - at}, end - at, end);
      move_to(*fold_, {at - before, tree.count});
      fresh_.push_back({tree, call_.run(*fold_)});
    }
  }

  std::vector<Subtree> joined() {
    if (fresh_.empty()) return {};
    PartialResults all(*fold_);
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
  Owned<FoldJob> fold_;
  std::vector<Subtree> fresh_;
};

/// A block takes about as long to fold as a pass takes to start.
inline std::uint64_t block_size_on(const Device& device, std::uint64_t element_bytes) {
  const std::uint64_t bytes = device.is_host() || device.is_cpu() ? 512U << 10U : 8U << 20U;
  return std::bit_floor(std::max(bytes / element_bytes, row_size));
}

CLFOLD_FUNCTION RunningFold::RunningFold(const Reducer& reducer, Type type, std::size_t outputs)
    : alone_(unwatched(reducer, type)),
      type_(type),
      outputs_(outputs),
      block_size_(block_size_on(alone_.device(), outputs * size_of(type))) {}

CLFOLD_FUNCTION Array RunningFold::values_in(const RawBuffer* block) const {
  Array values{.type = type_, .size = block_size_ * outputs_};
  if (block != nullptr) {
    values.memory = block->get();
    values.home = block->home();
    values.owner = block->memory;
  }
  return values;
}

CLFOLD_FUNCTION RunningFold::Change RunningFold::compute(Call& call, std::uint64_t count,
                                                         bool is_last, const Jobs& jobs) const {
  if (count == 0) return {{}, block_, staged()};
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
    all.add({folded(), staged()}, Call(alone_, auto_width).run(job));
  }
  return all.total();
}

CLFOLD_END
