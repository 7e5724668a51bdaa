#include "support/test.hpp"

#include <span>

using namespace clfold;

using Floats = std::vector<float>;

TEST_CASE("a reduction waits for a kernel, and a kernel for the reduction's result") {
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
