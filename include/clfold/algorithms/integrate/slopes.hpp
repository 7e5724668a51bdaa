// The derivatives of an integrand as further integrands, a group of parameters at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/integrand.hpp"
#include "clfold/derive/section.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

template <class T, class... Arguments>
class IntegrandSlopes {
  using Plain = Integrand<T, Arguments...>;

 public:
  /// The output of the integrand, and the parameter in its group, that a slope belongs to.
  struct Place {
    std::size_t output;
    std::size_t direction;
  };

  /// `try_out(g)` traces an integrand once. One that `goes_singly` has groups of one. The
  /// parameters of `f` belong to `opening`.
  IntegrandSlopes(const Plain& f, NodeId& opening, GradientParameters<T>& parameters,
                  bool goes_singly, const FunctionRef<void(const Plain&)>& try_out)
      : f_(f), opening_(opening), parameters_(parameters) {
    // Each output adds to the time of a build.
    constexpr std::size_t most_slopes = 32;
    const std::size_t most = goes_singly ? 1 : std::min(most_slopes / f.outputs, most_directions);
    group_ = std::max<std::size_t>(std::min(most, parameters.size()), 1);
    is_chosen_ = goes_singly || group_ < parameters.size();
    Graph graph;
    graph.accumulates_double = std::is_same_v<T, double>;
    const Recorder recorder(&graph);
    const auto survey = [&](const Position& position, const Arguments&... at) {
      return vary(no_node, position, at...,
                  [&](Differentiation& differentiation, const auto& results) {
                    find_places(Section(graph, differentiation.opening(), differentiation.rules()),
                                results);
                    differentiation.slopes(results, 1);
                    return std::vector<Value<T>>{};
                  });
    };
    try_out({f.outputs, survey});
    jumps = parameters.jumps;
  }
  IntegrandSlopes(const IntegrandSlopes&) = delete;
  IntegrandSlopes& operator=(const IntegrandSlopes&) = delete;
  ~IntegrandSlopes() = default;

  /// Calls `visit()` for each group with a parameter that the integrand reads.
  template <class Visit>
  void for_each_group(const Visit& visit) {
    const auto is_wanted = [&](const Place& place) { return wants(place); };
    for (first_ = 0; first_ < parameters_.size(); first_ += group_) {
      if (std::any_of(places_.begin(), places_.end(), is_wanted)) visit();
    }
  }

  /// The slopes of the current group, but for those that are 0 in every group.
  [[nodiscard]] Plain alone() const { return {places_.size(), alone_}; }
  /// The integrand's own outputs, and then those slopes.
  [[nodiscard]] Plain with_values() const { return {f_.outputs + places_.size(), with_values_}; }

  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  [[nodiscard]] std::size_t parameter_of(const Place& place) const {
    return first_ + place.direction;
  }
  [[nodiscard]] bool wants(const Place& place) const {
    return parameter_of(place) < parameters_.size() && reads_[place.output][parameter_of(place)];
  }

  std::vector<Jumps> jumps;  // Of each output, as it was tried out.

 private:
  struct Trace {
    std::vector<Value<T>> operator()(const Position& position, const Arguments&... at) const {
      const auto close = [&](Differentiation& differentiation, const std::vector<NodeId>& results) {
        const std::vector<NodeId> slopes = differentiation.slopes(results, owner.group_);
        std::vector<Value<T>> all;
        for (std::size_t i = 0; has_values && i < results.size(); ++i)
          all.push_back(value_at<T>(results[i]));
        for (const Place& place : owner.places_)
          all.push_back(value_at<T>(slopes[place.output * owner.group_ + place.direction]));
        return all;
      };
      const auto first = static_cast<std::uint32_t>(owner.first_);
      return owner.vary(owner.is_chosen_ ? node_of(lift(first)) : no_node, position, at..., close);
    }

    IntegrandSlopes& owner;
    bool has_values;
  };

  using Close = FunctionRef<std::vector<Value<T>>(Differentiation&, const std::vector<NodeId>&)>;

  std::vector<Value<T>> vary(NodeId chosen, const Position& position, const Arguments&... at,
                             const Close& close) {
    const auto trace = [&](NodeId opening) {
      opening_ = opening;
      std::vector<Value<T>> y = f_.trace(position, at...);
      opening_ = no_node;
      return y;
    };
    return parameters_.vary(trace, close, chosen);
  }

  void find_places(const Section& section, const std::vector<NodeId>& results) {
    for (const NodeId& result : results) {
      const Notes<char> matters = relevant_nodes(section, {&result, 1});
      std::vector<bool>& reads = reads_.emplace_back(parameters_.size());
      for (NodeId id = section.first + 1; id < section.end; ++id) {
        if (matters.at(id) == 0 || !section.is_own_seed(id)) continue;
        const Node number = section[section[id].b];
        if (number.code != Code::literal) {
          reads.assign(reads.size(), true);
          break;
        }
        reads[number.data] = true;
      }
      for (std::size_t direction = 0; direction < group_; ++direction) {
        std::size_t k = direction;
        while (k < reads.size() && !reads[k]) k += group_;
        if (k < reads.size()) places_.push_back({reads_.size() - 1, direction});
      }
    }
  }

  const Plain& f_;
  NodeId& opening_;
  GradientParameters<T>& parameters_;
  std::size_t group_ = 1;  // The parameters in each.
  std::size_t first_ = 0;  // Of the current one.
  bool is_chosen_ = false;
  std::vector<std::vector<bool>> reads_;  // Whether each output reads each parameter.
  std::vector<Place> places_;
  Trace alone_{*this, false};
  Trace with_values_{*this, true};
};

}  // namespace clfold::detail
