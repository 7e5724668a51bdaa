// Queues: transfers, host functions and synchronisation that do not block the caller.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/queue/queue_state.hpp"
#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {

struct QueueAccess;

/// Where a buffer's elements are, in bytes.
struct Extent {
  template <class T>
  explicit Extent(const Buffer<T>& buffer)
      : memory(buffer.handle()),
        offset(buffer.offset() * sizeof(T)),
        size(buffer.size() * sizeof(T)) {}

  cl_mem memory;
  std::size_t offset;
  std::size_t size;
};

}  // namespace detail

struct QueueOptions {
  /// Commands wait only for their events and for barriers. A device that cannot do that runs them
  /// in order.
  bool out_of_order = false;
  /// Commands are timed, for `Event::times` and `Timeline`.
  bool profile = false;
};

/// A cheap, thread-safe reference to a queue of commands. Each command returns at once, and owns
/// what it uses. The last copy waits for the commands that no `UserEvent` holds back.
class Queue {
 public:
  /// On the default device.
  explicit Queue(QueueOptions options = {}) : Queue(clfold::device(), options) {}

  explicit Queue(const Device& device, QueueOptions options = {})
      : Queue(device,
              detail::create_queue(device.context(), device.id(), properties(device, options))) {}

  /// Works on the caller's queue, which must be for `device` and its context (see
  /// `Device::adopt`). The caller keeps its own reference.
  static Queue adopt(const Device& device, cl_command_queue queue) {
    if (queue == nullptr ||
        detail::queue_query<cl_context>(queue, CL_QUEUE_CONTEXT) != device.context()) {
      detail::fail<InvalidArgument>({"the cl_command_queue is null or of another context than \"",
                                     device.name(), "\" uses; make the device with Device::adopt"});
    }
    return {device, detail::Handle<cl_command_queue>::share(queue)};
  }

  [[nodiscard]] const Device& device() const { return state().channel().device; }
  /// The raw queue, which this one keeps ownership of.
  [[nodiscard]] cl_command_queue handle() const { return state().channel().queue.get(); }

  /// The same queue, with a wait list: commands given to the result start after these events, of
  /// any queue or device, and fail if one of them does.
  [[nodiscard]] Queue after(const std::vector<Event>& events) const {
    Queue waiting = *this;
    for (const Event& event : events) waiting.after_.push_back(detail::EventAccess::task(event));
    return waiting;
  }
  template <detail::Contiguous Range>
    requires std::derived_from<detail::ElementOf<Range>, Event>
  [[nodiscard]] Queue after(const Range& events) const {
    return after(std::vector<Event>(detail::data_of(events),
                                    detail::data_of(events) + detail::count_of(events)));
  }
  template <std::derived_from<Event>... Events>
  [[nodiscard]] Queue after(const Events&... events) const {
    return after(std::vector<Event>{events...});
  }

  /// Replaces the elements of `to`. Move a vector in to spare its copy.
  template <class T>
  Event write(const Buffer<T>& to, std::vector<T> values) const {
    require_size("write", values.size(), to.size());
    return transfer(
        "write", to, true, [to, data = std::move(values)](const detail::Submission& at) {
          const detail::Extent extent(to);
          detail::check(
              clEnqueueWriteBuffer(at.queue, extent.memory, CL_FALSE, extent.offset, extent.size,
                                   data.data(), at.count, at.wait_list, at.event),
              "clEnqueueWriteBuffer");
        });
  }
  template <class T, detail::ContiguousOf<T> Range>
  Event write(const Buffer<T>& to, const Range& values) const {
    return write(to, std::vector<T>(detail::data_of(values),
                                    detail::data_of(values) + detail::count_of(values)));
  }

  /// Copies the elements to the host.
  template <class T>
  [[nodiscard]] Future<std::vector<T>> read(const Buffer<T>& from) const {
    auto values = std::make_shared<std::optional<std::vector<T>>>();
    T* data = values->emplace(from.size()).data();
    Event done = transfer("read", from, true, [from, values, data](const detail::Submission& at) {
      const detail::Extent extent(from);
      detail::check(clEnqueueReadBuffer(at.queue, extent.memory, CL_FALSE, extent.offset,
                                        extent.size, data, at.count, at.wait_list, at.event),
                    "clEnqueueReadBuffer");
    });
    return detail::EventAccess::future(std::move(done), std::move(values));
  }

  /// Copies between buffers of one size that do not overlap.
  template <class T>
  Event copy(const Buffer<T>& from, const Buffer<T>& to) const {
    require_size("copy", from.size(), to.size());
    detail::require_same_context(from.device(), device(), "a buffer");
    if (from.handle() == to.handle() && from.offset() < to.offset() + to.size() &&
        to.offset() < from.offset() + from.size()) {
      detail::fail<InvalidArgument>({"cannot copy ", from.size(), " elements from offset ",
                                     from.offset(), " to ", to.offset(), ": the slices overlap"});
    }
    return transfer("copy", to, false, [from, to](const detail::Submission& at) {
      const detail::Extent source(from);
      const detail::Extent target(to);
      detail::check(
          clEnqueueCopyBuffer(at.queue, source.memory, target.memory, source.offset, target.offset,
                              source.size, at.count, at.wait_list, at.event),
          "clEnqueueCopyBuffer");
    });
  }

  /// Calls `function()` on a thread of the host, as a command of this queue. What it throws is
  /// its failure. Returns an `Event`, or a `Future` of its result.
  template <std::invocable Function>
  auto call(Function function, std::string_view name = "host function") const {
    return call_as(detail::Task::Role::function, std::move(function), name);
  }

  /// Ends when all earlier commands of the queue have.
  [[nodiscard]] Event marker() const { return synchronise("marker", detail::Order::after_all); }

  /// A marker that all later commands of the queue wait for.
  Event barrier() const { return synchronise("barrier", detail::Order::barrier); }

  /// Waits for all commands so far, and throws the first failure among them. After that, the
  /// failure no longer holds back later commands.
  void finish() const { state().finish(); }

 private:
  friend struct detail::QueueAccess;

  Queue(const Device& device, detail::Handle<cl_command_queue> queue)
      : state_(std::make_shared<detail::QueueState>(device, std::move(queue))) {}

  [[nodiscard]] detail::QueueState& state() const { return *detail::unmoved(state_, "Queue"); }

  static cl_command_queue_properties properties(const Device& device, QueueOptions options) {
    using Properties = cl_command_queue_properties;
    const auto offered = detail::device_query<Properties>(device.id(), CL_DEVICE_QUEUE_PROPERTIES);
    return (options.out_of_order ? offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0) |
           (options.profile ? Properties{CL_QUEUE_PROFILING_ENABLE} : 0);
  }

  static void require_size(const char* verb, std::size_t given, std::size_t size) {
    if (given == size) return;
    detail::fail<InvalidArgument>({"cannot ", verb, " ", given, " values to a buffer of ", size});
  }

  [[nodiscard]] std::shared_ptr<detail::Task> task(std::string_view name,
                                                   std::unique_ptr<detail::Work> work) const {
    auto made = std::make_shared<detail::Task>();
    made->name = name;
    made->work = std::move(work);
    made->after = after_;
    return made;
  }

  Event synchronise(std::string_view name, detail::Order order) const {
    return state().submit(task(name, detail::make_work(&detail::enqueue_marker)), order);
  }

  template <class T, class Enqueue>
  Event transfer(const char* name, const Buffer<T>& buffer, bool uses_host, Enqueue enqueue) const {
    detail::require_same_context(buffer.device(), device(), "a buffer");
    if (buffer.empty()) return synchronise(name, detail::Order::plain);
    auto made = task(name, detail::make_work(std::move(enqueue)));
    made->host_bytes = uses_host ? buffer.size() * sizeof(T) : 0;
    return state().submit(std::move(made), detail::Order::plain);
  }

  template <class Function>
  auto call_as(detail::Task::Role role, Function function, std::string_view name) const {
    using Result = std::remove_cvref_t<std::invoke_result_t<Function&>>;
    if constexpr (std::is_void_v<Result>) {
      return on_host(role, name,
                     detail::make_work([run = std::move(function)](auto&&) mutable { run(); }));
    } else {
      auto value = std::make_shared<std::optional<Result>>();
      Event done = call_as(
          role, [value, run = std::move(function)]() mutable { value->emplace(run()); }, name);
      return detail::EventAccess::future(std::move(done), std::move(value));
    }
  }

  // Never a native kernel, even where a device has them: one cannot fail its dependants.
  Event on_host(detail::Task::Role role, std::string_view name,
                std::unique_ptr<detail::Work> work) const {
    // The marker stands for the commands that were put into the raw queue.
    if (state().channel().in_order) synchronise("marker", detail::Order::plain);
    auto made = task(name, std::move(work));
    made->kind = detail::Task::Kind::host;
    made->role = role;
    made->queued = detail::host_nanoseconds();
    return state().submit(std::move(made), detail::Order::plain);
  }

  std::shared_ptr<detail::QueueState> state_;
  detail::Tasks after_;
};

namespace detail {

struct QueueAccess {
  static Event launch(const Queue& queue, std::string_view name, std::unique_ptr<Work> work) {
    auto task = queue.task(name, std::move(work));
    task->role = Task::Role::launch;
    return queue.state().submit(std::move(task), Order::plain);
  }

  template <class Function>
  static auto reduce(const Queue& queue, Function function) {
    return queue.call_as(Task::Role::reduction, std::move(function), "reduce");
  }
};

}  // namespace detail
}  // namespace clfold
