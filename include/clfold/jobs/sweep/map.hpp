// A map in two stages: a simulation that runs once, and a payoff for each of many results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/core/memory.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

template <class Path, class Payoff>
class SweepMap {
 public:
  static constexpr std::uint64_t count_limit = 100'000;

  template <Count I>
  SweepMap(I count, Path path, Payoff payoff)
      : count_(checked_count(count, "the count of a sweep")),
        path_(std::move(path)),
        payoff_(std::move(payoff)) {
    if (count_ > count_limit) {
      fail<InvalidArgument>({"a sweep has at most ", count_limit, " results, not ", count_});
    }
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }

  template <class... X>
    requires std::invocable<Path&, X&...>
  auto operator()(X&... arguments) {
    Recorder& recorder = Recorder::current();
    Graph& graph = recorder.graph();
    graph.sweep.results = std::max<std::uint64_t>(count_, 1) * graph.sweep.replicates;
    if (graph.sweep.results > 1U << 18U) {
      fail<InvalidArgument>(
          {"the results of a sweep times its replicates can be 2^18, not ", graph.sweep.results});
    }
    graph.sweep.exists = true;
    // What the graph says of its work is left to describe the payoff.
    const auto trade = [&] {
      std::swap(graph.size, graph.sweep.size);
      std::swap(graph.cost, graph.sweep.cost);
      std::swap(graph.has_loop, graph.sweep.has_loop);
      std::swap(graph.has_uneven_loop, graph.sweep.has_uneven_loop);
    };
    trade();
    auto end = path_(arguments...);
    trade();
    static_assert(
        Tree<decltype(end)>,
        "clfold: the path of a sweep must return a value, or a tuple, array or struct of them");
    const auto unsaved = end;
    for_each_leaf([](auto& leaf) { save(leaf); }, end);
    for_each_leaf([](const auto& leaf, const auto& from) { save_clamping(leaf, from); }, end,
                  unsaved);
    const NodeId k = recorder.add({.code = Code::result_number, .type = Type::u64}, 0);
    return payoff_(end, as_index(value_at<std::uint64_t>(k), count_));
  }

 private:
  template <Number X>
  static void save(X& /*number*/) {}

  static void save(Mask& mask) {
    if (is_uniform(mask)) return;
    Value<std::int32_t> bit = cast<std::int32_t>(mask);
    save(bit);
    mask = bit != constant(0);
  }

  template <Scalar T>
  static void save(Value<T>& value) {
    if (is_uniform(value)) return;
    Graph& graph = Recorder::current().graph();
    value = value_at<T>(Recorder::current().add(
        {.code = Code::saved, .type = type_of<T>, .a = node_of(value), .data = graph.sweep.bytes}));
    graph.sweep.bytes += sizeof(T);
  }

  /// Lets the payoff take the true logarithm of a clamped variate.
  template <class X>
  static void save_clamping(const X& saved, const X& from) {
    if constexpr (IsValue<X> && Real<Element<X>>) {
      ClampedValues* values = ClampedValues::current();  // NOLINT(misc-const-correctness)
      if (values == nullptr || !values->knows(Access::typed(from))) return;
      const ClampedValues::Facts facts = values->facts_of(Access::typed(from));
      Mask is_clamped = Access::from<bool>(facts[0].value);
      X logarithm = Access::from<Element<X>>(facts[1].value);
      save(is_clamped);
      save(logarithm);
      values->add(Access::typed(saved), {Access::typed(is_clamped), Access::typed(logarithm)});
    }
  }

  std::uint64_t count_;
  Path path_;
  Payoff payoff_;
};

template <class M>
inline constexpr bool is_sweep = false;
template <class Path, class Payoff>
inline constexpr bool is_sweep<SweepMap<Path, Payoff>> = true;

/// For a job that has several results. The host holds the states of all of them at once.
inline void require_memory_for_states(const Job& job) {
  if (job.results() == 1) return;
  require_memory(job.results(), job.signature().partial_bytes / job.results(), "partial results");
}

/// `finish(partial)`, or for a sweep a vector of that for each result's share of the partial.
template <class M, class Finish>
auto results_of(const M& map, const Partial& partial, const Finish& finish) {
  if constexpr (is_sweep<M>) {
    std::vector<decltype(finish(partial))> results;
    results.reserve(map.count());
    const std::size_t bytes = partial.size() / std::max<std::uint64_t>(map.count(), 1);
    for (std::size_t k = 0; k < map.count(); ++k)
      results.push_back(finish(partial.substr(k * bytes, bytes)));
    return results;
  } else {
    return finish(partial);
  }
}

}  // namespace clfold::detail
