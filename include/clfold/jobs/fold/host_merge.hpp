// Evaluates an operation's merge on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/ir/interpreter.hpp"
#include "clfold/jobs/fold/merging_job.hpp"

namespace clfold::detail {

/// Gathers pairs of states into the interpreter's lanes, and merges them all at once. It knows one
/// unit of a state, so that a state of many outputs needs no more steps than one of a single.
class HostMerge::Evaluator {
 public:
  // NOLINTNEXTLINE(modernize-pass-by-value): a graph is copied only explicitly.
  Evaluator(const Graph& merge, std::size_t units)
      : merge_(merge), units_(units), interpreter_(first_unit(), merge_, capacity / row_size) {
    for (std::size_t i = 0; i < fields_; ++i)
      offsets_.push_back(offsets_.back() + row_size * size_of(merge_[merge_.outputs[i]].type));
  }

  [[nodiscard]] bool serves(const Graph& other, std::size_t units) const {
    return units_ == units && merge_.outputs == other.outputs &&
           merge_.arguments == other.arguments && merge_.nodes.size() == other.nodes.size() &&
           std::memcmp(merge_.nodes.data(), other.nodes.data(),
                       other.nodes.size() * sizeof(Node)) == 0;
  }

  [[nodiscard]] std::size_t unit_bytes() const { return offsets_.back(); }

  [[nodiscard]] bool is_idle() const { return filled_ == 0; }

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

  const Graph& first_unit() {
    if (merge_.has_derivatives()) {
      merge_.differentiate(merge_, unit_);
    } else {
      unit_ = Graph(merge_);
    }
    unit_.outputs.resize(fields_);
    return unit_;
  }

  Graph merge_;
  std::size_t units_;
  std::size_t all_fields_ = merge_.outputs.size();
  std::size_t fields_ = all_fields_ / units_;
  Graph unit_;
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
  explicit Batch(const HostMerge& owner)
      : plain_(owner.plain),
        size_(size_of(owner.job_.type)),
        row_bytes_(row_size * output_bytes(owner.job_.map)) {
    if (plain_ != nullptr) return;
    const Graph& merge = owner.long_merge.outputs.empty() ? owner.job_.merge : owner.long_merge;
    swap_with_last();
    if (!evaluator_ || !evaluator_->serves(merge, owner.job_.units))
      evaluator_ = std::make_unique<Evaluator>(merge, owner.job_.units);
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    if (evaluator_ && evaluator_->is_idle()) swap_with_last();
  }

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  void add(char* left, std::size_t left_lane, const char* right, std::size_t right_lane,
           std::size_t lanes) const {
    if (plain_ != nullptr) {
      for (std::size_t at = 0; at < row_bytes_; at += row_size * size_)
        plain_->lanes(left + at + left_lane * size_, right + at + right_lane * size_, lanes);
    } else {
      for (std::size_t at = 0; at < row_bytes_; at += evaluator_->unit_bytes())
        evaluator_->add(left + at, left_lane, right + at, right_lane, lanes);
    }
  }

  void finish() const {
    if (evaluator_) evaluator_->run();
  }

 private:
  /// The process keeps one evaluator, since setting it up takes as long as a small call.
  void swap_with_last() {
    static std::mutex mutex;
    static Evaluator* last = nullptr;  // Never freed: static destructors may make calls too.
    const std::lock_guard lock(mutex);
    evaluator_.reset(std::exchange(last, evaluator_.release()));
  }

  const PlainMerge* plain_;
  std::size_t size_;
  std::size_t row_bytes_;
  std::unique_ptr<Evaluator> evaluator_;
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
  const auto lanes = static_cast<std::size_t>(std::min(elements, row_size));
  if (plain != nullptr) {
    for (std::size_t at = 0; at < rows.size(); at += row_size * size_of(job_.type))
      plain->within_row(&rows[at], lanes);
    return;
  }
  const Batch batch(*this);
  const auto merge = [&](std::size_t left, std::size_t right) {
    if (left == 0) batch.finish();
    for (std::size_t at = 0; at < rows.size(); at += batch.row_bytes())
      batch.add(&rows[at], left, &rows[at], right, 1);
  };
  combine_neighbours(lanes, merge);
  batch.finish();
}

}  // namespace clfold::detail
