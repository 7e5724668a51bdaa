// The job of an exact sum, whose result does not depend on any order.
#pragma once

#include <cstring>
#include <memory>

#include "clfold/jobs/job.hpp"
#include "clfold/jobs/same_numbers.hpp"
#include "clfold/op/superaccumulator.hpp"

namespace clfold::detail {

/// The map has one output, of type `T`. A partial is a `Superaccumulator<T>`.
template <Real T>
class ExactJob final : public Job, public Joinable, public Savable {
  using Sum = Superaccumulator<T>;

 public:
  ExactJob(std::uint64_t elements, const Launch& settings) : Job(type_of<T>, elements, settings) {
    joinable = this;
    savable = this;
    own_cost = 12;
  }

  [[nodiscard]] ProgramText text(const Device& device) const override;
  [[nodiscard]] Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] Owned<Runner> prepare_on_host(const HostContext& host) const override;

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    for (std::size_t at = 0; at < left.size(); at += sizeof(Sum)) {
      Sum sum = unpack(left, at);
      sum.add(unpack(right, at));
      left.replace(at, sizeof sum, pack(sum));
    }
  }

  [[nodiscard]] Signature signature() const override {
    return {.name = "exact", .partial_bytes = sizeof(Sum) * results()};
  }

  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == sizeof(Sum) * results();
  }

  /// The digits mean nothing once an infinity has been seen, so the rounded sums are compared.
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    if (saved.size() != fresh.size()) return false;
    for (std::size_t at = 0; at < fresh.size(); at += sizeof(Sum)) {
      const T theirs = unpack(saved, at).nearest();
      const T ours = unpack(fresh, at).nearest();
      if (!same_numbers(type_of<T>, &theirs, &ours, 1)) return false;
    }
    return true;
  }

  static Sum unpack(const Partial& partial, std::size_t at = 0) {
    Sum sum;
    std::memcpy(static_cast<void*>(&sum), &partial[at], sizeof sum);
    return sum;
  }

  static Partial pack(const Sum& sum) { return {reinterpret_cast<const char*>(&sum), sizeof sum}; }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/exact/host.hpp"
#include "clfold/jobs/exact/kernel.hpp"
#endif

#ifdef CLFOLD_COMPILING
template class clfold::detail::ExactJob<float>;
template class clfold::detail::ExactJob<double>;
#endif
