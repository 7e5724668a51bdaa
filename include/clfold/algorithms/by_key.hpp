// Reduces the elements of each key, for any operation and any integer keys.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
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
    const bool on_cpu = device().is_cpu();
    if (size_ < (on_cpu ? 1 : least_for_slots) || !has_atomics) return {};
    const auto [low, high] = key_range();
    const std::uint64_t span = Ranking<Key>{}.of(high) - Ranking<Key>{}.of(low);
    if (span >= std::min<std::uint64_t>(size_ / (on_cpu ? 1 : least_for_each_slot), most_slots))
      return {};
    using Unsigned = std::make_unsigned_t<Key>;
    const auto slot_of = [&, low = low](const Value<Key>& key) -> Value<std::uint32_t> {
      return convert<std::uint32_t>(key) - static_cast<std::uint32_t>(+low);
    };
    Grouped<Key, T> groups;
    groups.keys.reserve(std::min(span + 1, reserved_keys));
    groups.values.reserve(groups.keys.capacity());
    const auto add = [&, low = low](std::uint64_t slot, T value) {
      groups.keys.push_back(static_cast<Key>(static_cast<Unsigned>(low) + slot));
      groups.values.push_back(value);
    };
    if constexpr (adds) {
      add_in_slots(span + 1, slot_of, add);
    } else {
      const Ranking<T> ranking{std::is_same_v<Op, op::Min> ? Ranking<T>::top : 0};
      GreatestJob job(type_of<T>, size_, launch());
      job.slots = static_cast<std::uint32_t>(span + 1);
      record(job,
             [&](const Keyed& x) { output(std::pair{slot_of(x.first), ranking(x.second[0])}); });
      const Partial slots = call_.run(job);
      for (std::uint64_t slot = 0; slot <= span; ++slot) {
        if (count_at<std::uint64_t>(slots, 2 * slot + 1) == 0) continue;
        add(slot, ranking.value(count_at<std::uint64_t>(slots, 2 * slot)));
      }
    }
    return groups;
  }

  /// `reduce(values, offsets, room)` gives the results of segments. `room` is a buffer
  /// with a `T` for each.
  template <class Reduce>
  auto by_sorting(const Reduce& reduce) {
    TransformJob job(type_of<T>, size_, launch(), device());
    record(job, [](const Keyed& x) { output(x); });
    const SortedByKey sorted(call_, job, type_of<Key>);
    const auto keys = BufferAccess::typed<Key>(sorted.sorted[0]);
    const auto values =
        array_of<K>([&](std::size_t i) { return BufferAccess::typed<T>(sorted.sorted[i + 1]); });
    const std::uint64_t most = std::min(size_, std::min(sorted.range, size_) + 1);
    const auto firsts = BufferAccess::typed<Key>(sorted.take(most * sizeof(Key)));
    const auto offsets = BufferAccess::typed<std::uint64_t>(sorted.take(8 * (most + 1)));
    const std::uint64_t groups = size_ != 0 ? find_changes(keys, firsts, offsets) + 1 : 0;
    offsets.slice(0, 1).write(std::array{std::uint64_t{0}});
    offsets.slice(groups, 1).write(std::array{size_});
    auto results = reduce(zipped(values), offsets.slice(0, groups + 1),
                          BufferAccess::typed<T>(sorted.take(groups * sizeof(T))));
    Grouped<Key, typename decltype(results)::value_type> found{firsts.slice(0, groups).to_vector(),
                                                               std::move(results)};
    if (size_ != 0) found.keys[0] = keys.slice(0, 1).to_vector()[0];
    return found;
  }

 private:
  // Slots cost a pass to find the range of the keys, and memory that must be zeroed and read. On a
  // CPU that is always less than a sort.
  static constexpr std::uint64_t least_for_slots = 1U << 16U;
  static constexpr std::uint64_t least_for_each_slot = 8;
  static constexpr std::uint64_t reserved_keys = 4096;
  static constexpr std::uint64_t most_slots = 1U << 24U;

  [[nodiscard]] const Device& device() const { return call_.device(); }
  [[nodiscard]] const Launch& launch() const { return call_.launch(); }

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

  template <class SlotOf, class Add>
  void add_in_slots(std::uint64_t slots, const SlotOf& slot_of, const Add& add) {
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
    for (std::uint64_t slot = 0; slot < slots; ++slot) {
      if (results.counts[slot] != 0) add(slot, results.sums[slot]);
    }
  }

  static auto zipped(const std::array<Buffer<T>, K>& values) {
    return std::apply([](const auto&... all) { return zip(all...); }, values);
  }

  /// Writes each key but the first, and where it starts, from place 1 on. Returns how many.
  std::uint64_t find_changes(const Buffer<Key>& keys, const Buffer<Key>& firsts,
                             const Buffer<std::uint64_t>& offsets) const {
    FilterJob job(type_of<T>, size_ - 1, launch());
    if (job.count == 0) return 0;
    {
      const Recorder recorder(&job.map);
      const Index next = Position::traced().index() + constant(1);
      const Value<Key> key = load<Key>(BufferAccess::array(keys.slice(1, job.count)));
      FilterJob::keep(key != load<Key>(BufferAccess::array(keys.slice(0, job.count))),
                      std::pair{key, next});
    }
    std::array fields{BufferAccess::raw(firsts.slice(1, firsts.size() - 1)),
                      BufferAccess::raw(offsets.slice(1, firsts.size() - 1))};
    const Reducer alone(device(),
                        {.launch = {.direct = launch().direct}, .place = call_.options().place});
    Call call(alone, auto_width);
    run_filter(call, job, {{memory_of(firsts), 1}, {memory_of(offsets), 1}}, fields);
    return fields[0].size / sizeof(Key);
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
