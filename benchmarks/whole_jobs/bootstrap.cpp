// A bootstrap, and a permutation test.
#include "../../examples/jobs/bootstrap.hpp"

#include "peers.hpp"
#include "rows.hpp"

namespace {

using namespace clfold;

std::vector<float> normals(int count, float mean) {
  const auto draw = [=](auto& rng) { return mean + rng.normal(); };
  return Transform<float>{}(samples(count, Philox{3}), draw).to_vector();
}

const speed::Row means("bootstrap of a mean", [](bool on_gpu) -> speed::Work {
  constexpr int points = 100'000;
  const int count = on_gpu ? 10'000 : 1000;
  const std::vector<float> data = normals(points, 1);
  const auto ours = [count, table = Table(data)] {
    return std::sqrt(Moments<float>{}(resampling::bootstrap_means(table, count)).variance);
  };
  return {"bootstrap",
          {{"count", count}},
          data,
          4 / std::sqrt(1.0 * points * count),
          ours,
          [=] { return speed::peer::bootstrap(data, count); },
          on_gpu ? "10^4 resamples" : "1,000 resamples",
          1.5};
});

const speed::Row flips("permutation test", [](bool on_gpu) -> speed::Work {
  const int count = on_gpu ? 10'000'000 : 1'000'000;
  const std::vector<float> data = normals(1000, 0.03F);
  return {"paired_p_value",
          {{"count", count}},
          data,
          3 / std::sqrt(count),
          [=] { return resampling::paired_p_value(data, count).mean; },
          [=] { return speed::peer::paired_p_value(data, count); },
          on_gpu ? "10^7 resamples" : "10^6 resamples"};
});

}  // namespace
