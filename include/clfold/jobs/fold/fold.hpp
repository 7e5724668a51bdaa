// The typed face of a reduction: traces an operation into a job, and reads its results.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/fold/job.hpp"
#include "clfold/op/plain.hpp"
#include "clfold/op/signed_sum.hpp"

namespace clfold::detail {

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

/// Lets the host merge by plain loops, if `Op` has them.
template <class T, class Op>
void use_plain_merge(MergingJob& job) {
  using Plain = typename FieldMerge<Op>::type;
  if constexpr (PlainOperation<Plain>) {
    static constexpr PlainMerge loops{merge_plain_lanes<Plain, T>, join_plain_lanes<Plain, T>,
                                      join_eight_rows<Plain, T>};
    job.states.plain = &loops;
  }
}

/// A reduction by `Op` of values of `T`, as a job of this `Kind`.
template <class T, class Op, class Kind = FoldJob>
class Fold final : public Kind {
 public:
  using State = StateOf<Op, T>;
  using Result = ResultOf<Op, T>;

  template <class S, class M>
  Fold(Op op, const Launch& settings, const S& source, M& mapping)
      : Kind(type_of<T>, source.size(), settings), op_(std::move(op)) {
    record_map<T>(this->map, source, mapping, [&]<class X>(const X& x, const Position& position) {
      if constexpr (requires { source.place_of(position); }) {
        // A place in a line takes longer to trace than most maps.
        return start(op_, x, StartsWithIndex<Op, X> ? source.place_of(position) : Index{});
      } else {
        return start(op_, x, within(position.index(), Range::below(this->count)));
      }
    });
    if constexpr (requires { Op::alike_parts; }) this->units = Op::alike_parts;
    if constexpr (std::signed_integral<T> && std::same_as<Kind, FoldJob>) {
      this->added_fields = fields_where([]<class Part>(const Part& /*part*/, std::size_t field) {
        return is_signed_sum<Part> && field != 0;
      });
    }
    use_plain_merge<T, Op>(*this);
    record_merge(this->merge);
    if (std::signed_integral<T> && this->count > std::uint64_t{1} << 31U) {
      this->states.long_merge.is_long_merge = true;
      record_merge(this->states.long_merge);
    }
  }

  /// The result for `elements` elements, from the row of their states.
  [[nodiscard]] Result result(Partial row, std::uint64_t elements) const {
    if (elements != 0) this->states.join_lanes(row, elements);
    return joined_result(row, elements);
  }

  /// The same from a row whose lanes have been joined.
  [[nodiscard]] Result joined_result(const Partial& row, std::uint64_t elements) const {
    return elements == 0 ? empty() : result(load_state<State>(row.data(), 0), elements);
  }

  [[nodiscard]] Result result(const State& state, std::uint64_t elements) const {
    return finished(numbers_of(state), elements);
  }

  [[nodiscard]] Result finished(const auto& numbers, std::uint64_t elements) const {
    return finish<T>(op_, numbers, elements);
  }

  [[nodiscard]] Result empty() const { return empty_result<T>(op_); }

  /// For an operation whose `finish` also takes values, and gives one.
  void record_finish(Graph& graph) const {
    graph.numbers_are_constants = true;
    const Recorder recorder(&graph);
    output(op_.finish(inputs<State>()));
  }

  /// Positions among the map's outputs; see `FieldFinder`.
  template <class Pick>
  [[nodiscard]] std::vector<std::size_t> fields_where(Pick pick) const {
    return FieldFinder<Pick>(op_, State{}, pick).found;
  }

 private:
  void record_merge(Graph& graph) const {
    graph.numbers_are_constants = true;
    const Recorder recorder(&graph);
    const auto left = inputs<State>();
    output(detail::merge(op_, left, inputs<State>()));
  }

  Op op_;
};

}  // namespace clfold::detail
