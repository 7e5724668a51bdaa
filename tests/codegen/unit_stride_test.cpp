#include "support/test.hpp"

using namespace clfold;

TEST_CASE("look-ups of neighbours are checked in each lane, and follow an index that wraps") {
  constexpr int size = 150;
  std::vector<double> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0.5);
  const Buffer<double> table{numbers};
  const auto at = [&](std::int64_t i) {
    return i >= 0 && i < size ? numbers[static_cast<std::size_t>(i)] : -1;
  };
  const auto if_inside = [&](auto i) { return select((i >= 0) & (i < size), table[i], -1); };
  constexpr int top = std::numeric_limits<int>::max();
  const auto check = [&](const auto& transform) {
    for (const int shift : {0, 1, -1, 37, -45, 200, top - 50, -top}) {
      CAPTURE(shift);
      const auto found = transform(indices(size + 20), [&](auto i) {
        return std::array{if_inside(cast<int>(i) + shift),
                          if_inside(cast<unsigned>(cast<int>(i) - shift)), if_inside(i + shift),
                          if_inside(shift - cast<int>(i))};
      });
      std::array<std::vector<double>, 4> expected;
      for (std::int64_t i = 0; i < size + 20; ++i) {
        expected[0].push_back(at(static_cast<int>(i + shift)));
        expected[1].push_back(at(static_cast<unsigned>(i - shift)));
        expected[2].push_back(at(i + shift));
        expected[3].push_back(at(static_cast<int>(shift - i)));
      }
      for (std::size_t k = 0; k < 4; ++k) CHECK(found[k].to_vector() == expected[k]);

      const auto shifted = [&](auto i) { return table[cast<int>(i) + shift]; };
      if (shift == 0 || shift == 1) {
        CHECK(transform(indices(size - 1), shifted).to_vector().back() == at(size - 2 + shift));
      } else {
        CHECK_THROWS_NAMING(InvalidArgument, "of 150", transform(indices(size - 1), shifted));
      }
    }
  };
  check(Transform<double>{});
  check(Transform<double, 4>{});
}

TEST_CASE("lanes that have taken new elements, or cross a row, are not taken for neighbours") {
  std::vector<int> numbers(600);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Table table{numbers};
  const auto repeated = [&](auto i) {
    return loop(i % 7, 0, [&](auto /*step*/, auto sum) { return sum + table[cast<int>(i) + 1]; });
  };
  int expected = 0;
  for (int i = 0; i < 500; ++i) expected += i % 7 * (i + 1);
  CHECK(Sum<int>{}(indices(500), repeated) == expected);
  const auto next = [&](auto i) { return table[cast<int>(i) + 1]; };
  CHECK(Sum<int>{}.columns(indices(500), 2, next) == std::vector{250 * 250, 250 * 251});
}

TEST_CASE("tests for a grid's edges hold in each lane, for any width and a column that wraps") {
  constexpr int size = 400;
  constexpr int top = std::numeric_limits<int>::max();
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 1);
  const Table table{numbers};
  for (const int side : {1, 16, 17, 50, 333, -50, top}) {
    for (const int shift : {0, 7, -90, top - 70}) {
      CAPTURE(side);
      CAPTURE(shift);
      const auto found = Transform<int>{}(indices(size), [&](auto index) {
        const auto i = cast<int>(index);
        const auto place = i + shift;
        const auto column = place % Value<int>(side);
        const auto wrapped = cast<unsigned>(place) % constant(50U);
        return std::array{
            select((column > 0) & (column < 47) & (i > 0), table[i - 1], -1),
            select(wrapped <= 46U, table[wrapped], i),
            select((place >= side) & (column >= 0) & (column < size), table[column], -1)};
      });
      const auto at = [](int i) { return i + 1; };
      std::array<std::vector<int>, 3> expected;
      for (int i = 0; i < size; ++i) {
        const auto place = static_cast<int>(std::int64_t{i} + shift);
        const int column = place % side;
        const auto wrapped = static_cast<int>(static_cast<unsigned>(place) % 50);
        expected[0].push_back(column > 0 && column < 47 && i > 0 ? at(i - 1) : -1);
        expected[1].push_back(wrapped <= 46 ? at(wrapped) : i);
        expected[2].push_back(place >= side && column >= 0 && column < size ? at(column) : -1);
      }
      for (std::size_t k = 0; k < 3; ++k) CHECK(found[k].to_vector() == expected[k]);
    }
  }
}
