// Calls that end early, and objects that have been moved from.
#include "support/test.hpp"

#include <future>
#include <stop_token>

#include "support/teams.hpp"

using namespace clfold;

namespace {

constexpr std::uint64_t forever = 1'000'000'000'000'000;
constexpr auto spin = [](auto x) {
  return loop(forever, cast<float>(x), [](auto /*step*/, auto y) { return y * y - 0.5; });
};

/// Runs `call` with options that cancel it once its program is built and has had time to start.
/// A thread waits for its launches when it ends, so this returns only if they have stopped.
template <class Call>
void cancel_on_thread(const Device& on, const Call& call) {
  std::async(std::launch::async, [&] {
    // NOLINTNEXTLINE(misc-const-correctness): `request_stop` is not const everywhere.
    std::stop_source stop;
    const std::uint64_t before = detail::DeviceAccess::state(on).programs_built;
    int looks = 0;
    const auto watch = [&](const Progress& /*progress*/) {
      if (detail::DeviceAccess::state(on).programs_built != before && ++looks == 10) {
        stop.request_stop();
      }
    };
    CHECK_THROWS_AS(call(Options{.progress = watch, .stop = stop.get_token()}), Cancelled);
  }).get();
}

}  // namespace

TEST_CASE("a launch inside an endless loop ends with its call") {
  const Device own = test::twins(1)[0];
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    cancel_on_thread(own, [&](Options options) {
      options.launch.shape = shape;
      return Sum<float, 2>{own, options}(indices(1000), [](auto i) {
        return loop(forever, cast<float>(i), [](auto /*step*/, auto x) {
          return loop(3, x, [](auto /*inner*/, auto y) { return y * y - 0.5; });
        });
      });
    });
  }
  Report report;
  CHECK(Sum<int, 2>{own, {.report = &report}}(indices(1000), [](auto /*i*/) {
          return loop(5000, 0, [](auto /*step*/, auto n) { return n + 1; });
        }) == 5'000'000);
}

TEST_CASE("a cancelled transform leaves what it has not computed, and what is written later") {
  const Device own = test::twins(1)[0];
  const std::vector<float> ones(1000, 1);
  const Buffer<float> data(own, ones);
  cancel_on_thread(own, [&](const Options& options) {
    try {
      Transform<float, 2>{own, options}(data, spin, data);
    } catch (const Cancelled&) {
      CHECK(data.to_vector() == ones);
      throw;
    }
  });
  CHECK(data.to_vector() == ones);
}

TEST_CASE("a launch that turns out far too long is stopped, and done again in pieces" *
          test::is_long) {
  // The first launches see only cheap elements, so the next would take most of an hour.
  constexpr std::uint64_t count = 1U << 28U;
  const auto map = opencl(
                       "float y = 1;"
                       "for (int k = 0; k < (x < cheap ? 0 : 100000); ++k) y = y * y - 0.5f;"
                       "return y;")
                       .with("cheap", count / 2);
  std::stop_source stop;
  std::uint64_t done = 0;
  const auto watch = [&](const Progress& progress) {
    done = progress.done;
    if (done > count / 2) stop.request_stop();
  };
  const Options options{.progress = watch, .stop = stop.get_token()};
  CHECK_THROWS_AS((Sum<float, 1>{options}(indices(count), map)), Cancelled);
  CHECK(done < count);
}

TEST_CASE("a piece that was stopped counts for nothing" * test::is_long) {
  // One element in the middle is slow enough to have its launch stopped on any device.
  constexpr std::uint64_t count = 1U << 22U;
  const auto map = opencl(
                       "float y = 0.25f;"
                       "for (int k = 0; k < (x == slow ? 200000000 : 0); ++k) y = y * y - 0.5f;"
                       "return y < 7 ? x : 0;")
                       .with("slow", count / 2 + 5);
  Report report;
  CHECK(Sum<double, 1>{Options{.report = &report}}(indices(count), map) ==
        count * (count - 1.0) / 2);
  CHECK(report.shares[0].elements == count);
}

TEST_CASE("a run that stops at its tolerance makes a last progress call") {
  Progress last;
  const MonteCarlo<float, 2> estimator{Options{.progress = [&](const Progress& p) { last = p; }}};
  const auto result = estimator(
      samples(std::uint64_t{1} << 40U, Philox{1}), [](auto& rng) { return rng.uniform(); },
      Tolerance{1e-3});
  CHECK(last.done == result.count);
  CHECK(last.seconds_left == 0);
}

// NOLINTBEGIN(bugprone-use-after-move,hicpp-invalid-access-moved): that is the point.
TEST_CASE("what has been moved from is empty, works, or says so") {
  int calls = 0;
  Options options{.progress = [&](const Progress&) { ++calls; }, .stop = std::stop_token{}};
  const Options taken = std::move(options);
  CHECK(Sum<int, 2>{options}(indices(5)) == 10);
  CHECK(calls == 0);

  Sum<int, 2> reducer{std::vector{device()}, taken};
  const Sum<int, 2> heir = std::move(reducer);
  CHECK(reducer(indices(5)) == 10);
  CHECK(heir(indices(5)) == 10);

  Table<int> table(std::vector{1, 2, 3});
  const Table<int> kept = std::move(table);
  const auto sum_of = [](const Table<int>& of) {
    return Sum<int, 2>{}(indices(3), [&](auto i) { return of[i]; });
  };
  CHECK(sum_of(kept) == 6);
  CHECK_THROWS_NAMING(InvalidArgument, "empty table", sum_of(table));
}
// NOLINTEND(bugprone-use-after-move,hicpp-invalid-access-moved)
