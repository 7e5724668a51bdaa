// The functions that have other forms on some devices give release 1.1's bits for every float. A
// CPU takes a sample of them.
#include "support/test.hpp"

namespace {

using namespace clfold;

struct Checksums {
  std::uint64_t sample;
  std::uint64_t all;
};

template <class Function>
void check(const Checksums& expected, Function function) {
  const bool takes_all = device().is_gpu() || !detail::environment("CLFOLD_EVERY_FLOAT").empty();
  const std::uint32_t step = takes_all ? 1 : 1021;
  const auto weighted_bits = [&](auto i) {
    const auto y = function(bit_cast<float>(cast<std::uint32_t>(i) * step));
    const auto bits = cast<std::uint64_t>(select(isnan(y), 1U, bit_cast<std::uint32_t>(y)));
    return bits * (2 * cast<std::uint64_t>(i) + 1) * (bits + 0x9E3779B97F4A7C15U);
  };
  CHECK(Sum<std::uint64_t>{}(indices((std::uint64_t{1} << 32U) / step), weighted_bits) ==
        (takes_all ? expected.all : expected.sample));
}

}  // namespace

TEST_CASE("exp, in its usual form and in NVIDIA's") {
  constexpr Checksums expected{12347696002495812292U, 15357358733632644276U};
  check(expected, [](auto x) { return exp(x); });
  check(expected, [](auto x) {
    return detail::real_function<detail::exp_by_addition<float>>("exp_by_addition", x);
  });
}

TEST_CASE("exp2") {
  check({373268960335760456U, 12060305138064259010U}, [](auto x) { return exp2(x); });
}

TEST_CASE("log") {
  check({5275705105898034904U, 4629319376306946350U}, [](auto x) { return log(x); });
}

TEST_CASE("log1p") {
  check({865713313964622130U, 12353512488756766948U}, [](auto x) { return log1p(x); });
}

TEST_CASE("softplus and logaddexp") {
  check({11487803289135342366U, 5395581655633960340U}, [](auto x) { return softplus(x); });
  check({1620581323211627096U, 2716040685693790544U}, [](auto x) { return logaddexp(x, 0.3F); });
}
