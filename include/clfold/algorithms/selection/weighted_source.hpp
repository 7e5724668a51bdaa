// A source of values with weights, and the passes that a weighted quantile makes over it.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <vector>

#include "clfold/algorithms/selection/ranked_source.hpp"
#include "clfold/algorithms/selection/slots.hpp"
#include "clfold/algorithms/weight.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// The result of a tally pass, with its shape.
class TallySums {
 public:
  TallySums(Call& call, const TallyJob& job) : shape_(job.shape), bytes_(call.run(job)) {
    cells().sort_spills();
  }

  [[nodiscard]] Cells cells() { return {shape_, bytes_}; }

 private:
  TallyShape shape_;
  Partial bytes_;
};

/// An element of weight 0 is left out of every pass.
template <Real T>
class WeightedSource {
 public:
  using Rank = RankOf<T>;
  using Slots = RankSlots<Rank>;

  struct Element {
    bool operator<(const Element& other) const { return rank < other.rank; }

    Rank rank;
    T weight;
  };

  struct Traced {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Value<T> value;
    Value<Rank> rank;
    Value<T> weight;
  };

  WeightedSource(Call& call, MappedSource& mapped, const std::vector<double>& levels)
      : ranked(checked_for_quantiles<Rank>(call, mapped, levels)), mapped_(mapped) {}

  /// Runs a tally job. `add(element, none)` records its adds, where `none` has all ones for an
  /// element that must not count.
  template <class Add>
  [[nodiscard]] TallySums tally(TallyJob& job, const Add& add) const {
    ranked.record(job, [&](const Position& position) {
      const Value<std::uint32_t> repeated = repeated_lanes();
      const Traced element = at(position);
      add(element, select(element.weight > constant(0), repeated, constant(~0U)));
      output(Value<std::uint32_t>(constant(0)));
    });
    return {ranked.call, job};
  }

  /// The exact weight in each slot.
  [[nodiscard]] TallySums weigh(const Slots& slots) const {
    TallyJob job(type_of<T>, ranked.size, ranked.call.launch());
    job.shape.add(slots.size());
    return tally(job, [&](const Traced& element, const Value<std::uint32_t>& none) {
      record_add<T>(job.shape, 0, slots.slot(element.rank) | none, element.weight);
    });
  }

  /// Of the first `count` elements, those in the intervals. An interval with the
  /// top rank is all ranks. `capacity` is that of `RankSlots`.
  [[nodiscard]] std::vector<Element> fetch(const std::vector<typename Slots::Cell>& intervals,
                                           std::uint64_t count, std::size_t capacity) const {
    FilterJob job(type_of<T>, count, ranked.call.launch());
    const Slots slots(intervals, 1, capacity);
    ranked.record(job, [&](const Position& position) {
      const Traced element = at(position);
      const Mask is_wanted = slots.is_in_interval(element.rank) | (intervals[0].high == Slots::top);
      FilterJob::keep((element.weight > constant(0)) & is_wanted,
                      std::tuple{element.rank, element.weight});
    });
    const Partial bytes = ranked.call.run(job);
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    if (!elements.empty()) std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }

  const RankedSource<Rank> ranked;

 private:
  [[nodiscard]] Traced at(const Position& position) const {
    const std::vector<Typed> outputs = mapped_.at(position);
    const Value<T> weight = checked_weight(Access::from<T>(outputs[1].value));
    const Value<T> given = Access::from<T>(outputs[0].value);
    const Value<T> value =
        select((given != constant(0)) & (weight > constant(0)), given, constant(0));
    return {value, Ranking<T>{}(value), weight};
  }

  MappedSource& mapped_;
};

}  // namespace clfold::detail
