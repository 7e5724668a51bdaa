// Built with every licence to fuse operations. The host's merges must still give the known bits.
#include "support/test.hpp"

#include "support/order.hpp"

using namespace clfold;

namespace {

struct Fusable {
  static auto merge(auto a, auto b) { return a * 0.7 + b * 0.3; }
};

}  // namespace

TEST_CASE("host merges are not fused") {
  const std::vector<float> values = test::order_data<float>(1000);
  const float expected = test::canonical(values, [](float a, float b) {
    const volatile float left = a * 0.7F;
    const volatile float right = b * 0.3F;
    return left + right;
  });
  CHECK(Reduce<float, 4, Fusable>{}(values) == expected);
  CHECK(Reduce<float, 4, Fusable>{{.place = Place::host}}(values) == expected);
  CHECK(expected !=
        test::canonical(values, [](float a, float b) { return std::fma(a, 0.7F, b * 0.3F); }));
}
