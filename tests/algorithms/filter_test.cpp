#include "support/test.hpp"

#include "support/arrangements.hpp"
#include "support/teams.hpp"

using namespace clfold;

TEST_CASE("a filter keeps what copy_if keeps, of any share") {
  const std::vector<float> all = test::rough_values(1'200'001);
  const Buffer on_device{all};
  for (const Options& options : test::both_shapes) {
    for (const std::size_t count : {0U, 1U, 33U, 4097U, 1'200'000U}) {
      for (const float bar : {-1e9F, 0.F, 1.6e7F, 1e9F}) {
        std::vector<float> expected(all.begin() + 1, all.begin() + 1 + static_cast<long>(count));
        std::erase_if(expected, [&](float x) { return x <= bar; });
        const auto is_above = [&](auto x) { return x > bar; };
        CHECK(Filter<float>{options}(on_device.slice(1, count), is_above).to_vector() == expected);
      }
    }
  }
}

TEST_CASE("several values go to several buffers, new or given") {
  const auto map = [](auto i) { return std::tuple{i % 7 == 3, i, -i}; };
  for (const Options& options : test::both_shapes) {
    const Filter<std::int16_t, 2> filter{options};
    const auto [plus, minus] = filter(indices(30), map);
    CHECK(plus.to_vector() == std::vector<std::int16_t>{3, 10, 17, 24});
    const std::array swapped{minus, plus};
    CHECK(filter(indices(12), map, swapped)[1].size() == 2);
    CHECK(plus.to_vector() == std::vector<std::int16_t>{-3, -10, 17, 24});
    CHECK_THROWS_NAMING(InvalidArgument, "more than the 4", filter(indices(99), map, swapped));
  }
  const Buffer both{std::vector{1, 2}};
  CHECK_THROWS_NAMING(InvalidArgument, "overlaps", Filter<int>{}(both, opencl("x > 1"), both));
}

TEST_CASE("rare elements are found past 2^32, in many pieces") {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32U) + 3;
  const auto kept = Filter<std::uint64_t>{}(
      indices(count), [](auto i) { return (cast<std::uint32_t>(i) & 0x7FFFFFFFU) == 2; });
  CHECK(kept.to_vector() == std::vector<std::uint64_t>{2, 2147483650, 4294967298});
}

TEST_CASE("two devices keep the order of samples with uneven loops") {
  if (!test::may_share_floats()) return;
  const auto source = samples(100'001, Mwc{1});
  std::vector<float> expected = Transform<float>{}(source, test::uneven_walk).to_vector();
  std::erase_if(expected, [](float x) { return x <= 3; });
  const auto far = [](auto& rng) {
    const auto x = test::uneven_walk(rng);
    return std::pair{x > 3, x};
  };
  CHECK(Filter<float>{std::vector{device(), device()}}(source, far).to_vector() == expected);
}
