// Rows that each element writes, and the grid of indices.
#include "support/arrangements.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

const Device on_host = device("host");

template <class T>
std::vector<T> transposed(const std::vector<T>& matrix, std::size_t columns) {
  std::vector<T> other(matrix.size());
  for (std::size_t k = 0; k < matrix.size(); ++k)
    other[k % columns * (matrix.size() / columns) + k / columns] = matrix[k];
  return other;
}

/// Checks both orders against `expected(i, k)`, in a buffer that held other numbers and that has
/// neighbours which must stay.
template <class T, int N, class Body, class Expected>
void check_rows(const Transform<T, N>& transform, std::size_t count, std::size_t columns, Body body,
                Expected expected) {
  CAPTURE(count);
  CAPTURE(columns);
  std::vector<T> matrix(count * columns);
  for (std::size_t k = 0; k < matrix.size(); ++k)
    matrix[k] = static_cast<T>(expected(k / columns, k % columns));
  for (const bool by_rows : {true, false}) {
    CAPTURE(by_rows);
    const Buffer<T> all(transform.device(), std::vector<T>(matrix.size() + 40, 99));
    const Buffer<T> out = all.slice(1, matrix.size());
    by_rows ? transform.rows(indices(count), columns, body, out)
            : transform.columns(indices(count), columns, body, out);
    std::vector<T> whole = by_rows ? matrix : transposed(matrix, columns);
    whole.insert(whole.begin(), 99);
    whole.resize(all.size(), 99);
    CHECK(all.to_vector() == whole);
  }
}

template <class T, class Check>
void in_each_form(const Check& check) {
  for (const Options& shape : test::both_shapes) check(Transform<T>{shape});
  check(Transform<T>{on_host});
}

}  // namespace

TEST_CASE_TEMPLATE("a loop fills rows of any length", T, float, double, std::uint8_t) {
  in_each_form<T>([](const auto& transform) {
    for (const std::size_t columns : {1U, 3U, 16U, 37U, 64U, 99U}) {
      const auto body = [](auto i, auto& row) {
        loop(row.size(), [&](auto k) { row.set(k, cast<T>((i * 7 + k) % 90)); });
      };
      for (const std::size_t count : {1U, 33U, 1000U})
        check_rows(transform, count, columns, body,
                   [](std::size_t i, std::size_t k) { return (i * 7 + k) % 90; });
    }
  });
}

TEST_CASE("what is never set is 0, and the last value stays") {
  const auto body = [](auto i, auto& row) {
    loop(10, [&](auto step) { loop(2, [&](auto d) { row.set(4 * step + d + 1, 1); }); });
    loop(i % 9, [&](auto k) { row.set(k, 2); });
    branch(i % 3 == 0, [&] { row.set(38, 3); });
    row.set(i % 5 + 20, 4);
    row.set(21, 5);
  };
  const auto expected = [](std::size_t i, std::size_t k) {
    return k == 21                    ? 5
           : k == i % 5 + 20          ? 4
           : k == 38 && i % 3 == 0    ? 3
           : k < i % 9                ? 2
           : k % 4 == 1 || k % 4 == 2 ? 1
                                      : 0;
  };
  in_each_form<int>([&](const auto& transform) { check_rows(transform, 777, 40, body, expected); });
  check_rows(Transform<int, 4>{}, 777, 40, body, expected);
}

TEST_CASE_TEMPLATE("rows that stop early and skip columns keep what was there", T, float, double,
                   std::uint8_t) {
  const auto body = [](auto i, auto& row) {
    const auto size = std::ssize(row);
    loop(i * 5 % (size + 1), [&](auto k) {
      row.set(k, cast<T>(1 + (i + k) % 9));
      branch((i + k) % 4 == 0, [&] { row.set(k, 20); });
    });
    row.set(size / 2, 30);
    loop(size, [&](auto k) { branch(i % 11 == k % 13, [&] { row.set(size - 1 - k, 40); }); });
  };
  in_each_form<T>([&](const auto& transform) {
    for (const std::size_t columns : {5U, 16U, 17U, 43U, 64U}) {
      check_rows(transform, 301, columns, body, [&](std::size_t i, std::size_t k) -> std::size_t {
        if (i % 11 == (columns - 1 - k) % 13) return 40;
        if (k == columns / 2) return 30;
        if (k >= i * 5 % (columns + 1)) return 0;
        return (i + k) % 4 == 0 ? 20 : 1 + (i + k) % 9;
      });
    }
  });
}

TEST_CASE_TEMPLATE("runs of any length start anywhere in a row, and later ones cover them", T,
                   float, double, std::uint8_t) {
  const auto body = [](auto i, auto& row) {
    loop(i % 41, [&](auto k) { row.set(i % 7 + k, cast<T>(1 + k)); });
    loop(i % 19, [&](auto k) { row.set(20 + k, cast<T>(50 + k)); });
    row.set(30, 90);
  };
  in_each_form<T>([&](const auto& transform) {
    check_rows(transform, 779, 47, body, [](std::size_t i, std::size_t k) -> std::size_t {
      if (k == 30) return 90;
      if (k >= 20 && k - 20 < i % 19) return 30 + k;
      return k >= i % 7 && k - i % 7 < i % 41 ? 1 + k - i % 7 : 0;
    });
  });
}

TEST_CASE("one program serves loops that fill a row, and those that leave its ends") {
  for (const int first : {0, 2}) {
    for (const int steps : {0, 17, 20 - first}) {
      const auto body = [=](auto /*i*/, auto& row) {
        loop(steps, [&](auto k) { row.set(k + first, 1); });
      };
      check_rows(Transform<float>{}, 70, 20, body, [=](std::size_t /*i*/, std::size_t k) {
        return std::cmp_greater_equal(k, first) && std::cmp_less(k, first + steps);
      });
    }
  }
}

TEST_CASE("chains record what replay gives, with teams and on two devices") {
  const auto chain = [](auto& rng, auto& row) {
    loop(20, 0.F, [&](auto step, auto x) {
      const auto next = x + Sum<float>::over(300, [&](auto /*j*/) { return rng.normal(); });
      row.set(step, next);
      return next;
    });
  };
  std::vector<float> expected;
  for (std::uint64_t i = 0; i < 3; ++i) {
    const auto path = replay<float>(Philox{4}, i, [&](auto& rng) {
      PrivateArray<float> row(20);
      chain(rng, row);
      return detail::array_of<20>([&](std::size_t k) { return row[k]; });
    });
    expected.insert(expected.end(), path.begin(), path.end());
  }
  const auto source = samples(3, Philox{4});
  CHECK(Transform<float>{test::twins(2)}.rows(source, 20, chain).to_vector() == expected);
  CHECK(Transform<float>{on_host}.columns(source, 20, chain).to_vector() ==
        transposed(expected, 20));
}

TEST_CASE("bad rows are refused") {
  const auto next = [](auto i, auto& row) { row.set(i + 1, 1); };
  in_each_form<float>([&](const auto& transform) {
    CHECK_THROWS_NAMING(InvalidArgument, "element 99 writes index 100 of a row of 100",
                        transform.rows(indices(100), 100, next));
  });
  const Transform<float> transform;
  const Buffer<float> out(device(), 12);
  CHECK(transform.rows(indices(0), 5, next).empty());
  CHECK_THROWS_NAMING(InvalidArgument, "columns, not 0", transform.rows(indices(3), 0, next));
  CHECK_THROWS_NAMING(InvalidArgument, "more than 2^62", transform.rows(indices(1e18), 100, next));
  CHECK_THROWS_NAMING(InvalidArgument, "15 values to a buffer of 12",
                      transform.rows(indices(3), 5, next, out));
  CHECK_THROWS_NAMING(
      InvalidArgument, "overlaps",
      transform.rows(indices(3), 4, [&](auto i, auto& row) { row.set(0, out[i]); }, out));
  CHECK_THROWS_NAMING(InvalidArgument, "any order",
                      transform.rows(indices(3), 4, [](auto /*i*/, auto& row) {
                        Sum<float>::over(4, [&](auto j) {
                          row.set(j, 1);
                          return j;
                        });
                      }));
}

TEST_CASE("a grid gives each pair once, with j fastest") {
  std::vector<int> numbers(3000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Table table(numbers);
  const auto code = [&](auto i, auto j) { return table[i] * 4096 + table[j]; };
  in_each_form<int>([&](const auto& transform) {
    for (const int columns : {1, 7, 31, 32, 33, 255, 256, 2999}) {
      CAPTURE(columns);
      const int rows = 6000 / columns / 2 + 1 - (columns == 1 ? 1 : 0);
      std::vector<int> expected;
      std::generate_n(std::back_inserter(expected), rows * columns, [&, k = -1]() mutable {
        ++k;
        return k / columns * 4096 + k % columns;
      });
      CHECK(transform(indices(rows, columns), code).to_vector() == expected);
    }
  });
  CHECK(Sum<int>{}(indices(5, 0), code) == 0);
  CHECK_THROWS_NAMING(InvalidArgument, "more than 2^62", indices(1e10, 1e10));
}

TEST_CASE("a grid's rows and columns are reduced") {
  const auto code = [](auto i, auto j) { return i * 1000 + j; };
  for (const Sum<int>& sum : {Sum<int>{}, Sum<int>{on_host}}) {
    for (const int columns : {5, 301}) {
      const auto rows = sum.rows(indices(70, columns), columns, code);
      const auto across = sum.columns(indices(70, columns), columns, code);
      for (int i = 0; i < 70; ++i)
        CHECK(rows[static_cast<std::size_t>(i)] ==
              i * 1000 * columns + columns * (columns - 1) / 2);
      for (int j = 0; j < columns; ++j)
        CHECK(across[static_cast<std::size_t>(j)] == 1000 * 69 * 35 + 70 * j);
    }
  }
}

TEST_CASE("huge grids are split exactly") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::uint64_t columns = (random() >> (3 + random() % 61)) + 1;
    const std::uint64_t rows =
        (random() >> (random() % 64)) % ((std::uint64_t{1} << 62U) / columns) + 1;
    const std::uint64_t index = trial % 2 == 0 ? rows * columns - 1 : random() % (rows * columns);
    const auto [i, j] =
        indices(rows, columns).visit<float>(detail::Position::of(index), [](auto row, auto column) {
          return std::pair{detail::number_of(row), detail::number_of(column)};
        });
    REQUIRE(static_cast<std::uint64_t>(i) == index / columns);
    REQUIRE(static_cast<std::uint64_t>(j) == index % columns);
  }
}
