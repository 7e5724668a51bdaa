// The job of a reduction in the canonical order.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "clfold/engine/binding.hpp"
#include "clfold/engine/fold_text.hpp"
#include "clfold/engine/grid.hpp"
#include "clfold/engine/mapping.hpp"

namespace clfold::detail {

/// The part of a reduction that does not depend on its C++ types. A partial is one row of states.
class FoldJob : public Job {
 public:
  using Job::Job;

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return fold_text(*this, merge, device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<FoldRunner>(*this, device, choose_layout(*this, device));
  }

  void combine(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    merge_rows(left.data(), right.data(), smaller(right_count, row_size));
  }

  [[nodiscard]] Method method() const override {
    return {.name = "fold", .merge = &merge, .partial_bytes = row_size * output_bytes(map)};
  }

  /// Tells the programs of kind `name` apart by their merge.
  [[nodiscard]] std::string key(const char* name) const {
    std::string key;
    key.reserve(1024);
    key = name;
    merge.append_key(key);
    return key;
  }

  Graph merge;  // From two states to one.

 protected:
  /// Merges the first `lanes` states of the row `right` into those of `left`.
  virtual void merge_rows(char* left, const char* right, std::size_t lanes) const = 0;

 private:
  class FoldRunner final : public Runner {
   public:
    FoldRunner(const FoldJob& job, const Device& device, const Layout& layout)
        : job_(job),
          gpu_(layout.gpu != 0),
          row_bytes_(row_size * output_bytes(job.map)),
          host_rows_(static_cast<std::uint64_t>(smaller(64 / larger(job.merge.size, 1) + 1, 32))),
          binding_(job, device, layout, job.key("fold")),
          fold_(binding_.kernel(0, "fold")),
          fold_partials_(gpu_ ? binding_.kernel(1, "fold_partials") : fold_),
          planner_(job, device, layout,
                   smaller(fold_.group_limit(), fold_partials_.group_limit())) {}

    [[nodiscard]] std::uint64_t capacity() const override {
      return smaller(planner_.capacity(), binding_.capacity());
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      std::uint64_t count = part.count;
      const bool aligned = binding_.bind(fold_, part);
      cl_mem results = pass(fold_, planner_.first_pass(count), aligned, 0, count);
      for (std::size_t slot = 1; gpu_ && count > host_rows_ * row_size; slot = 1 - slot) {
        fold_partials_.begin().add(count).add(results);
        results = pass(fold_partials_, planner_.later_pass(count, host_rows_), true, slot, count);
      }
      const std::size_t rows = divide_up(count, row_size);
      Partial states = binding_.fetch(results, rows * row_bytes_);
      combine_neighbours(rows, [&](std::size_t left, std::size_t right) {
        job_.merge_rows(&states[left * row_bytes_], &states[right * row_bytes_],
                        smaller(count - right * row_size, row_size));
      });
      Partial row(states, 0, row_bytes_);
      return row;
    }

   private:
    /// Launches `kernel` on `count` elements, and leaves in `count` the states that it writes.
    cl_mem pass(Launcher& kernel, const Grid& grid, bool aligned, std::size_t slot,
                std::uint64_t& count) {
      const std::uint64_t rows = divide_up(count, grid.span);
      cl_mem out = rows <= host_rows_ ? binding_.result(slot, rows * row_bytes_)
                                      : binding_.scratch(slot, rows * row_bytes_);
      kernel.add(out).add(grid.rows);
      if (gpu_) kernel.add(cl_int{aligned}).add_local(planner_.local_bytes());
      kernel.launch(binding_.queue(), grid.groups, grid.group_size);
      count = (rows - 1) * row_size + smaller(count - (rows - 1) * grid.span, row_size);
      return out;
    }

    const FoldJob& job_;
    bool gpu_;
    std::size_t row_bytes_;
    std::uint64_t host_rows_;  // The host merges this many sooner than another launch would.
    Binding binding_;
    Launcher& fold_;
    Launcher& fold_partials_;
    GridPlanner planner_;
  };
};

/// The state in one lane of a row.
template <class State>
State load_state(const char* row, std::size_t lane) {
  State state;
  for_each_leaf(
      [&]<class F>(Value<F>& field) {
        static_assert(Scalar<F>, "clfold: an operation's state cannot hold a mask; cast it");
        F number;
        std::memcpy(&number, row + lane * sizeof(F), sizeof(F));
        field = Access::host(number);
        row += row_size * sizeof(F);
      },
      state);
  return state;
}

template <class State>
void store_state(char* row, std::size_t lane, const State& state) {
  for_each_leaf(
      [&]<class F>(const Value<F>& field) {
        const F number = Access::number(field);
        std::memcpy(row + lane * sizeof(F), &number, sizeof(F));
        row += row_size * sizeof(F);
      },
      state);
}

/// A reduction by `Op` of values of `T`.
template <class T, class Op>
class Fold : public FoldJob {
 public:
  using State = StateOf<Op, T>;
  using Result = ResultOf<Op, T>;

  template <class S, class M>
  Fold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping)
      : FoldJob(type_of<T>, requested_width, source.size(), settings), op_(std::move(op)) {
    record_map<T>(map, source, mapping, [&](const auto& x, const Position& position) {
      return start(op_, x, as_count(position.index(), count));
    });
    merge.numbers_are_constants = true;
    const Recorder recorder(&merge);
    const auto a = inputs<State>();
    output(detail::merge(op_, a, inputs<State>()));
  }

  /// The result for `elements` elements, from the row of their states.
  [[nodiscard]] Result result(const Partial& row, std::uint64_t elements) const {
    return result(join_lanes(row.data(), elements), elements);
  }

  [[nodiscard]] Result result(const State& state, std::uint64_t elements) const {
    return finish<T>(op_, numbers_of(state), elements);
  }

  [[nodiscard]] Result empty() const { return empty_result<T>(op_); }

 protected:
  [[nodiscard]] State join_lanes(const char* row, std::uint64_t elements) const {
    Partial lanes(row, row_size * output_bytes(map));
    combine_neighbours(smaller(elements, row_size), [&](std::size_t left, std::size_t right) {
      merge_lanes(lanes.data(), left, lanes.data(), right, 1);
    });
    return load_state<State>(lanes.data(), 0);
  }

  void merge_rows(char* left, const char* right, std::size_t lanes) const override {
    merge_lanes(left, 0, right, 0, lanes);
  }

 private:
  CLFOLD_NOINLINE CLFOLD_FLATTEN void merge_lanes(char* left, std::size_t left_lane,
                                                  const char* right, std::size_t right_lane,
                                                  std::size_t lanes) const {
    const Recorder suspended(nullptr);
    for (std::size_t k = 0; k < lanes; ++k) {
      store_state(left, left_lane + k,
                  detail::merge(op_, load_state<State>(left, left_lane + k),
                                load_state<State>(right, right_lane + k)));
    }
  }

  Op op_;
};

}  // namespace clfold::detail
