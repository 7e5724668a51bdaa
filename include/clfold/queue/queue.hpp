// Queues: transfers, host functions and synchronisation that do not block the caller.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/queue/event.hpp"
#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {
struct QueueAccess;
class QueueState;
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

  CLFOLD_FUNCTION explicit Queue(const Device& device, QueueOptions options = {});

  /// Works on the caller's queue, which must be for `device` and its context (see
  /// `Device::adopt`). The caller keeps its own reference.
  CLFOLD_FUNCTION static Queue adopt(const Device& device, cl_command_queue queue);

  [[nodiscard]] CLFOLD_FUNCTION const Device& device() const;
  /// The raw queue, which this one keeps ownership of. The host device has none.
  [[nodiscard]] CLFOLD_FUNCTION cl_command_queue handle() const;

  /// The same queue, with a wait list: commands given to the result start after these events, of
  /// any queue or device, and fail if one of them does.
  [[nodiscard]] CLFOLD_FUNCTION Queue after(const std::vector<Event>& events) const;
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
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return write_bytes(detail::BufferAccess::raw(to), owner->data(), owner);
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
    Event done = read_bytes(detail::BufferAccess::raw(from), data, values);
    return detail::EventAccess::future(std::move(done), std::move(values));
  }

  /// Copies between buffers of one size that do not overlap.
  template <class T>
  Event copy(const Buffer<T>& from, const Buffer<T>& to) const {
    require_size("copy", from.size(), to.size());
    return copy_bytes(detail::BufferAccess::raw(from), detail::BufferAccess::raw(to), sizeof(T));
  }

  /// Calls `function()` on a thread of the host, as a command of this queue. What it throws is
  /// its failure. Returns an `Event`, or a `Future` of its result.
  template <std::invocable Function>
  auto call(Function function, std::string_view name = "host function") const {
    using Result = std::remove_cvref_t<std::invoke_result_t<Function&>>;
    if constexpr (std::is_void_v<Result>) {
      return call_work(name,
                       detail::make_work([run = std::move(function)](auto&&) mutable { run(); }));
    } else {
      auto value = std::make_shared<std::optional<Result>>();
      Event done =
          call([value, run = std::move(function)]() mutable { value->emplace(run()); }, name);
      return detail::EventAccess::future(std::move(done), std::move(value));
    }
  }

  /// Ends when all earlier commands of the queue have.
  [[nodiscard]] CLFOLD_FUNCTION Event marker() const;

  /// A marker that all later commands of the queue wait for.
  CLFOLD_FUNCTION Event barrier() const;

  /// Waits for all commands so far, and throws the first failure among them. After that, the
  /// failure no longer holds back later commands.
  CLFOLD_FUNCTION void finish() const;

 private:
  friend struct detail::QueueAccess;

  explicit Queue(std::shared_ptr<detail::QueueState> state) : state_(std::move(state)) {}

  [[nodiscard]] detail::QueueState& state() const {
    return *detail::require_not_moved(state_, "Queue");
  }

  static void require_size(const char* verb, std::size_t given, std::size_t size) {
    if (given == size) return;
    detail::fail<InvalidArgument>({"cannot ", verb, " ", given, " values to a buffer of ", size});
  }

  /// `owner` keeps `data` alive.
  CLFOLD_FUNCTION Event write_bytes(const detail::RawBuffer& to, const void* data,
                                    std::shared_ptr<void> owner) const;
  CLFOLD_FUNCTION Event read_bytes(const detail::RawBuffer& from, void* data,
                                   std::shared_ptr<void> owner) const;
  CLFOLD_FUNCTION Event copy_bytes(const detail::RawBuffer& from, const detail::RawBuffer& to,
                                   std::size_t element_size) const;
  CLFOLD_FUNCTION Event transfer(const char* name, const detail::RawBuffer& buffer,
                                 std::size_t host_bytes, detail::Owned<detail::Work> work,
                                 detail::RawBuffers outputs) const;

  CLFOLD_FUNCTION Event call_work(std::string_view name, detail::Owned<detail::Work> work) const;

  std::shared_ptr<detail::QueueState> state_;
  detail::Tasks after_;
};

namespace detail {
/// `outputs` are the buffers that a command writes.
struct QueueAccess {
  CLFOLD_FUNCTION static Event launch(const Queue& queue, std::string_view name, Owned<Work> work,
                                      RawBuffers outputs);
  CLFOLD_FUNCTION static Event enqueue(const Queue& queue, QueuedCall call, RawBuffers outputs);
  CLFOLD_FUNCTION static Event on_host(const Queue& queue, bool may_be_brief, Owned<Work> work,
                                       RawBuffers outputs);
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/queue/queue_inl.hpp"
#endif
