// Calls that go straight into the driver's queue. The GPU's shape takes that way on any driver.
#include "support/test.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/order.hpp"

using namespace clfold;

namespace {

using Floats = std::vector<float>;
using Ints = std::vector<int>;

const Options launched{.launch = {.group_size = 8, .shape = Shape::gpu}};

/// Holds back all that the driver is given for the queue, until it is destroyed.
class DriverGate {
 public:
  explicit DriverGate(const Queue& queue)
      : event_(clCreateUserEvent(queue.device().context(), nullptr)) {
    REQUIRE(clEnqueueBarrierWithWaitList(queue.handle(), 1, &event_, nullptr) == CL_SUCCESS);
  }
  DriverGate(const DriverGate&) = delete;
  DriverGate& operator=(const DriverGate&) = delete;
  ~DriverGate() {
    clSetUserEventStatus(event_, CL_COMPLETE);
    clReleaseEvent(event_);
  }

 private:
  cl_event event_;
};

bool is_with_driver(const Event& event) { return event.handle() != nullptr; }

struct Writers {
  Transform<int, 4> transform{launched};
  Scan<int, 4> scan{launched};
};

}  // namespace

TEST_CASE_FIXTURE(Writers,
                  "a chain of calls is with the driver at once, and keeps the buffers that die") {
  constexpr std::size_t count = 20'003;
  Ints start(count);
  for (std::size_t i = 0; i < count; ++i) start[i] = static_cast<int>(i * i % 11);
  Ints expected(count);  // The greatest square modulo 11 is 9.
  std::transform(start.begin(), start.end(), expected.begin(), [](int x) { return 9 - x; });
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  for (int& sum : expected) sum = expected.back() - sum;

  const auto chain = [&](const Queue& queue, const Buffer<int>& out) {
    const Buffer x{start};
    const Buffer<int> peak(device(), 1);
    const Buffer<int> sums(device(), count);
    const Event found = reduce_into(queue, peak, Max<int, 4>{launched}, x);
    const Event summed =
        reduce_into(queue.after(found), sums, scan, x, [=](auto v) { return peak[0] - v; });
    return reduce_into(queue.after(summed), out, transform, sums,
                       [=](auto sum) { return sums[count - 1] - sum; });
  };
  for (const bool out_of_order : {false, true}) {
    const Queue queue({.out_of_order = out_of_order});
    chain(queue, Buffer<int>(device(), count)).wait();  // Builds the programs.
    const Buffer<int> out(device(), count);
    Event done;
    {
      const DriverGate gate(queue);
      done = chain(queue, out);
      CHECK(is_with_driver(done));
      CHECK(done.status() == EventStatus::waiting);
      // These would get the memory of the chain's buffers, if that were free.
      const std::array others{Buffer{Ints(count, -1)}, Buffer{Ints(count, -1)}};
    }
    const bool is_right = queue.after(done).read(out).get() == expected;
    CHECK(is_right);
  }
}

TEST_CASE("enqueued sums have the canonical bits") {
  const Queue queue({.profile = true});
  const Buffer<float> values{test::order_data<float>(70'001)};
  const Buffer<float> totals(device(), 6);
  const auto check = [&](const auto& sum) {
    (void)sum(values);
    reduce_into(queue, totals.slice(0, 1), sum, values).wait();
    std::vector<Future<float>> futures;
    Floats expected;
    for (const std::size_t count : {1U, 33U, 1000U, 8192U, 8193U, 70'001U}) {
      const Buffer<float> some = values.slice(0, count);
      CHECK(is_with_driver(reduce_into(queue, totals.slice(expected.size(), 1), sum, some)));
      CHECK(is_with_driver(futures.emplace_back(reduce_async(queue, sum, some))));
      expected.push_back(test::canonical(some.to_vector()));
    }
    CHECK(queue.read(totals).get() == expected);
    for (std::size_t i = 0; i < futures.size(); ++i) CHECK(futures[i].get() == expected[i]);
    CHECK(futures.back().times().started <= futures.back().times().ended);
    CHECK(reduce_async(queue, sum, values.slice(0, 0)).get() == 0);
  };
  check(Sum<float, 4>{launched});
  check(Sum<float, 4>{{.launch = {.shape = Shape::cpu, .direct = false}}});
}

TEST_CASE("a kernel finishes a log-sum-exp as the host does") {
  const Queue queue;
  const Buffer<float> out(device(), 1);
  const auto check = [&](const Options& options) {
    const Reduce<float, 4, op::LogSumExp> log_sum{options};
    const auto on_device = [&](const Floats& values) {
      reduce_into(queue, out, log_sum, Buffer{values});
      return queue.read(out).get()[0];
    };
    CHECK(on_device(Floats(3000, -900)) == doctest::Approx(std::log(3000) - 900).epsilon(1e-6));
    const Reduce<float, 4, op::LogSumExp> on_host{device("host")};
    for (const Floats& values : {Floats{0.3F, -2, 1.7F}, Floats{HUGE_VALF, 1}, Floats{1, -NAN}}) {
      CHECK(std::bit_cast<unsigned>(on_device(values)) == std::bit_cast<unsigned>(on_host(values)));
    }
  };
  check(launched);
  check({});
}

TEST_CASE_FIXTURE(Writers, "a fault of an enqueued map fails that command and the later ones") {
  const Queue queue;
  const Buffer table{Ints{10, 20, 30}};
  const Buffer<int> out(device(), 2);
  const auto look_up = [&](const Ints& places) {
    return reduce_into(queue, out, transform, Buffer{places}, [=](auto i) { return table[i]; });
  };
  look_up({0, 1}).wait();
  const Event before = look_up({1, 2});
  const Event faulty = look_up({2, 3});
  CHECK(is_with_driver(faulty));
  const Event after = look_up({0, 0});
  const char* words = "element 1 reads index 3 of a buffer of 3";
  CHECK_THROWS_NAMING(InvalidArgument, words, (void)queue.read(out).get());
  CHECK(before.status() == EventStatus::complete);
  CHECK(faulty.status() == EventStatus::failed);
  CHECK(after.status() == EventStatus::failed);
  CHECK_THROWS_NAMING(InvalidArgument, words, queue.finish());
  look_up({2, 0});
  CHECK(queue.read(out).get() == Ints{30, 10});

  // Ended commands are dropped in batches, which must not drop a fault.
  look_up({0, 3});
  for (int i = 0; i < 200; ++i) look_up({0, 1});
  CHECK_THROWS_NAMING(InvalidArgument, words, queue.finish());

  const Buffer places{Ints{0, 3}};
  const Event in_place =
      reduce_into(queue, places, transform, places, [=](auto i) { return table[i]; });
  CHECK_THROWS_NAMING(InvalidArgument, words, in_place.wait());
  CHECK_THROWS_NAMING(InvalidArgument, words, places.to_vector());
}

TEST_CASE_FIXTURE(Writers,
                  "an enqueued scan needs no progress between groups, and reports an overflow") {
  const Queue queue;
  Ints expected(10'000);
  std::iota(expected.begin(), expected.end(), 1);
  const Buffer ones{Ints(expected.size(), 1)};
  const Buffer<int> out = scan(ones);
  const std::uint32_t usual = std::exchange(detail::ScanJob::spin_limit, 0);
  queue.write(out, Ints(expected.size(), 0));
  CHECK(is_with_driver(reduce_into(queue, out, scan, ones)));
  detail::ScanJob::spin_limit = usual;
  CHECK(queue.read(out).get() == expected);

  const Buffer large{Ints{std::numeric_limits<int>::max(), 1}};
  const auto sums = reduce_async(queue, scan, large);
  CHECK(is_with_driver(sums));
  CHECK_THROWS_NAMING(InvalidArgument, "a running sum does not fit", sums.wait());
}

TEST_CASE_FIXTURE(
    Writers, "a map that waits as it is traced goes to a thread, and sees earlier commands done") {
  const Queue queue;
  const Buffer x{Ints{1, 2}};
  const Buffer<int> out(device(), 2);
  const auto times = [&](const auto& factor) {
    return reduce_into(queue, out, transform, x, [=](auto v) { return v * factor(); });
  };
  times([] { return 3; }).wait();
  const auto check = [&](int number, const auto& make_factor) {
    const Buffer<int> cell(device(), 1);
    {
      const DriverGate gate(queue);
      queue.copy(Buffer{Ints{number}}, cell);
      CHECK_FALSE(is_with_driver(times(make_factor(cell))));
    }
    CHECK(queue.read(out).get() == Ints{number, 2 * number});
  };
  check(5, [](const Buffer<int>& cell) { return [cell] { return cell.to_vector()[0]; }; });
  check(7, [&](const Buffer<int>& cell) {
    return [read = queue.read(cell)] { return read.get()[0]; };
  });
}
