// Merges a job's states on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/jobs/fold/merge_evaluator.hpp"
#include "clfold/jobs/fold/merging_job.hpp"

namespace clfold::detail {

/// Merges of which none needs the result of another, until `finish`. For one thread at a time.
class MergeBatch {
 public:
  explicit MergeBatch(const HostMerge& owner)
      : plain_(owner.plain),
        size_(size_of(owner.job_.type)),
        row_bytes_(row_size * output_bytes(owner.job_.map)) {
    if (plain_ != nullptr) return;
    const Graph& merge = owner.long_merge.outputs.empty() ? owner.job_.merge : owner.long_merge;
    evaluator_ = take_idle(merge, owner.job_.units);
    if (!evaluator_) evaluator_ = std::make_unique<MergeEvaluator>(merge, owner.job_.units);
  }
  MergeBatch(const MergeBatch&) = delete;
  MergeBatch& operator=(const MergeBatch&) = delete;
  ~MergeBatch() {
    if (!evaluator_ || !evaluator_->is_idle()) return;
    const std::lock_guard lock(idle().mutex);
    idle().evaluators[idle().next++ % idle().evaluators.size()].swap(evaluator_);
  }

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  /// Merges `lanes` states of the row `right` into those of `left`.
  void add(char* left, std::size_t left_lane, const char* right, std::size_t right_lane,
           std::size_t lanes) const {
    if (plain_ != nullptr) {
      for (std::size_t at = 0; at < row_bytes_; at += row_size * size_)
        plain_->lanes(left + at + left_lane * size_, right + at + right_lane * size_, lanes);
    } else {
      for (std::size_t at = 0; at < row_bytes_; at += evaluator_->unit_bytes())
        evaluator_->add(left + at, left_lane, right + at, right_lane, lanes, left + at, left_lane);
    }
  }

  /// The same for these lanes of both rows, with the result in `right`.
  void add_to_right(const char* left, char* right, std::size_t first, std::size_t lanes) const {
    if (plain_ != nullptr) {  // They all commute.
      add(right, first, left, first, lanes);
      return;
    }
    for (std::size_t at = 0; at < row_bytes_; at += evaluator_->unit_bytes())
      evaluator_->add(left + at, first, right + at, first, lanes, right + at, first);
  }

  /// As `add`, for `count` states that run on from row to row.
  void add_run(char* left, std::uint64_t to, const char* right, std::uint64_t from,
               std::uint64_t count) const {
    for (const std::uint64_t end = to + count; to < end;) {
      const std::uint64_t lanes =
          std::min(row_size - std::max(to % row_size, from % row_size), end - to);
      add(left + to / row_size * row_bytes_, to % row_size, right + from / row_size * row_bytes_,
          from % row_size, lanes);
      to += lanes;
      from += lanes;
    }
  }

  void finish() const {
    if (evaluator_) evaluator_->run();
  }

  /// Joins into the first of these rows the others. Each stands for `span` of the `elements`.
  void join_rows(char* rows, std::uint64_t elements, std::uint64_t span) const {
    combine_neighbours(divide_up(elements, span), [&](std::size_t left, std::size_t right) {
      if (left == 0) finish();  // A new level begins.
      add(rows + left * row_bytes_, 0, rows + right * row_bytes_, 0,
          std::min(elements - right * span, row_size));
    });
    finish();
  }

  struct Row {
    char* states;
    std::size_t lanes;
  };

  /// Joins into the first lane of each row the others. `row(i)` gives a `Row`.
  template <class GiveRow>
  void join_lanes(std::size_t count, const GiveRow& row) const {
    for (std::size_t i = 0; plain_ != nullptr && i < count; ++i) {
      const auto [states, lanes] = row(i);
      for (std::size_t at = 0; at < row_bytes_; at += row_size * size_)
        plain_->within_row(states + at, lanes);
    }
    for (std::size_t step = 1; plain_ == nullptr && step < row_size; step *= 2) {
      for (std::size_t i = 0; i < count; ++i) {
        const auto [states, lanes] = row(i);
        for (std::size_t left = 0; left + step < lanes; left += 2 * step)
          add(states, left, states, left + step, 1);
      }
      finish();
    }
  }

 private:
  /// The process keeps some evaluators, since setting one up takes as long as a small call.
  struct Idle {
    std::mutex mutex;
    std::array<std::unique_ptr<MergeEvaluator>, 32> evaluators;
    std::size_t next = 0;
  };

  static Idle& idle() {
    static auto* const all = new Idle;  // Never destroyed: static destructors may make calls too.
    return *all;
  }

  static std::unique_ptr<MergeEvaluator> take_idle(const Graph& merge, std::size_t units) {
    const std::lock_guard lock(idle().mutex);
    auto& all = idle().evaluators;
    for (std::size_t age = 1; age <= all.size(); ++age) {
      std::unique_ptr<MergeEvaluator>& one = all[(idle().next - age) % all.size()];
      if (!one || !one->serves(merge, units)) continue;
      one.swap(all[--idle().next % all.size()]);
      return std::move(all[idle().next % all.size()]);
    }
    return nullptr;
  }

  const PlainMerge* plain_;
  std::size_t size_;
  std::size_t row_bytes_;
  std::unique_ptr<MergeEvaluator> evaluator_;
};

CLFOLD_FUNCTION void HostMerge::join(Partial& left, const Partial& right,
                                     std::uint64_t right_count) const {
  const DefaultArithmetic arithmetic;
  const MergeBatch batch(*this);
  for (std::size_t at = 0; at < left.size(); at += batch.row_bytes())
    batch.add(&left[at], 0, &right[at], 0, std::min(right_count, row_size));
  batch.finish();
}

CLFOLD_FUNCTION void HostMerge::join_rows(char* rows, std::uint64_t elements,
                                          std::uint64_t span) const {
  const DefaultArithmetic arithmetic;
  if (elements > span) MergeBatch(*this).join_rows(rows, elements, span);
}

CLFOLD_FUNCTION void HostMerge::join_lanes(Partial& rows, std::uint64_t elements) const {
  const DefaultArithmetic arithmetic;
  const MergeBatch batch(*this);
  batch.join_lanes(rows.size() / batch.row_bytes(), [&](std::size_t i) {
    return MergeBatch::Row{&rows[i * batch.row_bytes()], std::min(elements, row_size)};
  });
}

}  // namespace clfold::detail
