// Kernels that the library's own threads call, beside those that the driver launches.
#include "support/test.hpp"

#include <pthread.h>

#include <thread>

#include "support/teams.hpp"
#include "support/tour.hpp"

using namespace clfold;

namespace {

bool calls_directly() {
  const bool does = detail::DeviceAccess::state(device()).calls_directly;
  if (!does) test::skip("the default device is not called directly");
  return does;
}

template <class Body>
void on_small_stack(Body body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512U << 10U);
  const auto run = [](void* own) -> void* {
    (*static_cast<Body*>(own))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &body) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

TEST_CASE("every call is right both ways, and none turns direct calls off") {
  if (!calls_directly()) return;
  test::Tour<float, auto_width>(device(), {}).all();
  CHECK(detail::DeviceAccess::state(device()).calls_directly);
  test::Tour<float, auto_width>(device(), {.direct = false}).all();
}

TEST_CASE("a direct call follows what is in the device's queue, and a kernel sees what it wrote") {
  if (!calls_directly()) return;
  const Buffer<int> values(device(), 1'000'000);
  const Kernel<> twice("kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }");
  for (const int value : {1, 2, 3}) {
    REQUIRE(clEnqueueFillBuffer(device().queue(), values.handle(), &value, sizeof value, 0,
                                values.size() * sizeof value, 0, nullptr, nullptr) == CL_SUCCESS);
    Transform<int>{}(values, [](auto x) { return x + 1; }, values);
    twice(values.size(), values);
    CHECK(Sum<int>{}(values) == 2'000'000 * (value + 1));
  }
}

TEST_CASE("a handle outlives its buffer, and may be adopted beside it") {
  if (!calls_directly()) return;
  cl_mem handle = nullptr;
  {
    const Buffer<int> values{std::vector(100'000, 7)};
    handle = values.handle();
    clRetainMemObject(handle);
    const auto same = Buffer<int>::adopt(device(), handle);
    CHECK_THROWS_NAMING(
        InvalidArgument, "overlaps",
        Transform<int>{}(values.slice(0, 9), [](auto x) { return x; }, same.slice(1, 9)));
    CHECK(Dot<int>{}(values, same) == 4'900'000);
  }
  CHECK(Sum<int>{}(Buffer<int>::adopt(device(), handle)) == 700'000);
  clReleaseMemObject(handle);
}

TEST_CASE("text that asks for a work-item's number is launched") {
  if (!calls_directly()) return;
  CHECK(Sum<int>{}(indices(100), opencl("1 + 0 * (int)get_global_id(0)")) == 100);
  CHECK(detail::DeviceAccess::state(device()).calls_directly);
}

TEST_CASE("calls from many threads at once are right") {
  const std::vector<float> values = test::rough_values(100'003);
  const float expected = test::canonical(values);
  const Buffer<float> buffer{values};
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers(6);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 300; ++round)
        wrong += Sum<float>{}(Transform<float>{}(buffer)) == expected ? 0 : 1;
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("a thread with a small stack can have large private arrays, and reverse gradients") {
  if (!calls_directly()) return;
  float marked = 0;
  Differentiated<float> power;
  on_small_stack([&] {
    marked = Sum<float>{}(indices(1000), [](auto i) {
      PrivateArray<float> cells(8192);
      cells.set(i * 8, 1.F);
      return cells[i * 8] + cells[i * 8 + 1];
    });
    power = Sum<float>{}.gradient(indices(64), std::vector(20, 1.F), [](auto, auto p) {
      return loop(2000, 1.F, [&](auto step, auto x) { return x * p[step % 20]; });
    });
  });
  CHECK(marked == 1000);
  CHECK(power.gradient == std::vector(20, 6400.F));
}
