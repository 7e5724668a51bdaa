#include "support/test.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include "clfold/runtime/api.hpp"
#include "support/scratch.hpp"

using namespace clfold;

namespace {

using Ints = std::vector<int>;

void pause_ms(int count) { std::this_thread::sleep_for(std::chrono::milliseconds(count)); }

/// The default device in a context of its own.
Device other_context() {
  cl_device_id id = device().id();
  const detail::Handle context(clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr));
  return Device::adopt(context.get(), id);
}

template <class Body>
void on_both_orders(const Body& body) {
  for (const bool out_of_order : {false, true}) {
    CAPTURE(out_of_order);
    body(Queue({.out_of_order = out_of_order}));
  }
}

/// Counts the threads that are inside a scope.
struct Crowd {
  void visit(const std::function<void()>& body) {
    const int now = ++inside;
    for (int known = most; known < now && !most.compare_exchange_weak(known, now);) {
    }
    body();
    --inside;
  }

  /// The limit twice over, and room for threads that a loaded machine's stalls would add.
  [[nodiscard]] bool stayed_small() const {
    return most < 2 * static_cast<int>(std::thread::hardware_concurrency()) + 100;
  }

  std::atomic<int> inside = 0;
  std::atomic<int> most = 0;
};

}  // namespace

TEST_CASE("transfers and host functions follow their wait lists") {
  on_both_orders([](const Queue& queue) {
    const Buffer<int> a(device(), 4);
    const Buffer<int> b(device(), 6);
    const Event written = queue.write(a, std::array{1, 2, 3, 4});
    const Event copied = queue.after(written).copy(a.slice(1, 3), b.slice(2, 3));
    const auto values = queue.after(copied).read(b);
    const auto sum = queue.after(values).call(
        [values] { return std::accumulate(values.get().begin(), values.get().end(), 0); });
    CHECK(sum.get() == 9);
    CHECK(values.get() == Ints{0, 0, 2, 3, 4, 0});
    CHECK(copied.status() == EventStatus::complete);
    CHECK((copied.handle() == nullptr) == device().is_host());
    CHECK(queue.read(a.slice(0, 0)).get().empty());
  });
}

TEST_CASE("a wait list may be an empty event or futures, and a value need not be copyable") {
  const Queue queue({.out_of_order = true});
  CHECK(Event().status() == EventStatus::complete);
  const std::vector parts{queue.after(Event()).call([] { return 1; }),
                          queue.call([] { return 2; })};
  const auto both = [=] {
    return std::make_unique<bool>(parts[0].status() == EventStatus::complete &&
                                  parts[1].status() == EventStatus::complete);
  };
  CHECK(*queue.after(parts).call(both).get());
}

TEST_CASE("a user event holds commands back until another thread completes it") {
  on_both_orders([](const Queue& queue) {
    const Buffer<int> buffer(device(), 2);
    const UserEvent gate;
    const Event written = queue.after(gate).write(buffer, Ints{5, 6});
    const auto values = queue.after(written).read(buffer);
    CHECK(buffer.to_vector() == Ints{0, 0});
    CHECK(values.status() == EventStatus::waiting);
    const std::jthread opener([gate] { gate.complete(); });
    CHECK(values.get() == Ints{5, 6});
    CHECK_THROWS_NAMING(InvalidArgument, "already ended", gate.complete());
  });
}

TEST_CASE("in order, a held command holds all later ones; out of order, only a barrier does") {
  const Buffer<int> buffer(device(), 1);
  const UserEvent gate;
  const Queue in_order;
  in_order.after(gate).write(buffer, Ints{7});
  const auto behind = in_order.read(buffer);

  const Queue free({.out_of_order = true});
  const Buffer<int> other(device(), 1);
  free.after(gate).write(other, Ints{8});
  const Event marker = free.marker();
  if (device().is_host() ||
      detail::has_property(free.handle(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
    CHECK(free.read(other).get() == Ints{0});
  }
  free.barrier();
  const auto fenced = free.read(other);
  CHECK(marker.status() == EventStatus::waiting);
  CHECK(fenced.status() == EventStatus::waiting);
  gate.complete();
  CHECK(behind.get() == Ints{7});
  CHECK(fenced.get() == Ints{8});
  marker.wait();
}

TEST_CASE("a failure reaches dependants at every depth, made before it or after") {
  on_both_orders([](const Queue& queue) {
    const Buffer<int> buffer(device(), 1);
    const UserEvent gate;
    bool ran = false;
    const Event first = queue.after(gate).write(buffer, Ints{1});
    const Event second = queue.after(first).call([&] { ran = true; });
    const auto third = queue.after(second).read(buffer);
    gate.fail("no input");
    CHECK_THROWS_NAMING(Error, "no input", third.get());
    CHECK_THROWS_NAMING(Error, "no input", queue.after(gate).read(buffer).get());
    CHECK_THROWS_NAMING(Error, "no input", queue.marker().wait());
    CHECK(first.status() == EventStatus::failed);
    CHECK_THROWS_NAMING(Error, "no input", queue.finish());
    CHECK_FALSE(ran);
    CHECK(queue.read(buffer).get() == Ints{0});
    queue.finish();
  });
}

TEST_CASE("what a host function throws fails the later commands of an in-order queue") {
  const Queue queue;
  const Buffer<int> buffer(device(), 1);
  queue.call([] { throw std::domain_error("negative"); });
  for (int i = 0; i < 200; ++i) queue.write(buffer, Ints{1});
  CHECK_THROWS_NAMING(std::domain_error, "negative", queue.read(buffer).get());
  CHECK_THROWS_NAMING(std::domain_error, "negative", queue.finish());
  CHECK(buffer.to_vector() == Ints{0});
}

TEST_CASE("a forgotten user event fails its dependants, and a dropped queue does not wait for it") {
  const Buffer<int> buffer(device(), 1);
  std::optional<UserEvent> gate(std::in_place);
  const auto values = Queue().after(*gate).read(buffer);
  gate.reset();
  CHECK_THROWS_NAMING(Error, "destroyed before", values.get());
}

TEST_CASE("commands own their memory, and the last copy of a queue waits for them") {
  const Buffer<int> buffer(device(), 1 << 20);
  const UserEvent gate;
  {
    Ints values(buffer.size(), 3);
    const Queue queue;
    queue.after(gate).write(buffer, values);
    (void)queue.read(Buffer<int>(device(), 1 << 20));
    values.assign(values.size(), -1);
  }
  gate.complete();
  CHECK(buffer.to_vector() == Ints(buffer.size(), 3));

  bool ran = false;
  Queue().call([&] { pause_ms(20), ran = true; });
  CHECK(ran);
}

TEST_CASE("a host function may hold the last copy of its queue") {
  const UserEvent gate;
  const auto result = [&] {
    const Queue queue;
    return queue.after(gate).call([queue] { return queue.device().name(); });
  }();
  gate.complete();
  CHECK(result.get() == device().name());
}

TEST_CASE("a host function that would wait for itself fails instead") {
  const Queue queue;
  const auto inner_read = [&] { return queue.read(Buffer<int>(device(), 1)).get(); };
  CHECK_THROWS_NAMING(InvalidArgument, "comes after it", queue.call(inner_read).get());
  CHECK_THROWS_AS(queue.finish(), InvalidArgument);
  CHECK_THROWS_NAMING(InvalidArgument, "its own queue", queue.call([&] { queue.finish(); }).wait());
}

TEST_CASE("a long chain behind a user event runs in order") {
  const Queue queue;
  const Buffer<int> buffer(device(), 1);
  const UserEvent gate;
  queue.after(gate).barrier();
  for (int i = 1; i <= 5000; ++i) queue.write(buffer, Ints{i});
  gate.complete();
  CHECK(queue.read(buffer).get() == Ints{5000});
}

TEST_CASE("host functions that are released together share a few threads") {
  Crowd crowd;
  const Queue queue({.out_of_order = true});
  const UserEvent gate;
  std::atomic<int> calls = 0;
  for (int i = 0; i < 3000; ++i) {
    queue.after(gate).call([&] { crowd.visit([&] { pause_ms(2), ++calls; }); });
  }
  gate.complete();
  queue.finish();
  CHECK(calls == 3000);
  CHECK(crowd.stayed_small());
}

TEST_CASE("host functions wait for those that they add, on a few threads") {
  Crowd crowd;
  const Queue queue({.out_of_order = true});
  const UserEvent gate;
  std::atomic<int> sum = 0;
  const auto nested = [&] {
    const auto first = queue.call([] { return pause_ms(1), 2; });
    sum += queue.after(first).call([first] { return first.get() + 1; }).get();
  };
  for (int i = 0; i < 1000; ++i) queue.after(gate).call([&] { crowd.visit(nested); });
  gate.complete();
  queue.finish();
  CHECK(sum == 3000);
  CHECK(crowd.stayed_small());
}

TEST_CASE("more host functions than threads may meet where the library cannot see it") {
  const auto count =
      static_cast<std::ptrdiff_t>(std::max(std::thread::hardware_concurrency(), 16U)) + 8;
  std::latch all(count);
  std::atomic<std::ptrdiff_t> met = 0;
  const Queue queue({.out_of_order = true});
  for (std::ptrdiff_t i = 0; i < count; ++i) queue.call([&] { all.arrive_and_wait(), ++met; });
  queue.finish();
  CHECK(met == count);
}

TEST_CASE("queues, events and futures that were moved from are errors") {
  Queue queue;
  UserEvent gate;
  auto future = queue.call([] { return 1; });
  const auto kept = std::tuple(std::move(queue), std::move(gate), std::move(future));
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK_THROWS_NAMING(InvalidArgument, "Queue was moved from", queue.finish());
  CHECK_THROWS_NAMING(InvalidArgument, "Queue was moved from", queue.marker());
  CHECK_THROWS_NAMING(InvalidArgument, "Queue was moved from", queue.call([] {}));
  CHECK_THROWS_NAMING(InvalidArgument, "UserEvent was moved from", gate.complete());
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", gate.fail("why"));
  CHECK_THROWS_NAMING(InvalidArgument, "Future was moved from", future.get());
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", future.status());
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", future.name());
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", future.handle());
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", Timeline().add(future));
  CHECK_THROWS_NAMING(InvalidArgument, "moved from", std::get<0>(kept).after(gate));
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(std::get<2>(kept).get() == 1);
}

TEST_CASE("threads share a queue") {
  const Queue queue;
  int calls = 0;  // Not atomic: in order, host functions never overlap.
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 25; ++i) queue.call([&] { ++calls; });
        queue.finish();
      });
    }
  }
  CHECK(calls == 100);
}

TEST_CASE("events cross contexts, and buffers are refused there" * test::needs_driver) {
  const Queue here;
  const Queue there(other_context());
  const Buffer<int> mine(device(), 1 << 22);
  const Event written = here.write(mine, Ints(mine.size(), 1));
  there.after(written).marker().wait();
  CHECK(written.status() == EventStatus::complete);
  CHECK_THROWS_NAMING(InvalidArgument, "another context", there.read(mine));
  const Event failed = here.call([] { throw Error("elsewhere"); });
  CHECK_THROWS_NAMING(Error, "elsewhere", there.after(failed).marker().wait());
}

TEST_CASE("an adopted event that fails, earlier or later, neither hangs nor yields data" *
          test::needs_driver) {
  const Buffer<int> buffer(device(), 1);
  for (const int outcome : {CL_COMPLETE, -42}) {
    for (const bool already : {true, false}) {
      const detail::Handle raw(clCreateUserEvent(device().context(), nullptr));
      const Queue queue;
      if (already) clSetUserEventStatus(raw.get(), outcome);
      const auto values = queue.after(Event::adopt(raw.get())).read(buffer);
      if (!already) pause_ms(5), clSetUserEventStatus(raw.get(), outcome);
      if (outcome == CL_COMPLETE) {
        CHECK(values.get() == Ints{0});
      } else {
        CHECK_THROWS_NAMING(DeviceError, "adopted event", values.get());
      }
    }
  }
}

TEST_CASE("bad transfers and handles are refused before anything is queued" * test::needs_driver) {
  const Queue queue;
  const Buffer<int> buffer(device(), 4);
  CHECK_THROWS_NAMING(InvalidArgument, "3 values to a buffer of 4", queue.write(buffer, Ints(3)));
  CHECK_THROWS_NAMING(InvalidArgument, "2 values", queue.copy(buffer.slice(0, 2), buffer));
  CHECK_THROWS_NAMING(InvalidArgument, "overlap",
                      queue.copy(buffer.slice(0, 2), buffer.slice(1, 2)));
  CHECK_THROWS_NAMING(InvalidArgument, "profile", queue.read(buffer).times());
  CHECK_THROWS_NAMING(InvalidArgument, "null", Device::adopt(nullptr));
  CHECK_THROWS_NAMING(InvalidArgument, "null", Buffer<int>::adopt(device(), nullptr));
  const Device other = other_context();
  CHECK_THROWS_NAMING(InvalidArgument, "Device::adopt", Buffer<int>::adopt(other, buffer.handle()));
  CHECK_THROWS_NAMING(InvalidArgument, "Device::adopt", Queue::adopt(other, queue.handle()));
  queue.finish();
}

TEST_CASE("a timeline puts the host and the device on one clock" * test::needs_driver) {
  const Queue queue({.profile = true});
  const Buffer<int> buffer(device(), 1 << 16);
  const Event before = queue.write(buffer, Ints(buffer.size(), 1));
  const Event sleep = queue.call([] { pause_ms(30); }, "a \"nap\"\n");
  const Event after = queue.read(buffer);
  CHECK(sleep.times().seconds() >= 0.03);
  CHECK(before.times().queued <= before.times().started);
  CHECK(before.times().started < sleep.times().ended);
  CHECK(sleep.times().started < after.times().ended);

  const std::string text = Timeline({before}).add(after, "é").to_text(2);
  CHECK_MESSAGE(text.starts_with("write |#"), text);
  CHECK_MESSAGE(text.find("\né     | #| ") != std::string::npos, text);

  const test::Scratch scratch;
  const Timeline timeline({before, sleep, after});
  timeline.save_chrome_trace(scratch.path("trace.json"));
  const std::string trace = test::read_bytes(scratch.path("trace.json"));
  CHECK(trace.find(R"({"ph":"X","name":"write","pid":1,"tid":1,"ts":0.000,)") != std::string::npos);
  CHECK(trace.find(R"("name":"a \"nap\"\u000a","pid":1,"tid":2,)") != std::string::npos);
  CHECK_THROWS_NAMING(InvalidArgument, "no/such",
                      timeline.save_chrome_trace(scratch.path("no/such")));
}

TEST_CASE("sub-devices share the compute units, each with a context of its own") {
  CHECK_THROWS_NAMING(InvalidArgument, "100000 parts", device().split(100000));
  CHECK_THROWS_NAMING(InvalidArgument, "0 parts", device().split(0));
  const Device whole = devices().back();
  if (whole.info().max_sub_devices < 2) {
    test::skip("no device can be split");
    return;
  }
  const std::vector<Device> parts = whole.split(2);
  CHECK(parts[0].info().compute_units + parts[1].info().compute_units ==
        whole.info().compute_units);
  CHECK(parts[0].context() != parts[1].context());
  for (const Device& part : parts) {
    CHECK(Queue(part).read(Buffer{part, Ints{1, 2}}).get() == Ints{1, 2});
  }
}
