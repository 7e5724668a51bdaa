#include "support/test.hpp"

#include <boost/compute/buffer.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/user_event.hpp>

using namespace clfold;
namespace compute = boost::compute;

using Floats = std::vector<float>;

TEST_CASE("Boost.Compute owns the context, the queue and the buffer") {
  const compute::device raw_device(device().id());
  const compute::context context(raw_device);
  compute::command_queue queue(context, raw_device);
  const compute::buffer memory(context, 4 * sizeof(float));
  const auto references = [&] { return memory.get_info<cl_uint>(CL_MEM_REFERENCE_COUNT); };
  const cl_uint before = references();
  Floats values{1, 2, 3, 4};
  {
    const Device adopted = Device::adopt(queue.get());
    CHECK(adopted.context() == context.get());
    CHECK(adopted.queue() == queue.get());
    const auto buffer = Buffer<float>::adopt(adopted, memory.get());
    CHECK(references() == before + 1);

    queue.enqueue_write_buffer_async(memory, 0, memory.size(), values.data());
    CHECK(Sum<float>{adopted}(buffer) == 10);

    const Kernel<float> square(
        adopted,
        "kernel void square(global float* x) { x[get_global_id(0)] *= x[get_global_id(0)]; }");
    const Queue shared = Queue::adopt(adopted, queue.get());
    compute::user_event gate(context);
    const Event squared = square.enqueue(shared.after(Event::adopt(gate.get())), 4, buffer);
    CHECK(squared.status() == EventStatus::waiting);
    gate.set_status(CL_COMPLETE);
    CHECK(reduce_async(shared, Sum<float>{adopted}, buffer).get() == 30);
    CHECK(compute::event(squared.handle()).status() == CL_COMPLETE);
  }
  queue.enqueue_read_buffer(memory, 0, memory.size(), values.data());
  CHECK(values == Floats{1, 4, 9, 16});
}

TEST_CASE("Boost.Compute works on the library's queue and buffer") {
  const Buffer buffer{Floats{5, 6}};
  compute::command_queue queue(device().queue());
  const float seven = 7;
  queue.enqueue_write_buffer_async(compute::buffer(buffer.handle()), 0, sizeof(seven), &seven);
  CHECK(buffer.to_vector() == Floats{7, 6});
}
