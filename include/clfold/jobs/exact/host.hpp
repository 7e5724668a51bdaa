// An exact sum on the host.
#pragma once

#include <array>
#include <memory>

#include "clfold/jobs/exact/job.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

template <Real T>
class HostExactSum final : public HostMap {
  using Sum = Superaccumulator<T>;

 public:
  HostExactSum(const Job& job, const HostContext& host) : HostMap(job, host) {}

 private:
  Partial compute(Part part) override {
    std::array<Sum, 2> by_sign{};
    for_each_block(part, [&](Part elements) {
      const auto* terms = reinterpret_cast<const Bits<T>*>(map_.output(0));
      for (std::size_t k = 0; k < elements.count; ++k)
        by_sign[terms[k] >> (8 * sizeof(T) - 1)].add_magnitude(terms[k]);
    });
    by_sign[0].add(by_sign[1].negated());
    return ExactJob<T>::pack(by_sign[0]);
  }
};

template <Real T>
Owned<Runner> ExactJob<T>::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostExactSum<T>(*this, host));
}

}  // namespace clfold::detail
