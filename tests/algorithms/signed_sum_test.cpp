// A signed sum is right, or is refused.
#include "support/test.hpp"

#include <optional>
#include <stop_token>

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::on_host;

namespace {

__extension__ using Exact = __int128;

const Options cpu_shape{.launch = {.shape = Shape::cpu}, .place = Place::device};
const Options gpu_shape{.launch = {.shape = Shape::gpu}, .place = Place::device};

template <class T>
constexpr T highest = std::numeric_limits<T>::max();
template <class T>
constexpr T lowest = std::numeric_limits<T>::min();

std::string decimal(Exact number) {
  std::string digits;
  for (Exact rest = number; rest != 0 || digits.empty(); rest /= 10)
    digits.insert(0, std::to_string(std::abs(static_cast<int>(rest % 10))));
  return number < 0 ? "-" + digits : digits;
}

/// Checks that `call` gives `exact` if that fits a `T`, and otherwise throws and quotes it.
template <class T, class Call>
void check_sum(Exact exact, const Call& call) {
  if (exact >= lowest<T> && exact <= highest<T>) {
    CHECK(call() == static_cast<T>(exact));
  } else {
    CHECK_THROWS_NAMING(InvalidArgument, "the sum " + decimal(exact) + " does not fit", call());
  }
}

/// Values of the whole range of `T`, in a random order, that add up to `edge + step`.
template <class T>
std::vector<T> adding_to(T edge, T step, std::size_t pairs) {
  std::mt19937_64 random(pairs);
  std::vector<T> values{edge, step};
  for (std::size_t i = 0; i < pairs; ++i) {
    const T x = std::max(static_cast<T>(random()), static_cast<T>(-highest<T>));
    values.insert(values.end(), {x, static_cast<T>(-x)});
  }
  std::shuffle(values.begin(), values.end(), random);
  return values;
}

template <class T>
void check_sums(const Target& target, const Options& options) {
  const Sum<T> sum{target, options};
  std::vector<std::vector<T>> inputs{std::vector(70'000, highest<T>), std::vector(999, lowest<T>)};
  for (const std::size_t pairs : {0U, 5U, 20'001U}) {
    for (const T step : {T{-1}, T{0}, T{1}}) {
      inputs.push_back(adding_to(highest<T>, step, pairs));
      inputs.push_back(adding_to(lowest<T>, step, pairs));
    }
  }
  for (const std::vector<T>& values : inputs) {
    const Exact exact = std::accumulate(values.begin(), values.end(), Exact{0});
    check_sum<T>(exact, [&] { return sum(values); });
    if (options.place == Place::host)
      check_sum<T>(exact, [&] { return sum(values, [](auto x) { return x; }); });
  }
}

template <class T>
void check_dots(const Options& options) {
  const Dot<T> dot{options};
  for (const T step : {T{0}, T{1}}) {
    std::vector<T> a = adding_to(highest<T>, step, 300);
    std::vector<T> b(a.size(), 1);
    for (const T x : adding_to(T{0}, T{0}, 100)) {
      const T factor = static_cast<T>(x ^ (lowest<T> / 3));
      a.insert(a.end(), {x, static_cast<T>(-x)});
      b.insert(b.end(), {factor, factor});
    }
    check_sum<T>(Exact{highest<T>} + step, [&] { return dot(a, b); });
  }
  for (const T other : {lowest<T>, highest<T>, T{-1}}) {
    check_sum<T>(Exact{lowest<T>} * other,
                 [&] { return dot(std::vector{lowest<T>}, std::vector{other}); });
  }
}

/// The prefixes of each row, if they all fit.
template <class T>
std::optional<std::vector<T>> prefixes(const std::vector<T>& values, std::size_t columns,
                                       bool is_exclusive) {
  std::vector<T> all;
  Exact before = 0;
  for (std::size_t i = 0; i < values.size(); before += values[i++]) {
    if (i % columns == 0) before = 0;
    const Exact own = is_exclusive ? before : before + values[i];
    if (own < lowest<T> || own > highest<T>) return {};
    all.push_back(static_cast<T>(own));
  }
  return all;
}

/// Steps between random prefixes that span half the range of `T`, in rows. At `place` alone, the
/// prefix is one too great.
template <class T>
std::vector<T> steps(std::size_t count, std::size_t columns, std::size_t place) {
  std::mt19937_64 random(count);
  std::vector<T> values;
  Exact before = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % columns == 0) before = 0;
    const Exact own = i == place ? Exact{highest<T>} + 1 : static_cast<T>(random()) & highest<T>;
    values.push_back(static_cast<T>((own | (i == place ? 0 : 1)) - before));
    before += values.back();
  }
  return values;
}

template <class T, class Call>
void check_scan(const std::optional<std::vector<T>>& expected, const Call& call) {
  if (expected) {
    CHECK((call().to_vector() == *expected));
  } else {
    CHECK_THROWS_NAMING(InvalidArgument, "a running sum does not fit", call());
  }
}

template <class T, int N>
void check_scans(const Scan<T, N>& scan) {
  for (const std::size_t count : {2U, 64U, 33'001U}) {
    for (const std::size_t place : {std::size_t{1}, count / 64 * 32, count - 2, count - 1, count}) {
      CAPTURE(count);
      CAPTURE(place);
      const auto values = steps<T>(count, count, place);
      check_scan(prefixes(values, count, false), [&] { return scan(values); });
      check_scan(prefixes(values, count, true), [&] { return scan.exclusive(values); });
    }
  }
}

template <class T, int N>
void check_row_scans(const Scan<T, N>& scan) {
  for (const std::size_t columns : {3U, 64U, 77U, 140'001U}) {
    for (const std::size_t place : {columns - 1, 2 * columns - 2, 2 * columns}) {
      CAPTURE(columns);
      CAPTURE(place);
      const auto values = steps<T>(2 * columns, columns, place);
      check_scan(prefixes(values, columns, false), [&] { return scan.rows(values, columns); });
      check_scan(prefixes(values, columns, true),
                 [&] { return scan.exclusive_rows(values, columns); });
    }
  }
}

constexpr int big = 2'000'000'000;

}  // namespace

TEST_CASE("on the host, a signed sum or dot product is exact or is refused") {
  [&]<class... T>(T... /*types*/) {
    ((check_sums<T>(device(), on_host), check_dots<T>(on_host)), ...);
  }(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  const std::vector ends(8, lowest<std::int64_t>);  // 2^129
  CHECK_THROWS_NAMING(InvalidArgument, "680564733841876926926749214863536422912 does not fit long",
                      Dot<std::int64_t>{on_host}(ends, ends));
}

TEST_CASE("on a device, a signed sum is exact or is refused") {
  check_sums<int>(device(), cpu_shape);
  check_sums<std::int64_t>(device(), gpu_shape);
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000 does not fit int (32 bits); use a wider type",
                      Sum<int>{cpu_shape}(std::vector{big, big}));
}

TEST_CASE("so it is for each type and shape, and on two devices" * test::is_long) {
  for (const Options& options : {cpu_shape, gpu_shape}) {
    [&]<class... T>(T... /*types*/) {
      ((check_sums<T>(device(), options), check_dots<T>(options)), ...);
    }(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  }
  check_sums<int>(test::twins(2), cpu_shape);
}

TEST_CASE("a sum that wraps even its higher word is refused" * test::is_long) {
  CHECK_THROWS_NAMING(InvalidArgument, "a sum does not fit int",
                      Sum<int>{}(indices(1LL << 33U), [](auto) { return lowest<int>; }));
}

TEST_CASE("unsigned sums wrap, and so does an operation that derives from op::Sum") {
  struct Wrapping : op::Sum {};
  CHECK(Sum<unsigned>{on_host}(std::vector(3, big)) == 1'705'032'704U);
  CHECK(Reduce<int, auto_width, Wrapping>{on_host}(std::vector(3, big)) == 1'705'032'704);
}

TEST_CASE("sums are checked beside other operations and outputs, and in sweeps") {
  const Reduce<int, auto_width, op::All<op::Max, op::Sum>> both{on_host};
  const auto twice = [](auto x) { return std::pair{x / 4, x}; };
  CHECK(both(std::vector{big, big, -big}, twice)[1] == std::tuple{big, big});
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000", both(std::vector{big, big}, twice));
  const auto sweep = [](int count) {
    return Sum<int>{on_host}.sweep(
        std::vector{big / 2, big / 2}, count, [](auto x) { return x; },
        [](auto x, auto k) { return x * cast<int>(k); });
  };
  CHECK(sweep(2) == std::vector{0, big});
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000", sweep(3));
}

TEST_CASE("the higher words are the fields that older checkpoints lack") {
  const auto twice = [](auto x) { return std::pair{x, x}; };
  const auto job = detail::make_fold<int>(
      detail::with_checked_sums<int>(op::All<op::ArgMax, op::Sum, op::Min>{}), {.width = 1},
      std::vector{1}, twice);
  CHECK(std::ranges::equal(job.added_fields, std::array{3U, 8U}));
}

TEST_CASE("a checkpoint keeps a part that has overflowed" * test::is_long) {
  const test::Scratch scratch;
  constexpr std::int64_t half = std::int64_t{1} << 31U;
  const auto map = [=](auto i) { return select(i < half, big, -big) + cast<int>(i == 0); };
  const std::stop_source stop;
  const auto watch = [&](const Progress& progress) {
    if (progress.done != 0) stop.request_stop();
  };
  const std::string path = scratch.path("sum");
  const Sum<int> first{Options{.progress = watch, .stop = stop.get_token(), .checkpoint = path}};
  (void)test::message_of<Cancelled>([&] { first(indices(2 * half), map); });
  Report report;
  CHECK(Sum<int>{Options{.report = &report, .checkpoint = path}}(indices(2 * half), map) == 1);
  CHECK(report.resumed != 0);
}

TEST_CASE("the sums of rows are checked, and a blocking call that throws leaves its buffer alone" *
          test::needs_driver) {
  const Sum<int> sum;
  const std::vector values{big, big, -big, -big, -big, big};
  CHECK(sum.rows(values, 3) == std::vector{big, -big});
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000", sum.rows(values, 2));
  const Buffer<int> out{std::vector{7, 7, 7}};
  sum.rows_into(out.slice(1, 2), values, 3);
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000", sum.rows_into(out, values, 2));
  CHECK(out.to_vector() == std::vector{7, big, -big});
  const Queue queue;
  reduce_into(queue, out.slice(0, 1), sum, values).wait();
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000",
                      reduce_into(queue, out.slice(0, 1), sum, std::vector{big, big}).wait());
  CHECK_THROWS_NAMING(InvalidArgument, "4000000000", out.to_vector());
  CHECK(out.slice(1, 2).to_vector() == std::vector{big, -big});
}

TEST_CASE("so are those of columns, segments and keys" * test::is_long) {
  const std::vector values{big, big, -big, -big, -big, big};
  for (const Options& options : {cpu_shape, gpu_shape}) {
    const Sum<int> sum{options};
    const Buffer<std::array<int, 2>> pairs(device(), 3);
    sum.segments_into(pairs, values, std::array{0, 3, 3, 6},
                      [](auto x) { return std::pair{x, 1}; });
    CHECK(pairs.to_vector() == std::vector<std::array<int, 2>>{{big, 3}, {0, 0}, {-big, 3}});
    const Buffer<int> out(device(), 2);
    sum.columns_into(out, values, 2);
    CHECK(out.to_vector() == std::vector{-big, big});
    CHECK_THROWS_NAMING(InvalidArgument, "4000000000", sum.columns(std::vector(4, big), 2));
    Dot<int>{options}.rows_into(out, zip(values, std::vector{3, 3, 5, 0, 7, 7}), 3);
    CHECK(out.to_vector() == std::vector{big, 0});
  }
  const Buffer<std::int8_t> narrow(device(), 1);
  CHECK_THROWS_NAMING(InvalidArgument, "the sum 200 does not fit char",
                      Sum<std::int8_t>{}.rows_into(narrow, std::vector{100, 100}, 2));
  // The first is sorted, and the second has a slot for each key.
  for (const std::size_t pairs : {9U, 40'000U}) {
    const std::vector keys(2 * pairs + 2, 5);
    const auto by_key = [&](int step) {
      return Sum<int>{}.by_key(zip(keys, adding_to(highest<int>, step, pairs))).values;
    };
    CHECK(by_key(0) == std::vector{highest<int>});
    CHECK_THROWS_NAMING(InvalidArgument, "does not fit int", by_key(1));
  }
}

TEST_CASE("a scan is refused exactly if one of its results does not fit") {
  check_scans(Scan<int>{cpu_shape});
  check_scans(Scan<int>{gpu_shape});
}

TEST_CASE("so it is for each type and width, for rows, and on two devices" * test::is_long) {
  check_scans(Scan<std::int8_t, 1>{cpu_shape});
  check_scans(Scan<std::int16_t, 32>{cpu_shape});
  check_scans(Scan<std::int64_t, 4>{cpu_shape});
  check_scans(Scan<std::int8_t>{gpu_shape});
  check_scans(Scan<std::int64_t, 1>{gpu_shape});
  check_scans(Scan<int>{test::twins(2)});
  check_row_scans(Scan<int, 8>{cpu_shape});
  check_row_scans(Scan<std::int64_t>{gpu_shape});
}

TEST_CASE("a scan checks a sum beside other operations, and a dot product" * test::is_long) {
  const Scan<int, 4, op::All<op::Max, op::Sum>> both;
  CHECK(std::get<1>(both(std::vector{-big, big, big})).to_vector() == std::vector{-big, 0, big});
  CHECK_THROWS_NAMING(InvalidArgument, "does not fit", both(std::vector{big, big, -big}));
  const Scan<int, 4, op::Dot> dots;
  CHECK(dots(zip(std::vector{-big, big}, std::vector{1, 2})).to_vector() == std::vector{-big, big});
  CHECK_THROWS_NAMING(InvalidArgument, "4294967296",
                      dots(zip(std::vector{65536}, std::vector{65536})));
}

TEST_CASE("a negative count of columns is quoted as it was given") {
  const std::vector values{1.F, 2.F};
  CHECK_THROWS_NAMING(InvalidArgument, "not -1", Sum<float>{}.rows(values, -1));
  CHECK_THROWS_NAMING(InvalidArgument, "not -1", Sum<float>{}.columns(values, -1));
  CHECK_THROWS_NAMING(InvalidArgument, "not -1", Scan<float>{}.exclusive_rows(values, -1));
}
