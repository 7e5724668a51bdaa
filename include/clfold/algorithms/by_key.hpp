// Reduces the elements of each key, for any operation and any integer keys.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/filter.hpp"
#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/algorithms/selection/ranking.hpp"
#include "clfold/algorithms/sorting.hpp"
#include "clfold/core/function_ref.hpp"
#include "clfold/inputs/interpolate.hpp"
#include "clfold/jobs/greatest/job.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/op/arithmetic.hpp"
#include "clfold/op/extremes.hpp"

namespace clfold {

/// The result of `by_key`.
template <std::integral Key, class Result>
struct Grouped {
  std::vector<Key> keys;  ///< Those that occur, in rising order.
  std::vector<Result> values;
};

namespace detail {

/// The key and an array of the values of the source's element at `position`.
template <class T, class S, class M>
auto trace_keyed(const S& source, M& map, const Position& position) {
  return source.template visit<T>(position, [&](auto&&... arguments) {
    const auto result = map(arguments...);
    return std::apply(
        []<class Key>(const Key& key, const auto&... values) {
          static_assert(Integer<Key> && sizeof...(values) != 0,
                        "clfold: the map of by_key gives {key, value}, and a key is an integer");
          return std::pair{lift(key), std::array{output_as<T>(values)...}};
        },
        parts_of(result));
  });
}

/// One call of `by_key`, whose map has been reduced to `element`.
template <class T, class Key, std::size_t K>
class Grouping {
 public:
  using Keyed = std::pair<Value<Key>, std::array<Value<T>, K>>;

  Grouping(Call& call, std::uint64_t size, FunctionRef<Keyed(const Position&)> element)
      : call_(call), size_(size), element_(element) {
    refuse_checkpoint(call.options(), "by_key");
    if (call.has_ranks()) {
      fail<InvalidArgument>(
          {"by_key sorts on one device, so it cannot run on a cluster; use Tally"});
    }
  }

  /// Where the order has no say and the keys are close together, each gets a slot. Else no result.
  template <class Op>
  std::optional<Grouped<Key, T>> without_sorting() {
    constexpr bool adds = std::is_same_v<Op, op::Sum>;
    const bool has_atomics =
        adds || sizeof(T) <= 4 ||
        (!call_.is_shared() &&
         (device().is_host() || device().has_extension("cl_khr_int64_base_atomics")));
    const bool on_cpu = has_cpu_shape();
    if (size_ == 0 || !has_atomics) return {};
    if constexpr (!adds) {
      if (auto groups = on_cpu ? std::nullopt : extremes_of_small_keys<Op>()) return groups;
    }
    if (!on_cpu && size_ < least_for_slots) return {};
    const auto [low, high] = key_range();
    const std::uint64_t span = Ranking<Key>{}.of(high) - Ranking<Key>{}.of(low);
    if (span >= std::min<std::uint64_t>(size_ / (on_cpu ? 1 : least_for_each_slot), most_slots))
      return {};
    const auto slot_of = [&, low = low](const Value<Key>& key) -> Value<std::uint32_t> {
      return convert<std::uint32_t>(key) - static_cast<std::uint32_t>(+low);
    };
    if constexpr (adds) {
      return sums_in_slots(span + 1, low, slot_of);
    } else {
      GreatestJob job(type_of<T>, size_, launch());
      record_extremes<Op>(job, span + 1, slot_of);
      return extremes_in<Op>(call_.run(job), span + 1, low);
    }
  }

  /// `reduce(values, offsets, room)` gives the results of segments. `room` is a buffer
  /// with a `T` for each.
  template <class Reduce>
  auto by_sorting(const Reduce& reduce) {
    TransformJob job(type_of<T>, size_, launch(), device());
    record(job, [](const Keyed& x) { output(x); });
    const SortedByKey sorted(call_, job, type_of<Key>);
    const auto values =
        array_of<K>([&](std::size_t i) { return BufferAccess::typed<T>(sorted.sorted[i + 1]); });
    const auto reduced = [&](const auto& offsets) {
      const RawBuffer room = sorted.take((offsets.size() - 1) * sizeof(T));
      return reduce(zipped(values), offsets, BufferAccess::typed<T>(room));
    };
    using Found = Grouped<Key, typename decltype(reduced(sorted.offsets))::value_type>;
    if (!sorted.offsets.empty())
      return Found{{sorted.keys.begin(), sorted.keys.end()}, reduced(sorted.offsets)};
    const auto keys = BufferAccess::typed<Key>(sorted.sorted[0]);
    const std::uint64_t most = std::min(size_, std::min(sorted.range, size_) + 1);
    const auto firsts = BufferAccess::typed<Key>(sorted.take(most * sizeof(Key)));
    const auto offsets = BufferAccess::typed<std::uint64_t>(sorted.take(8 * (most + 1)));
    const std::uint64_t groups = size_ != 0 ? find_ends(sorted, keys, firsts, offsets) : 0;
    offsets.slice(0, 1).write(std::array{std::uint64_t{0}});
    Found found{{}, reduced(offsets.slice(0, groups + 1))};
    if (groups == 0 || groups - 1 != sorted.range) {
      found.keys = firsts.slice(0, groups).to_vector();
    } else {  // All occur, so they need not be read.
      found.keys.resize(groups);
      for (std::uint64_t i = 0; i < groups; ++i) found.keys[i] = static_cast<Key>(sorted.least + i);
    }
    return found;
  }

 private:
  // Slots cost a pass to find the range of the keys, and memory that must be zeroed and read. On a
  // CPU that is always less than a sort.
  static constexpr std::uint64_t least_for_slots = 1U << 16U;
  static constexpr std::uint64_t least_for_each_slot = 8;
  static constexpr std::uint32_t small_keys = 2048;
  static constexpr std::uint64_t reserved_keys = 4096;
  static constexpr std::uint64_t most_slots = 1U << 24U;

  [[nodiscard]] const Device& device() const { return call_.device(); }
  [[nodiscard]] const Launch& launch() const { return call_.launch(); }

  [[nodiscard]] bool has_cpu_shape() const {
    return device().is_cpu() && launch().shape != Shape::gpu;
  }

  template <class Use>
  void record(Job& job, const Use& use, Value<std::uint32_t>* repeated = nullptr) const {
    record_job<T>(job.map, [&](const Position& position) {
      if (repeated != nullptr) *repeated = repeated_lanes();
      use(element_(position));
    });
  }

  struct Keys : SourceBase {
    [[nodiscard]] std::uint64_t size() const { return grouping->size_; }
    template <class, class Use>
    auto visit(const Position& position, const Use& use) const {
      return use(grouping->element_(position).first);
    }
    const Grouping* grouping;
  };

  std::tuple<Key, Key> key_range() {
    Identity same;
    const Fold<Key, op::All<op::Min, op::Max>> job({}, launch(), Keys{{}, this}, same);
    return job.result(call_.run(job), size_);
  }

  /// The slots for which `value_in` gives a value. They stand for the keys from `low` on.
  template <class ValueIn>
  static Grouped<Key, T> groups_in(std::uint64_t slots, Key low, const ValueIn& value_in) {
    Grouped<Key, T> groups;
    groups.keys.reserve(std::min(slots, reserved_keys));
    groups.values.reserve(groups.keys.capacity());
    for (std::uint64_t slot = 0; slot < slots; ++slot) {
      const std::optional<T> value = value_in(slot);
      if (!value) continue;
      groups.keys.push_back(static_cast<Key>(static_cast<std::make_unsigned_t<Key>>(low) + slot));
      groups.values.push_back(*value);
    }
    return groups;
  }

  template <class Op>
  static constexpr Ranking<T> ranking{std::is_same_v<Op, op::Min> ? Ranking<T>::top : 0};

  template <class Op, class SlotOf>
  void record_extremes(GreatestJob& job, std::uint64_t slots, const SlotOf& slot_of) const {
    job.slots = static_cast<std::uint32_t>(slots);
    record(job,
           [&](const Keyed& x) { output(std::pair{slot_of(x.first), ranking<Op>(x.second[0])}); });
  }

  template <class Op>
  static Grouped<Key, T> extremes_in(const Partial& words, std::uint64_t slots, Key low) {
    return groups_in(slots, low, [&](std::uint64_t slot) -> std::optional<T> {
      if (count_at<std::uint64_t>(words, 2 * slot + 1) == 0) return {};
      return ranking<Op>.value(count_at<std::uint64_t>(words, 2 * slot));
    });
  }

  /// Most keys are small numbers. Guessing so spares a GPU the pass that finds their range. One
  /// more slot takes all others.
  template <class Op>
  std::optional<Grouped<Key, T>> extremes_of_small_keys() {
    GreatestJob job(type_of<T>, size_, launch());
    record_extremes<Op>(job, small_keys + 1, [](const Value<Key>& key) -> Value<std::uint32_t> {
      const Value<RankOf<Key>> wide = convert<RankOf<Key>>(key);
      return convert<std::uint32_t>(min(wide, constant(RankOf<Key>{small_keys})));
    });
    if (job.map.has_loop || job.map.size > light_map) return {};  // A wrong guess would be dear.
    const Partial words = call_.run(job);
    if (count_at<std::uint64_t>(words, 2 * small_keys + 1) != 0) return {};
    return extremes_in<Op>(words, small_keys, 0);
  }

  template <class SlotOf>
  Grouped<Key, T> sums_in_slots(std::uint64_t slots, Key low, const SlotOf& slot_of) {
    struct Output final : TallyOutput {
      Arrays arrays(std::size_t /*tally*/) override { return {sums.data(), counts.data()}; }
      void note_wrapped(std::size_t /*tally*/, std::uint64_t keys) override { wrapped = keys; }
      std::uint64_t wrapped = 0;
      std::vector<T> sums;
      std::vector<std::uint64_t> counts;
    } results;
    results.sums.resize(slots);
    results.counts.resize(slots);
    TallyJob job(type_of<T>, size_, launch());
    job.shape.add(slots);
    job.output = &results;
    if (call_.is_plain()) job.runs_alone();
    Value<std::uint32_t> repeated;
    record(
        job,
        [&](const Keyed& x) {
          record_add<T>(job.shape, 0, slot_of(x.first) | repeated, x.second[0]);
          output(Value<std::uint32_t>(constant(0)));
        },
        &repeated);
    job.finish_sums(call_.run(job));
    refuse_wrapped_keys(type_of<T>, results.wrapped);
    return groups_in(slots, low, [&](std::uint64_t slot) {
      return results.counts[slot] != 0 ? std::optional(results.sums[slot]) : std::nullopt;
    });
  }

  static auto zipped(const std::array<Buffer<T>, K>& values) {
    return std::apply([](const auto&... all) { return zip(all...); }, values);
  }

  /// Writes each of the sorted `keys` once, and from place 1 on where it ends. Returns how many.
  std::uint64_t find_ends(const SortedByKey& sorted, const Buffer<Key>& keys,
                          const Buffer<Key>& firsts, const Buffer<std::uint64_t>& offsets) const {
    // A GPU finds the end of a long run sooner than it reads it.
    constexpr std::uint64_t long_run = 32;
    const bool searches = !has_cpu_shape() && sorted.range < size_ / long_run &&
                          size_ <= std::numeric_limits<std::int32_t>::max();
    FilterJob job(type_of<T>, searches ? sorted.range + 1 : size_ - 1, launch());
    if (const Recorder recorder(&job.map); searches) {
      const Value<Key> key = convert<Key>(Position::traced().index() + sorted.least);
      const Value<std::int32_t> end = count_not_above(keys, key);
      FilterJob::keep(keys[max(end - constant(1), constant(0))] == key,
                      std::pair{key, convert<std::uint64_t>(end)});
    } else {
      const Value<Key> key = load<Key>(BufferAccess::array(keys.slice(0, job.count)));
      FilterJob::keep(key != load<Key>(BufferAccess::array(keys.slice(1, job.count))),
                      std::pair{key, Position::traced().index() + constant(1)});
    }
    std::array fields{BufferAccess::raw(firsts),
                      BufferAccess::raw(offsets.slice(1, firsts.size()))};
    const Reducer alone(device(),
                        {.launch = {.direct = launch().direct}, .place = call_.options().place});
    Call call(alone, auto_width);
    run_filter(call, job, {{memory_of(firsts), 0}, {memory_of(offsets), 1}}, fields);
    const std::uint64_t found = fields[0].size / sizeof(Key);
    if (searches) return found;
    firsts.slice(found, 1).write(keys.slice(size_ - 1, 1).to_vector());
    offsets.slice(found + 1, 1).write(std::array{size_});
    return found + 1;
  }

  Call& call_;
  std::uint64_t size_;
  FunctionRef<Keyed(const Position&)> element_;
};

/// `reduce` is as for `Grouping::by_sorting`.
template <class T, class Op, class S, class M, class Reduce>
auto reduce_by_key(Call& call, const S& source, M& map, const Reduce& reduce) {
  using Keyed = decltype(trace_keyed<T>(source, map, Position{}));
  using Key = Element<typename Keyed::first_type>;
  constexpr std::size_t count = std::tuple_size_v<typename Keyed::second_type>;
  TracedElement traced;  // NOLINT(misc-const-correctness): the lambda changes it.
  const auto element = [&](const Position& position) {
    return traced(position, [&](const Position& at) { return trace_keyed<T>(source, map, at); });
  };
  Grouping<T, Key, count> grouping(call, source.size(), element);
  if constexpr (count == 1 && ((std::is_same_v<Op, op::Sum> && !Real<T>) ||
                               std::is_same_v<Op, op::Min> || std::is_same_v<Op, op::Max>)) {
    if (auto groups = grouping.template without_sorting<Op>()) return std::move(*groups);
  }
  return grouping.by_sorting(reduce);
}

}  // namespace detail
}  // namespace clfold
