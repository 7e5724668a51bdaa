// Exact sums by key, to which a body adds as it goes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/accumulator.hpp"
#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/running/cells.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/op/estimate.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {

/// The result of `Tally`.
template <Scalar T>
struct Tallied {
  std::vector<T> sums;                ///< Exact, and rounded once.
  std::vector<std::uint64_t> counts;  ///< Of the adds to each key.
  std::uint64_t outside = 0;          ///< Adds to no key of the tally.
  std::uint64_t wrapped = 0;          ///< Keys whose sum does not fit an unsigned `T`.
};

/// The result of `Tally::estimate`: an estimate for each key.
template <Real T>
struct TalliedMeans : std::vector<Estimate<T>> {
  std::uint64_t outside = 0;  ///< Adds to no key of the tally.
};

namespace detail {
template <class T>
struct TallyTrace;
}  // namespace detail

/// What the body of a `Tally` adds to.
template <Scalar T>
class TallyAdder {
 public:
  /// Adds `value`, converted to `T`. Inside a loop or a branch, only elements that are there add.
  template <class Key, class X>
    requires detail::Numeric<Key> && (detail::Numeric<X> || detail::Logical<X>)
  void add(const Key& key, const X& value) const {
    using namespace detail;
    static_assert(Integer<Key>, "clfold: a tally's key is an integer; make one with cast<int>");
    using Whole = std::conditional_t<sizeof(Element<Key>) == 8, std::uint64_t, std::uint32_t>;
    const Value<Whole> given = cast<Whole>(lift(key));
    const Mask inside = given < keys_;
    const Value<std::uint32_t> own = select(inside, convert<std::uint32_t>(given), keys_);
    record_add<T>(*shape_, number_, (first_ + own) | repeated_,
                  select(inside, cast<T>(lift(value)), constant(T{0})));
  }

  /// Adds 1.
  template <detail::Numeric Key>
  void add(const Key& key) const {
    add(key, constant(1));
  }

 private:
  friend struct detail::TallyTrace<T>;

  const detail::TallyShape* shape_ = nullptr;
  std::size_t number_ = 0;
  Value<std::uint32_t> keys_;
  Value<std::uint32_t> first_;
  Value<std::uint32_t> repeated_;
};

namespace detail {

/// The body of a call that has none: the source gives a key and a value.
struct AddElement {
  void operator()(const auto& key, const auto& value, auto& tally) const { tally.add(key, value); }
};

/// Fills the results of a job's tallies, each of which has one more key for the adds outside.
template <class T>
class TallyResults final : public TallyOutput {
 public:
  TallyResults(TallyJob& job, Tallied<T>* results) : job_(job), all_(results) { job.output = this; }

  void run(Call& call) {
    if (call.is_plain()) job_.runs_alone();
    finish(call.run(job_));
  }

  void finish(Partial total) {
    job_.finish_sums(std::move(total));
    for (std::size_t tally = 0; tally < job_.shape.ranges.size(); ++tally) {
      refuse_wrapped_keys(type_of<T>, all_[tally].wrapped);
      arrays(tally);
      all_[tally].outside = all_[tally].counts.back();
      all_[tally].sums.pop_back();
      all_[tally].counts.pop_back();
    }
  }

  Arrays arrays(std::size_t tally) override {
    const std::size_t size = job_.shape.ranges[tally].end - job_.shape.ranges[tally].first;
    all_[tally].sums.resize(size);
    all_[tally].counts.resize(size);
    return {all_[tally].sums.data(), all_[tally].counts.data()};
  }

  void note_wrapped(std::size_t tally, std::uint64_t keys) override { all_[tally].wrapped = keys; }

 private:
  TallyJob& job_;
  Tallied<T>* all_;
};

/// Runs a job that has batches, and fills a result for each tally. Defined in tally_inl.hpp.
template <class T>
void estimate_tallies(Call& call, TallyJob& job, std::span<const std::uint64_t> keys,
                      TalliedMeans<T>* results);

/// The key counts of `K` tallies.
template <std::size_t K>
struct KeyCounts {
  static_assert(K <= TallyShape::tally_limit, "clfold: a body can feed at most 16 tallies");

  template <class I>
  explicit KeyCounts(const I* given) {
    for (std::size_t i = 0; i < K; ++i) {
      each[i] = checked_count(given[i], "the count of keys");
      all += std::min(each[i], TallyShape::key_limit + 1);
      if (all <= TallyShape::key_limit) continue;
      fail<InvalidArgument>({"the tallies of a call can have 2^28 keys in all, but ",
                             i == 0 ? "one has " : "go past that with one of ", each[i]});
    }
  }

  std::array<std::uint64_t, K> each{};
  std::uint64_t all = 0;
};

template <class T>
struct TallyTrace {
  /// Gives the job its tallies and its map.
  template <class S, std::size_t K, class Body>
  static void record(TallyJob& job, const S& source, const KeyCounts<K>& keys, Body& body) {
    record_job<T>(job.map, lay_out(job, source, keys, body));
  }

  /// Gives the job its tallies, and returns what traces its map at a position.
  template <class S, std::size_t K, class Body>
  static auto lay_out(TallyJob& job, const S& source, const KeyCounts<K>& keys, Body& body) {
    for (const std::uint64_t count : keys.each) job.shape.add((count + 1) * job.batches.at_once);
    return [&](const Position& position) {
      std::array<TallyAdder<T>, K> adders;
      connect(adders, job, keys.each, position);
      unsigned runs = 0;
      as_source(source).template visit<T>(position, [&](auto&&... arguments) {
        ++runs;
        std::apply([&](auto&... tallies) { invoke(body, arguments..., tallies...); }, adders);
        return Value<T>{};
      });
      job.halvings = std::countr_zero(runs);
      output(Value<std::uint32_t>(constant(0)));
    };
  }

 private:
  /// Points each adder to its tally's keys in the batch of the element at `position`.
  static void connect(std::span<TallyAdder<T>> adders, const TallyJob& job,
                      std::span<const std::uint64_t> keys, const Position& position) {
    const Batches& batches = job.batches;
    const Value<std::uint32_t> repeated = repeated_lanes();
    Value<std::uint32_t> batch = constant(0);
    if (batches.size != 0) {
      const Index index = position.index();
      batch = convert<std::uint32_t>(std::has_single_bit(batches.size)
                                         ? index >> std::countr_zero(batches.size)
                                         : index / batches.size) &
              static_cast<std::uint32_t>(batches.at_once - 1);
    }
    for (std::size_t i = 0; i < adders.size(); ++i) {
      const auto count = static_cast<std::uint32_t>(keys[i]);
      adders[i].shape_ = &job.shape;
      adders[i].number_ = i;
      adders[i].keys_ = lift(count);
      adders[i].first_ = batch * (count + 1) + job.shape.ranges[i].first;
      adders[i].repeated_ = repeated;
    }
  }

  template <class Body, class... X>
  static void invoke(Body& body, X&... arguments) {
    static_assert(std::is_invocable_v<Body&, X&...>,
                  "clfold: if no error above says more: a tally's body takes one `auto` for each "
                  "source (`auto&` for samples), and then an `auto&` for each tally. Without a "
                  "body, the source must be zip(keys, values).");
    if constexpr (std::is_invocable_v<Body&, X&...>) body(arguments...);
  }
};

/// `Tally`'s sums as one pass of a call.
template <class T, std::size_t K, class S, class I, class Body>
std::array<Tallied<T>, K> tally_sums(Call& call, const S& source, const I* keys, Body& body) {
  TallyJob job(type_of<T>, as_source(source).size(), call.launch());
  const KeyCounts<K> counts(keys);
  require_memory(counts.all, sizeof(T) + sizeof(std::uint64_t), "keys");
  TallyTrace<T>::record(job, source, counts, body);
  std::array<Tallied<T>, K> all;
  TallyResults<T>(job, all.data()).run(call);
  return all;
}

/// The `RunningTotal` of `K` tallies. Its result is an array if they were given `InBraces`.
template <class T, std::size_t K, bool InBraces>
class TallyTotal {
 public:
  using Element = T;
  using DefaultMap = AddElement;
  static constexpr bool can_batch = false;

  template <class I>
  TallyTotal(const Reducer& reducer, const I* keys) : keys_(keys), cells_(reducer, type_of<T>) {
    require_memory(keys_.all, sizeof(T) + sizeof(std::uint64_t), "keys");
  }

  template <class S, class Body>
  RunningCells::Change compute(Call& call, const S& chunk, Body& body, bool /*is_last*/) const {
    TallyJob job(type_of<T>, as_source(chunk).size(), call.launch());
    TallyTrace<T>::record(job, chunk, keys_, body);
    return cells_.compute(call, job);
  }

  void commit(RunningCells::Change change) { cells_.commit(std::move(change)); }

  [[nodiscard]] auto result(const Call& call) const {
    TallyJob job(type_of<T>, 0, call.launch());
    for (const std::uint64_t count : keys_.each) job.shape.add(count + 1);
    std::array<Tallied<T>, K> all;
    TallyResults<T>(job, all.data()).finish(cells_.total(job));
    if constexpr (InBraces) {
      return all;
    } else {
      return std::move(all[0]);
    }
  }

 private:
  KeyCounts<K> keys_;
  RunningCells cells_;
};

}  // namespace detail

/// Sums values by key. The body takes the source's arguments and then a `TallyAdder`, as `auto&`,
/// for each tally. Each sum has the bits of `ExactSum`. Calls are thread-safe.
template <Scalar T, int N = auto_width>
  requires Width<N>
class Tally : public detail::Reducer {
 public:
  using Reducer::Reducer;

  /// The keys are 0 to `keys - 1`.
  template <Source S, detail::Count I, Map Body = detail::AddElement>
  Tallied<T> operator()(const S& source, I keys, Body body = {}) const {
    return std::move(sums<1>(source, &keys, body)[0]);
  }

  /// Several tallies, as in `{1000, 10}`.
  template <Source S, detail::Count I, std::size_t K, Map Body>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): only this takes its size from braces.
  std::array<Tallied<T>, K> operator()(const S& source, const I (&keys)[K], Body body) const {
    return sums<K>(source, keys, body);
  }

  /// For each key, the mean of what one sample adds to it. The error comes from the spread between
  /// batches of samples, or between replicates.
  template <Source S, detail::Count I, Map Body = detail::AddElement>
    requires Real<T>
  auto estimate(const S& source, I keys, Body body = {}) const {
    return std::move(means<1>(source, &keys, body)[0]);
  }

  template <Source S, detail::Count I, std::size_t K, Map Body>
    requires Real<T>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  auto estimate(const S& source, const I (&keys)[K], Body body) const {
    return means<K>(source, keys, body);
  }

  /// An accumulator for data that comes in chunks. Its `add` takes a body in place of a map.
  template <detail::Count I>
  [[nodiscard]] auto accumulator(I keys) const {
    return detail::Accumulator(*this, N, detail::TallyTotal<T, 1, false>(*this, &keys));
  }

  template <detail::Count I, std::size_t K>
  [[nodiscard]] auto accumulator(const I (&keys)[K]) const {  // NOLINT(modernize-avoid-c-arrays)
    return detail::Accumulator(*this, N, detail::TallyTotal<T, K, true>(*this, keys));
  }

  /// For each key, its sum with the derivative by each of the `parameters`, which the body takes
  /// last.
  template <Source S, detail::Count I, detail::ParameterRange Range, Map Body>
    requires Real<T>
  std::vector<Differentiated<T>> gradient(const S& source, I keys, const Range& parameters,
                                          Body body) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::of_tally(call, source, keys, parameters, body);
    });
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, detail::Count I, Map Body = detail::AddElement>
  [[nodiscard]] ProgramText program(const S& source, I keys, Body body = {}) const {
    Job job(detail::type_of<T>, detail::as_source(source).size(),
            detail::with_width(options().launch, N));
    detail::TallyTrace<T>::record(job, source, detail::KeyCounts<1>(&keys), body);
    return job.text(device());
  }

 private:
  using Job = detail::TallyJob;

  template <std::size_t K, class S, class I, class Body>
  std::array<Tallied<T>, K> sums(const S& source, const I* keys, Body& body) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::tally_sums<T, K>(call, source, keys, body);
    });
  }

  template <std::size_t K, class S, class I, class Body>
  auto means(const S& source, const I* given, Body& body) const {
    return run_call(*this, N, [&](detail::Call& call) {
      Job job(detail::type_of<T>, detail::as_source(source).size(), call.launch());
      if (job.count == 0)
        detail::fail<InvalidArgument>({"an estimate needs samples, but has zero"});
      const detail::KeyCounts<K> keys(given);
      detail::require_memory(keys.all, sizeof(Estimate<T>) + sizeof(detail::KeyMean), "keys");
      job.batches = detail::has_replicates<S>
                        ? detail::Batches(job.count, keys.all + K, detail::replicates_of(source))
                        : detail::Batches(job.count, keys.all + K);
      detail::TallyTrace<T>::record(job, source, keys, body);
      std::array<TalliedMeans<T>, K> all;
      detail::estimate_tallies(call, job, keys.each, all.data());
      return all;
    });
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/tally_inl.hpp"
#endif
