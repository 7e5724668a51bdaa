// A map's value and its derivatives side by side, as a source that any fold can take.
#pragma once

#include <algorithm>
#include <vector>

#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Its outputs are the value, and then the derivative by each parameter.
template <class T>
class ForwardSource final : public MappedSource {
 public:
  explicit ForwardSource(ParametricSource<T>& source)
      : MappedSource(source.type, source.count, source.replicates), source_(source) {}

  std::vector<Typed> at(const Position& position) override {
    const std::size_t parameters = source_.parameters().size();
    return source_.parameters().vary(
        [&](NodeId opening) { return source_.element(position, opening, no_node); },
        [&](Differentiation& differentiation, NodeId result) {
          const std::vector<NodeId> slopes =
              differentiation.slopes({&result, 1}, std::max<std::size_t>(parameters, 1));
          std::vector<Typed> all{Access::typed(value_at<T>(result))};
          for (std::size_t i = 0; i < parameters; ++i)
            all.push_back(Access::typed(value_at<T>(slopes[i])));
          return all;
        });
  }

 private:
  ParametricSource<T>& source_;
};

}  // namespace clfold::detail
