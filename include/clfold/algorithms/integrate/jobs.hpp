// The two jobs that integrals run: one gives each element's outputs, and the other their sums.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/fold/fold.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// Traces the outputs of one element. Only the integrand in it is checked for faults.
template <class T>
using ElementOutputs = FunctionRef<std::vector<Value<T>>(const Position&)>;

template <class T>
void record_outputs(Job& job, const ElementOutputs<T>& trace) {
  const WithoutChecks but_the_integrand;
  record_job<T>(job.map, [&](const Position& position) {
    for (const Value<T>& y : trace(position)) output(y);
  });
}

template <class T>
std::unique_ptr<CollectJob> collect_job(const Call& call, std::size_t count,
                                        const ElementOutputs<T>& trace) {
  auto job = std::make_unique<CollectJob>(type_of<T>, count, call.launch());
  record_outputs<T>(*job, trace);
  return job;
}

/// The job that `Fold` makes for `op::Sum` on each output, for a number of them that is no
/// constant.
template <class T>
class SumsJob final : public FoldJob {
 public:
  SumsJob(const Call& call, std::uint64_t elements, const ElementOutputs<T>& trace)
      : FoldJob(type_of<T>, elements, call.launch()) {
    record_outputs<T>(*this, trace);
    units = map.outputs.size();
    use_plain_merge<T, op::Sum>(*this);
    merge.numbers_are_constants = true;
    const Recorder recorder(&merge);
    std::vector<Value<T>> both(2 * units);
    for (Value<T>& sum : both) sum = input<T>();
    for (std::size_t i = 0; i < units; ++i) output(both[i] + both[units + i]);
  }

  /// One lane's sum of an output, from the job's result.
  static T lane_sum(const Partial& row, std::size_t output, std::size_t lane) {
    return CollectJob::record<T, 1>(row, output * row_size + lane)[0];
  }
};

/// Each value, and after it its magnitude, whose sum bounds the rounding error.
template <class T>
std::vector<Value<T>> with_magnitudes(const std::vector<Value<T>>& values) {
  std::vector<Value<T>> both;
  for (const Value<T>& y : values) {
    both.push_back(y);
    both.push_back(abs(y));
  }
  return both;
}

}  // namespace clfold::detail
