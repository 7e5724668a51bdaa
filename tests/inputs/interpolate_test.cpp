// Binary search and linear interpolation in tables.
#include "support/test.hpp"

using namespace clfold;

namespace {

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float no_number = std::numeric_limits<float>::quiet_NaN();

Table<float> table(const std::vector<float>& values) { return Table{values}; }

}  // namespace

TEST_CASE("search finds what upper_bound finds, with one program for every size") {
  std::vector x{-inf, inf, no_number};
  for (int i = -2; i < 70; ++i) x.push_back(static_cast<float>(i) / 2);
  std::string first_source;
  for (const std::size_t size : {1U, 2U, 3U, 7U, 8U, 9U, 50U, 100'000U}) {
    CAPTURE(size);
    std::vector<float> values(size);
    for (std::size_t i = 0; i < size; ++i) values[i] = std::floor(static_cast<float>(i) * 0.6F);
    const Table sorted{values};
    const auto map = [&](auto v) { return search(sorted, v); };
    std::vector<int> expected;
    for (const float v : x) {
      expected.push_back(static_cast<int>(std::ranges::upper_bound(values, v) - values.begin()));
      CHECK(replay(map, v) == expected.back());
      CHECK(search(sorted, v) == expected.back());
    }
    CHECK(Transform<int, 1>{}(x, map).to_vector() == expected);
    CHECK(Transform<int, 32>{}(x, map).to_vector() == expected);
    const std::string source = Transform<int, 32>{}.program(x, map).source;
    if (first_source.empty()) first_source = source;
    CHECK(source == first_source);
  }
  CHECK(search(Table{std::vector{1, 2, 3}}, 1.5) == 1);
}

TEST_CASE("interpolate joins the points, steps where they repeat, and is flat beyond the ends") {
  const auto xs = table({1, 2, 4, 4, 8});
  const auto ys = table({10, 20, 0, 5, 7});
  const std::vector<float> x{-inf, 0, 1, 1.25F, 2, 3.5F, 4, 6, 8, 9, inf};
  const std::vector<float> expected{10, 10, 10, 12.5F, 20, 5, 5, 6, 7, 7, 7};
  const auto map = [&](auto v) { return interpolate(xs, ys, v); };
  CHECK(Transform<float, 8>{}(x, map).to_vector() == expected);
  for (std::size_t i = 0; i < x.size(); ++i) CHECK(replay(map, x[i]) == expected[i]);
  CHECK(std::isnan(interpolate(xs, ys, no_number)));
  CHECK(interpolate(table({3}), table({4}), 5) == 4);
}

TEST_CASE("a look-up may stand in a branch or a loop, and on a number") {
  const auto xs = table({0, 1, 3});
  const auto ys = table({0, 2, 1});
  const auto map = [&](auto v) {
    const auto summed = [&] {
      return loop(2, v, [&](auto step, auto sum) { return sum + interpolate(xs, ys, step + 1); });
    };
    return branch(v > 1, summed, [&] { return interpolate(xs, ys, v) + interpolate(xs, ys, 3); });
  };
  CHECK(Transform<float, 4>{}(std::vector{0.5F, 2.0F, 0.25F, 4.0F}, map).to_vector() ==
        std::vector{2.0F, 5.5F, 1.5F, 7.5F});
}

TEST_CASE("a table that is unfit is refused") {
  const auto good = table({1, 2});
  CHECK_THROWS_NAMING(InvalidArgument, "element 2", search(table({1, 3, 2, 0}), 0));
  CHECK_THROWS_NAMING(InvalidArgument, "element 0", search(table({no_number}), 0));
  CHECK_THROWS_NAMING(InvalidArgument, "not 0", search(table({}), 0));
  CHECK_THROWS_NAMING(InvalidArgument, "ascending", interpolate(table({2, 1}), good, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "2 and 3", interpolate(good, table({1, 2, 3}), 0));
  CHECK_THROWS_NAMING(InvalidArgument, "1 of ys", interpolate(good, table({1, no_number}), 0));
  CHECK_THROWS_NAMING(InvalidArgument, "0 of xs", interpolate(table({-inf, 1}), good, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "1 of xs", interpolate(table({-3e38F, 3e38F}), good, 0));
  CHECK(search(table({-inf, 0, inf}), 1) == 2);
}
