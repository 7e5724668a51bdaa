// The other tests force the device. This one leaves the choice to the library, as users do.
#include "support/test.hpp"

using namespace clfold;

namespace {

/// The elements that the host did, of `call(reducer)`.
template <class Call>
std::uint64_t on_host(const Call& call, Options options = {}) {
  Report report;
  options.report = &report;
  call(Sum<float>{options});
  return report.on_host;
}

const std::vector<float> ones(1000, 1);

}  // namespace

TEST_CASE("small jobs stay on the host, and large ones go to the device") {
  if (!device().keeps_promise<float>()) {
    test::skip("the host does not stand in for this device");
    return;
  }
  const auto twice = [](auto x) { return 2 * x; };
  CHECK(on_host([&](const auto& sum) { CHECK(sum(ones) == 1000); }) == 1000);
  CHECK(on_host([&](const auto& sum) { CHECK(sum(ones, twice) == 2000); }) == 1000);
  CHECK(on_host([&](const auto& sum) {
          CHECK(sum(indices(1U << 30U), [](auto i) { return i % 2; }) == 0x1p29F);
        }) == 0);
}

TEST_CASE("what only a device can do goes there, however small") {
  CHECK(on_host([](const auto& sum) { CHECK(sum(Buffer<float>{ones}) == 1000); }) == 0);
  CHECK(on_host([](const auto& sum) { CHECK(sum(ones, opencl("x + 1")) == 2000); }) == 0);
  CHECK(on_host([](const auto& sum) {
          CHECK(sum(ones, [](auto x) { return fast::exp(x); }) > 2700);
        }) == 0);
  CHECK(on_host([](const auto& sum) { CHECK(sum(ones) == 1000); }, {.launch = {.unroll = 2}}) == 0);
  CHECK(on_host([](const auto& sum) { CHECK(sum(ones) == 1000); }, {.place = Place::device}) == 0);
}
