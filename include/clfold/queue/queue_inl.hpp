// The definitions for queue.hpp.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/queue/call_work.hpp"
#include "clfold/queue/queue.hpp"
#include "clfold/queue/queue_state.hpp"

namespace clfold {
namespace detail {

inline cl_command_queue_properties queue_properties(const Device& device, QueueOptions options) {
  using Properties = cl_command_queue_properties;
  const auto offered = device_query<Properties>(device.id(), CL_DEVICE_QUEUE_PROPERTIES);
  return (options.out_of_order ? offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0) |
         (options.profile ? Properties{CL_QUEUE_PROFILING_ENABLE} : 0);
}

inline std::shared_ptr<QueueState> make_queue_state(const Device& device, QueueOptions options) {
  if (device.is_host()) return std::make_shared<QueueState>(device, !options.out_of_order);
  return std::make_shared<QueueState>(
      device, create_queue(device.context(), device.id(), queue_properties(device, options)));
}

CLFOLD_FUNCTION Event QueueAccess::launch(const Queue& queue, std::string_view name,
                                          Owned<Work> work, RawBuffers outputs) {
  auto task = make_task(name, std::move(work), queue.after_, std::move(outputs));
  task->role = TaskRole::launch;
  return queue.state().submit(std::move(task), Order::plain);
}

CLFOLD_FUNCTION Event QueueAccess::enqueue(const Queue& queue, QueuedCall call,
                                           RawBuffers outputs) {
  QueueState& state = queue.state();
  auto task = make_task("reduce", Owned<Work>(new CallWork(state.shared_queue(), std::move(call))),
                        queue.after_, std::move(outputs));
  task->role = TaskRole::reduction;
  return state.submit(std::move(task), Order::plain);
}

CLFOLD_FUNCTION Event QueueAccess::on_host(const Queue& queue, bool may_be_brief, Owned<Work> work,
                                           RawBuffers outputs) {
  auto task = make_task("reduce", std::move(work), queue.after_, std::move(outputs));
  task->role = TaskRole::reduction;
  task->may_be_brief = may_be_brief;
  return queue.state().submit_to_host(std::move(task));
}

}  // namespace detail

CLFOLD_FUNCTION Queue::Queue(const Device& device, QueueOptions options)
    : Queue(detail::make_queue_state(device, options)) {}

CLFOLD_FUNCTION Queue Queue::adopt(const Device& device, cl_command_queue queue) {
  if (queue == nullptr ||
      detail::queue_query<cl_context>(queue, CL_QUEUE_CONTEXT) != device.context()) {
    detail::fail<InvalidArgument>({"the cl_command_queue is null or of another context than \"",
                                   device.name(), "\" uses; make the device with Device::adopt"});
  }
  const auto state =
      std::make_shared<detail::QueueState>(device, detail::Handle<cl_command_queue>::share(queue));
  state->driver_queue().is_exposed = true;
  return Queue(state);
}

CLFOLD_FUNCTION const Device& Queue::device() const { return state().driver_queue().device; }

CLFOLD_FUNCTION cl_command_queue Queue::handle() const {
  detail::require_driver(detail::DeviceAccess::state(device()), detail::driver_objects);
  state().driver_queue().is_exposed = true;
  return state().driver_queue().queue.get();
}

CLFOLD_FUNCTION Queue Queue::after(const std::vector<Event>& events) const {
  Queue waiting = *this;
  for (const Event& event : events) waiting.after_.push_back(detail::EventAccess::task(event));
  return waiting;
}

CLFOLD_FUNCTION Event Queue::marker() const {
  return state().submit_marker("marker", after_, detail::Order::after_all);
}

CLFOLD_FUNCTION Event Queue::barrier() const {
  return state().submit_marker("barrier", after_, detail::Order::barrier);
}

CLFOLD_FUNCTION void Queue::finish() const { state().finish(); }

CLFOLD_FUNCTION Event Queue::write_bytes(const detail::RawBuffer& to, const void* data,
                                         std::shared_ptr<void> owner) const {
  auto write = [to, data, owner = std::move(owner)](const detail::Submission& at) {
    if (at.queue == nullptr) {
      to.write(data);
      return;
    }
    to.clear_faults();
    detail::check(detail::clEnqueueWriteBuffer(at.queue, to.expose(), CL_FALSE, to.offset, to.size,
                                               data, at.count, at.wait_list, at.event),
                  "clEnqueueWriteBuffer");
  };
  return transfer("write", to, to.size, detail::make_work(std::move(write)), {to});
}

CLFOLD_FUNCTION Event Queue::read_bytes(const detail::RawBuffer& from, void* data,
                                        std::shared_ptr<void> owner) const {
  auto read = [from, data, owner = std::move(owner)](const detail::Submission& at) {
    if (at.queue == nullptr) {
      from.read(data);
      return;
    }
    from.check_faults(at.in_order_queue());
    detail::check(detail::clEnqueueReadBuffer(at.queue, from.expose(), CL_FALSE, from.offset,
                                              from.size, data, at.count, at.wait_list, at.event),
                  "clEnqueueReadBuffer");
  };
  return transfer("read", from, from.size, detail::make_work(std::move(read)), {});
}

CLFOLD_FUNCTION Event Queue::copy_bytes(const detail::RawBuffer& from, const detail::RawBuffer& to,
                                        std::size_t element_size) const {
  detail::require_same_context(from.device, device(), "a buffer");
  if (from.get() == to.get() && from.offset < to.offset + to.size &&
      to.offset < from.offset + from.size) {
    detail::fail<InvalidArgument>({"cannot copy ", from.size / element_size,
                                   " elements from offset ", from.offset / element_size, " to ",
                                   to.offset / element_size, ": the slices overlap"});
  }
  auto copy = [from, to](const detail::Submission& at) {
    if (at.queue == nullptr) {
      to.write(from.on_host());
      return;
    }
    from.check_faults(at.in_order_queue());
    to.clear_faults();
    detail::check(
        detail::clEnqueueCopyBuffer(at.queue, from.expose(), to.expose(), from.offset, to.offset,
                                    from.size, at.count, at.wait_list, at.event),
        "clEnqueueCopyBuffer");
  };
  return transfer("copy", to, 0, detail::make_work(std::move(copy)), {to});
}

CLFOLD_FUNCTION Event Queue::transfer(const char* name, const detail::RawBuffer& buffer,
                                      std::size_t host_bytes, detail::Owned<detail::Work> work,
                                      detail::RawBuffers outputs) const {
  detail::require_same_context(buffer.device, device(), "a buffer");
  if (buffer.size == 0) return state().submit_marker(name, after_, detail::Order::plain);
  auto task = detail::make_task(name, std::move(work), after_, std::move(outputs));
  task->host_bytes = host_bytes;
  return state().submit(std::move(task), detail::Order::plain);
}

// Never a native kernel, even where a device has them: one cannot fail its dependants.
CLFOLD_FUNCTION Event Queue::call_work(std::string_view name,
                                       detail::Owned<detail::Work> work) const {
  auto task = detail::make_task(name, std::move(work), after_);
  task->role = detail::TaskRole::function;
  return state().submit_to_host(std::move(task));
}

}  // namespace clfold
