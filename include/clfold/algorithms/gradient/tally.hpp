// Defines the gradient of a tally: a larger one, which has keys for the derivatives after each key.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/gradient.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"

namespace clfold::detail {

/// In forward mode, an element runs the body once for each group of parameters.
template <class T>
class TallyGradientJob final : public TallyJob {
  using Key = Value<std::uint32_t>;

 public:
  /// The map of the `plain` job is as it was traced, with an opening input.
  TallyGradientJob(const TallyJob& plain, GradientParameters<T>& parameters)
      : TallyJob(plain.type, plain.count, plain.launch),
        body_(plain.map),
        parameters_(parameters),
        is_reverse_(suits_reverse(plain.map, parameters)),
        group_(std::max<std::size_t>(
            is_reverse_ ? parameters.size() : std::min(parameters.size(), most_directions), 1)),
        groups_(std::max<std::uint64_t>(divide_up(parameters.size(), group_), 1)) {
    const std::uint64_t keys = plain.shape.size() * stride();
    if (keys > TallyShape::key_limit) {
      fail<InvalidArgument>({"the keys of a tally with their derivatives can be 2^28, not ", keys});
    }
    require_memory(keys, 2 * sizeof(T) + sizeof(std::uint64_t), "keys and derivatives");
    shape.add(keys);
    halvings = plain.halvings;
    record_job<T>(map, [&](const Position& position) { trace(position); });
  }

  /// Of a key, from the sums of all.
  [[nodiscard]] Differentiated<T> result(const std::vector<T>& sums, std::uint64_t key) const {
    const T* own = &sums[key * stride()];
    Differentiated<T> found{*own, {}};
    found.gradient.reserve(parameters_.size());
    for (; found.gradient.size() < parameters_.size(); own += group_ + 1) {
      const std::size_t taken = std::min(group_, parameters_.size() - found.gradient.size());
      found.gradient.insert(found.gradient.end(), own + 1, own + 1 + taken);
    }
    return found;
  }

  Jumps jumps;  // Of all adds.

 private:
  /// Reverse mode starts from a value outside all regions. Its time grows with the adds, as that of
  /// forward mode does with the parameters, but an element adds only to those that it picks.
  static bool suits_reverse(const Graph& body, const GradientParameters<T>& parameters) {
    std::size_t adds = 0;
    for (const Node& node : body.nodes) {
      if (node.code != Code::tally) continue;
      if (node.scope != no_node) return false;
      ++adds;
    }
    return adds <= parameters.size() &&
           (parameters.size() > most_directions || parameters.is_indexed());
  }

  /// Each group has a key for the value, and one for each of its parameters.
  [[nodiscard]] std::uint64_t stride() const { return groups_ * (group_ + 1); }

  void trace(const Position& position) {
    const Key repeated = repeated_lanes();
    if (groups_ == 1) return detail::output(add_group(position, repeated, constant(0), no_node));
    const auto step = [&](const Value<std::uint64_t>& number, bool /*may_be_skipped*/) {
      const Key group = low_word(number);
      add_group(position, repeated, group * constant(std::uint32_t{most_directions + 1}),
                node_of(group * constant(std::uint32_t{most_directions})));
    };
    repeat_together(step_count(groups_), step);
    detail::output(Key(constant(0)));
  }

  /// Returns what must be the map's output.
  Key add_group(const Position& position, const Key& repeated, const Key& offset, NodeId chosen) {
    Recorder& recorder = Recorder::current();
    const std::array parts{node_of(position.block), node_of(position.row), node_of(position.lane)};
    Differentiation differentiation(Value<T>(constant(0)), chosen);
    std::vector<NodeId> adds;
    std::vector<NodeId> values;
    std::vector<NodeId> first_keys;
    const Splice copies(body_, [&](const Node& node, const Splice& earlier) {
      if (node.code == Code::input && node.data < parts.size()) return parts[node.data];
      if (node.code == Code::input && node.data == repeated_lanes_input)
        return node_of(Key(constant(0)));
      if (node.code != Code::tally)
        return supply_opening(body_, node, earlier.of(node.a), differentiation.opening());
      const Key key =
          value_at<std::uint32_t>(earlier.of(node.a)) * static_cast<std::uint32_t>(stride()) +
          offset;
      Node add = node;
      add.a = node_of(key | repeated);
      add.b = earlier.of(node.b);
      if (is_reverse_) first_keys.push_back(node_of((key + constant(1)) | repeated));
      values.push_back(add.b);
      return adds.emplace_back(recorder.add(add, 0));
    });
    recorder.graph().element_stride = body_.element_stride;
    if (is_reverse_) {
      jumps = differentiation.jumps_of(adds);  // A key may jump too.
      return value_at<std::uint32_t>(differentiation.adjoints(values, first_keys));
    }
    differentiation.slopes(adds, group_);
    jumps = differentiation.analysis.jumps;
    return constant(0);
  }

  const Graph& body_;
  GradientParameters<T>& parameters_;
  bool is_reverse_;
  std::size_t group_;  // The parameters in each.
  std::uint64_t groups_;
};

template <class T>
std::vector<Differentiated<T>> tally_gradient(Call& call, TallyJob& plain,
                                              const ElementTrace& trace,
                                              GradientParameters<T>& parameters) {
  const std::uint64_t keys = plain.shape.size() - 1;  // One takes the adds outside.
  require_memory(keys, sizeof(Differentiated<T>), "keys");
  const auto whole = [&] { trace(Position::traced()); };
  plain.map.accumulates_double = std::is_same_v<T, double>;
  {
    const Recorder recorder(&plain.map);
    whole();
  }
  PurityCheck::once_for(plain.map, whole, trace.identity());
  TallyGradientJob<T> job(plain, parameters);
  Tallied<T> all;
  TallyResults<T>(job, &all).run(call);
  std::vector<Differentiated<T>> results;
  results.reserve(keys);
  for (std::uint64_t key = 0; key < keys; ++key)
    name_jumps(results.emplace_back(job.result(all.sums, key)), job.jumps, false);
  return results;
}

#ifdef CLFOLD_COMPILING
template decltype(tally_gradient<float>) tally_gradient<float>;
template decltype(tally_gradient<double>) tally_gradient<double>;
#endif

}  // namespace clfold::detail
