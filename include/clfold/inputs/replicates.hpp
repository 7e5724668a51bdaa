// Independent copies of a source of samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "clfold/inputs/samples.hpp"

namespace clfold {
namespace detail {

/// As a source, it is one replicate after the other. Estimates take them apart in other ways.
template <class S>
class Replicates : public SourceBase {
 public:
  static constexpr std::uint64_t count_limit = 4096;

  Replicates(std::uint64_t count, S each) : count_(count), each_(std::move(each)) {
    if (count < 2 || count > count_limit)
      fail<InvalidArgument>({"there must be 2 to ", count_limit, " replicates, not ", count});
    each_.check_replicable();
  }

  [[nodiscard]] std::uint64_t size() const { return count_ * each_.size(); }
  [[nodiscard]] std::uint64_t replicates() const { return count_; }
  [[nodiscard]] const S& each() const { return each_; }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    const std::uint64_t points = std::max<std::uint64_t>(each_.size(), 1);
    // Where whole rows belong to one replicate, only the lane differs within a vector.
    const bool in_rows = points % row_size == 0;
    const Index index = in_rows ? position.block + position.row : position.index();
    const Index replicate = index / points;
    Position point = Position::in_lanes(index - replicate * points);
    if (in_rows) point.lane = position.lane;
    return each_.template visit_replicate<T>(point, replicate, use);
  }

 private:
  std::uint64_t count_;
  S each_;
};

template <class S>
inline constexpr bool has_replicates<Replicates<S>> = true;
template <class S>
inline constexpr bool has_pairs<Replicates<S>> = has_pairs<S>;

/// The points of one replicate. A job on it has a result for each, as layers of its grid.
template <class S>
class ReplicatesInLayers : public SourceBase {
 public:
  explicit ReplicatesInLayers(const Replicates<S>& all) : all_(all) {}

  [[nodiscard]] std::uint64_t size() const { return all_.each().size(); }
  [[nodiscard]] const Replicates<S>& all() const { return all_; }

  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    Recorder& recorder = Recorder::current();
    recorder.graph().sweep.results = recorder.graph().sweep.replicates = all_.replicates();
    const NodeId replicate = recorder.add({.code = Code::replicate, .type = Type::u64}, 0);
    return all_.each().template visit_replicate<T>(position, value_at<std::uint64_t>(replicate),
                                                   use);
  }

 private:
  Replicates<S> all_;
};

template <class S>
auto in_layers(const S& source) {
  if constexpr (has_replicates<S>) {
    return ReplicatesInLayers(source);
  } else {
    return as_source(source);
  }
}

}  // namespace detail

/// `count` independent copies of the samples: for Sobol points, each has its own scrambling. An
/// estimate takes its error from their spread.
template <detail::Count I, Generator G, bool Shifted, bool Antithetic, class Drawn>
auto replicates(I count, const detail::Samples<G, Shifted, Antithetic, Drawn>& source) {
  return detail::Replicates(detail::checked_count(count, "the count of replicates"), source);
}

template <class S>
auto antithetic(const detail::Replicates<S>& source) {
  return replicates(source.replicates(), antithetic(source.each()));
}

template <Real Drawn, class S>
auto draw_as(const detail::Replicates<S>& source) {
  return replicates(source.replicates(), draw_as<Drawn>(source.each()));
}

}  // namespace clfold
