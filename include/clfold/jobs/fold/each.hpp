// The job that folds each output of a `MappedSource` apart.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/inputs/mapped_source.hpp"
#include "clfold/jobs/fold/fold.hpp"

CLFOLD_BEGIN_WARM

/// A `Fold` by `Each<Op, K>`, for a `K` that no type tells. An `Op` with several inputs takes that
/// many outputs at a time.
template <class T, class Op>
class EachFold final : public FoldJob {
  using State = StateOf<Op, T>;

 public:
  using Source = MappedSource;

  EachFold(const Launch& settings, MappedSource& source)
      : FoldJob(type_of<T>, source.count, settings) {
    record_job<T>(map, [&](const Position& position) {
      const std::vector<Typed> values = source.at(position);
      units = values.size() / inputs_of<Op>();
      auto next = values.begin();
      for (std::size_t i = 0; i < units; ++i) {
        InputOf<Op, T> x;
        for_each_leaf([&](Value<T>& leaf) { leaf = Access::from<T>(next++->value); }, x);
        output(start(Op{}, x, Index{}));
      }
    });
    use_plain_merge<T, Op>(*this);
    merge.numbers_are_constants = true;
    const Recorder recorder(&merge);
    std::vector<State> both(2 * units);
    for (State& state : both) state = inputs<State>();
    for (std::size_t i = 0; i < units; ++i) output(detail::merge(Op{}, both[i], both[units + i]));
  }

  /// The results of one replicate.
  [[nodiscard]] std::size_t outputs() const { return units; }

  /// For each result of a sweep, for each replicate, that of each output. There are `elements`.
  [[nodiscard]] std::vector<ResultOf<Op, T>> results_of(Partial rows,
                                                        std::uint64_t elements) const {
    states.join_lanes(rows, elements);
    const std::size_t step = row_bytes() / units;
    std::vector<ResultOf<Op, T>> all;
    all.reserve(rows.size() / step);
    for (std::size_t at = 0; at < rows.size(); at += step)
      all.push_back(finish<T>(Op{}, numbers_of(load_state<State>(&rows[at], 0)), elements));
    return all;
  }
};

CLFOLD_END
