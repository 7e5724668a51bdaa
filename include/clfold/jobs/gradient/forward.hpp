// A map's values and their derivatives side by side, as a source that any fold can take.
#pragma once

#include <algorithm>
#include <vector>

#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Its outputs are the values, and then for each of those the derivative by each parameter.
template <class T>
class ForwardSource final : public MappedSource {
 public:
  explicit ForwardSource(ParametricSource<T>& source)
      : MappedSource(source.type, source.count, source.replicates), source_(source) {}

  std::vector<Typed> at(const Position& position) override {
    const std::size_t parameters = source_.parameters().size();
    return source_.parameters().vary(
        [&](NodeId opening) { return source_.element(position, opening, no_node); },
        [&](Differentiation& differentiation, std::vector<NodeId> results) {
          const std::vector<NodeId> slopes =
              differentiation.slopes(results, std::max<std::size_t>(parameters, 1));
          if (parameters != 0) results.insert(results.end(), slopes.begin(), slopes.end());
          std::vector<Typed> all;
          all.reserve(results.size());
          for (const NodeId id : results) all.push_back(Access::typed(value_at<T>(id)));
          return all;
        });
  }

 private:
  ParametricSource<T>& source_;
};

}  // namespace clfold::detail
