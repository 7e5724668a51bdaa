#include "support/test.hpp"

#include <sys/wait.h>
#include <unistd.h>

using namespace clfold;

TEST_CASE("every device is found by its index and by part of its name") {
  const std::vector<Device> all = devices("all");
  REQUIRE(!all.empty());
  for (std::size_t i = 0; i < all.size(); ++i) {
    CHECK(device(i) == all[i]);
    CHECK(device(std::to_string(i)) == all[i]);
    std::string part = all[i].name().substr(1, 6);
    for (char& c : part) c = static_cast<char>(std::toupper(c));
    const std::vector<Device> named = devices(part);
    CHECK(std::count(named.begin(), named.end(), all[i]) == 1);
  }
}

TEST_CASE("a kind selects exactly the devices of that kind") {
  const std::vector<Device> all = devices();
  const auto check = [&](const char* selector, bool (Device::*is)() const) {
    std::vector<Device> expected;
    std::copy_if(all.begin(), all.end(), std::back_inserter(expected), std::mem_fn(is));
    if (expected.empty()) {
      CHECK_THROWS_NAMING(InvalidArgument, selector, devices(selector));
    } else {
      CHECK(devices(selector) == expected);
    }
  };
  check("cpu", &Device::is_cpu);
  check("gpu", &Device::is_gpu);
  check("fp64", &Device::has_fp64);
}

TEST_CASE("a device named twice is listed once") { CHECK(devices("0,all,0") == devices("all")); }

TEST_CASE("an unknown device is answered with the list of devices") {
  CHECK_THROWS_NAMING(InvalidArgument, device(0).name(), device("abacus"));
  CHECK_THROWS_NAMING(InvalidArgument, "\"abacus\"", device("abacus"));
  CHECK_THROWS_NAMING(InvalidArgument, "\"-1\"", device(-1));
  CHECK_THROWS_NAMING(InvalidArgument, "\"\"", devices(""));
}

TEST_CASE("a child that is forked after first use gets errors, and can exit") {
  static const Buffer<int> buffer{std::vector{1, 2, 3}};
  static const Sum<int> sum;
  REQUIRE(sum(buffer) == 6);
  static const Queue queue(device());
  const Event busy = queue.call([] { usleep(100'000); });
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // A hang would otherwise outlast the test.
    const auto refuses = [](const auto& use) {
      return test::message_of<DeviceError>(use).find("forked") != std::string::npos;
    };
    const bool all_refused =
        refuses([] { (void)sum(buffer); }) && refuses([] { (void)device(); }) &&
        refuses([] { (void)buffer.to_vector(); }) && refuses([&] { busy.wait(); }) &&
        refuses([] { (void)queue.read(buffer); }) && refuses([] { queue.finish(); }) &&
        refuses([] { (void)Sum<int>{std::vector{sum.device()}}(indices(3)); }) &&
        refuses([] { (void)Buffer<int>(buffer.device(), 1); }) &&
        refuses([] { (void)buffer.device().keeps_promise<float>(); });
    std::exit(all_refused ? 0 : 3);  // NOLINT(concurrency-mt-unsafe): the child has one thread.
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(sum(buffer) == 6);
}
