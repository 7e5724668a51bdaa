// Data that starts on the host or ends in a new buffer, from ten elements on.
#include <memory>
#include <string>
#include <vector>

#include "contest.hpp"

namespace speed {
namespace {

using namespace clfold;

template <bool Squares>
auto host_sum(std::size_t count) {
  return [=](const Device& device) {
    const auto values = std::make_shared<const std::vector<float>>(uniform_values<float>(count));
    const auto sum_at = [=](Place place) -> Run {
      const Sum<float> sum{device, {.place = place}};
      if constexpr (Squares) return [=] { return sum(*values, [](auto x) { return x * x; }); };
      return [=] { return sum(*values); };
    };
    sum_at(Place::device)();  // Builds the program.
    return Rivals{
        .ours = sum_at(Place::automatic),
        .peer = [=] { return Squares ? openmp::sum_of_squares(*values) : openmp::sum(*values); },
        .detail = counted_in<float>(count)};
  };
}

/// The rows "of a host vector" make the chart of sizes. Run them with CLFOLD_PLACE=automatic.
bool enter_sizes() {
  const auto add = [](const std::string& work, const auto& prepare, double must) {
    Contest contest{"cpu", work, "OpenMP on all cores", must, 2 * must, {}};
    contest.prepare = prepare;
    enter("Host vectors", {contest});
  };
  add("sum of 1,000 host floats", host_sum<false>(1000), 0.5);
  add("sum of 2^16 host floats", host_sum<false>(1U << 16U), 0.5);
  for (std::size_t power = 10; power <= 1'000'000'000; power *= 10) {
    for (const std::size_t count : {power, 3 * power}) {
      if (count != power && (power < 1000 || power > 1'000'000)) continue;
      add("sum of a host vector", host_sum<false>(count), 0);
      add("sum of squares of a host vector", host_sum<true>(count), 0);
    }
  }
  return true;
}

const bool entered = enter_sizes();

#ifdef CLFOLD_CUDA_PEERS
Rivals sum_from_host(const Device& device) {
  return {[=] { return Sum<float>{device}(values_for(device)); },
          cuda::copy_from_host(values_for(device))};
}

Rivals transform(const Device& device) {
  const Buffer<float> values = buffer_for(device);
  return {.ours =
              [=] {
                return static_cast<double>(
                    Transform<float>{device}(values, [](auto x) { return 2 * x; }).size());
              },
          .peer = cuda::copy(values_for(device)),
          .bytes = 0x1p31};
}

const bool entered_gpu = enter(
    "Sums", {
                {"gpu", "sum of a 1 GiB host vector", "cudaMemcpy alone", 1.5, 3, sum_from_host},
                {"gpu", "Transform of 1 GiB to a new buffer", "a device copy", 0.85, 1, transform},
            });
#endif

}  // namespace
}  // namespace speed
