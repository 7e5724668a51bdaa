// Evaluates an operation's merge on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "clfold/ir/interpreter.hpp"
#include "clfold/jobs/fold/merging_job.hpp"

namespace clfold::detail {

/// Gathers pairs of states into the interpreter's lanes, and merges them all at once. It knows one
/// unit of a state, so that a state of many outputs needs no more steps than one of a single.
class HostMerge::Evaluator {
 public:
  explicit Evaluator(const Computation& job)
      : fields_(job.merge.outputs.size() / job.units),
        all_fields_(job.merge.outputs.size()),
        interpreter_(first_unit(job), job.merge, capacity / row_size) {
    for (std::size_t i = 0; i < fields_; ++i)
      offsets_.push_back(offsets_.back() + row_size * size_of(job.map[job.map.outputs[i]].type));
  }

  [[nodiscard]] std::size_t unit_bytes() const { return offsets_.back(); }

  void add(char* left, std::size_t left_lane, const char* right, std::size_t right_lane,
           std::size_t lanes) {
    if (filled_ + lanes > capacity) run();
    for (const Step& input : interpreter_.inputs()) {
      const bool is_left = input.data < all_fields_;
      const std::size_t field = is_left ? input.data : input.data - all_fields_;
      const char* from = (is_left ? left : right) + offsets_[field];
      interpreter_.set_lanes(
          input, filled_, from + (is_left ? left_lane : right_lane) * size_of(input.type), lanes);
    }
    pending_[pending_count_++] = {left, left_lane, lanes};
    filled_ += lanes;
  }

  void run() {
    if (filled_ == 0) return;
    // Idle lanes are computed too, so they must hold states: a merge may divide by them, or loop.
    for (used_ = std::max(used_, filled_); used_ % row_size != 0; ++used_) {
      for (const Step& input : interpreter_.inputs())
        interpreter_.set_lanes(input, used_, interpreter_.slot(input.to), 1);
    }
    interpreter_.run({0, filled_});
    for (std::size_t field = 0; field < fields_; ++field) {
      const std::size_t size = (offsets_[field + 1] - offsets_[field]) / row_size;
      for (std::size_t i = 0, first = 0; i < pending_count_; first += pending_[i++].lanes) {
        const auto& [row, lane, lanes] = pending_[i];
        interpreter_.get_lanes(field, size, first, row + offsets_[field] + lane * size, lanes);
      }
    }
    filled_ = pending_count_ = 0;
  }

 private:
  static constexpr std::size_t capacity = 4 * row_size;

  struct Result {
    char* row;
    std::size_t lane;
    std::size_t lanes;
  };

  const Graph& first_unit(const Computation& job) {
    if (job.merge.has_derivatives()) {
      job.merge.differentiate(job.merge, own_);
    } else if (job.units > 1) {
      own_ = Graph(job.merge);
    } else {
      return job.merge;
    }
    own_.outputs.resize(fields_);
    return own_;
  }

  std::size_t fields_;
  std::size_t all_fields_;
  Graph own_;
  Interpreter interpreter_;
  std::vector<std::size_t> offsets_{0};  // Of each field in a row, and of their end.
  std::array<Result, capacity> pending_;
  std::size_t pending_count_ = 0;
  std::size_t filled_ = 0;
  std::size_t used_ = 0;  // The lanes that have ever been filled.
};

/// Merges of which none needs the result of another, until `finish`.
class HostMerge::Batch {
 public:
  explicit Batch(const HostMerge& owner) : owner_(owner) {
    if (owner.plain != nullptr) return;
    exchange();
    if (!evaluator_) evaluator_ = std::make_shared<Evaluator>(owner.job_);
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    if (evaluator_) exchange();
  }

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  void add(char* left, std::size_t left_lane, const char* right, std::size_t right_lane,
           std::size_t lanes) const {
    const std::size_t size = size_of(owner_.job_.type);
    const std::size_t step = evaluator_ ? evaluator().unit_bytes() : row_size * size;
    for (std::size_t at = 0; at < row_bytes_; at += step) {
      if (evaluator_) {
        evaluator().add(left + at, left_lane, right + at, right_lane, lanes);
      } else {
        owner_.plain->lanes(left + at + left_lane * size, right + at + right_lane * size, lanes);
      }
    }
  }

  void finish() const {
    if (evaluator_) evaluator().run();
  }

 private:
  [[nodiscard]] Evaluator& evaluator() const { return *static_cast<Evaluator*>(evaluator_.get()); }

  /// The threads of several devices may merge at once.
  void exchange() {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    evaluator_.swap(owner_.idle_);
  }

  const HostMerge& owner_;
  std::size_t row_bytes_ = row_size * output_bytes(owner_.job_.map);
  std::shared_ptr<void> evaluator_;
};

CLFOLD_FUNCTION void HostMerge::join(Partial& left, const Partial& right,
                                     std::uint64_t right_count) const {
  const Batch batch(*this);
  for (std::size_t at = 0; at < left.size(); at += batch.row_bytes())
    batch.add(&left[at], 0, &right[at], 0, std::min(right_count, row_size));
  batch.finish();
}

CLFOLD_FUNCTION void HostMerge::merge_lanes(char* left, std::size_t left_lane, const char* right,
                                            std::size_t right_lane, std::size_t lanes) const {
  const Batch batch(*this);
  batch.add(left, left_lane, right, right_lane, lanes);
  batch.finish();
}

CLFOLD_FUNCTION void HostMerge::join_rows(char* rows, std::uint64_t elements,
                                          std::uint64_t span) const {
  if (elements <= span) return;
  const Batch batch(*this);
  const auto merge = [&](std::size_t left, std::size_t right) {
    if (left == 0) batch.finish();  // A new level begins.
    batch.add(rows + left * batch.row_bytes(), 0, rows + right * batch.row_bytes(), 0,
              std::min(elements - right * span, row_size));
  };
  combine_neighbours(divide_up(elements, span), merge);
  batch.finish();
}

CLFOLD_FUNCTION void HostMerge::join_lanes(Partial& rows, std::uint64_t elements) const {
  const Batch batch(*this);
  const auto merge = [&](std::size_t left, std::size_t right) {
    if (left == 0) batch.finish();
    for (std::size_t at = 0; at < rows.size(); at += batch.row_bytes())
      batch.add(&rows[at], left, &rows[at], right, 1);
  };
  combine_neighbours(std::min(elements, row_size), merge);
  batch.finish();
}

}  // namespace clfold::detail
