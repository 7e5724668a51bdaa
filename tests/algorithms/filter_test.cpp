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

TEST_CASE("one pass into given buffers keeps the same, also if its tiles never wait") {
  const std::vector<float> all = test::rough_values(70'001);
  const Buffer on_device{all};
  const Buffer<float> room(device(), all.size());
  // The tiles before one are more than its work-items.
  const Filter<float> filter{{.launch = {.group_size = 32, .shape = Shape::gpu}}};
  const std::uint32_t usual = detail::ScanJob::spin_limit;
  for (const std::uint32_t spin_limit : {usual, 0U}) {
    detail::ScanJob::spin_limit = spin_limit;
    for (const std::size_t first : {0U, 1U, 70'000U}) {
      for (const float bar : {-1e9F, 0.F, 1.6e7F, 1e9F}) {
        std::vector<float> expected(all.begin() + static_cast<long>(first), all.end());
        std::erase_if(expected, [&](float x) { return x <= bar; });
        const auto is_above = [&](auto x) { return x > bar; };
        CHECK(filter(on_device.slice(first, all.size() - first), is_above, room).to_vector() ==
              expected);
      }
    }
  }
  detail::ScanJob::spin_limit = usual;
}

TEST_CASE("each of several values keeps every lane of a whole tile") {
  std::vector<int> keys(9001);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i * i % 1009);
  const Buffer on_device{keys};
  const std::array room{Buffer<std::int64_t>(device(), 9000), Buffer<std::int64_t>(device(), 9000)};
  const auto map = [](auto a, auto b) { return std::tuple{a < b, a, b}; };
  const auto [lesser, greater] = Filter<std::int64_t>{{.launch = {.shape = Shape::gpu}}}(
      zip(on_device.slice(0, 9000), on_device.slice(1, 9000)), map, room);
  std::array<std::vector<std::int64_t>, 2> expected;
  for (std::size_t i = 0; i < 9000; ++i) {
    if (keys[i] >= keys[i + 1]) continue;
    expected[0].push_back(keys[i]);
    expected[1].push_back(keys[i + 1]);
  }
  CHECK(lesser.to_vector() == expected[0]);
  CHECK(greater.to_vector() == expected[1]);
}

TEST_CASE("the ends of long runs of wide keys are found in one pass") {
  std::vector<std::int64_t> keys(5001);
  std::vector<std::int64_t> expected;
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<std::int64_t>(i / 170);
  for (std::int64_t end = 169; end < 5000; end += 170) expected.push_back(end);
  const Buffer on_device{keys};
  const std::array room{Buffer<std::int64_t>(device(), 99), Buffer<std::int64_t>(device(), 99)};
  const auto map = [](auto key, auto next, auto i) { return std::tuple{key != next, key, i}; };
  const Filter<std::int64_t> filter{{.launch = {.group_size = 128, .shape = Shape::gpu}}};
  const auto pairs = zip(on_device.slice(0, 5000), on_device.slice(1, 5000), indices(5000));
  CHECK(filter(pairs, map, room)[1].to_vector() == expected);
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

TEST_CASE("an empty buffer serves if nothing is kept") {
  const Buffer<float> none(device(), 0);
  const auto positive = [](auto x) { return x > 0; };
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Filter<float> filter{Options{.launch = {.shape = shape}}};
    CHECK(filter(std::vector{-1.F}, positive, none).size() == 0);
    CHECK_THROWS_NAMING(InvalidArgument, "keeps more", filter(std::vector{1.F}, positive, none));
  }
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
