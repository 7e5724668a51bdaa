// Tables of structs, searches in buffers, and interpolation on a grid.
#include <complex>

#include "support/arrangements.hpp"
#include "support/test.hpp"

using namespace clfold;
using test::on_host;

namespace {

struct Trade {
  double notional;
  float weights[2];  // NOLINT(modernize-avoid-c-arrays)
  std::int16_t days;
};
CLFOLD_STRUCT(Trade, notional, weights, days);

template <class T>
struct Point {
  T x;
  T y;
};

enum class Side : std::int8_t { sold = -1, none = 0, bought = 1 };

struct Order {
  bool is_open;
  Side side;
  Point<float> place;
  std::complex<float> wave;
  Half size;
};

Table<double> table(const std::vector<double>& values) { return Table{values}; }

}  // namespace

TEST_CASE("a table of structs gives their members by name") {
  std::vector<Trade> all;
  std::vector<double> expected;
  for (int i = 0; i < 100; ++i) {
    all.push_back({1e10 + i, {0.5F, static_cast<float>(i)}, static_cast<std::int16_t>(-i)});
    expected.insert(expected.begin(), (1e10 + i) * i - i);
  }
  const Table trades{all};
  const auto map = [&](auto k) {
    const auto trade = trades[99 - k];
    return trade.notional * trade.weights[1] + trades[99 - k].days;
  };
  CHECK(Transform<double>{}(indices(100), map).to_vector() == expected);
  CHECK(Transform<double, 2>{test::both_shapes[1]}(indices(100), map).to_vector() == expected);
  CHECK(replay(map, 7) == expected[7]);
  CHECK(trades[3].days == -3);
  CHECK_THROWS_NAMING(InvalidArgument, "element 100 reads index -1 of a table of 100",
                      Sum<double>{on_host}(indices(101), map));
  CHECK_THROWS_NAMING(InvalidArgument, "index 100 of a table of 100", replay(map, -1));
  CHECK_THROWS_NAMING(InvalidArgument, "index 100 of a table of 100", trades[100]);
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Table{std::vector<Trade>()}[0]);
  const auto guarded = [&](auto k) { return select(k < 100, trades[k].days, 0); };
  CHECK(Sum<int>{on_host}(indices(200), guarded) == -4950);
}

TEST_CASE("any plain struct gives a tuple, and a template keeps its names") {
  const Table orders{std::vector<Order>{{true, Side::sold, {1, 2}, {3, 4}, Half{0.5F}},
                                        {false, Side::bought, {5, 6}, {7, 8}, Half{2.F}}}};
  const auto map = [&](auto k) {
    const auto [is_open, side, place, wave, size] = orders[k];
    return select(is_open, place.x, place.y) * side + wave.imag() * size;
  };
  CHECK(Transform<float>{device("host")}(indices(2), map).to_vector() == std::vector{1.F, 22.F});
  CHECK(replay(map, 1) == 22);
}

TEST_CASE("a struct of many members takes two of a call's tables, and may meet a derivative") {
  std::vector<std::array<double, 40>> rows(3);
  for (auto& row : rows) std::iota(row.begin(), row.end(), 1.0);
  const Table wide{rows};
  const auto map = [&](auto k, auto& p) {
    Value<double> sum = 0;
    for (const auto& x : wide[k]) sum += x * p[0];
    return sum;
  };
  CHECK(Sum<double>{on_host}.gradient(indices(3), std::array{2.0}, map).gradient[0] == 3 * 820);
}

TEST_CASE("search and interpolate take buffers, as they are at each call") {
  Buffer<float> xs{std::vector{1.F, 2.F, 4.F, 4.F, 8.F}};
  const Buffer<float> ys{std::vector{10.F, 20.F, 0.F, 5.F, 7.F}};
  const std::vector<float> x{0, 1.25F, 3.5F, 4, 6, 9};
  const auto map = [&](auto v) { return std::pair{search(xs, v), interpolate(xs, ys, v)}; };
  const auto [places, heights] = Transform<float>{}(x, map);
  CHECK(places.to_vector() == std::vector<float>{0, 1, 2, 4, 4, 5});
  CHECK(heights.to_vector() == std::vector<float>{10, 12.5F, 5, 5, 6, 7});
  CHECK(replay(map, 6.F) == std::tuple{4, 6.F});
  CHECK(search(xs.slice(1, 3), 3) == 1);
  CHECK(
      replay([&](auto v) { return derivative([&](auto u) { return interpolate(xs, ys, u); }, v); },
             3.F) == -10);
  CHECK_THROWS_NAMING(InvalidArgument, "5 and 2", interpolate(xs, ys.slice(0, 2), 1));
  xs.write(std::vector{8.F, 4.F, 9.F, 2.F, 1.F});
  CHECK_THROWS_NAMING(InvalidArgument, "element 1", Transform<float>{}(x, map));
  CHECK_THROWS_NAMING(InvalidArgument, "a buffer of 1 to", search(xs.slice(0, 0), 1));
}

TEST_CASE("a grid gives back a bilinear function, and is flat beyond its edges") {
  const std::vector<double> down{0, 1, 3};
  const std::vector<double> across{-2, 0, 4, 8};
  const auto surface = [](double x, double y) { return 1 + 2 * x - 3 * y + x * y / 2; };
  std::vector<double> grid;
  for (const double x : down) {
    for (const double y : across) grid.push_back(surface(x, y));
  }
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> expected;
  for (int i = 0; i < 20 * 25; ++i) {
    x.push_back(i % 20 * 0.25 - 1);
    y.push_back((i - i % 20) / 40.0 - 3);
    expected.push_back(surface(std::clamp(x.back(), 0.0, 3.0), std::clamp(y.back(), -2.0, 8.0)));
  }
  const Table xs{down};
  const Table ys{across};
  const Buffer<double> heights{grid};
  const auto map = [&](auto u, auto v) { return interpolate(xs, ys, heights, u, v); };
  CHECK(Transform<double>{}(zip(x, y), map).to_vector() == expected);
  CHECK(replay(map, 2.0, 1.0) == surface(2, 1));
  CHECK(interpolate(xs, ys, Table{grid}, 2, HUGE_VAL) == surface(2, 8));
  CHECK(std::isnan(interpolate(xs, ys, Table{grid}, 9, std::nan(""))));
  CHECK(interpolate(table({1}), table({2}), table({7}), 0, 5) == 7);
  CHECK_THROWS_NAMING(InvalidArgument, "3 by 4 points needs 12 heights, not 3",
                      interpolate(xs, ys, xs, 0, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "ascending", interpolate(xs, table({2, 1}), xs, 0, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "0 of heights",
                      interpolate(table({1}), table({2}), table({HUGE_VAL}), 0, 0));
}

TEST_CASE("the heights of a grid may be parameters, in both modes") {
  for (const std::size_t rows : {2U, 20U}) {
    std::vector<double> down(rows);
    std::iota(down.begin(), down.end(), 0);
    const Table xs{down};
    const auto ys = table({0, 4});
    std::vector<double> p(2 * rows + 1, 1);
    p[3] = 9;
    const auto map = [&](auto x, auto& all) {
      return interpolate(xs, ys, all.slice(0, 2 * rows), x, all[2 * rows]);
    };
    const auto found = Sum<double>{on_host}.gradient(std::vector{0.25, -1.0}, p, map);
    std::vector<double> expected{0.5625 + 0.75, 0.1875 + 0.25, 0.1875, 0.0625};
    expected.resize(2 * rows);
    expected.push_back(0.25 * 8 / 4);
    CHECK(found.value == 2.5);
    CHECK(found.gradient == expected);
    CHECK(!found.may_jump);
  }
}

TEST_CASE("points that ascend or descend are found, however close together") {
  std::vector<float> knots(5000);
  for (std::size_t i = 0; i < knots.size(); ++i) knots[i] = static_cast<float>(i - i % 3);
  const Buffer<float> sorted{knots};
  for (const float step : {0.01F, 1.F, 2.1F, 40.F, -1.F}) {
    std::vector<float> points;
    std::vector<int> expected;
    for (int i = -3000; i < 3000; ++i) {
      points.push_back(2500 + step * static_cast<float>(i));
      expected.push_back(
          static_cast<int>(std::ranges::upper_bound(knots, points.back()) - knots.begin()));
    }
    CHECK(Transform<int>{}(points, [&](auto x) { return search(sorted, x); }).to_vector() ==
          expected);
  }
}

TEST_CASE("a buffer that is out of order is refused, unless it falls only by rounding") {
  Buffer<float> knots{std::vector{1.F, 3.F, 2.F, 4.F}};
  const auto count = [&](auto i) { return search(knots, 2.5F + 0 * i); };
  for (const Options& options : {test::both_shapes[0], test::both_shapes[1], Options{}}) {
    const Sum<int> sum{options};
    knots = Buffer{std::vector{1.F, 3.F, 2.F, 4.F}};
    CHECK_THROWS_NAMING(InvalidArgument, "element 2 is NaN or less", sum(indices(1), count));
    knots = Buffer{std::vector{NAN}};
    CHECK_THROWS_NAMING(InvalidArgument, "element 0 is NaN", sum(indices(1), count));
    knots = Transform<float>{}(indices(100'000), [](auto i) { return 2 - 1e-6F * i; });
    CHECK_THROWS_NAMING(InvalidArgument, "ascending order", sum(indices(1), count));
    for (const int low : {63, 64, 65, 127, 199}) {
      knots = Transform<float>{}(indices(200), [&](auto i) { return select(i == low, 0, i); });
      CHECK_THROWS_NAMING(InvalidArgument, "element " + std::to_string(low),
                          sum(indices(1), count));
    }
    knots = Buffer{std::vector{9.F, -INFINITY, 1.0000001F, 1.F, 3.F, INFINITY, 0.F}}.slice(1, 5);
    CHECK(sum(indices(1), count) == 3);
  }
  knots = Buffer{std::vector{2.F, 1.F}};
  CHECK_THROWS_NAMING(InvalidArgument, "element 1", replay(count, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "element 1", interpolate(knots, knots, 1.5F));
}
