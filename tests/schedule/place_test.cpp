#include "support/test.hpp"

#include <cfenv>
#include <stop_token>

#include "support/order.hpp"

using namespace clfold;

namespace {

Report host_report;
const Options on_host{.report = &host_report, .place = Place::host};
const Options on_device{.place = Place::device};

/// Numbers of both signs over 40 binades, whose sum shows any change of order.
template <class T>
std::vector<T> mixed(std::size_t count) {
  std::mt19937_64 engine(count);
  std::vector<T> values(count);
  for (T& x : values) {
    const std::uint64_t word = engine();
    if constexpr (std::is_integral_v<T>) {
      x = static_cast<T>(word);
    } else {
      x = std::ldexp(static_cast<T>(static_cast<std::int32_t>(word)),
                     static_cast<int>(word >> 32U) % 20);
    }
  }
  return values;
}

/// `call(options)` gives numbers that must have the same bits in both places.
template <class Call>
void compare_places(const Call& call) {
  host_report = {};
  const auto here = call(on_host);
  CHECK(host_report.on_host > 0);
  const auto there = call(on_device);
  REQUIRE(here.size() == there.size());
  for (std::size_t i = 0; i < here.size(); ++i) {
    CAPTURE(i);
    CHECK(test::bits(here[i]) == test::bits(there[i]));
  }
}

constexpr std::array<std::size_t, 9> sizes{1, 31, 32, 33, 255, 1000, 2048, 2049, 70'001};

}  // namespace

TEST_CASE("the host sums in the canonical order, with and without a map") {
  for (const std::size_t size : sizes) {
    CAPTURE(size);
    const auto values = mixed<float>(size);
    const auto expected = test::bits(test::canonical(values, std::plus{}));
    CHECK(test::bits(Sum<float>{on_host}(values)) == expected);
    CHECK(test::bits(Sum<float>{on_host}(values, [](auto x) { return -(-x); })) == expected);
    CHECK(host_report.on_host == size);
  }
}

TEST_CASE("each kind of operation has the device's bits on the host") {
  using Several =
      op::All<op::Min, op::Max, op::Product, op::ArgMax, op::Moments, op::CompensatedSum>;
  for (const std::size_t size : sizes) {
    CAPTURE(size);
    const auto values = mixed<float>(size);
    const auto narrow = mixed<std::int8_t>(size);
    compare_places([&](const Options& options) {
      const auto [low, high, product, top, moments, sum] =
          Reduce<float, auto_width, Several>{options}(values);
      CHECK(low == Min<float>{options}(values));
      CHECK(high == Max<float>{options}(values));
      const auto narrow_sum = Sum<std::uint8_t>{options}(narrow, [](auto x) { return x * x; });
      return std::array{low,
                        high,
                        product,
                        static_cast<float>(top.index),
                        moments.mean,
                        moments.variance,
                        sum,
                        Dot<float>{options}(values, narrow),
                        ExactSum<float>{options}(values),
                        static_cast<float>(narrow_sum)};
    });
  }
}

TEST_CASE("the host's least and greatest order zeros and keep NaN") {
  std::vector<float> values(100, 0.F);
  values[70] = -0.F;
  CHECK(test::bits(Min<float>{on_host}(values)) == test::bits(-0.F));
  CHECK(test::bits(Max<float>{on_host}(values)) == test::bits(0.F));
  values[41] = -std::numeric_limits<float>::quiet_NaN();
  for (const float result :
       {Min<float>{on_host}(values), Max<float>{on_host}(values), Sum<float>{on_host}(values)})
    CHECK(test::bits(result) == test::bits(std::numeric_limits<float>::quiet_NaN()));
}

TEST_CASE_TEMPLATE("a branching simulation has the device's bits on the host" * test::is_long,
                   Generator, Philox, Mwc, Sobol) {
  const Table rates{std::vector{0.5F, 1.F, 4.F}};
  const auto life = [&](auto& rng) {
    PrivateArray<float> seen(4);
    const auto age = loop(3, 0.F, [&](auto stage, auto before) {
      return loop_while(
          50, before, [&](auto t) { return t < stage + 1; },
          [&](auto step, auto t) {
            seen.set(step % 4, seen[step % 4] + t);
            return t + branch(
                           rng.uniform() < 0.3, [&] { return abs(rng.normal()); },
                           [&] { return rng.exponential() / rates[stage]; });
          });
    });
    return age + log1p(seen[rng.below(4)]);
  };
  compare_places([&](const Options& options) {
    const Estimate<float> found = MonteCarlo<float>{options}(samples(3001, Generator{7}), life);
    return std::array{found.mean, found.standard_error};
  });
}

TEST_CASE("sweeps, replicates, tolerances and gradients have the device's bits on the host" *
          test::is_long) {
  const auto end = [](auto& rng) { return exp(rng.normal()); };
  const auto call = [](auto x, auto k) { return max(x - k, 0); };
  const auto priced = [](auto& rng, auto p) { return max(p[0] * exp(p[1] * rng.normal()) - 1, 0); };
  compare_places([&](const Options& options) {
    const MonteCarlo<float> run{options};
    auto found = run.sweep(replicates(4, samples(4096, Sobol{1})), 3, end, call, Tolerance{0.01});
    const auto greeks = run.gradient(samples(1000, Philox{1}), std::array{1.F, 0.2F}, priced);
    found.insert(found.end(), greeks.gradient.begin(), greeks.gradient.end());
    std::vector<float> numbers;
    for (const Estimate<float>& one : found)
      numbers.insert(numbers.end(), {one.mean, one.standard_error, static_cast<float>(one.count)});
    return numbers;
  });
}

TEST_CASE("integrals, histograms and members of structs have the device's bits on the host") {
  struct Point {
    std::int16_t tag;
    float x;
  };
  std::vector<Point> points;
  for (const float x : mixed<float>(1001)) points.push_back({3, x * 0x1p-40F});
  compare_places([&](const Options& options) {
    const auto area = Integrate<float>{options}([](auto x) { return sqrt(x) * sin(9 * x); }, 0, 2);
    std::vector numbers{area.value, area.error};
    for (const auto count :
         Histogram<float>{options}(field(points, &Point::x), Bins{10, -1, 1}).bins)
      numbers.push_back(static_cast<float>(count));
    return numbers;
  });
}

TEST_CASE("the host refuses by name what only a device can do") {
  const std::vector<float> values{1, 2};
  const Sum<float> sum{on_host};
  CHECK_THROWS_NAMING(InvalidArgument, "fast::", sum(values, [](auto x) { return fast::exp(x); }));
  CHECK_THROWS_NAMING(InvalidArgument, "opencl(...)", sum(values, opencl("x * x")));
  const Device adopted = Device::adopt(device().context(), device().id());
  CHECK_THROWS_NAMING(InvalidArgument, "a buffer in a driver's memory",
                      Sum<float>{adopted, on_host}(Buffer<float>{adopted, values}));
}

TEST_CASE("the caller's rounding mode changes no bit, on the host or on the device") {
  const auto values = mixed<float>(70'001);
  const auto expected = test::bits(test::canonical(values, std::plus{}));
  std::fesetround(FE_UPWARD);
  const std::array found{Sum<float>{on_host}(values), Sum<float>{on_device}(values)};
  std::fesetround(FE_TONEAREST);
  for (const float sum : found) CHECK(test::bits(sum) == expected);
}

TEST_CASE("a run on the host shows progress and can be stopped") {
  std::stop_source stop;
  Progress last;
  const auto watch = [&](const Progress& progress) {
    last = progress;
    if (progress.total > 1000 && progress.done > 0) stop.request_stop();
  };
  const Sum<std::uint64_t> sum{{.progress = watch, .stop = stop.get_token(), .place = Place::host}};
  CHECK(sum(indices(1000)) == 499'500);
  CHECK(last.done == 1000);
  CHECK_THROWS_AS((void)sum(indices(std::uint64_t{1} << 50U)), Cancelled);
}
