// The job of a reduction in the canonical order.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/codegen/layout.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/jobs/same_numbers.hpp"
#include "clfold/op/plain.hpp"
#include "clfold/op/signed_sum.hpp"

namespace clfold::detail {

/// The part of a reduction that does not depend on its C++ types. A partial is one row of states.
class FoldJob : public Job {
 public:
  using Job::Job;

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare_on_host() const override;

  void combine(Partial& left, const Partial& right, std::uint64_t right_count) const override {
    for (std::size_t at = 0; at < left.size(); at += row_bytes()) {
      merge_lanes(&left[at], 0, &right[at], 0, std::min(right_count, row_size));
    }
  }

  [[nodiscard]] Method method() const override {
    return {
        .name = "fold", .merge = &merge, .partial_bytes = row_bytes() * results(), .units = units};
  }

  [[nodiscard]] std::size_t row_bytes() const { return row_size * output_bytes(map); }

  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    const bool lacks_fields = saved.size() != fresh.size();
    std::size_t theirs = 0;
    for (std::size_t ours = 0, field = 0; ours < fresh.size();
         field = (field + 1) % map.outputs.size()) {
      const Type own = map[map.outputs[field]].type;
      const std::size_t bytes = row_size * size_of(own);
      bool is_saved = true;
      for (const std::size_t added : added_fields) is_saved &= !lacks_fields || added != field;
      if (is_saved) {
        if (saved.size() - theirs < bytes) return false;
        if (!same_numbers(own, &saved[theirs], &fresh[ours], row_size)) return false;
        theirs += bytes;
      }
      ours += bytes;
    }
    return theirs == saved.size();
  }

  /// Joins into the first of these rows the others. Each stands for `span` of the `elements`.
  void join_rows(char* rows, std::uint64_t elements, std::uint64_t span) const {
    const std::size_t bytes = row_bytes();
    combine_neighbours(divide_up(elements, span), [&](std::size_t left, std::size_t right) {
      merge_lanes(rows + left * bytes, 0, rows + right * bytes, 0,
                  std::min(elements - right * span, row_size));
    });
  }

  /// Joins into the row's first lane the others.
  void join_lanes(char* row, std::uint64_t elements) const {
    combine_neighbours(std::min(elements, row_size), [&](std::size_t left, std::size_t right) {
      merge_lanes(row, left, row, right, 1);
    });
  }

  /// Tells the programs of kind `name` apart by their merge.
  [[nodiscard]] std::string key(const char* name) const {
    std::string key;
    key.reserve(1024);
    key = name;
    merge.append_key(key);
    return key;
  }

  /// Merges `lanes` states of the row `right` into those of `left`.
  virtual void merge_lanes(char* left, std::size_t left_lane, const char* right,
                           std::size_t right_lane, std::size_t lanes) const = 0;

  Graph merge;  // From two states to one.
  std::size_t units = 1;
  std::vector<std::size_t> added_fields;  // Of the state, which checkpoints before format 3 lack.
  /// Set if `merge_lanes` is a vectorised loop. It joins eight rows of one field to one.
  void (*join_eight)(const char* values, char* row) = nullptr;

  /// If this is set, a launch of the whole job may leave its result there, and return no partial.
  struct {
    cl_mem memory = nullptr;
    std::uint64_t first_byte = 0;
  } into;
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

template <class State, class Op>
void merge_states(const Op& op, char* left, std::size_t left_lane, const char* right,
                  std::size_t right_lane, std::size_t lanes) {
  const Recorder suspended(nullptr);
  for (std::size_t k = 0; k < lanes; ++k) {
    store_state(left, left_lane + k,
                merge(op, load_state<State>(left, left_lane + k),
                      load_state<State>(right, right_lane + k)));
  }
}

/// A reduction by `Op` of values of `T`.
template <class T, class Op>
class Fold : public FoldJob {
 public:
  using State = StateOf<Op, T>;
  using Result = ResultOf<Op, T>;
  using Plain = typename FieldMerge<Op>::type;

  template <class S, class M>
  Fold(Op op, int requested_width, const Launch& settings, const S& source, M& mapping)
      : FoldJob(type_of<T>, requested_width, source.size(), settings), op_(std::move(op)) {
    record_map<T>(map, source, mapping, [&](const auto& x, const Position& position) {
      if constexpr (requires { source.place_of(position); }) {
        return start(op_, x, source.place_of(position));
      } else {
        return start(op_, x, within(position.index(), Range::below(count)));
      }
    });
    if constexpr (requires { Op::alike_parts; }) units = Op::alike_parts;
    if constexpr (std::signed_integral<T>) {
      added_fields = fields_where([]<class Part>(const Part& /*part*/, std::size_t field) {
        return is_signed_sum<Part> && field != 0;
      });
    }
    suits_host = true;
    if constexpr (PlainOperation<Plain>) join_eight = join_eight_rows<Plain, T>;
    merge.numbers_are_constants = true;
    const Recorder recorder(&merge);
    const auto a = inputs<State>();
    output(detail::merge(op_, a, inputs<State>()));
  }

  /// The result for `elements` elements, from the row of their states.
  [[nodiscard]] Result result(Partial row, std::uint64_t elements) const {
    join_lanes(row.data(), elements);
    return result(load_state<State>(row.data(), 0), elements);
  }

  [[nodiscard]] Result result(const State& state, std::uint64_t elements) const {
    return finish<T>(op_, numbers_of(state), elements);
  }

  [[nodiscard]] Result empty() const { return empty_result<T>(op_); }

 protected:
  /// Positions among the map's outputs; see `FieldFinder`.
  template <class Pick>
  [[nodiscard]] std::vector<std::size_t> fields_where(Pick pick) const {
    return FieldFinder<Pick>(op_, State{}, pick).found;
  }

 private:
  CLFOLD_FLATTEN void merge_lanes(char* left, std::size_t left_lane, const char* right,
                                  std::size_t right_lane, std::size_t lanes) const override {
    if constexpr (PlainOperation<Plain>) {
      for (std::size_t at = 0; at < map.outputs.size() * row_size; at += row_size)
        merge_numbers<Plain, T>(left + (at + left_lane) * sizeof(T),
                                right + (at + right_lane) * sizeof(T), lanes);
    } else {
      merge_states<State>(op_, left, left_lane, right, right_lane, lanes);
    }
  }

  Op op_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fold/host.hpp"
#include "clfold/jobs/fold/kernel.hpp"
#endif
