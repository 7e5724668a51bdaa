// The running total of a reduction in the canonical order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "clfold/algorithms/accumulator.hpp"
#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/algorithms/running/ranged_moments.hpp"
#include "clfold/algorithms/running/staging.hpp"
#include "clfold/core/function_ref.hpp"

namespace clfold::detail {

/// The subtrees of the elements so far. A chunk's whole blocks are folded where they lie. The
/// mapped values at its ends are staged in memory, until other chunks have filled their block.
class RunningFold {
 public:
  /// A job, and perhaps a quicker one whose states can mostly be turned into its own.
  struct Folds {
    Owned<FoldJob> full{};
    Owned<FoldJob> quick{};
    Partial (*complete)(const Partial&) = nullptr;  // Returns no bytes where they cannot.
  };

  /// The jobs that it needs. Each has the `chunk_shift` as its first parameter.
  struct Jobs {
    FunctionRef<void(Graph&)> record_values;  // Of the chunk.
    FunctionRef<Folds()> fold_chunk;
    /// For the values of a block, which follow so many elements.
    FunctionRef<Folds(const Array&, std::uint64_t)> fold_staged;
  };

  struct Subtree {
    Part part;
    Partial states;
  };

  struct Change {
    std::vector<Subtree> trees;  // Empty if they stay as they are.
    Staged staged;
  };

  /// An element has so many `outputs` of the `type`.
  CLFOLD_FUNCTION RunningFold(const Reducer& reducer, Type type, std::size_t outputs);

  [[nodiscard]] std::uint64_t folded() const {
    return trees_.empty() ? 0 : trees_.back().part.end();
  }
  [[nodiscard]] std::uint64_t staged() const { return staged_.size(); }
  [[nodiscard]] std::uint64_t size() const { return folded() + staged(); }
  [[nodiscard]] std::uint64_t block_size() const { return block_size_; }
  /// The staged values, with a block of one output after that of another.
  [[nodiscard]] Array staged_values() const { return values_in(staged_); }

  [[nodiscard]] CLFOLD_FUNCTION Change compute(Call& call, std::uint64_t count, bool is_last,
                                               const Jobs& jobs) const;

  void commit(Change change) {
    if (!change.trees.empty()) trees_.swap(change.trees);
    staged_ = std::move(change.staged);
  }

  /// The row of states for all elements. `job` folds the `staged_values`.
  [[nodiscard]] CLFOLD_FUNCTION Partial total(FoldJob& job) const;

 private:
  class Addition;

  [[nodiscard]] Array values_in(const Staged& staged) const {
    return staged.values(type_, 0, block_size_ * outputs_);
  }

  Staging staging_;
  Type type_;
  std::size_t outputs_;
  std::uint64_t block_size_;
  std::vector<Subtree> trees_;
  Staged staged_;
};

/// Where in its chunk a job's first element lies. It is set after the trace, so that one trace
/// serves all parts of the chunk.
inline Index chunk_shift() {
  Recorder& recorder = Recorder::current();
  if (recorder.graph().parameters.empty()) recorder.graph().parameters.push_back({Type::u64, 0});
  return value_at<std::uint64_t>(recorder.add({.code = Code::parameter, .type = Type::u64}, 0));
}

/// Stands for a map on a part of a chunk.
template <class M>
struct ChunkMap : TracesElements {
  template <class T, class S>
  auto element(const S& chunk, const Position& position) const {
    const Index index = within(position.index() + chunk_shift(), Range::below(count_limit));
    return trace_element<T>(chunk.source, *map, Position::in_lanes(index));
  }

  M* map;
};

/// A source whose elements follow `before` others.
template <class S>
struct Chunk : SourceBase {
  /// The merges must allow for all elements so far.
  [[nodiscard]] std::uint64_t size() const { return before + source.size(); }

  [[nodiscard]] Index place_of(const Position& position) const {
    const Index first = chunk_shift() + before;
    return within(position.index() + first, Range::below(count_limit));
  }

  S source;
  std::uint64_t before;
};

/// The map that reads staged values.
template <class Outputs>
struct StagedMap : TracesElements {
  template <class T, class S>
  Outputs element(const S& /*source*/, const Position& position) const {
    constexpr std::size_t most_loaded = 8;  // Each takes an array. More share one, as a table.
    const WithoutChecks stays_inside;
    Outputs outputs;
    std::uint32_t first = 0;
    const auto read = [&](Value<T>& output) {
      if constexpr (output_count<Outputs> <= most_loaded) {
        Array own = values;
        own.offset = first;
        output = load<T>(own);
      } else {
        const Value<std::uint32_t> at = convert<std::uint32_t>(position.index()) + constant(first);
        output = look_up<T>(values, at, [](std::size_t /*at*/) { return T{}; });
      }
      first += static_cast<std::uint32_t>(block_size);
    };
    for_each_leaf(read, outputs);
    return outputs;
  }

  Array values;
  std::uint64_t block_size;
};

/// Makes both passes of an operation that `Rescales` at once, since no chunk is seen twice.
template <class Op>
struct BothPasses {
  static constexpr std::size_t inputs = inputs_of<Op>();

  auto start(const auto& x, const Index& index) const { return both.start(x, index); }
  auto merge(const auto& a, const auto& b) const { return both.merge(a, b); }

  template <class T>
  auto finish(const auto& state, std::uint64_t count, std::type_identity<T> type) const {
    auto results = both.finish(state, count, type);
    mend_result<Op>(std::get<0>(results), std::get<1>(results));
    return std::get<0>(results);
  }

  op::All<Op, decltype(second_pass_of(std::declval<Op>()))> both;
};

template <class Op>
auto in_one_pass(const Op& op) {
  if constexpr (!Rescales<Op>) {
    return op;
  } else if constexpr (is_all<Op>) {
    return AllAccess::transformed(op, [](const auto& part) { return in_one_pass(part); });
  } else {
    return BothPasses<Op>{decltype(BothPasses<Op>::both)(op, second_pass_of(op))};
  }
}

/// A `RunningTotal` by `Op`, of elements that are mapped to `Outputs`.
template <class T, class Op, class Outputs>
class FoldTotal {
 public:
  using Element = T;
  using DefaultMap = Identity;
  static constexpr bool can_batch = std::is_same_v<Outputs, Value<T>>;

  FoldTotal(const Reducer& reducer, Op op)
      : op_(std::move(op)),
        running_(reducer, type_of<T>, is_complex_value<Outputs> ? 2 : output_count<Outputs>) {}

  [[nodiscard]] std::size_t batch_for(std::size_t chunk) const {
    const std::uint64_t block = running_.block_size();
    return static_cast<std::size_t>(chunk < block ? block - running_.size() % block : 0);
  }

  template <class S, class M>
  RunningFold::Change compute(Call& call, const S& source, M& map, bool is_last) const {
    static_assert(std::is_same_v<OutputsOf<T, S, M>, Outputs>,
                  "clfold: this accumulator takes another number of values for each element; use "
                  "accumulator<K>() for K outputs, or accumulator<std::complex<T>>()");
    const Chunk<decltype(as_source(source))> chunk{{}, as_source(source), running_.size()};
    ChunkMap<M> shifted{{}, &map};
    TracedOnce once(shifted);
    const auto record_values = [&](Graph& graph) {
      record_map<T>(graph, chunk, once, [](const auto& x, const Position& /*at*/) { return x; });
    };
    const auto fold_chunk = [&] {
      return folds([&](const auto& op) { return make_fold<T>(op, call.launch(), chunk, once); });
    };
    const auto fold_staged = [&](const Array& values, std::uint64_t before) {
      return folds([&](const auto& op) { return staged_job(op, call, values, before); });
    };
    return running_.compute(call, chunk.source.size(), is_last,
                            {record_values, fold_chunk, fold_staged});
  }

  void commit(RunningFold::Change change) { running_.commit(std::move(change)); }

  [[nodiscard]] auto result(const Call& call) const {
    auto job = staged_job(op_, call, running_.staged_values(), running_.folded());
    return job.result(running_.total(job), running_.size());
  }

 private:
  template <class Make>
  RunningFold::Folds folds(const Make& make) const {
    RunningFold::Folds made{Owned<FoldJob>(new auto(make(op_)))};
    if constexpr (std::is_same_v<Op, BothPasses<op::Moments>> && !is_complex_value<Outputs>) {
      made.quick.reset(new auto(make(RangedMoments{})));
      made.complete = RangedMoments::in_both_units<T>;
    }
    return made;
  }

  auto staged_job(const auto& op, const Call& call, const Array& values,
                  std::uint64_t before) const {
    StagedMap<Outputs> read{{}, values, running_.block_size()};
    ChunkMap<StagedMap<Outputs>> shifted{{}, &read};
    return make_fold<T>(op, call.launch(),
                        Chunk<Indices>{{}, Indices(running_.block_size()), before}, shifted);
  }

  Op op_;
  RunningFold running_;
};

template <class T, class Outputs, class Op>
auto fold_accumulator(const Reducer& reducer, int width, const Op& op) {
  using Total = FoldTotal<T, decltype(in_one_pass(op)), Outputs>;
  return Accumulator<Total>(reducer, width, Total(reducer, in_one_pass(op)));
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/running/fold_inl.hpp"
#endif
