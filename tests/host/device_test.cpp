// The host as a device. The tests whose names end in _host run the other files on it too.
#include "support/test.hpp"

#include "support/order.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;

TEST_CASE("the host is found by name, keeps the promise, and is not among a driver's devices") {
  const Device host = device("host");
  CHECK(host.is_host());
  CHECK(host.name() == "host");
  CHECK(host.keeps_promise<float>());
  CHECK(host.keeps_promise<double>());
  for (const Device& other : devices("all")) CHECK(other.is_host() == (other == host));
  CHECK(devices("0,host").back() == host);
}

TEST_CASE("what needs a driver says so, and how to get one") {
  const Device host = device("host");
  const std::vector<float> values{1, 2};
  const Sum<float> sum{host};
  CHECK_THROWS_NAMING(DeviceError, "fast::", sum(values, [](auto x) { return fast::exp(x); }));
  CHECK_THROWS_NAMING(DeviceError, "opencl(...) text needs", sum(values, opencl("x * x")));
  CHECK_THROWS_NAMING(DeviceError, ".icd file", Kernel<>(host, "kernel void k(int x) {}"));
  CHECK_THROWS_NAMING(DeviceError, "apt install pocl-opencl-icd", Queue(host).handle());
  CHECK_THROWS_NAMING(DeviceError, "OpenCL handle", Buffer<float>(host, values).handle());
  CHECK(host.programs_built() == 0);
}

TEST_CASE("the host shares a job with a device, whichever has the output") {
  if (!test::may_share_floats()) return;
  const std::vector<float> values = test::rough_values(300'001);
  std::vector<float> doubled = values;
  for (float& value : doubled) value *= 2;
  const Device host = device("host");
  for (const std::vector<Device>& both : {std::vector{host, device()}, {device(), host}}) {
    CHECK(test::bits(Sum<float>{both}(values)) == test::bits(test::canonical(values)));
    CHECK(Transform<float>{both}(values, [](auto x) { return 2 * x; }).to_vector() == doubled);
    CHECK(Scan<float>{both}(values).to_vector() == test::canonical_scan(values));
    CHECK(Sum<float>{both}(values, opencl("x * 0 + 1")) == 300'001);
  }
}

TEST_CASE("a checkpoint of the host resumes on a device, and the reverse") {
  constexpr std::uint64_t count = 20'000'000;
  const auto third = [](auto i) { return i % 3; };
  for (const bool host_first : {true, false}) {
    const test::Scratch scratch;
    const Checkpoint file(scratch.path("sum"), 0);
    const auto stop = [](const Progress& progress) {
      if (progress.done != 0) throw Cancelled("enough");
    };
    const auto sum = [&](bool on_host, const Options& options) {
      return Sum<std::int64_t>{on_host ? device("host") : device(), options}(indices(count), third);
    };
    CHECK_THROWS_AS(sum(host_first, {.progress = stop, .checkpoint = file}), Cancelled);
    Report report;
    CHECK(sum(!host_first, {.report = &report, .checkpoint = file}) == count - 1);
    CHECK(report.resumed > 0);
  }
}

TEST_CASE("a loop without an end on the host ends with its call") {
  std::stop_source stop;
  const Options options{.progress =
                            [&](const Progress& progress) {
                              if (progress.seconds > 0.05) stop.request_stop();
                            },
                        .stop = stop.get_token()};
  const auto endless = [](auto i) {
    return loop_while(i, [](auto x) { return x >= 0; }, [](auto, auto x) { return x | 1; });
  };
  CHECK_THROWS_AS((void)Sum<std::int64_t>(device("host"), options)(indices(100), endless),
                  Cancelled);
}

TEST_CASE("a running ArgMax counts from its line's start, however long the line") {
  constexpr std::int64_t length = 140'000;
  for (const Device& on : {device("host"), device()}) {
    const auto found = Scan<int, auto_width, op::ArgMax>{on}.rows(indices(2 * length), length);
    CHECK(found.to_vector().back().index == length - 1);
  }
}

TEST_CASE("an empty segment's product is 1, whichever device has computed it") {
  const std::vector<Device> both = {device("host"), device()};
  const Buffer<float> out(test::twins(1)[0], 3);
  for (const Device& on : both) {
    Product<float>{on}.segments_into(out, std::vector{2.F, 3.F, 4.F}, std::array{0, 2, 2, 3});
    CHECK(out.to_vector() == std::vector{6.F, 1.F, 4.F});
  }
}
