#include "support/test.hpp"

#include <stop_token>
#include <utility>

#include "support/order.hpp"

using namespace clfold;

namespace {

const std::vector<float> values = test::order_data<float>(700000);
const std::array launches{Launch{.shape = Shape::cpu}, Launch{.shape = Shape::gpu}};

std::vector<float> sums_between(const std::vector<std::uint32_t>& offsets) {
  std::vector<float> sums;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::vector own(values.begin() + offsets[i - 1], values.begin() + offsets[i]);
    sums.push_back(own.empty() ? 0 : test::canonical(own));
  }
  return sums;
}

std::vector<float> column_sums(std::size_t rows, std::size_t columns) {
  std::vector<float> sums;
  std::vector<float> own(rows);
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) own[row] = values[row * columns + column];
    sums.push_back(test::canonical(own));
  }
  return sums;
}

/// Lengths of every class, side by side.
std::vector<std::uint32_t> ragged_offsets() {
  std::vector<std::uint32_t> offsets{3};
  for (const std::uint32_t length :
       {0U, 0U, 1U, 32U, 33U, 65536U, 65537U, 70000U, 2048U, 2049U, 0U, 200001U, 7U}) {
    offsets.push_back(offsets.back() + length);
  }
  for (std::uint32_t rows = 2; rows <= 17; ++rows) offsets.push_back(offsets.back() + 33 * rows);
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i)
    offsets.push_back(offsets.back() + static_cast<std::uint32_t>(random() % 50));
  offsets.push_back(offsets.back());
  return offsets;
}

}  // namespace

TEST_CASE("each row has the bits of a plain loop over that row alone") {
  const Buffer buffer{values};
  for (const Launch& launch : {launches[0], launches[1], {.group_size = 2, .shape = Shape::gpu}}) {
    for (const std::uint32_t columns : {1U, 5U, 32U, 33U, 300U, 4096U, 5001U, 65537U, 140000U}) {
      CAPTURE(columns);
      std::vector<std::uint32_t> offsets{0};
      while (offsets.size() < 38 && offsets.back() < 150000)
        offsets.push_back(offsets.back() + columns);
      const std::vector<float> expected = sums_between(offsets);
      const Sum<float> sum{Options{.launch = launch}};
      CHECK(sum.rows(std::span(values).first(offsets.back()), columns) == expected);
      const Buffer<float> out(device(), expected.size() + 1);
      sum.rows_into(out.slice(1, expected.size()), buffer.slice(0, offsets.back()), columns);
      CHECK(out.slice(1, expected.size()).to_vector() == expected);
    }
  }
}

TEST_CASE("segments of any lengths have those bits, with offsets on the host or the device") {
  const std::vector<std::uint32_t> offsets = ragged_offsets();
  const std::vector<float> expected = sums_between(offsets);
  for (const Launch& launch : launches) {
    const Sum<float> sum{Options{.launch = launch}};
    CHECK(sum.segments(values, offsets) == expected);
    const Buffer out{std::vector<float>(expected.size(), -1)};
    sum.segments_into(out, Buffer{values}, Buffer{offsets});
    CHECK(out.to_vector() == expected);
  }
}

TEST_CASE("many short lines, which a CPU folds side by side, have those bits") {
  const Options options{.launch = launches[0]};
  for (const std::uint32_t most : {1U, 3U, 8U, 9U, 16U, 17U, 31U, 32U, 33U}) {
    CAPTURE(most);
    std::vector<std::uint32_t> even{0};
    std::vector<std::uint32_t> ragged{0};
    std::mt19937 random(most);
    for (int line = 0; line < 20'000; ++line) {
      even.push_back(even.back() + most);
      ragged.push_back(ragged.back() + static_cast<std::uint32_t>(random() % (most + 1)));
    }
    CHECK(Sum<float, 32>{options}.rows(std::span(values).first(even.back()), most) ==
          sums_between(even));
    const Buffer out{std::vector<float>(ragged.size() - 1, -1)};
    Sum<float>{options}.segments_into(out, Buffer{values}, Buffer{ragged});
    CHECK(out.to_vector() == sums_between(ragged));

    const auto found = ArgMax<float, 8>{options}.rows(std::span(values).first(even.back()), most);
    std::size_t wrong = 0;
    for (std::size_t line = 0; line + 1 < even.size(); ++line) {
      const auto first = values.begin() + even[line];
      const auto best = std::max_element(first, first + most);
      if (found.at(line).value != *best || std::cmp_not_equal(found[line].index, best - first))
        ++wrong;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("columns of flat and tall matrices have those bits") {
  const std::vector<std::array<std::size_t, 2>> sizes{{1, 1},     {3, 70},    {33, 31},
                                                      {8, 1024},  {100, 33},  {601, 77},
                                                      {4095, 40}, {4097, 37}, {70001, 3}};
  for (const Launch& launch : launches) {
    for (const auto& size : sizes) {
      const std::size_t columns = size[1];
      CAPTURE(columns);
      const std::vector<float> expected = column_sums(size[0], columns);
      const std::span matrix(values.data(), size[0] * columns);
      const Sum<float> sum{Options{.launch = launch}};
      CHECK(sum.columns(matrix, columns) == expected);
      const Buffer<float> out(device(), columns);
      sum.columns_into(out, Buffer{matrix}, columns);
      CHECK(out.to_vector() == expected);
    }
  }
}

TEST_CASE("lines that are cut among devices keep their bits, and progress counts elements" *
          test::is_long) {
  if (!test::may_share_floats()) return;
  Report report;
  Progress last;
  // The steps make pieces small.
  const auto slowly = [](auto x) {
    return select(x == x, x,
                  branch(
                      x != x, [&] { return loop(3000, x, [](auto, auto y) { return y * y; }); },
                      [&] { return x; }));
  };
  const Sum<float> sum{std::vector{device(), device()},
                       {.progress = [&](const Progress& now) { last = now; }, .report = &report}};
  const auto counted = [&](std::uint64_t elements) {
    CHECK(last.done == elements);
    CHECK(last.total == elements);
    CHECK(report.shares[0].elements + report.shares[1].elements == elements);
  };
  const std::vector<std::uint32_t> offsets = ragged_offsets();
  CHECK(sum.segments(values, offsets, slowly) == sums_between(offsets));
  counted(values.size());
  const Buffer<float> out(device(), offsets.size() - 1);
  sum.segments_into(out, values, offsets, slowly);
  CHECK(out.to_vector() == sums_between(offsets));
  for (const std::size_t columns : {7U, 7000U}) {
    CHECK(sum.columns(values, columns, slowly) == column_sums(values.size() / columns, columns));
    counted(values.size());
  }
}

TEST_CASE("the rows of a grid have those bits, whole and in pieces, and their faults are named") {
  constexpr std::uint32_t rows = 9;
  const Table table(values);
  for (const Launch& launch : launches) {
    for (const std::uint32_t columns : {33U, 70001U}) {
      CAPTURE(columns);
      std::vector<std::uint32_t> offsets;
      for (std::uint32_t i = 0; i <= rows; ++i) offsets.push_back(i * columns);
      const auto look_up = [&](auto i, auto j) { return table[i * columns + j]; };
      const Options options{.launch = launch};
      const auto grid = indices(rows, columns);
      CHECK(Sum<float>{options}.rows(grid, columns, look_up) == sums_between(offsets));
      if (!test::may_share_floats()) continue;
      CHECK(Sum<float>{std::vector{device(), device()}, options}.rows(grid, columns, look_up) ==
            sums_between(offsets));
    }
    const auto by_row_alone = [&](auto i, auto /*j*/) { return table[i + 1]; };
    CHECK(Max<float>{Options{.launch = launch}}.rows(indices(2, 40), 40, by_row_alone) ==
          std::vector{values[1], values[2]});
    const auto divides = [](auto i, auto j) { return 1 / (i - 5 + (j - 39) * 9); };
    CHECK_THROWS_NAMING(InvalidArgument, "element 239",
                        Sum<int>{Options{.launch = launch}}.rows(indices(rows, 40), 40, divides));
  }
}

TEST_CASE("one long row can be cancelled") {
  std::stop_source stop;
  const auto on_progress = [&](const Progress& now) {
    if (now.done != 0) stop.request_stop();
  };
  const Sum<float> sum{Options{.progress = on_progress, .stop = stop.get_token()}};
  CHECK_THROWS_NAMING(Cancelled, "of 1000000000000000 elements",
                      sum.rows(indices(1e15), 1'000'000'000'000'000));
}

TEST_CASE("an operation's index is the place in the line, and a generated source keeps its own" *
          test::is_long) {
  const auto pattern = [](auto i) { return i % 71; };
  const auto check = [](const auto& found, std::size_t lines, std::size_t length, auto index) {
    REQUIRE(found.size() == lines);
    for (std::size_t line = 0; line < lines; ++line) {
      std::vector<std::size_t> own(length);
      for (std::size_t k = 0; k < length; ++k) own[k] = index(line, k) % 71;
      const auto best = std::max_element(own.begin(), own.end());
      CHECK(found[line].value == *best);
      CHECK(found[line].index == best - own.begin());
    }
  };
  for (const Launch& launch : launches) {
    const ArgMax<std::int16_t, 32> best{Options{.launch = launch}};
    check(best.rows(indices(500 * 70), 70, pattern), 500, 70,
          [](std::size_t row, std::size_t k) { return row * 70 + k; });
    for (const std::size_t columns : {5U, 700U}) {
      check(best.columns(indices(35000), columns, pattern), columns, 35000 / columns,
            [&](std::size_t column, std::size_t k) { return k * columns + column; });
    }
  }
}

TEST_CASE("results that the host finishes reach a buffer too, and so do many outputs" *
          test::is_long) {
  const std::array<double, 5> x{1, 3, 1e200, 2e200, 3e200};
  const Buffer<Statistics<double>> moments(device(), 2);
  Moments<double>{}.segments_into(moments, x, std::array{0, 2, 5});
  CHECK(moments.to_vector()[0].variance == 2);
  CHECK(moments.to_vector()[1].mean == doctest::Approx(2e200));
  CHECK(moments.to_vector()[1].count == 3);

  const auto multiples = [](auto i) {
    std::array<Value<int>, 20> all;
    for (std::size_t k = 0; k < all.size(); ++k) all[k] = cast<int>(i * k);
    return all;
  };
  const Buffer<std::array<int, 20>> out(device(), 3);
  Sum<int, 4>{}.segments_into(out, indices(3000), std::array{0, 5, 5, 3000}, multiples);
  CHECK(out.to_vector()[0][19] == 190);
  CHECK(out.to_vector()[1][19] == 0);
  CHECK(out.to_vector()[2][7] == 7 * (2999 * 1500 - 10));
}

TEST_CASE("no elements give no or empty results, and bad divisions are refused by position") {
  const std::vector<float> none;
  const Sum<float> sum;
  const auto ten = std::span(values).first(10);
  CHECK(Min<float>{}.rows(none, 4).empty());
  CHECK(sum.columns(none, 2) == std::vector<float>(2));
  CHECK(sum.segments(none, std::vector{0, 0}) == std::vector<float>(1));
  CHECK_THROWS_NAMING(InvalidArgument, "10 elements", sum.rows(ten, 4));
  CHECK_THROWS_NAMING(InvalidArgument, "0 columns", sum.columns(ten, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "fall at position 2",
                      sum.segments(ten, std::vector{0, 5, 4}));
  CHECK_THROWS_NAMING(InvalidArgument, "position 1 is 11", sum.segments(ten, std::vector{0, 11}));
  CHECK_THROWS_NAMING(InvalidArgument, "position 0 is -1", sum.segments(ten, std::vector{-1, 3}));
  CHECK_THROWS_NAMING(InvalidArgument, "one offset", sum.segments(ten, std::vector<int>{}));
  CHECK_THROWS_NAMING(InvalidArgument, "segment 1 is empty",
                      Min<float>{}.segments(ten, std::vector{0, 2, 2}));
  std::vector<std::uint32_t> offsets = ragged_offsets();
  offsets[4000] = 0;
  const Buffer buffer{values};
  const Buffer<float> out(device(), offsets.size() - 1);
  CHECK_THROWS_NAMING(InvalidArgument, "fall at position 4000",
                      sum.segments_into(out, buffer, Buffer{offsets}));
  CHECK_THROWS_NAMING(InvalidArgument, "2 results", sum.rows_into(out, ten, 5));
  CHECK_THROWS_NAMING(InvalidArgument, "overlaps",
                      sum.rows_into(buffer.slice(9, 2), buffer.slice(0, 10), 5));
}
