// One job on two makers' drivers. scripts/check-drivers runs this with both installed.
#include "support/test.hpp"

#include "clfold/runtime/build_settings.hpp"

using namespace clfold;

TEST_CASE("PoCL and Intel's runtime share a float job, and give the bits of either alone") {
  const std::vector both{device("Portable Computing Language"), device("Intel(R) OpenCL")};
  const auto paths = samples(400'000'000, Philox{1});
  const auto payoff = [](auto& rng) {
    const auto price = exp(rng.normal());
    return sqrt(price) / (1 + price);
  };
  const float alone = Sum<float>{both[0]}(paths, payoff);
  CHECK(Sum<float>{both[1]}(paths, payoff) == alone);
  Report report;
  CHECK(Sum<float>{both, {.report = &report}}(paths, payoff) == alone);
  for (const Share& share : report.shares) CHECK_MESSAGE(share.elements > 0, share.reason);
}

TEST_CASE("Intel's runtime keeps the promise, though it does not claim to") {
  const Device intel = device("Intel(R) OpenCL");
  CHECK(!detail::offers_rounding(intel.info()));
  CHECK(intel.keeps_promise<float>());
  CHECK(intel.keeps_promise<double>());
}
