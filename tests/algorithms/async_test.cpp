#include "support/test.hpp"

#include <atomic>
#include <cstdlib>
#include <future>
#include <span>
#include <thread>

#include "support/order.hpp"
#include "support/scratch.hpp"

using namespace clfold;

using Floats = std::vector<float>;

TEST_CASE("a reduction waits for a kernel, and a kernel for the reduction's result" *
          test::needs_driver) {
  const Kernel<float> scale(R"(
    kernel void scale(global TYPE1* x, global const TYPE1* by) { x[get_global_id(0)] *= *by; })");
  const Queue queue({.out_of_order = true});
  const Buffer x{Floats{1, 2, 3, 4}};
  const Buffer total{Floats{-1}};
  const UserEvent gate;
  const Event doubled = scale.enqueue(queue.after(gate), 4, x, Buffer{Floats{2}});
  const Event summed = reduce_into(queue.after(doubled), total, Sum<float>{}, x);
  const Event scaled = scale.enqueue(queue.after(summed), 4, x, total);
  const Future<float> result = reduce_async(queue.after(scaled), Sum<float>{}, x);
  CHECK(result.status() == EventStatus::waiting);
  gate.complete();
  CHECK(result.get() == 400);
  CHECK(total.to_vector() == Floats{20});
}

TEST_CASE("host data may change or go once the call has returned") {
  const Queue queue;
  const UserEvent gate;
  queue.after(gate).barrier();
  Floats values{1, 2, 3};
  const auto copied = reduce_async(queue, Sum<float>{}, values);
  const auto viewed = reduce_async(queue, Sum<float>{}, std::span(values).first(2));
  const auto moved = reduce_async(queue, Sum<float>{}, Floats{5, 6});
  const auto paired = reduce_async(queue, Dot<float>{}, values, values);
  const auto zipped = reduce_async(queue, Dot<float>{}, zip(values, Floats{1, 10, 100}));
  std::fill(values.begin(), values.end(), -7.0F);
  gate.complete();
  CHECK(copied.get() == 6);
  CHECK(viewed.get() == 3);
  CHECK(moved.get() == 11);
  CHECK(paired.get() == 14);
  CHECK(zipped.get() == 321);
}

TEST_CASE("a map's several outputs fill as many elements") {
  const Queue queue;
  const Buffer<float> sums(device(), 2);
  const auto powers = [](auto x) { return std::array{x, x * x}; };
  reduce_into(queue, sums, Sum<float>{}, Floats{1, 2, 3}, powers);
  CHECK(queue.read(sums).get() == Floats{6, 14});
  CHECK_THROWS_NAMING(InvalidArgument, "2 elements, not 1",
                      reduce_into(queue, sums.slice(0, 1), Sum<float>{}, sums, powers));
}

TEST_CASE("a result that a kernel leaves in a buffer has the bits of the blocking call") {
  const Queue queue;
  const Buffer<float> values = Transform<float>{}(samples(70'001, Philox{5}));
  const Buffer out{Floats{-1, -1, -1}};
  const auto check = [&](const auto& reducer) {
    for (const std::size_t count : {1U, 5U, 31U, 32U, 33U, 1000U, 70'001U}) {
      const Buffer<float> some = values.slice(0, count);
      reduce_into(queue, out.slice(1, 1), reducer, some);
      CHECK(queue.read(out).get() == Floats{-1, test::canonical(some.to_vector()), -1});
    }
  };
  check(Sum<float>{});
  check(Sum<float, 2>{{.launch = {.shape = Shape::gpu}}});
  reduce_into(queue, values.slice(0, 1), Dot<float>{}, values.slice(0, 2), Buffer{Floats{0, 1}});
  CHECK(queue.read(values.slice(0, 1)).get() == values.slice(1, 1).to_vector());
  reduce_into(queue, out.slice(0, 1), Sum<float>{}, Floats{});
  CHECK(queue.read(out).get()[0] == 0);
}

TEST_CASE("failures travel into and out of a reduction, and leave the result alone") {
  const Queue queue({.out_of_order = true});
  const Buffer result{Floats{-1}};
  const UserEvent gate;
  const Event skipped = reduce_into(queue.after(gate), result, Sum<float>{}, Floats{1});
  gate.fail("no data");
  CHECK_THROWS_NAMING(Error, "no data", skipped.wait());
  const Event empty = reduce_into(queue, result, Min<float>{}, Floats{});
  CHECK_THROWS_AS((void)queue.after(empty).read(result).get(), InvalidArgument);
  CHECK(result.to_vector() == Floats{-1});
}

TEST_CASE("reductions that are released together share a few threads") {
  const Queue queue({.out_of_order = true});
  const UserEvent gate;
  static std::atomic<unsigned> threads = 0;
  static std::atomic<bool> was_crowded = false;
  const auto counting = [](auto x) {
    thread_local const std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned>*)>
        counted((++threads, &threads), [](auto* count) { --*count; });
    if (threads > std::thread::hardware_concurrency() + 100) was_crowded = true;
    return x;
  };
  std::vector<Future<float>> sums;
  sums.reserve(3000);
  for (float i = 0; i < 3000; ++i) {  // NOLINT(*-flp30-c, *FloatLoopCounter): these are exact.
    sums.push_back(reduce_async(queue.after(gate), Sum<float>{}, Floats{i, 1}, counting));
  }
  gate.complete();
  // Waiting for one would give it a thread of its own.
  while (std::ranges::any_of(
      sums, [](const Event& sum) { return sum.status() < EventStatus::complete; })) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  for (std::size_t i = 0; i < sums.size(); ++i) REQUIRE(sums[i].get() == static_cast<float>(i + 1));
  CHECK_FALSE(was_crowded);
}

TEST_CASE("the thread that submits a short call makes it, unless it would have to wait") {
  const Device host = device("host");
  const Queue queue(host);
  const Sum<int> sum{host};
  const Buffer<int> x(host, std::vector{1, 2, 3});
  const auto at_once = reduce_async(queue, sum, x);
  CHECK(at_once.status() == EventStatus::complete);
  CHECK(at_once.get() == 6);

  // The last trace is that of the thread that has made the call.
  std::atomic<std::thread::id> tracer;
  const auto noting = [&](auto i) { return tracer = std::this_thread::get_id(), cast<int>(i & 1); };
  const auto is_made_here = [&](int count, const auto& map) {
    CHECK(reduce_async(queue, sum, indices(count), map).get() == count / 2);
    return tracer.load() == std::this_thread::get_id();
  };
  CHECK(is_made_here(10, noting));
  CHECK_FALSE(is_made_here(4'000'000, noting));
  CHECK_FALSE(is_made_here(10, [&](auto i) {
    return loop(i, noting(i), [](auto /*step*/, auto same) { return same; });
  }));

  const UserEvent gate;
  const auto factor = Queue(host).after(gate).call([] { return 5; });
  const Event scaled =
      reduce_into(queue, x, Transform<int>{host}, x, [=](auto v) { return v * factor.get(); });
  const auto behind = reduce_async(queue, sum, x);
  CHECK(behind.status() == EventStatus::waiting);
  gate.complete();
  CHECK(behind.get() == 30);
}

// Needs a process of its own, which async.tests.cmake starts.
TEST_CASE("at exit" * doctest::skip()) {
  static const test::Scratch scratch;
  static const test::Variable cold("POCL_CACHE_DIR", scratch.path("cache"));
  static std::promise<void> release;
  static const Queue queue({.out_of_order = true});
  // Made after the queue and so destroyed before it, like the static objects of a compiler.
  static struct Last {
    Future<float> sum;
    ~Last() {  // NOLINT(bugprone-exception-escape): that fails the test too.
      if (sum.status() != EventStatus::complete || sum.get() != 45) std::_Exit(1);
      release.set_value();
    }
  } const last{std::async([] { return reduce_async(queue, Sum<float>{}, indices(10)); }).get()};
  // This one must not hold up the destructor that ends it.
  queue.call([] { release.get_future().wait(); });
  CHECK(last.sum.status() < EventStatus::complete);
}

TEST_CASE("a map reads a result that stayed on the device") {
  const Queue queue;
  const Buffer x{Floats{1, 2, 3, 4}};
  const Buffer<float> peaks(device(), 2);
  const Buffer<float> running(device(), 4);
  reduce_into(queue, peaks.slice(1, 1), Max<float>{}, x);
  reduce_into(queue, running, Scan<float>{}, x, [=](auto v) { return peaks[1] - v; });
  reduce_into(queue, x, Transform<float>{}, x, [=](auto v) { return v * running[3]; });
  CHECK(queue.read(x).get() == Floats{6, 12, 18, 24});
  CHECK_THROWS_NAMING(InvalidArgument, "index 2 of a buffer of 2",
                      Sum<float>{}(x, [=](auto v) { return v * peaks[2]; }));
}
