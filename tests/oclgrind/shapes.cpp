// Every kernel shape at a small size. scripts/check-races runs this under Oclgrind.
#include "support/test.hpp"

#include "clfold/runtime/quirks.hpp"
#include "support/tour.hpp"

using namespace clfold;

TEST_CASE("the device is Oclgrind's") { REQUIRE(detail::is_oclgrind(device().info())); }

TEST_CASE("CPU shapes") {
  test::Tour<float, 4>(device(), {.shape = Shape::cpu}).all();
  test::Tour<double, 32>(device(), {.shape = Shape::cpu}).all();
}

TEST_CASE("GPU shapes") {
  test::Tour<float, 4>(device(), {.shape = Shape::gpu}).all();
  test::Tour<double, 32>(device(), {.group_size = 32, .shape = Shape::gpu}).all();
}

TEST_CASE("unrolled blocks, rows in chunks, and groups that are narrower than a row") {
  for (const Launch& launch : {Launch{.work_items = 3, .shape = Shape::cpu},
                               Launch{.work_items = 32, .group_size = 16, .shape = Shape::gpu},
                               Launch{.group_size = 2, .shape = Shape::gpu}}) {
    const test::Tour<float, 4> tour(device(), launch, 4097);
    tour.folds();
    tour.rows();
    tour.scans();
    tour.filter_and_sort();
    tour.transform();
    tour.histogram();
    tour.accurate_sums();
  }
}

TEST_CASE("the second pass of the GPU shape") {
  // Over 64 groups leave more than the host is willing to merge.
  const test::KnownSum& known = test::known_sums.at(8);
  const Sum<float, 4> sum{Options{.launch = {.group_size = 16, .shape = Shape::gpu}}};
  CHECK(sum(test::order_data<float>(known.count)) == known.in_float);
}

TEST_CASE("a fold that ends on the device") {
  const test::KnownSum& known = test::known_sums.at(7);
  const Buffer<float> out(device(), 1);
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Sum<float, 4> sum{{.launch = {.group_size = 16, .shape = shape}}};
    detail::ResultWriter::write(out, sum, test::order_data<float>(known.count));
    CHECK(out.to_vector()[0] == known.in_float);
  }
}

TEST_CASE("long lines, and the greatest of each key") {
  const std::vector<float> ones(66'000, 1);
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    CHECK(Sum<float, 4>{{.launch = {.shape = shape}}}.rows(ones, ones.size())[0] == 66'000);
  }
  const auto pairs = [](auto i) { return std::pair{i & 3, i}; };
  CHECK(Max<double, 4>{{.launch = {.shape = Shape::gpu}}}.by_key(indices(65536), pairs).values[1] ==
        65533);
}

TEST_CASE("a tally's sampling launch keeps zeros within its one key") {
  const Tally<float, 4> tally{Options{.launch = {.shape = Shape::gpu}}};
  const std::vector<int> keys(256, 999);
  const std::vector<float> zeros(keys.size());
  CHECK(tally(zip(keys, zeros), 1000).counts[999] == keys.size());
}

TEST_CASE("a fit, with its block in local and in global memory") {
  const auto check = []<class T, std::size_t K>(const Launch& launch) {
    const auto map = [](auto i) {
      std::array<Value<T>, K> x;
      for (std::size_t k = 0; k < K; ++k) x[k] = cast<T>(i % int{K} == static_cast<int>(k));
      return std::tuple{x, 3};
    };
    CHECK(LeastSquares<T, 4>{{.launch = launch}}(indices(1'100), map).coefficients ==
          std::vector<T>(K, 3));
  };
  check.operator()<double, 2>({.work_items = 256, .shape = Shape::gpu});
  check.operator()<float, 14>({.work_items = 512, .shape = Shape::gpu});
  check.operator()<double, 4>({.work_items = 2, .shape = Shape::cpu});
}

TEST_CASE("a loop with more steps than slots is reversed within its tape") {
  const auto power = [](auto i, auto p) {
    return loop(i + 300, 1.F, [&](auto /*step*/, auto x) { return x * p[0]; });
  };
  const Sum<float, 4> sum{{.launch = {.shape = Shape::gpu}}};
  CHECK(sum.gradient(indices(3), std::vector(17, 1.F), power).gradient[0] == 903);
}

TEST_CASE("order for each line") {
  std::vector<float> falling(2 * 2100);
  std::iota(falling.rbegin(), falling.rend(), 0.F);
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Options options{.launch = {.shape = shape}};
    CHECK(Quantiles<float>{options}.columns(falling, 2, {0.5})[1][0] == 2099);
    CHECK(BottomK<float>{options}.rows(std::span(falling).first(700), 350, 3)[1][2].index == 347);
    CHECK(ArgSort<float>{options}.rows(std::span(falling).first(99), 11).to_vector()[11] == 10);
  }
}

TEST_CASE("the tiles of a sort and of a filter look back, and groups keep maxima") {
  const Options options{.launch = {.group_size = 32, .shape = Shape::gpu}};
  std::vector<std::int16_t> keys(1100);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<std::int16_t>(i % 200);
  CHECK(ArgSort<std::int16_t>{options}(keys).to_vector()[5] == 1000);
  const Buffer<int> room(device(), 1100);
  CHECK(Filter<int>{options}(keys, [](auto x) { return x == 7; }, room).size() == 6);
  CHECK(Max<int>{options}.by_key(keys, [](auto x) { return std::pair{x % 2, x}; }).values ==
        std::vector{198, 199});
}

TEST_CASE("group helpers, one after another on the same scratch memory") {
  const Kernel<int> kernel(R"(
    kernel void helpers(global int* out, local int* scratch) {
      const int x = get_local_id(1) * get_local_size(0) + get_local_id(0) + 1;
      const int size = group_max(x, scratch);
      const bool right = (group_min(x, scratch) == 1) &
                         (group_sum(x, scratch) == size * (size + 1) / 2) &
                         (group_scan(x, scratch) == x * (x + 1) / 2) &
                         (group_exclusive_scan(x, scratch) == x * (x - 1) / 2);
      out[x - 1] = right ? size : 0;
    })");
  for (const auto& [width, height] : {std::pair{1U, 1U}, {7U, 1U}, {4U, 3U}, {64U, 1U}}) {
    const Buffer<int> out(device(), std::size_t{width} * height);
    kernel(NDRange(width, height).group(width, height), out, Local<int>::per_item());
    CHECK(out.to_vector() == std::vector(out.size(), static_cast<int>(out.size())));
  }
}
