#include "support/test.hpp"

#include <numbers>
#include <thread>

#include "clfold/runtime/api.hpp"
#include "support/order.hpp"

using namespace clfold;

namespace {
const auto quarter_circle = [](auto x) { return 4 / (1 + x * x); };
}  // namespace

TEST_CASE("pi over 10^9 steps") {
  constexpr int steps = 1'000'000'000;
  const double in_double = Reduce<double, 16>{}(midpoints(0.0, 1.0, steps), quarter_circle) / steps;
  CHECK(std::fabs(in_double - std::numbers::pi) < 2e-15);
  const float in_float = Reduce<float, 16>{}(midpoints(0.0, 1.0, steps), quarter_circle) / 1e9F;
  CHECK(std::fabs(in_float - std::numbers::pi) <= 4 * 0x1p-22);
}

TEST_CASE("midpoints are (i + 1/2) h, and a lambda and OpenCL text agree with a plain loop") {
  constexpr int steps = 10007;
  std::vector<double> terms;
  for (int i = 0; i < steps; ++i) {
    const volatile double x = (i + 0.5) * (1.0 / steps);
    const volatile double square = x * x;
    terms.push_back(4 / (1 + square));
  }
  const Reduce<double, 16> reduce;
  CHECK(reduce(midpoints(0.0, 1.0, steps), quarter_circle) == test::canonical(terms));
  CHECK(reduce(midpoints(0, 1, steps), opencl("4 / (1 + x * x)")) == test::canonical(terms));
}

TEST_CASE("float midpoints never pass their limits") {
  const auto outside = [](auto x) { return (x < 0.1F) | (x > 1.3F); };
  for (const int steps : {16777219, 33554501, 50000017, 100000007}) {
    CHECK(Sum<float>{}(midpoints(0.1F, 1.3F, steps), outside) == 0);
    CHECK(Sum<float>{}(midpoints(1.3F, 0.1F, steps), outside) == 0);
  }
}

TEST_CASE("counts are not held in float or in 32 bits") {
  const auto one = [](auto) { return 1; };
  CHECK(Sum<std::uint64_t>{}(indices(16777217), one) == 16777217);
  CHECK(Sum<std::uint64_t>{}(indices((1ULL << 32U) + 3), one) == 4294967299U);
  CHECK(Max<std::uint64_t>{}(indices((1ULL << 32U) + 3)) == 4294967298U);
}

TEST_CASE("a wider type widens before the first addition, and unsigned sums wrap") {
  CHECK(Sum<std::int64_t>{}(std::vector<std::int32_t>(16, 2'000'000'000)) == 32'000'000'000);
  CHECK(Sum<std::uint64_t>{}(std::vector<std::uint8_t>(300, 255)) == 76500);
  CHECK(Sum<double>{}(std::vector{1e8F, 1.F}) == 100000001);
  CHECK(Sum<std::uint32_t>{}(std::vector<std::int32_t>(16, 2'000'000'000)) == 1935228928);
  CHECK(Sum<std::uint8_t>{}(std::vector<std::int8_t>(300, 127)) == 212);
}

TEST_CASE("the same 1 to 1000 sum holds with small groups") {
  for (const std::size_t group_size : {1U, 12U, 64U}) {
    const Sum<int> sum{Options{.launch = {.group_size = group_size, .shape = Shape::gpu}}};
    CHECK(sum(indices(1000), [](auto i) { return i + 1; }) == 500500);
  }
}

TEST_CASE("sources mix in a zip, and a temporary is kept alive") {
  const Buffer<int> weights{std::vector{9, 9, 1, 2, 3}};
  const auto source = zip(std::vector{1.5F, 2.5F, 3.5F}, weights.slice(2, 3), indices(3));
  CHECK(Sum<double>{}(source, [](auto x, auto w, auto i) { return x * w + i; }) == 20);
}

TEST_CASE("a new size or parameter builds no new program") {
  const auto call = [](int count, double strike) {
    return Sum<double>{{.place = Place::device}}(indices(count),
                                                 [=](auto i) { return max(i - strike, 0); });
  };
  CHECK(call(4, 1) == 3);
  const std::uint64_t built = device().programs_built();
  for (int strike = 0; strike < 1000; ++strike) {
    REQUIRE(call(2 * strike + 1, strike) == strike * (strike + 1) / 2);
  }
  CHECK(device().programs_built() == built);
}

TEST_CASE("one reducer serves several threads") {
  const Sum<std::uint64_t> sum;
  std::array<int, 4> right{};
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (std::size_t thread = 0; thread < right.size(); ++thread) {
    threads.emplace_back([&, thread] {
      for (std::uint64_t count = 1; count <= 200; ++count) {
        const std::uint64_t total = sum(indices(count * 50), [&](auto i) { return i * thread; });
        right[thread] += total == thread * count * 25 * (count * 50 - 1) ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == std::array{200, 200, 200, 200});
}

TEST_CASE("bad input is refused by name") {
  const std::vector<float> three(3);
  const std::vector<float> four(4);
  CHECK_THROWS_NAMING(InvalidArgument, "3 and 4", zip(three, four));
  CHECK_THROWS_NAMING(InvalidArgument, "3 and 4", Dot<float>{}(three, four));
  CHECK_THROWS_NAMING(InvalidArgument, "-5", indices(-5));
  CHECK_THROWS_NAMING(InvalidArgument, "finite", Sum<float>{}(midpoints(0.0, 1e300, 4)));
  CHECK_THROWS_NAMING(InvalidArgument, "finite", Sum<double>{}(midpoints(std::nan(""), 1.0, 4)));
  CHECK_THROWS_NAMING(InvalidArgument, "not 3",
                      Sum<float>{Options{.launch = {.unroll = 3}}}(three));
}

TEST_CASE("a buffer of another context is refused") {
  cl_device_id id = device().id();
  const auto context =
      detail::create("clCreateContext", clCreateContext, nullptr, 1U, &id, nullptr, nullptr);

  const Buffer<float> foreign(Device::adopt(context.get(), id), 4);
  CHECK_THROWS_NAMING(InvalidArgument, "another context", Sum<float>{}(foreign));
  CHECK_THROWS_NAMING(InvalidArgument, "another context",
                      Transform<float>{}(indices(4), [](auto i) { return i; }, foreign));
}
