// What a launch through Kernel costs, against the same launch in raw OpenCL calls, and what a
// call costs in a chain of them.
#include <algorithm>
#include <array>
#include <chrono>
#include <clfold/clfold.hpp>
#include <cstdio>
#include <vector>

#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/program.hpp"

using namespace clfold;

namespace {

constexpr int batch = 100;
constexpr std::size_t items = 64;

template <class Body>
double microseconds_per_launch(const Body& run_batch) {
  const auto start = std::chrono::steady_clock::now();
  run_batch();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         batch;
}

/// Takes turns, so that a drift in the machine's speed meets both alike.
template <class First, class Second>
std::array<double, 2> take_turns(const First& first, const Second& second) {
  constexpr std::size_t rounds = 201;
  std::vector<double> first_times;
  std::vector<double> second_times;
  for (std::size_t round = 0; round < rounds; ++round) {
    first_times.push_back(microseconds_per_launch(first));
    second_times.push_back(microseconds_per_launch(second));
  }
  std::ranges::sort(first_times);
  std::ranges::sort(second_times);
  return {first_times[rounds / 2], second_times[rounds / 2]};
}

template <class Raw, class Ours>
void compare(const char* label, const Raw& raw, const Ours& ours) {
  const auto [raw_time, our_time] = take_turns(raw, ours);
  std::printf("%-28s raw %6.2f us, clfold %6.2f us, ratio %.2f (target: at most 1.2)\n", label,
              raw_time, our_time, our_time / raw_time);
}

/// Each step normalises a buffer by its sum, which the host sees only in the blocking form.
void time_chain(const Device& on) {
  const Buffer<float> x(on, std::vector<float>(100'000, 1));
  const Buffer<float> total(on, 1);
  const Sum<float> sum{on};
  const Transform<float> transform{on};
  const Queue queue(on);
  const auto [blocking, enqueued] = take_turns(
      [&] {
        for (int i = 0; i < batch / 2; ++i)
          transform(x, [all = sum(x)](auto v) { return v / all; }, x);
      },
      [&] {
        for (int i = 0; i < batch / 2; ++i) {
          reduce_into(queue, total, sum, x);
          reduce_into(queue, x, transform, x, [=](auto v) { return v / total[0]; });
        }
        queue.finish();
      });
  std::printf("%-28s blocking %6.2f us, reduce_into %6.2f us\n", "a call in a chain", blocking,
              enqueued);
}

void time_small_call(const Device& on) {
  const Buffer<float> x(on, 1000);
  const Sum<float> sum{on};
  const Queue queue(on);
  const auto [blocking, queued] = take_turns(
      [&] {
        for (int i = 0; i < batch; ++i) (void)sum(x);
      },
      [&] {
        for (int i = 0; i < batch; ++i) reduce_async(queue, sum, x).wait();
      });
  std::printf("%-28s blocking %6.2f us, reduce_async %6.2f us\n", "a small sum, waited for",
              blocking, queued);
}

}  // namespace

int main() try {
  using detail::check;
  const Device on = device();
  const Kernel<float> kernel(on, R"(
    kernel void axpy(global float* y, global const float* x, float a) {
      y[get_global_id(0)] += a * x[get_global_id(0)];
    })");
  const Buffer<float> x(on, items);
  const Buffer<float> y(on, items);
  const Queue queue(on);
  const float a = 2;
  const NDRange range = NDRange(items).group(items);

  const auto program = detail::compile(on, kernel.program());
  const auto raw_kernel = detail::create("clCreateKernel", clCreateKernel, program.get(), "axpy");
  const auto set = [&](cl_uint index, std::size_t size, const void* value) {
    check(clSetKernelArg(raw_kernel.get(), index, size, value), "clSetKernelArg");
  };
  const std::array memory{y.handle(), x.handle()};
  const auto raw_launch = [&](cl_command_queue into, cl_event* event) {
    set(0, sizeof(cl_mem), static_cast<const void*>(memory.data()));
    set(1, sizeof(cl_mem), static_cast<const void*>(&memory[1]));
    set(2, sizeof(a), &a);
    check(clEnqueueNDRangeKernel(into, raw_kernel.get(), 1, nullptr, &items, &items, 0, nullptr,
                                 event),
          "clEnqueueNDRangeKernel");
  };

  std::printf("%s\n", on.name().c_str());
  compare(
      "launch and wait",
      [&] {
        for (int i = 0; i < batch; ++i) {
          raw_launch(on.queue(), nullptr);
          detail::finish(on.queue());
        }
      },
      [&] {
        for (int i = 0; i < batch; ++i) kernel(range, y, x, a);
      });
  compare(
      "enqueue, with event, flushed",
      [&] {
        for (int i = 0; i < batch; ++i) {
          cl_event event = nullptr;
          raw_launch(queue.handle(), &event);
          const detail::Handle owner(event);
          check(clFlush(queue.handle()), "clFlush");
        }
        detail::finish(queue.handle());
      },
      [&] {
        for (int i = 0; i < batch; ++i) kernel.enqueue(queue, range, y, x, a);
        queue.finish();
      });
  time_chain(on);
  time_small_call(on);
} catch (const std::exception& error) {
  std::fprintf(stderr, "launch_cost: %s\n", error.what());
  return 1;
}
