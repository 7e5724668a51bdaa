#include "support/test.hpp"

#include "support/order.hpp"

using namespace clfold;

TEST_CASE("each row has the bits of a plain loop over that row alone") {
  const std::vector<float> values = test::order_data<float>(300000);
  const Buffer buffer{values};
  const std::array launches{Launch{.shape = Shape::cpu}, Launch{.shape = Shape::gpu},
                            Launch{.group_size = 2, .shape = Shape::gpu}};
  for (const Launch& launch : launches) {
    for (const std::size_t columns : {1U, 5U, 32U, 33U, 300U, 4096U, 5001U, 65537U, 140000U}) {
      CAPTURE(columns);
      const std::size_t rows = std::min<std::size_t>(values.size() / columns, 37);
      std::vector<float> expected(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        expected[row] =
            test::canonical(std::vector(&values[row * columns], &values[(row + 1) * columns]));
      }
      const Sum<float> sum{Options{.launch = launch}};
      CHECK(sum.rows(buffer.slice(0, rows * columns), columns) == expected);
      CHECK(sum.rows(std::span(values).first(rows * columns), columns) == expected);
    }
  }
}

TEST_CASE("an operation's index is the column, and a generated source keeps its own index") {
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const auto found = ArgMax<std::int16_t, 32>{Options{.launch = {.shape = shape}}}.rows(
        indices(1000 * 70), 70, [](auto i) { return i % 71; });
    REQUIRE(found.size() == 1000);
    for (std::size_t row = 0; row < found.size(); ++row) {
      std::vector<std::size_t> line(70);
      for (std::size_t column = 0; column < 70; ++column) line[column] = (row * 70 + column) % 71;
      const auto best = std::max_element(line.begin(), line.end());
      CHECK(found[row].value == *best);
      CHECK(found[row].index == best - line.begin());
    }
  }
}

TEST_CASE("a matrix without rows gives no results, and a ragged one is refused") {
  CHECK(Min<float>{}.rows(std::vector<float>{}, 4).empty());
  CHECK_THROWS_NAMING(InvalidArgument, "10 elements", Sum<float>{}.rows(indices(10), 4));
  CHECK_THROWS_NAMING(InvalidArgument, "0 columns", Sum<float>{}.rows(indices(10), 0));
}
