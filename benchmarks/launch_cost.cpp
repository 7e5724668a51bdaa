// What a launch through Kernel costs, against the same launch in raw OpenCL calls, and what a
// call costs in a chain of them.
#include <array>
#include <clfold/clfold.hpp>
#include <vector>

#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/program.hpp"
#include "support/record.hpp"

using namespace clfold;

namespace {

constexpr int batch = 100;
constexpr std::size_t items = 64;

/// Each side makes a batch of launches, and the times are those of one.
void compare(const speed::Label& label, const speed::Timed& peer, const speed::Timed& ours) {
  if (!speed::is_chosen(label.work)) return;
  ours();
  peer();
  const speed::Medians times = speed::take_turns(ours, peer, speed::recording.seconds);
  speed::record(label, {times.ours / batch, times.peer / batch});
}

/// Each step normalises a buffer by its sum, which the host sees only in the blocking form.
void time_chain(const Device& on) {
  const Buffer<float> x(on, std::vector<float>(100'000, 1));
  const Buffer<float> total(on, 1);
  const Sum<float> sum{on};
  const Transform<float> transform{on};
  const Queue queue(on);
  compare(
      {"a call in a chain of reduce_into, 10^5 floats", "", "blocking calls"},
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
}

void time_small_call(const Device& on) {
  const Buffer<float> x(on, 1000);
  const Sum<float> sum{on};
  const Queue queue(on);
  compare(
      {"reduce_async of 1,000 floats, and its wait", "", "a blocking call"},
      [&] {
        for (int i = 0; i < batch; ++i) (void)sum(x);
      },
      [&] {
        for (int i = 0; i < batch; ++i) reduce_async(queue, sum, x).wait();
      });
}

void time_launches(const speed::Arguments& /*arguments*/) {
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

  constexpr double must = 1 / 1.2;
  compare(
      {"a Kernel's launch and wait", "", "raw OpenCL", must},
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
      {"a Kernel's enqueue, with an event and a flush", "", "raw OpenCL", must},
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
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Launches", time_launches, {{"--seconds", "0.5"}});
}
