// Several devices on one job, and the options that watch over a call.
#include "support/test.hpp"

#include <clfold/jobs/partial_results.hpp>

#include <clfold/schedule/pending_ranges.hpp>

#include <atomic>
#include <future>
#include <stop_token>

#include "support/teams.hpp"

using namespace clfold;
using test::bits;
using test::ScriptedJob;

namespace {

const std::vector<Device>& trio() {
  static const std::vector<Device> devices = test::twins(3);
  return devices;
}

constexpr auto curve = [](auto x) { return 4 / (1 + (x * x)); };

std::uint64_t elements_in(const Report& report) {
  std::uint64_t elements = 0;
  for (const Share& share : report.shares) elements += share.elements;
  return elements;
}

/// Whether the job gives the result of the canonical order.
bool is_right(const Target& target, const ScriptedJob& job, const Options& options = {}) {
  return test::execute(target, options, job) == ScriptedJob::expected({0, job.count});
}

/// Holds a driver until the test ends.
class Stall {
 public:
  Stall() = default;
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;
  ~Stall() { release_.set_value(); }

  /// Other devices start once `slow` is stuck.
  ScriptedJob::Script of(const Device& slow) {
    return [slow, released = release_.get_future().share(),
            stuck = std::make_shared<std::atomic<bool>>()](const Device& device) {
      if (device == slow) {
        *stuck = true;
        released.wait();
      }
      while (!*stuck) test::pause(1);
    };
  }

 private:
  std::promise<void> release_;
};

}  // namespace

TEST_CASE("any list of devices gives the bits of one") {
  if (!test::may_share_floats()) return;
  for (const int count : {0, 2, 33, 4097, 100'000'007}) {
    CAPTURE(count);
    const auto grid = midpoints(0.0, 1.0, count);
    const float alone = Sum<float>{}(grid, curve);
    CHECK(bits(Sum<float>{trio()}(grid, curve)) == bits(alone));
    CHECK(bits(Sum<float>{devices("all")}(grid, curve)) == bits(alone));
    CHECK(bits(Sum<float>{std::vector{device(), device()}}(grid, curve)) == bits(alone));
  }
}

TEST_CASE("host arrays, histograms and runs to a tolerance are shared too") {
  if (!test::may_share_floats()) return;
  // Few work-items make the pieces small and many.
  const Options small{.launch = {.work_items = 1}};
  const std::vector<float> values = test::rough_values(1'000'003);
  CHECK(bits(Sum<float>{trio(), small}(values)) == bits(Sum<float>{}(values)));
  CHECK(Histogram<float>{trio()}(values, {16, -100, 100}).bins ==
        Histogram<float>{}(values, {16, -100, 100}).bins);

  const auto source = samples(1U << 30U, Philox{3});
  const auto payoff = [](auto& rng) { return rng.uniform(); };
  const auto alone = MonteCarlo<float>{}(source, payoff, {.absolute = 1e-4});
  const auto shared = MonteCarlo<float>{trio()}(source, payoff, {.absolute = 1e-4});
  CHECK(shared.count == alone.count);
  CHECK(bits(shared.mean) == bits(alone.mean));
}

TEST_CASE("pieces of any sizes, in any order, join in the canonical order") {
  std::mt19937_64 random(11);
  for (int trial = 0; trial < 300; ++trial) {
    const ScriptedJob job(1 + (random() % 5000));
    detail::PendingRanges pending(job.count);
    pending.add({0, job.count});
    detail::PartialResults results(job);
    while (pending.size() != 0) {
      const detail::Part part = pending.take(random() % (std::uint64_t{2} << random() % 12));
      results.add(part, ScriptedJob::expected(part));
      REQUIRE(results.trees().size() <= 32);
    }
    REQUIRE(results.total() == ScriptedJob::expected({0, job.count}));
  }
}

TEST_CASE("devices work at the same time, and the report accounts for every element") {
  ScriptedJob job(100'001);
  const auto arrived = std::make_shared<std::atomic<int>>();
  job.on_launch = [arrived](const Device&) {
    for (++*arrived; *arrived < 3;) test::pause(1);
    test::pause(1);
  };
  Report report;
  CHECK(is_right(trio(), job, {.report = &report}));
  CHECK(elements_in(report) == job.count);
  REQUIRE(report.shares.size() == 3);
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(report.shares[i].device == trio()[i]);
    CHECK(report.shares[i].elements > 0);
    CHECK(report.shares[i].start < report.shares[i].end);
  }
}

TEST_CASE("devices of one driver run the same map on different grids at once") {
  constexpr int count = 1 << 16;
  const auto settle = [](auto i) {
    return loop(2000, cast<float>(i), [](auto /*step*/, auto x) { return x * 0.5F + 1; });
  };
  const auto sum_on = [&](std::size_t which, std::size_t work_items) {
    const Launch launch{.work_items = work_items, .shape = Shape::cpu};
    return Sum<float>{trio()[which], {.launch = launch}}(indices(count), settle);
  };
  for (std::size_t work_items = 1; work_items <= 16; work_items *= 2) {
    auto first = std::async(std::launch::async, sum_on, 0, 1);
    auto second = std::async(std::launch::async, sum_on, 1, 1);
    test::pause(2);
    CHECK(sum_on(2, work_items) == 2 * count);
    CHECK(first.get() == 2 * count);
    CHECK(second.get() == 2 * count);
  }
}

TEST_CASE("a device that is stuck does not hold up the end") {
  for (const auto where : {&ScriptedJob::on_build, &ScriptedJob::on_launch}) {
    const std::vector<Device> pair = test::twins(2);
    Stall stall;
    const auto job = std::make_unique<ScriptedJob>(10'001);
    (*job).*where = stall.of(pair[0]);
    for (int call = 0; call < 2; ++call) {
      Report report;
      CHECK(is_right(pair, *job, {.report = &report}));
      CHECK(report.shares[1].elements == job->count);
    }
  }
}

TEST_CASE("a call waits for a launch that reads the caller's memory") {
  const std::vector<Device> pair = test::twins(2);
  ScriptedJob job(10'001);
  job.map.arrays.push_back({.host = &job});
  const auto running = std::make_shared<std::atomic<int>>();
  job.on_launch = [running, slow = pair[0]](const Device& device) {
    ++*running;
    test::pause(device == slow ? 300 : 1);
    --*running;
  };
  CHECK(is_right(pair, job));
  CHECK(*running == 0);
}

TEST_CASE("the pieces of a device that fails go to the others") {
  const std::vector<Device> pair = test::twins(2);
  ScriptedJob job(100'001);
  job.map.arrays.push_back({.host = &job});  // So that only the failure hands the piece over.
  job.on_launch = [bad = pair[0],
                   launches = std::make_shared<std::atomic<int>>()](const Device& device) {
    if (device == bad && ++*launches == 3) throw DeviceError("it overheated", -5);
    while (device != bad && *launches < 3) test::pause(1);
  };
  Report report;
  CHECK(is_right(pair, job, {.report = &report}));
  CHECK(report.shares[0].status == Share::Status::failed);
  CHECK(report.shares[0].reason == "it overheated");
  CHECK(report.shares[0].elements > 0);
  CHECK(report.shares[1].status == Share::Status::ok);

  job.on_launch = [](const Device&) { throw DeviceError("the power failed"); };
  CHECK_THROWS_NAMING(DeviceError, "the power failed", is_right(pair, job, {.report = &report}));
  CHECK(report.shares[1].status == Share::Status::failed);
  job.on_build = [](const Device&) { throw BuildError("a typo", "the log"); };
  CHECK_THROWS_NAMING(BuildError, "a typo", is_right(pair, job));
}

TEST_CASE("a device that cannot keep the promise is left out of all, and an error when named") {
  if (!test::may_share_floats()) return;
  CHECK(detail::DeviceAccess::is_unnamed(devices("all")[0]));
  CHECK(!detail::DeviceAccess::is_unnamed(devices("0")[0]));

  std::vector<Device> pair = test::twins(2);
  detail::DeviceAccess::state(pair[0]).info.float_config = 0;
  ScriptedJob job(1000);
  CHECK(is_right(pair, job));
  job.map.uses_float = true;
  CHECK_THROWS_NAMING(DeviceError, "denormals", is_right(pair, job));

  detail::DeviceAccess::set_unnamed(pair[0]);
  Report report;
  CHECK(is_right(pair, job, {.report = &report}));
  CHECK(report.shares[0].status == Share::Status::left_out);
  CHECK(report.shares[0].reason == "it flushes float denormals to zero");
  CHECK_THROWS_NAMING(DeviceError, "denormals", is_right(std::vector{pair[0]}, job));
}

TEST_CASE("a buffer is read by the device that has it") {
  if (!test::may_share_floats()) return;
  const Buffer<float> buffer{device(), std::vector<float>(1000, 1)};
  Report report;
  CHECK(Sum<float>{std::vector{trio()[0], device()}, {.report = &report}}(buffer) == 1000);
  CHECK(report.shares[0].status == Share::Status::left_out);
  CHECK(report.shares[0].reason.find("another context") != std::string::npos);
  CHECK_THROWS_NAMING(InvalidArgument, "another context", Sum<float>{trio()}(buffer));
}

TEST_CASE("an empty list is refused") {
  CHECK_THROWS_NAMING(InvalidArgument, "empty", Sum<float>{std::vector<Device>{}});
}

TEST_CASE("progress rises to the total, on the caller's thread") {
  for (const Target& target : {Target(device()), Target(trio())}) {
    ScriptedJob job(100'001);
    job.on_launch = [](const Device&) { test::pause(3); };
    std::vector<Progress> seen;
    const auto note = [&, caller = std::this_thread::get_id()](const Progress& progress) {
      CHECK(std::this_thread::get_id() == caller);
      seen.push_back(progress);
    };
    CHECK(is_right(target, job, {.progress = note}));
    REQUIRE(seen.size() >= 3);
    CHECK(std::ranges::is_sorted(seen, {}, &Progress::done));
    CHECK(std::isinf(seen.front().seconds_left));
    CHECK(std::isfinite(seen[seen.size() - 2].seconds_left));
    CHECK(seen.back().done == job.count);
    CHECK(seen.back().seconds_left == 0);
  }
}

TEST_CASE("an empty progress callback is none") {
  void (*const null)(const Progress&) = nullptr;
  for (const Options& options : {Options{.progress = null}, Options{.progress = nullptr},
                                 Options{.progress = std::function<void(const Progress&)>()}}) {
    CHECK(Sum<int>{options}(indices(5)) == 10);
  }
}

TEST_CASE("a stop request ends a call, whatever the device is doing") {
  if (!test::may_share_floats()) return;
  const auto endless = midpoints(0.0, 1.0, std::uint64_t{1} << 50U);
  std::stop_source stop;
  const Options options{.progress =
                            [&](const Progress& progress) {
                              if (progress.done != 0) stop.request_stop();
                            },
                        .stop = stop.get_token()};
  CHECK_THROWS_NAMING(Cancelled, "cancelled after", Sum<float>{trio(), options}(endless, curve));
  CHECK_THROWS_NAMING(Cancelled, "after 0 of", Sum<float>{options}(endless, curve));

  const Device alone = test::twins(1)[0];
  Stall stall;
  ScriptedJob job(1000);
  stop = {};
  job.on_build = [stop, stuck = stall.of(alone)](const Device& device) {
    stop.request_stop();
    stuck(device);
  };
  CHECK_THROWS_AS(is_right(alone, job, {.stop = stop.get_token()}), Cancelled);
}

TEST_CASE("an exception from the progress callback reaches the caller") {
  const Options options{.progress = [](const Progress& progress) {
    if (progress.done != 0) throw std::range_error("enough");
  }};
  CHECK_THROWS_NAMING(std::range_error, "enough",
                      test::execute(trio(), options, ScriptedJob(std::uint64_t{1} << 40U)));
}

TEST_CASE("several devices write one transform's buffers") {
  constexpr std::uint64_t count = 300'001;
  // A job that ends within a millisecond may be over before the other devices start.
  const int steps = device().is_gpu() ? 2'000'000 : 2000;
  const auto map = [=](auto i) {
    const auto hash =
        loop(steps, cast<std::uint32_t>(i), [](auto /*step*/, auto x) { return x * 5 + 1; });
    return std::array{hash, cast<std::uint32_t>(i)};
  };
  std::uint32_t factor = 1;
  std::uint32_t offset = 0;
  for (int step = 0; step < steps; ++step, factor *= 5) offset = offset * 5 + 1;
  Report report;
  const Transform<std::uint32_t, 2> transform{trio(), {.report = &report}};
  // Until the others have built the program, the first device may do all.
  for (int attempt = 0; attempt < 100 && (attempt == 0 || report.shares[0].elements == count);
       ++attempt) {
    const auto [hashes, places] = transform(indices(count), map);
    CHECK(hashes.device() == trio()[0]);
    std::vector<std::uint32_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0U);
    CHECK(places.to_vector() == expected);
    for (std::uint32_t& x : expected) x = x * factor + offset;
    CHECK(hashes.to_vector() == expected);
    CHECK(elements_in(report) == count);
  }
  CHECK(report.shares[0].elements < count);
}

TEST_CASE("the progress and the report of a second pass go on from the first") {
  if (!test::may_share_floats()) return;
  const std::vector<float> huge{3e38F, -3e38F, 0};
  std::vector<std::uint64_t> done;
  Report report;
  const Options options{
      .progress = [&](const Progress& progress) { done.push_back(progress.done); },
      .report = &report};
  CHECK(Moments<float, 2>{trio(), options}(huge).mean == 0);
  CHECK(std::ranges::is_sorted(done));
  CHECK(done.back() == 6);
  CHECK(elements_in(report) == 6);
}
