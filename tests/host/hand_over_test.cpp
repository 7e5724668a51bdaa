// The other tests force the device. This one leaves the choice to the library, as users do.
#include "support/test.hpp"

#include "clfold/runtime/builder.hpp"
#include "support/order.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;

namespace {

/// The default device as a new process finds it, or none if its memory is not the host's.
std::optional<Device> fresh_device() {
  if (!device().is_host() && detail::DeviceAccess::state(device()).calls_directly)
    return test::twins(1)[0];
  test::skip("the default device does not work in the host's memory");
  return {};
}

/// The identity, at a cost that makes the host take several pieces.
constexpr auto slowly = [](auto x) { return loop(64, x, [](auto, auto y) { return -y; }); };

/// Calls `is_right` back to back until the program has taken over, which it nearly always does in
/// the middle of a call.
template <class Call>
void check_until_built(const Device& on, const Call& is_right) {
  const std::uint64_t before = on.programs_built();
  int wrong = 0;
  for (int after = 0; after < 2; after += on.programs_built() != before ? 1 : 0)
    wrong += is_right() ? 0 : 1;
  detail::Builder::wait_until_idle();
  CHECK(is_right());
  CHECK(wrong == 0);
}

}  // namespace

TEST_CASE("a short program builds nothing") {
  const auto on = fresh_device();
  if (!on) return;
  const Buffer<float> values(*on, std::vector<float>{3, 1, 2});
  CHECK(Sum<float>{*on}(values, [](auto x) { return x * x; }) == 14);
  CHECK(Sort<float>{*on}(values).to_vector() == std::vector<float>{1, 2, 3});
  CHECK(Scan<float>{*on}(values).to_vector() == std::vector<float>{3, 4, 6});
  CHECK(Quantiles<float>{*on}(values, {0.5})[0] == 2);
  Report report;
  CHECK(Sum<float>{std::vector{*on}, {.report = &report}}(values) == 6);
  CHECK(report.on_host == 3);
  CHECK(on->programs_built() == 0);
}

TEST_CASE("a loop of calls comes to run compiled, with the same bits before, during and after") {
  const auto on = fresh_device();
  if (!on) return;
  const std::vector<float> values = test::rough_values(400'003);
  const Buffer<float> buffer(*on, values);

  const float sum = test::canonical(values);
  check_until_built(*on, [&] { return Sum<float>{*on}(buffer, slowly) == sum; });

  std::vector<float> prefixes = test::canonical_scan(values);
  prefixes.insert(prefixes.begin(), 0);
  prefixes.pop_back();
  check_until_built(*on, [&] {
    const Buffer<float> own(*on, values);
    return Scan<float>{*on}.exclusive(own, slowly, own).to_vector() == prefixes;
  });

  std::vector<float> kept = values;
  std::erase_if(kept, [](float x) { return x <= 0; });
  check_until_built(*on, [&] {
    return Filter<float>{*on}(buffer, [](auto x) { return slowly(x) > 0; }).to_vector() == kept;
  });

  // So many keys would stay on a device that had done all.
  const auto add = [](auto i, auto& tally) { tally.add(i % 5000, slowly(cast<float>(i % 4))); };
  std::vector<float> sums(5000);
  for (std::size_t i = 0; i < 400'000; ++i) sums[i % 5000] += static_cast<float>(i % 4);
  check_until_built(*on,
                    [&] { return Tally<float>{*on}(indices(400'000), 5000, add).sums == sums; });
}

TEST_CASE("a long call goes on in the program, also where its loops were thought to be short") {
  const auto on = fresh_device();
  if (!on) return;
  Report report;
  const Sum<std::int64_t> sum{*on, {.report = &report}};
  CHECK(sum(indices(std::int64_t{1} << 31), [](auto i) { return i % 2; }) == 1 << 30);
  CHECK(report.on_host < report.shares[0].elements);
  const auto count_up = [](auto i) {
    return loop_while(i, [](auto x) { return x < 30'000'000; }, [](auto, auto x) { return x + 1; });
  };
  CHECK(sum(indices(64), count_up) == 64 * std::int64_t{30'000'000});
  CHECK(report.on_host < 64);
}

TEST_CASE("a later process takes the program from the disk, long before it would build it") {
  const test::Scratch scratch;
  const test::Variable cache("CLFOLD_CACHE_DIR", scratch.path("cache"));
  for (const std::uint64_t loaded : {0U, 1U}) {
    const auto on = fresh_device();
    if (!on) return;
    check_until_built(*on, [&] { return Sum<int>{*on}(indices(10'000), slowly) == 49'995'000; });
    CHECK(on->programs_loaded() == loaded);
  }
}

TEST_CASE("what short processes lose on the host adds up to a build") {
  const test::Scratch scratch;
  const test::Variable cache("CLFOLD_CACHE_DIR", scratch.path("cache"));
  bool has_built = false;
  // Together they lose three times what the build is thought to take.
  for (int process = 0; process < 20 && !has_built; ++process) {
    const auto on = fresh_device();
    if (!on) return;
    for (const double end = detail::now() + 0.1; detail::now() < end;)
      REQUIRE(Sum<int>{*on}(indices(10'000), slowly) == 49'995'000);
    detail::Builder::wait_until_idle();
    has_built = on->programs_built() != 0;
  }
  CHECK(has_built);
}

TEST_CASE("the host answers for a device that cannot build") {
  const auto on = fresh_device();
  if (!on) return;
  const test::Scratch scratch;
  const test::Variable folder("POCL_CACHE_DIR", scratch.write("file", "") + "/below");
  const auto odd = [](auto i) { return i % 2; };
  CHECK_THROWS_NAMING(DeviceError, "cannot be written",
                      Sum<int>{*on, {.place = Place::device}}(indices(9), odd));
  Report report;
  const auto order = [&] { return Sum<float>{*on, {.report = &report}}(indices(1 << 20), odd); };
  // Many times what a build is worth.
  for (const double end = detail::now() + 2; detail::now() < end;) REQUIRE(order() == 1 << 19);
  CHECK(report.on_host == 1 << 20);
}

TEST_CASE("what only a program can do goes there, however small") {
  if (device().is_host()) {
    test::skip("there is no driver");
    return;
  }
  const std::vector<float> ones(1000, 1);
  const auto on_host = [&](Options options, const auto& map) {
    Report report;
    options.report = &report;
    CHECK(Sum<float>{options}(ones, map) == doctest::Approx(2000));
    return report.on_host;
  };
  const auto twice = [](auto x) { return 2 * x; };
  if (device().keeps_promise<float>()) CHECK(on_host({}, twice) == 1000);
  CHECK(on_host({}, opencl("x + 1")) == 0);
  CHECK(on_host({}, [](auto x) { return fast::exp2(x); }) == 0);
  CHECK(on_host({.launch = {.unroll = 2}}, twice) == 0);
  CHECK(on_host({.place = Place::device}, twice) == 0);
}
