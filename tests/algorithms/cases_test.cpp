#include "support/test.hpp"

using namespace clfold;

TEST_CASE("counts pass 2^24 and 2^32 at every width" * test::is_long) {
  test::for_each_width([]<int N>() {
    for (const std::uint64_t count : {16777217ULL, 4294967299ULL}) {
      CHECK(Sum<std::uint64_t, N>{}(indices(count), [](auto) { return 1; }) == count);
    }
  });
}

TEST_CASE("narrow elements widen before the first addition at every width" * test::is_long) {
  std::vector<std::int32_t> large(16, 2'000'000'000);
  large.resize(300);
  const std::vector<std::uint8_t> bytes(300, 255);
  test::for_each_width([&]<int N>() {
    const auto both = [](auto x, auto y) { return std::tuple{x, y}; };
    CHECK(Sum<std::int64_t, N>{}(zip(large, bytes), both) ==
          std::array<std::int64_t, 2>{32'000'000'000, 76500});
  });
}

TEST_CASE("a seed gives the same values on one compute unit as on all") {
  const auto draws = [](const Device& on, const Launch& launch) {
    const auto word = [](auto& rng) { return rng.bits(); };
    return Transform<std::uint32_t, 4>{on, {.launch = launch}}(samples(100'003, Philox{8}), word)
        .to_vector();
  };
  const std::vector<std::uint32_t> on_all = draws(device(), {});
  // One work-item uses one compute unit even of a device that cannot be split.
  CHECK(draws(device(), {.work_items = 1, .group_size = 1}) == on_all);
  const DeviceInfo info = device().info();
  if (info.max_sub_devices >= info.compute_units) {
    CHECK(draws(device().split(info.compute_units).front(), {}) == on_all);
  }
}

TEST_CASE("a loop in the map does not disturb the kernels that use atomics" * test::is_long) {
  const auto thrice = [](auto i) {
    return loop(3, 0.F, [=](auto /*step*/, auto sum) { return sum + cast<float>(i % 4); });
  };
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Options options{.launch = {.shape = shape}};
    CHECK(ExactSum<float>{options}(indices(40'000), thrice) == 180'000);
    CHECK(Histogram<float>{options}(indices(40'000), thrice, {4, 0, 12}).bins ==
          std::vector<std::uint64_t>(4, 10'000));
  }
}
