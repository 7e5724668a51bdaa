#include "support/test.hpp"

#include <map>
#include <stop_token>
#include <utility>

#include "clfold/jobs/sort/job.hpp"
#include "support/arrangements.hpp"
#include "support/order.hpp"

using namespace clfold;

namespace {

template <class T>
void check_sorts(const Options& options, std::size_t count, bool with_positions) {
  CAPTURE(count);
  for (std::vector<T>& values : test::arrangements<T>(count)) {
    const Buffer both{values};
    if (with_positions) {
      CHECK(ArgSort<T>{options}.descending(both).to_vector() ==
            test::stable_order(values, std::greater<T>()));
    }
    std::sort(values.data(), values.data() + count);
    CHECK(Sort<T>{options}(both).to_vector() == values);
    CHECK(Sort<T>{options}.descending(both, both).to_vector() ==
          std::vector(values.rbegin(), values.rend()));
  }
}

/// Each key's elements, in their order.
template <class Key, class T>
std::map<Key, std::vector<T>> by_key(const std::vector<Key>& keys, const std::vector<T>& values) {
  std::map<Key, std::vector<T>> groups;
  for (std::size_t i = 0; i < keys.size(); ++i) groups[keys[i]].push_back(values[i]);
  return groups;
}

template <class Key, class T, class Found, class Reduce>
void check_groups(const Found& found, const std::map<Key, std::vector<T>>& groups,
                  const Reduce& reduce) {
  Found expected;
  for (const auto& [key, own] : groups) {
    expected.keys.push_back(key);
    expected.values.push_back(reduce(own));
  }
  CHECK(found.keys == expected.keys);
  CHECK(found.values == expected.values);
}

}  // namespace

TEST_CASE("sorts agree with the standard library's, in both shapes" * test::is_long) {
  for (const Options& options : test::both_shapes) {
    // NVIDIA's compiler takes most of a minute on the CPU's shape.
    if (device().is_gpu() && options.launch.shape == Shape::cpu) continue;
    for (const std::size_t count : {1U, 4097U, 40'001U}) check_sorts<float>(options, count, true);
    check_sorts<std::int64_t>(options, 9001, false);
  }
}

TEST_CASE_TEMPLATE("keys of other sizes are sorted too" * test::is_long, T, double, std::int8_t,
                   std::uint16_t) {
  for (const std::size_t count : {1001U, 20'001U}) check_sorts<T>({}, count, false);
}

TEST_CASE("a GPU's tiles give the same order if they never wait, or count in portions") {
  const ArgSort<int> sort{{.launch = {.group_size = 32, .shape = Shape::gpu}}};
  const auto check = [&](int spread) {
    std::vector<int> keys(3 * 3100UL);
    for (std::size_t i = 0; i < keys.size(); ++i)
      keys[i] = (static_cast<int>(i * i % 251) - 99) * spread;
    CHECK(sort(keys).to_vector() == test::stable_order(keys, std::less<>()));
    const Buffer out = Buffer<std::uint64_t>(device(), keys.size() + 3).slice(3, keys.size());
    const std::vector rows = sort.descending_rows(keys, 3100, out).to_vector();
    CHECK(std::vector(rows.end() - 3100, rows.end()) ==
          test::stable_order(std::vector(keys.end() - 3100, keys.end()), std::greater<>()));
  };
  // A range around 0 needs few passes, although all digits change within it.
  for (const int spread : {0, 1, 7, 9'999'999}) check(spread);
  const auto portion = std::exchange(detail::SortWork::portion_keys, 2500);
  check(7);
  const auto spin_limit = std::exchange(detail::ScanJob::spin_limit, 0);
  check(7);
  detail::SortWork::portion_keys = portion;
  detail::ScanJob::spin_limit = spin_limit;
}

TEST_CASE("-0 comes before +0, and every NaN last") {
  const float infinity = std::numeric_limits<float>::infinity();
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Buffer values{std::vector{nan, 1.F, 0.F, -0.F, -infinity, -nan}};
  const std::vector expected{-infinity, -0.F, 0.F, 1.F, nan, nan};
  const std::vector sorted = Sort<float>{}(values).to_vector();
  for (std::size_t i = 0; i < 6; ++i) CHECK(test::bits(sorted[i]) == test::bits(expected[i]));
  CHECK(ArgSort<float>{}.descending(values).to_vector() ==
        std::vector<std::uint64_t>{1, 2, 3, 4, 0, 5});
  CHECK(Sort<float>{}(std::vector<float>()).empty());
}

TEST_CASE("the order of a map's values reorders other buffers, and must lie within them") {
  const Buffer names{std::vector{10, 11, 12}};
  const auto order = ArgSort<float>{}(std::vector{2.F, -3.F, 1.F}, [](auto x) { return abs(x); });
  CHECK(reordered(names, order).to_vector() == std::vector{12, 10, 11});
  CHECK_THROWS_NAMING(InvalidArgument, "position 2", reordered(names.slice(0, 2), order));
}

TEST_CASE("two devices share a sort's map, and a sort can be cancelled" * test::needs_driver) {
  if (!test::may_share_floats()) return;
  const auto source = samples(10'001, Sobol{1});
  std::vector<float> expected = Transform<float>{}(source, test::uneven_walk).to_vector();
  std::ranges::sort(expected);
  CHECK(Sort<float>{std::vector{device(), device()}}(source, test::uneven_walk).to_vector() ==
        expected);
  const std::stop_source stop;
  const auto watch = [&](const Progress& now) {
    if (now.done > expected.size()) stop.request_stop();
  };
  CHECK_THROWS_NAMING(Cancelled, "1 of 4 passes",
                      Sort<float>{{.progress = watch, .stop = stop.get_token()}}(expected));
}

TEST_CASE("each key's result has the bits of reducing its elements alone" * test::is_long) {
  const std::vector<float> values = test::order_data<float>(20'000);
  std::vector<std::int64_t> keys;
  keys.reserve(values.size());
  for (std::uint64_t i = 0; i < values.size(); ++i) {
    keys.push_back(static_cast<std::int64_t>((i % 3 == 0 ? 0 : i * i % 499) * 0x9E3779B97F4A7C15U));
  }
  const auto groups = by_key(keys, values);
  const auto sum = [](const std::vector<float>& own) { return test::canonical(own); };
  check_groups(Sum<float>{}.by_key(zip(Buffer{keys}, Buffer{values})), groups, sum);
  if (test::may_share_floats()) {
    check_groups(Sum<float>{std::vector{device(), device()}}.by_key(zip(keys, values)), groups,
                 sum);
  }
  const auto dots = Dot<float>{}.by_key(zip(keys, values),
                                        [](auto key, auto x) { return std::tuple{key, x, 2}; });
  check_groups(dots, groups, [&](const auto& own) { return 2 * sum(own); });
  CHECK(Sum<float>{}.by_key(zip(std::vector<int>(), std::vector<float>())).keys.empty());
}

TEST_CASE("operations whose order is free need no sort for keys that are close together") {
  const std::vector<double> values = test::order_data<double>(70'000);
  std::vector<std::int16_t> keys;
  keys.reserve(values.size());
  for (int i = 0; i < 70'000; ++i) keys.push_back(static_cast<std::int16_t>(i % 999 * 3 - 1500));
  const auto groups = by_key(keys, values);
  const auto source = zip(keys, values);
  check_groups(Min<double>{}.by_key(source), groups,
               [](const auto& own) { return std::ranges::min(own); });
  check_groups(Max<float>{}.by_key(source), groups,
               [](const auto& own) { return static_cast<float>(std::ranges::max(own)); });
  const auto counts = Sum<int>{}.by_key(keys, [](auto key) { return std::pair{key, 1}; });
  check_groups(counts, groups, [](const auto& own) { return static_cast<int>(own.size()); });
}

TEST_CASE("in the GPU's shape, few keys and long runs keep their bits" * test::is_long) {
  const std::vector<float> values = test::order_data<float>(70'000);
  const Options options{.launch = {.shape = Shape::gpu}};
  // One digit, one wide digit with gaps, a wrong guess at that, and long runs with and without
  // gaps.
  const std::array<int (*)(int), 5> ways{
      [](int i) { return i % 7 - 3; }, [](int i) { return i * 7 % 333 * 3 - 500; },
      [](int i) { return i == 69'000 ? 1 << 20 : i % 700; }, [](int i) { return i * 7 % 1500 - 9; },
      [](int i) { return i * 7 % 1000 * 2; }};
  for (const auto key_of : ways) {
    std::vector<int> keys(values.size());
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = key_of(static_cast<int>(i));
    const auto groups = by_key(keys, values);
    check_groups(Sum<float>{options}.by_key(zip(keys, values)), groups,
                 [](const auto& own) { return test::canonical(own); });
    check_groups(Max<float>{options}.by_key(zip(keys, values)), groups,
                 [](const auto& own) { return std::ranges::max(own); });
  }
}

TEST_CASE("a key whose only value is the least of its type is still found") {
  const std::int64_t least = std::numeric_limits<std::int64_t>::min();
  for (const Options& options : test::both_shapes) {
    const auto found = Max<std::int64_t>{options}.by_key(
        zip(std::vector{3, 0, 3, 2}, std::vector<std::int64_t>{5, least, 6, least + 1}));
    CHECK(found.keys == std::vector{0, 2, 3});
    CHECK(found.values == std::vector<std::int64_t>{least, least + 1, 6});
  }
}
