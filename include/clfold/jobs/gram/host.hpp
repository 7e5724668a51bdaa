// A Gram job on the host, and the joining of its partials.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/jobs/gram/host_sums.hpp"
#include "clfold/jobs/gram/job.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/same_numbers.hpp"

namespace clfold::detail {

class HostGram final : public HostMap {
 public:
  HostGram(const GramSpec& job, const HostContext& host) : HostMap(job, host), gram_(job) {}

 private:
  Partial compute(Part part) override {
    GramFolder folder(gram_.shape());
    for_each_block(part, [&](Part elements) {
      gram_.type == Type::f64 ? add<double>(folder, elements.count)
                              : add<float>(folder, elements.count);
    });
    return folder.finish(gram_.form_for(part));
  }

  template <class T>
  void add(GramFolder& folder, std::size_t count) const {
    folder.add(count, [&](std::size_t field, std::size_t k) {
      return double{reinterpret_cast<const T*>(map_.output(field))[k]};
    });
  }

  const GramSpec& gram_;
};

CLFOLD_FUNCTION Owned<Runner> GramJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostGram(*this, host));
}

/// A partial that still has elements is taken for the source's last block.
inline GramSums gram_sums_of(const GramShape& shape, const Partial& partial) {
  if (form_of(partial) == GramForm::sums) return {shape, partial.data()};
  GramFolder folder(shape);
  folder.add_records<double>(partial);
  return {shape, folder.finish(GramForm::sums).data()};
}

CLFOLD_FUNCTION void GramJob::join(Partial& left, const Partial& right,
                                   std::uint64_t /*right_count*/) const {
  const DefaultArithmetic arithmetic;
  if (form_of(left) == GramForm::elements && form_of(right) == GramForm::elements) {
    GramFolder folder(shape());
    folder.add_records<double>(left);
    folder.add_records<double>(right);
    left = folder.finish(GramForm::elements);
    return;
  }
  GramSums all = gram_sums_of(shape(), left);
  all.add(gram_sums_of(shape(), right));
  left = all.partial();
}

CLFOLD_FUNCTION bool GramJob::is_sound(const Partial& partial) const {
  if (partial.size() < 2) return false;
  const std::size_t bytes = partial.size() - 1;
  if (form_of(partial) == GramForm::sums) return bytes == shape().bytes();
  const std::size_t each = shape().fields() * sizeof(double);
  return form_of(partial) == GramForm::elements && bytes % each == 0 &&
         bytes / each < GramShape::block;
}

CLFOLD_FUNCTION bool GramJob::agrees(const Partial& saved, const Partial& fresh) const {
  return saved.size() == fresh.size() &&
         same_numbers(Type::f64, saved.data(), fresh.data(), fresh.size() / sizeof(double));
}

CLFOLD_FUNCTION std::vector<DoubleDouble> GramJob::sums(const Partial& total) const {
  const GramSums found = total.empty() ? GramSums(shape()) : gram_sums_of(shape(), total);
  std::vector<DoubleDouble> all(shape().sums());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = found[i];
  return all;
}

}  // namespace clfold::detail
