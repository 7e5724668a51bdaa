// A fault of a queued call comes out of the buffers that it leaves wrong, whoever waits.
#include "support/test.hpp"

#include <limits>
#include <thread>

using namespace clfold;

namespace {

using Ints = std::vector<int>;

const Options launched{.launch = {.group_size = 8, .shape = Shape::gpu}};
const char* const words = "element 1 reads index 3 of a buffer of 3";

/// Queued look-ups. Their programs are built, so that the driver can have them at once.
struct LookUps {
  LookUps(Device where, Options settings) : on(std::move(where)), options(std::move(settings)) {
    const Queue queue(on);
    look_up(queue, ints({0, 1}), out);
    queue.finish();
  }

  [[nodiscard]] Buffer<int> ints(const Ints& values) const { return {on, values}; }

  [[nodiscard]] auto map() const {
    return [table = table](auto i) { return table[i]; };
  }
  Event look_up(const Queue& queue, const Buffer<int>& places, const Buffer<int>& to) const {
    return reduce_into(queue, to, transform, places, map());
  }
  /// Leaves a fault in `to` that nobody has waited for.
  void spoil(const Buffer<int>& to) const { look_up(Queue(on), ints({2, 3}), to); }

  Device on;
  Options options;
  Transform<int, 4> transform{on, options};
  Buffer<int> table = ints({2, 1, 0});
  Buffer<int> out = ints({0, 0});
};

/// In the driver's queue, on a thread, and on the host device.
template <class Check>
void in_each_way(const Check& check) {
  Report report;
  const std::array<std::pair<Device, Options>, 3> ways{
      {{device(), launched},
       {device(), {.launch = launched.launch, .report = &report}},
       {device("host"), {}}}};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    CAPTURE(way);
    LookUps calls(ways[way].first, ways[way].second);
    check(calls);
  }
}

}  // namespace

TEST_CASE("a fault outlives its queue, and comes out of each use of the output") {
  in_each_way([](LookUps& calls) {
    const Buffer<int>& out = calls.out;
    calls.spoil(out);
    CHECK_THROWS_NAMING(InvalidArgument, words, out.to_vector());
    CHECK_THROWS_NAMING(InvalidArgument, words, out[0]);
    CHECK_THROWS_NAMING(InvalidArgument, words, Sum<int>{calls.on}(out));
    CHECK_THROWS_NAMING(InvalidArgument, words, Sort<int>{calls.on}(out));
    CHECK_THROWS_NAMING(InvalidArgument, words, Quantiles<int>{calls.on}(out, std::vector{0.5}));
    CHECK_THROWS_NAMING(InvalidArgument, words, Sum<int>{calls.on}.segments(Ints{1, 2}, out));
    CHECK_THROWS_NAMING(InvalidArgument, words,
                        Max<int>{calls.on}(indices(2), [&](auto i) { return out[i]; }));
    CHECK_THROWS_NAMING(InvalidArgument, words, calls.transform(out, calls.map(), out));
    CHECK_THROWS_NAMING(InvalidArgument, words, Queue(calls.on).read(out).get());

    const Buffer<int> derived = calls.ints({0, 0});
    const Buffer<int> copied = calls.ints({0, 0});
    calls.look_up(Queue(calls.on), out, derived);
    Queue(calls.on).copy(derived, copied);
    CHECK_THROWS_NAMING(InvalidArgument, words, copied.to_vector());
  });
}

TEST_CASE("a fault reaches what later commands of the queue write, and nothing else") {
  in_each_way([](LookUps& calls) {
    for (const bool out_of_order : {false, true}) {
      const auto fresh = [&] { return calls.ints({0, 0}); };
      const std::array<Buffer<int>, 5> all{fresh(), fresh(), fresh(), fresh(), fresh()};
      const Buffer<int> places = calls.ints({2, 3});
      {
        const Queue queue(calls.on, {.out_of_order = out_of_order});
        Event last = calls.look_up(queue, calls.ints({0, 1}), all[0]);
        last = calls.look_up(queue.after(last), places, all[1]);
        last = calls.look_up(queue.after(last), all[1], all[2]);
        last = queue.after(last).copy(all[2], all[3]);
        (void)reduce_async(queue.after(last), calls.transform, all[3], calls.map(), all[4]);
      }
      CHECK(all[0].to_vector() == Ints{2, 1});
      CHECK(places.to_vector() == Ints{2, 3});
      for (std::size_t i = 1; i < all.size(); ++i)
        CHECK_THROWS_NAMING(InvalidArgument, words, all[i].to_vector());
    }
  });
}

TEST_CASE("a command that runs after its queue and its event have gone keeps its fault") {
  in_each_way([](LookUps& calls) {
    const UserEvent gate;
    const Buffer<int> copied = calls.ints({0, 0});
    {
      const Queue queue(calls.on);
      calls.look_up(queue.after(gate), calls.ints({2, 3}), calls.out);
      queue.copy(calls.out, copied);
      (void)queue.marker();
    }
    CHECK(copied.to_vector() == Ints{0, 0});
    gate.complete();
    const auto read_for_a_while = [&] {
      for (int i = 0; i < 10'000; ++i) {
        (void)copied.to_vector();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    };
    CHECK_THROWS_NAMING(InvalidArgument, words, read_for_a_while());
  });
}

TEST_CASE("a fault goes from the elements that are overwritten") {
  in_each_way([](LookUps& calls) {
    const Buffer<int> all = calls.ints({5, 0, 0, 6});
    Buffer<int> out = all.slice(1, 2);
    calls.spoil(out);
    CHECK(all.slice(0, 1).to_vector() == Ints{5});
    CHECK(all.slice(3, 1).to_vector() == Ints{6});
    all.slice(0, 2).write(Ints{7, 8});
    CHECK(all.slice(0, 2).to_vector() == Ints{7, 8});
    CHECK_THROWS_NAMING(InvalidArgument, words, all.to_vector());

    const Buffer<int> good = calls.ints({1, 2});
    const auto check = [&](const Ints& expected, const auto& overwrite) {
      calls.spoil(out);
      overwrite();
      CHECK(out.to_vector() == expected);
    };
    check({1, 0}, [&] { calls.transform(good, calls.map(), out); });
    check({1, 0}, [&] { calls.look_up(Queue(calls.on), good, out); });
    check({3, 4}, [&] { Queue(calls.on).write(out, Ints{3, 4}); });
    check({1, 2}, [&] { Queue(calls.on).copy(good, out); });
    if (!calls.on.is_host()) return;  // The rest is alike on all devices, and needs programs.
    check({1, 3}, [&] { Scan<int>{calls.on}(good, out); });
    check({2, 1}, [&] { Sort<int>{calls.on}.descending(good, out); });
    check({1, 2},
          [&] { Filter<int>{calls.on}(good, [](auto x) { return std::pair{x > 0, x}; }, out); });
    check({1, 2}, [&] { Max<int>{calls.on}.rows_into(out, good, 1); });
    check({1, 2},
          [&] { calls.transform.rows(good, 1, [](auto x, auto& row) { row.set(0, x); }, out); });
  });
}

TEST_CASE("memory that had a fault is sound in its next buffer") {
  const LookUps calls(device("host"), {});
  calls.spoil(calls.ints({0, 0}));
  const std::array next{Buffer<int>(calls.on, 2), Buffer<int>(calls.on, 2)};
  for (const Buffer<int>& one : next) CHECK(one.to_vector() == Ints{0, 0});
}

TEST_CASE("a sum's fault, an overflow and a failed search stay in their outputs") {
  in_each_way([](LookUps& calls) {
    const Buffer<int> greatest = calls.out.slice(0, 1);
    const Max<int, 4> max{calls.on, calls.options};
    const Scan<int, 4> scan{calls.on, calls.options};
    const Buffer<int> good = calls.ints({1, 2});
    const auto place = [&](const Buffer<int>& sorted) {
      return [sorted](auto x) { return search(sorted, x); };
    };
    (void)scan(good);
    (void)calls.transform(good, place(good));
    reduce_into(Queue(calls.on), greatest, max, good, calls.map());

    reduce_into(Queue(calls.on), greatest, max, calls.ints({2, 3}), calls.map());
    CHECK_THROWS_NAMING(InvalidArgument, words, greatest.to_vector());
    reduce_into(Queue(calls.on), calls.out, scan, calls.ints({std::numeric_limits<int>::max(), 1}));
    CHECK_THROWS_NAMING(InvalidArgument, "does not fit", calls.out.to_vector());
    reduce_into(Queue(calls.on), calls.out, calls.transform, good, place(calls.table));
    CHECK_THROWS_NAMING(InvalidArgument, "ascending order", calls.out.to_vector());
  });
}

TEST_CASE("a fault that nobody has looked at comes out while the queue lives") {
  const LookUps calls(device(), launched);
  const Queue queue;
  const Kernel<int> copy(R"(
    kernel void copy(global const TYPE1* x, global const TYPE1* y, global TYPE1* out) {
      out[get_global_id(0)] = x[get_global_id(0)] + y[get_global_id(0)]; })");
  const Buffer<int> other = calls.ints({1, 1});
  const Buffer<int> derived = calls.ints({0, 0});
  CHECK(calls.look_up(queue, calls.ints({2, 3}), calls.out).handle() != nullptr);
  copy.enqueue(queue, 2, calls.out, other, derived);
  REQUIRE(clFinish(queue.handle()) == CL_SUCCESS);
  CHECK_THROWS_NAMING(InvalidArgument, words, derived.to_vector());
  CHECK_THROWS_NAMING(InvalidArgument, words, copy(2, calls.out, other, calls.ints({0, 0})));
  CHECK(other.to_vector() == Ints{1, 1});
  CHECK_THROWS_NAMING(InvalidArgument, words, queue.finish());
  CHECK_THROWS_NAMING(InvalidArgument, words, calls.out.to_vector());
}

TEST_CASE("a message has no numbers from inputs that changed after the fault") {
  const LookUps calls(device(), launched);
  const Kernel<int> fill("kernel void fill(global TYPE1* x) { x[get_global_id(0)] = 9; }");
  const Ints other{9, 0};
  const auto check = [&](const auto& overwrite) {
    const Queue queue;
    Buffer<int> places = calls.ints({2, 3});
    calls.look_up(queue, places, calls.out);
    REQUIRE(clFinish(queue.handle()) == CL_SUCCESS);
    overwrite(queue, places);
    CHECK_THROWS_NAMING(InvalidArgument, "an element from 0 to 1 has a fault", queue.finish());
  };
  check([&](const Queue& queue, Buffer<int>& places) { queue.write(places, other); });
  check([&](const Queue& queue, Buffer<int>& places) { fill.enqueue(queue, 2, places); });
  check([&](const Queue& /*queue*/, Buffer<int>& places) { fill(2, places); });
  check([&](const Queue& /*queue*/, Buffer<int>& places) { places.write(other); });
  check([&](const Queue& queue, Buffer<int>& places) {
    calls.look_up(queue, calls.ints({0, 0}), places);
  });
  check([&](const Queue& queue, Buffer<int>& places) {
    REQUIRE(clEnqueueWriteBuffer(queue.handle(), places.handle(), CL_TRUE, 0, 2 * sizeof(int),
                                 other.data(), 0, nullptr, nullptr) == CL_SUCCESS);
  });
}
