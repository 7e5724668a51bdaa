#include "support/test.hpp"

using namespace clfold;

TEST_CASE("an odd count of normals fills its slice and nothing else, at every width") {
  const auto normal = [](auto& rng) { return rng.normal(); };
  std::vector<float> expected(9, 777);
  for (std::size_t i = 0; i < 7; ++i) expected[i + 1] = replay<float>(Philox{5}, i, normal);
  test::for_each_width([&]<int N>() {
    const Buffer<float> poisoned{std::vector<float>(9, 777)};
    Transform<float, N>{}(samples(7, Philox{5}), normal, poisoned.slice(1, 7));
    CHECK(poisoned.to_vector() == expected);
  });
}

TEST_CASE("several outputs, in both shapes and with few work-items") {
  std::vector<short> values(1003);
  std::iota(values.begin(), values.end(), short{-500});
  for (const Launch& launch :
       {Launch{.work_items = 3, .shape = Shape::cpu}, Launch{.shape = Shape::gpu}}) {
    const auto [doubled, squared] = Transform<int>{Options{.launch = launch}}(
        values, [](auto x) { return std::pair{x + x, x * x}; });
    const std::vector<int> sums = doubled.to_vector();
    const std::vector<int> squares = squared.to_vector();
    CHECK(std::equal(values.begin(), values.end(), sums.begin(), sums.end(),
                     [](int x, int y) { return y == 2 * x; }));
    CHECK(std::equal(values.begin(), values.end(), squares.begin(), squares.end(),
                     [](int x, int y) { return y == x * x; }));
  }
}

TEST_CASE("a buffer can be changed in place, but not shifted onto itself") {
  const Buffer<float> buffer{std::vector{1.F, -4.F, 9.F}};
  const auto root = [](auto x) { return sqrt(x); };
  Transform<float>{}(buffer, root, buffer);
  const std::vector<float> roots = buffer.to_vector();
  CHECK(roots[2] == 3);
  CHECK(test::bits(roots[1]) == 0x7FC00000);
  CHECK_THROWS_NAMING(InvalidArgument, "overlaps",
                      Transform<float>{}(buffer.slice(0, 2), root, buffer.slice(1, 2)));
  CHECK_THROWS_NAMING(InvalidArgument, "3 values",
                      Transform<float>{}(buffer, root, buffer.slice(1, 2)));
  CHECK(Transform<float>{}(std::vector<float>{}, root).empty());
}

TEST_CASE("each element is changed once in every launch, however many work-items share them") {
  constexpr int size = 100'003;
  const Buffer<int> counts{std::vector<int>(size, 0)};
  int launches = 0;
  for (int turn = 0; turn < 10; ++turn) {
    for (const std::size_t items : {0U, 1U, 3U, 700U, 2U, 6000U}) {
      const Options options{.launch = {.work_items = items, .group_size = items == 700 ? 8U : 0U}};
      Transform<int>{options}(counts, [](auto count) { return count + 1; }, counts);
      CHECK(Sum<int>{options}(counts) == ++launches * size);
    }
  }
  CHECK(counts.to_vector() == std::vector<int>(size, launches));
}
