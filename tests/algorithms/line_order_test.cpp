// Sorts, quantiles and top k of each row, segment and column, against sorts on the host.
#include "support/arrangements.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

const std::vector<double> levels{0.9, 0, 0.5, 1, 0.013, 0.5};

/// Rows of random bits, rising, falling, of few values and all equal, and so on in turn.
template <class T>
std::vector<T> matrix(std::size_t rows, std::size_t columns) {
  const auto kinds = test::arrangements<T>(columns);
  std::vector<T> all;
  for (std::size_t row = 0; row < rows; ++row) {
    all.insert(all.end(), kinds[row % 5].begin(), kinds[row % 5].end());
    T* own = &all[row * columns];
    std::rotate(own, own + row / 5 % columns, own + columns);
  }
  return all;
}

template <class T>
std::vector<T> part_of(const std::vector<T>& all, std::size_t first, std::size_t count) {
  return std::vector<T>(all.data() + first, all.data() + first + count);
}

template <class T>
std::vector<T> transposed(const std::vector<T>& all, std::size_t columns) {
  std::vector<T> turned(all.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    turned[i % columns * (all.size() / columns) + i / columns] = all[i];
  return turned;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(a, b, {}, test::bits<T>, test::bits<T>);
}

template <class T>
void check_sorts(const Options& options, std::size_t rows, std::size_t columns) {
  CAPTURE(columns);
  const std::vector<T> values = matrix<T>(rows, columns);
  std::vector<T> rising;
  std::vector<std::uint64_t> falling;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::vector<T> own = part_of(values, row * columns, columns);
    for (const std::uint64_t at : test::stable_order(own)) rising.push_back(own[at]);
    for (const std::uint64_t at : test::stable_order(own, std::greater<T>{})) falling.push_back(at);
  }
  const Buffer<T> buffer{values};
  CHECK(ArgSort<T>{options}.descending_rows(buffer, columns).to_vector() == falling);
  Sort<T>{options}.rows(buffer, columns, buffer);
  CHECK(buffer.to_vector() == rising);
}

/// Whether each row has the `k` elements that a stable sort puts first.
template <class T, class Before>
bool are_first(const std::vector<std::vector<Extreme<T>>>& found, const std::vector<T>& values,
               std::size_t columns, std::size_t k, Before before) {
  bool agrees = found.size() == values.size() / columns;
  for (std::size_t row = 0; agrees && row < found.size(); ++row) {
    const std::vector<T> own = part_of(values, row * columns, columns);
    agrees = std::ranges::equal(found[row],
                                part_of(test::stable_order(own, before), 0, std::min(k, columns)),
                                [&](const Extreme<T>& one, std::uint64_t at) {
                                  return one.index == at && one.value == own[at];
                                });
  }
  return agrees;
}

/// Whether each line has the bits of a call on it alone. Other tests compare that with a sort.
template <class T, class Result>
bool are_quantiles(const std::vector<std::vector<Result>>& found, const std::vector<T>& values,
                   const std::vector<std::size_t>& offsets,
                   const std::vector<double>& wanted = levels) {
  const Quantiles<T> alone{Options{.place = Place::host}};
  bool agrees = found.size() + 1 == offsets.size();
  for (std::size_t i = 0; agrees && i < found.size(); ++i) {
    agrees = same_bits(found[i],
                       alone(part_of(values, offsets[i], offsets[i + 1] - offsets[i]), wanted));
  }
  return agrees;
}

std::vector<std::size_t> even_offsets(std::size_t lines, std::size_t length) {
  std::vector<std::size_t> offsets(lines + 1);
  for (std::size_t i = 0; i <= lines; ++i) offsets[i] = i * length;
  return offsets;
}

using Shapes = std::initializer_list<std::pair<std::size_t, std::size_t>>;

}  // namespace

TEST_CASE("each row is sorted stably, whatever its length") {
  for (const Options& options : test::both_shapes) {
    for (const auto& [rows, columns] :
         Shapes{{7, 1}, {1100, 2}, {300, 7}, {21, 64}, {19, 333}, {5, 2048}})
      check_sorts<float>(options, rows, columns);
    // NVIDIA's compiler takes a minute for the CPU's shape of a radix sort.
    if (device().is_cpu() || options.launch.shape == Shape::gpu)
      check_sorts<float>(options, 6, 9001);
    for (const auto& [rows, columns] : Shapes{{37, 3}, {11, 777}})
      check_sorts<double>(options, rows, columns);
  }
}

TEST_CASE("rows keep the rules for NaN and zeros") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> values{0.F, -nan, -0.F, 2, 3, -0.F, -0.F, 0.F};
  for (const Options& options : test::both_shapes) {
    CHECK(same_bits(Sort<float>{options}.descending_rows(values, 4).to_vector(),
                    {2, 0.F, -0.F, nan, 3, 0.F, -0.F, -0.F}));
    CHECK(ArgSort<float>{options}.rows(Buffer<float>{values}, 4).to_vector() ==
          std::vector<std::uint64_t>{2, 0, 3, 1, 1, 2, 3, 0});
    const auto least = BottomK<float>{options}.rows(values, 4, 2);
    CHECK((least[0][0].index == 1 && least[0][1].index == 2 && std::isnan(least[0][0].value)));
    CHECK((least[1][0].index == 1 && least[1][1].index == 2));
    const auto quantiles = Quantiles<float>{options}.rows(values, 4, {0, 1});
    CHECK((std::isnan(quantiles[0][0]) && std::isnan(quantiles[0][1])));
    CHECK(same_bits(quantiles[1], {0.F, 3}));
  }
}

TEST_CASE("each row gives its top k, and the first index wins a tie") {
  for (const Options& options : test::both_shapes) {
    for (const auto& shape : Shapes{{9, 1}, {40, 13}, {10, 700}, {5, 20'011}}) {
      const std::size_t rows = shape.first;
      const std::size_t columns = shape.second;
      CAPTURE(columns);
      const std::vector<float> values = matrix<float>(rows, columns);
      for (const std::size_t k : {0U, 1U, 10U, 300U, 1500U}) {
        CAPTURE(k);
        CHECK(are_first(TopK<float>{options}.rows(values, columns, k), values, columns, k,
                        std::greater{}));
      }
    }
    // The extremes of an integer have the first and the last rank.
    std::vector<std::uint64_t> wide = matrix<std::uint64_t>(5, 3001);
    wide.insert(wide.end(), 3001, 0);
    wide.insert(wide.end(), 3001, ~std::uint64_t{0});
    CHECK(are_first(BottomK<std::uint64_t>{options}.rows(wide, 3001, 20), wide, 3001, 20,
                    std::less{}));
  }
}

TEST_CASE("the quantiles of rows and columns have the bits of each alone") {
  for (const Options& options : test::both_shapes) {
    for (const auto& shape :
         Shapes{{9, 1}, {1, 77}, {150, 6}, {12, 1000}, {3, 2049}, {5, 30'011}}) {
      const std::size_t rows = shape.first;
      const std::size_t columns = shape.second;
      CAPTURE(columns);
      const std::vector<float> values = matrix<float>(rows, columns);
      const auto by_rows = Quantiles<float>{options}.rows(values, columns, levels);
      CHECK(are_quantiles(by_rows, values, even_offsets(rows, columns)));
      CHECK(Quantiles<float>{options}.columns(transposed(values, columns), rows, levels) ==
            by_rows);
    }
  }
}

TEST_CASE("segments take many levels, and need not cover the source") {
  std::vector<double> many(400);
  std::mt19937_64 random(3);
  for (double& level : many) level = std::generate_canonical<double, 53>(random);
  std::vector<double> values = matrix<double>(5, 6000);
  for (std::size_t i = 0; i < 9000; ++i) values.push_back(std::normal_distribution{}(random));
  values[30'100] = std::numeric_limits<double>::infinity();
  values[23'000] = std::numeric_limits<double>::quiet_NaN();
  const std::vector<std::size_t> offsets{3,      4,      6000,   12'000, 12'007, 18'000,
                                         22'000, 24'900, 30'000, 30'090, 30'102, 38'990};
  for (const Options& options : test::both_shapes) {
    const Quantiles<double> quantiles{options};
    CHECK(are_quantiles(quantiles.segments(values, offsets, many), values, offsets, many));
    CHECK(are_quantiles(
        quantiles.segments(Buffer<double>{values}, Buffer<std::size_t>{offsets}, levels), values,
        offsets));
  }
}

TEST_CASE("lines of millions take passes of their own") {
  // Each line of the source runs through 0 to length - 1, in a scrambled order.
  constexpr int length = (1 << 21) + 3;
  std::vector<int> values(2 * length + 5);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<int>(i * 1'000'003 % length);
  const auto source = zip(values, indices(values.size()));
  const auto map = [](auto x, auto i) { return x + cast<int>(i >= +length); };
  const std::vector<int> offsets{0, length, length + 2, 2 * length + 2};
  const double top = length - 1;
  CHECK(Quantiles<int>{}.segments(source, offsets, map, {0.25, 1}) ==
        std::vector<std::vector<double>>{
            {top / 4, top}, {1 + 1'000'003 / 4.0, 1'000'004}, {top / 4 + 1, top + 1}});
  const auto best = TopK<int>{}.rows(std::span(values).subspan(5), length, 5000);
  CHECK((best[1][4999].value == length - 5000 &&
         values[5 + length + best[1][4999].index] == length - 5000));
}

TEST_CASE("drawn rows have the same results at any width, on two devices and on the host") {
  constexpr std::size_t columns = 7001;
  const auto draws = samples(30 * columns, Philox{4});
  const std::vector<float> values =
      Transform<float>{device("host")}(draws, test::uneven_walk).to_vector();
  const auto check = [&]<int N>(const auto&... where) {
    CHECK(
        are_quantiles(Quantiles<float, N>{where...}.rows(draws, columns, test::uneven_walk, levels),
                      values, even_offsets(30, columns)));
    CHECK(are_first(BottomK<float, N>{where...}.rows(draws, columns, test::uneven_walk, 7), values,
                    columns, 7, std::less{}));
  };
  check.operator()<1>();
  check.operator()<auto_width>(Options{.place = Place::host});
  if (test::may_share_floats()) check.operator()<8>(test::twins(2));
}

TEST_CASE("nearest neighbours are found among all pairs") {
  constexpr std::size_t count = 301;
  const std::vector<float> points = test::rough_values(count);
  std::vector<float> distances;
  for (const float a : points) {
    for (const float b : points) distances.push_back(std::fabs(a - b));
  }
  const Table<float> table{points};
  const auto distance = [&](auto i, auto j) { return abs(table[i] - table[j]); };
  for (const Options& options : test::both_shapes) {
    CHECK(are_first(BottomK<float>{options}.rows(indices(count, count), count, distance, 10),
                    distances, count, 10, std::less{}));
  }
  const Options interpreted{.place = Place::host};
  CHECK(are_first(BottomK<float>{interpreted}.rows(indices(count, count), count, distance, 10),
                  distances, count, 10, std::less{}));
  for (const Options& options : {Options{}, interpreted}) {
    CHECK_THROWS_NAMING(
        InvalidArgument, "element 601 reads index 301",
        BottomK<float>{options}.rows(
            indices(count, count), count, [&](auto i, auto j) { return table[i + j]; }, 1));
  }
  // The lines need not be the grid's rows.
  const Quantiles<float> on_host{Options{.place = Place::host}};
  CHECK(are_quantiles(on_host.rows(indices(count, count), 43, distance, levels), distances,
                      even_offsets(7 * count, 43)));
  const auto long_rows = on_host.rows(indices(2100, 2000), 2'100'000,
                                      [](auto i, auto j) { return 2000 * i + j; }, {0, 1});
  CHECK(long_rows[1] == std::vector<float>{2'100'000, 4'199'999});
}

TEST_CASE("a map may reduce, and groups may have any size" * test::is_long) {
  // Element i of the 70,000 is 6 i, and they are read as 2 long columns or as many short ones.
  const auto map = [](auto i) { return Sum<double>::over(4, [&](auto j) { return i * j; }); };
  for (const Launch& launch : {Launch{.width = 8}, Launch{.shape = Shape::gpu},
                               Launch{.group_size = 2, .shape = Shape::gpu}}) {
    const Options options{.launch = launch};
    for (const int columns : {2, 7000}) {
      const auto medians = Quantiles<double>{options}.columns(indices(70'000), columns, map, {0.5});
      CHECK(medians.back()[0] == 6 * (columns - 1 + (70'000 - columns) / 2.0));
    }
    const auto best = TopK<double>{options}.rows(indices(70'000), 35'000, map, 3);
    CHECK((best[1][2].index == 34'997 && best[1][2].value == 6 * 69'997));
  }
}

TEST_CASE("bad lines are refused") {
  const std::vector<float> values(6);
  const std::vector<float> none;
  const Quantiles<float> quantiles{device("host")};
  CHECK_THROWS_NAMING(InvalidArgument, "rows of 4 columns", Sort<float>{}.rows(values, 4));
  CHECK_THROWS_NAMING(InvalidArgument, "rows of 0 columns", TopK<float>{}.rows(values, 0, 1));
  CHECK_THROWS_NAMING(InvalidArgument, "k must", TopK<float>{}.rows(values, 3, -1));
  CHECK_THROWS_NAMING(InvalidArgument, "a level", quantiles.rows(values, 3, {1.5}));
  CHECK_THROWS_NAMING(InvalidArgument, "an empty source", quantiles.columns(none, 3, {0.5}));
  CHECK_THROWS_NAMING(InvalidArgument, "segment 1 is empty",
                      quantiles.segments(values, std::vector{0, 2, 2, 6}, {0.5}));
  CHECK(quantiles.rows(none, 3, {0.5}).empty());
  CHECK(quantiles.columns(values, 3, {}) == std::vector<std::vector<float>>(3));
  CHECK(TopK<float>{}.rows(none, 3, 2).empty());
  CHECK(Sort<float>{}.rows(none, 3).empty());

  const Table<float> table{std::vector<float>(100)};
  const auto look = [&](auto i) { return table[i]; };
  CHECK_THROWS_NAMING(
      InvalidArgument, "element 100 reads index 100",
      Quantiles<float>{}.segments(indices(200), std::vector{7, 50, 101}, look, {1}));
  CHECK(Quantiles<float>{}.segments(indices(200), std::vector{7, 50, 100}, look, {1}).size() == 2);
}
