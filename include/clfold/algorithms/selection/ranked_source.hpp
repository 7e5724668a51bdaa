// A mapped source of any scalar type, seen as ranks of 32 or 64 bits.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "clfold/algorithms/selection/ranking.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// Integers of 8 and 16 bits count as those of 32, which have the same ranks.
template <class Rank>
class RankedSource {
 public:
  static constexpr Rank top = ~Rank{0};

  /// `flip` is that of `Ranking`. With `merges_zeros`, -0 counts as +0.
  RankedSource(Call& owner, MappedSource& source, Rank flip, bool merges_zeros)
      : call(owner),
        size(source.count),
        type(source.type),
        has_samples(source.has_samples),
        source_(source),
        flip_(flip),
        merges_zeros_(merges_zeros) {
    refuse_checkpoint(call.options(), "a quantile or a top k");
  }

  /// `use(ranking)`, with the `Ranking` of the elements' type.
  template <class Use>
  auto with_ranking(const Use& use) const {
    if (is_real(type))
      return use(Ranking<std::conditional_t<sizeof(Rank) == 4, float, double>>{flip_});
    if (is_signed_integer(type)) return use(Ranking<std::make_signed_t<Rank>>{flip_});
    return use(Ranking<Rank>{flip_});
  }

  /// Records the element at `position`, in the type that `with_ranking` gives.
  template <class T>
  [[nodiscard]] Value<T> value_at(const Position& position) const {
    const Typed given = source_.at(position)[0];
    if constexpr (Real<T>) {
      const Value<T> x = Access::from<T>(given.value);
      return merges_zeros_ ? select(x == constant(0), constant(0), x) : x;
    } else {
      Recorder& recorder = Recorder::current();
      const Operand own = recorder.operand(recorder.node_of(given.value, given.type));
      return detail::value_at<T>(recorder.node_of(own, type_of<T>));
    }
  }

  [[nodiscard]] Value<Rank> rank_at(const Position& position) const {
    return with_ranking(
        [&]<class T>(const Ranking<T>& ranking) { return ranking(value_at<T>(position)); });
  }

  /// The same where the position's block is any index, as in a tile of a line.
  [[nodiscard]] Value<Rank> rank_in_line(const Position& position) const {
    return rank_at(source_.takes_any_tile ? position : Position::in_lanes(position.index()));
  }

  /// Whether a pass has the cost of a launch, and little else. Ranks must agree on their passes,
  /// whatever their devices.
  [[nodiscard]] bool is_on_gpu() const {
    return !call.has_ranks() && has_gpu_shape(call.launch(), call.device());
  }

  /// Records `trace` as the job's map. Only the user's own operations are checked.
  void record(Job& job, const ElementTrace& trace) const {
    const WithoutChecks but_the_map;
    record_job(job.map, type == Type::f64, trace);
  }

  Call& call;
  const std::uint64_t size;
  const Type type;
  const bool has_samples;

 private:
  MappedSource& source_;
  Rank flip_;
  bool merges_zeros_;
};

template <class Rank>
RankedSource<Rank> checked_for_quantiles(Call& call, MappedSource& mapped,
                                         const std::vector<double>& levels) {
  RankedSource<Rank> source(call, mapped, 0, true);
  if (source.size == 0) fail<InvalidArgument>({"an empty source has no quantiles"});
  if (levels.size() > 100'000)
    fail<InvalidArgument>({"a call can have 100,000 levels, but has ", levels.size()});
  for (const double level : levels) {
    if (!(level >= 0 && level <= 1))
      fail<InvalidArgument>({"a level must be from 0 to 1, not ", decimal(level)});
  }
  call.agree_on_all(levels);
  return source;
}

}  // namespace clfold::detail
