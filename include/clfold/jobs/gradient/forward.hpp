// The job that folds a map's value and its derivatives side by side.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Its results are the value's, and then one for each parameter.
template <class T, class Op>
class ForwardFold final : public FoldJob {
  using State = StateOf<Op, T>;
  using Results = std::vector<ResultOf<Op, T>>;

 public:
  template <class S, class Parametric>
  ForwardFold(Op op, const Launch& settings, const S& source, Parametric& mapping)
      : FoldJob(type_of<T>, source.size(), settings), op_(op) {
    units = mapping.size() + 1;
    record_job<T>(map, [&](const Position& position) {
      const std::vector<NodeId> values =
          mapping.vary([&](NodeId opening) { return mapping.element(source, position, opening); },
                       [&](auto& differentiation, NodeId result) {
                         std::vector<NodeId> all = differentiation.slopes(
                             {&result, 1}, std::max<std::size_t>(units - 1, 1));
                         all.insert(all.begin(), result);
                         return all;
                       });
      for (std::size_t i = 0; i < units; ++i) output(start(op_, value_at<T>(values[i]), Index{}));
    });
    use_plain_merge<T, Op>(*this);
    merge.numbers_are_constants = true;
    const Recorder recorder(&merge);
    std::vector<State> both(2 * units);
    for (State& state : both) state = inputs<State>();
    for (std::size_t i = 0; i < units; ++i) output(detail::merge(op_, both[i], both[units + i]));
  }

  [[nodiscard]] Results result(Partial row, std::uint64_t elements) const {
    if (elements == 0) return empty();
    states.join_lanes(row, elements);
    Results all;
    for (std::size_t at = 0; at < row.size(); at += row.size() / units)
      all.push_back(finish<T>(op_, numbers_of(load_state<State>(&row[at], 0)), elements));
    return all;
  }

  [[nodiscard]] Results empty() const { return Results(units, empty_result<T>(op_)); }

 private:
  Op op_;
};

}  // namespace clfold::detail
