// Calls whose elements are too few to fill a device, so that another kernel computes them first.
#include <algorithm>
#include <numeric>
#include <vector>

#include "support/arrangements.hpp"
#include "support/test.hpp"

using namespace clfold;

namespace {

constexpr int count = 12;
constexpr int terms = 30'000;

/// Both give `(7 i) % count` times the terms.
constexpr auto by_over = [](auto i) {
  return Sum<float>::over(terms, [&](auto j) { return cast<float>((7 * i + j * count) % count); });
};
constexpr auto by_loop = [](auto i) {
  return loop(terms, 0.F, [&](auto j, auto sum) { return sum + (7 * i + j * count) % count; });
};

void check_every_call(const Options& options, const auto& map) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(7 * i % count * terms);
  const auto source = indices(count);
  REQUIRE(Sum<float>{options}.program(source, map).source.find("by_teams") != std::string::npos);
  CHECK(ExactSum<float>{options}(source, map) == 66 * terms);
  CHECK(Sum<float>{options}.rows(source, 4, map) ==
        std::vector{18.F * terms, 22.F * terms, 26.F * terms});
  CHECK(Max<float>{options}.columns(source, 2, map) == std::vector{10.F * terms, 11.F * terms});
  CHECK(Quantiles<float>{options}(source, map, {0.5})[0] == 5.5F * terms);
  std::vector<float> expected(count);
  std::partial_sum(values.begin(), values.end(), expected.begin());
  CHECK(Scan<float>{options}(source, map).to_vector() == expected);
  std::ranges::sort(values);
  CHECK(Sort<float>{options}(source, map).to_vector() == values);
}

}  // namespace

TEST_CASE("teams serve every kind of call") { check_every_call({}, by_over); }

TEST_CASE("a GPU's shape gives each costly element a work-item") {
  check_every_call(test::both_shapes[1], by_loop);
  const Table table(std::vector(count - 1, 1.F));
  CHECK_THROWS_NAMING(InvalidArgument, "element 11 reads index 11",
                      Scan<float>{test::both_shapes[1]}(
                          indices(count), [&](auto i) { return by_loop(i) * table[i]; }));
}
