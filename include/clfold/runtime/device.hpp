// A device with its context and default queue.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/scalar.hpp"
#include "clfold/runtime/api.hpp"
#include "clfold/runtime/device_info.hpp"
#include "clfold/runtime/memo.hpp"

namespace clfold {
namespace detail {

/// What all copies of a `Device` share.
struct DeviceState {
  Handle<cl_device_id> id;
  DeviceInfo info;
  bool has_ptx = false;  // Of compute capability 8 or later.
  std::mutex mutex;
  std::atomic<bool> opened = false;  // Listing devices must not pay for a context on each.
  Handle<cl_context> context;
  Handle<cl_command_queue> queue;
  Memo memo;  // Programs and kernels.
  std::atomic<std::uint64_t> programs_built = 0;
  std::atomic<std::uint64_t> programs_loaded = 0;
};

CLFOLD_COLD inline std::shared_ptr<DeviceState> make_device_state(cl_device_id id) {
  auto state = std::static_pointer_cast<DeviceState>(make_erased<DeviceState>());
  state->id = Handle<cl_device_id>::share(id);
  read_device_info(id, state->info);
  constexpr cl_device_info compute_capability_major = 0x4000;
  state->has_ptx = state->info.platform == "NVIDIA CUDA" &&
                   contains(state->info.extensions, "cl_nv_device_attribute_query") &&
                   device_query<cl_uint>(id, compute_capability_major) >= 8;
  return state;
}

inline Handle<cl_command_queue> create_queue(cl_context context, cl_device_id id,
                                             cl_command_queue_properties properties) {
  CLFOLD_ALLOW_DEPRECATED
  return create("clCreateCommandQueue", clCreateCommandQueue, context, id, properties);
  CLFOLD_END_ALLOW_DEPRECATED
}

CLFOLD_COLD inline void open(DeviceState& state) {
  const std::lock_guard lock(state.mutex);
  cl_device_id id = state.id.get();
  if (!state.context) {
    state.context = create("clCreateContext", clCreateContext, nullptr, 1U, &id, nullptr, nullptr);
  }
  if (!state.queue) state.queue = create_queue(state.context.get(), id, 0);
  state.opened = true;
}

template <class T>
T queue_query(cl_command_queue queue, cl_command_queue_info key) {
  return query<T>("clGetCommandQueueInfo", clGetCommandQueueInfo, queue, key);
}

inline bool has_property(cl_command_queue queue, cl_command_queue_properties property) {
  return (queue_query<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & property) != 0;
}

struct DeviceAccess;

}  // namespace detail

/// A cheap, thread-safe reference to an OpenCL device. Copies share one context and queue.
class Device {
 public:
  /// A device that works in the caller's context. The caller keeps its own references.
  static Device adopt(cl_context context, cl_device_id id) {
    if (context == nullptr || id == nullptr) {
      detail::fail<InvalidArgument>({"cannot adopt a null cl_context or cl_device_id"});
    }
    Device device(detail::make_device_state(id));
    device.state_->context = detail::Handle<cl_context>::share(context);
    detail::open(*device.state_);  // Fails if the device is not one of the context's.
    return device;
  }

  /// A device that works on the caller's in-order queue, after what is already in it.
  static Device adopt(cl_command_queue queue) {
    if (queue == nullptr) detail::fail<InvalidArgument>({"cannot adopt a null cl_command_queue"});
    if (detail::has_property(queue, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
      detail::fail<InvalidArgument>(
          {"a device needs an in-order queue; for an out-of-order one, use "
           "Device::adopt(context, id) and Queue::adopt"});
    }
    Device device = adopt(detail::queue_query<cl_context>(queue, CL_QUEUE_CONTEXT),
                          detail::queue_query<cl_device_id>(queue, CL_QUEUE_DEVICE));
    device.state_->queue = detail::Handle<cl_command_queue>::share(queue);
    return device;
  }

  [[nodiscard]] const DeviceInfo& info() const { return state_->info; }
  [[nodiscard]] const std::string& name() const { return info().name; }
  [[nodiscard]] bool is_cpu() const { return (info().type & CL_DEVICE_TYPE_CPU) != 0; }
  [[nodiscard]] bool is_gpu() const { return (info().type & CL_DEVICE_TYPE_GPU) != 0; }
  [[nodiscard]] bool has_fp64() const { return info().double_config != 0; }

  /// Whether arithmetic in `T` gives the same bits here as on every other such device.
  template <Scalar T>
  [[nodiscard]] bool keeps_promise() const {
    return detail::promise_obstacle(info(), detail::type_of<T>) == nullptr;
  }

  [[nodiscard]] bool has_extension(std::string_view extension) const {
    return !extension.empty() && detail::contains(detail::cat({" ", info().extensions, " "}),
                                                  detail::cat({" ", extension, " "}));
  }

  /// Shares the compute units among `parts` new devices, each with a context of its own.
  [[nodiscard]] std::vector<Device> split(std::size_t parts) const {
    const std::size_t most = detail::smaller(info().max_sub_devices, info().compute_units);
    if (parts == 1) return {*this};
    if (parts == 0 || parts > most) {
      detail::fail<InvalidArgument>({"cannot split \"", name(), "\" into ", parts,
                                     " parts; its limit is ", detail::larger(most, 1)});
    }
    std::vector<cl_device_partition_property> counts{CL_DEVICE_PARTITION_BY_COUNTS};
    for (std::size_t part = 0; part < parts; ++part) {
      counts.push_back(
          static_cast<cl_device_partition_property>((info().compute_units + part) / parts));
    }
    counts.resize(parts + 3);  // Zeros end the counts and the list.
    std::vector<cl_device_id> ids(parts);
    detail::check(
        clCreateSubDevices(id(), counts.data(), static_cast<cl_uint>(parts), ids.data(), nullptr),
        "clCreateSubDevices");
    // The references in `ids` are kept for good, so sub-devices outlive all that was made on them,
    // as whole devices do.
    std::vector<Device> devices;
    devices.reserve(parts);
    for (cl_device_id part : ids) devices.push_back(Device(detail::make_device_state(part)));
    return devices;
  }

  /// How many programs this process has built or loaded for the device.
  [[nodiscard]] std::uint64_t programs_built() const { return state_->programs_built; }
  /// How many of those came from the cache on disk.
  [[nodiscard]] std::uint64_t programs_loaded() const { return state_->programs_loaded; }

  /// The raw handles. The device keeps ownership.
  [[nodiscard]] cl_device_id id() const { return state_->id.get(); }
  [[nodiscard]] cl_context context() const { return opened().context.get(); }
  [[nodiscard]] cl_command_queue queue() const { return opened().queue.get(); }

  friend bool operator==(const Device& a, const Device& b) { return a.state_ == b.state_; }

 private:
  friend struct detail::DeviceAccess;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  [[nodiscard]] detail::DeviceState& opened() const {
    if (!state_->opened) detail::open(*state_);
    return *state_;
  }

  std::shared_ptr<detail::DeviceState> state_;
  bool unnamed_ = false;  // This copy came from "all", so a job that it cannot do may leave it out.
};

namespace detail {

struct DeviceAccess {
  static Device make(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }
  static DeviceState& state(const Device& device) { return *device.state_; }
  static bool is_unnamed(const Device& device) { return device.unnamed_; }
  static void set_unnamed(Device& device) { device.unnamed_ = true; }
};

/// Why the device's arithmetic in `type` might give other bits, or null.
inline const char* promise_obstacle(const Device& device, Type type) {
  return promise_obstacle(device.info(), type);
}

inline void require_fp64(const Device& device) {
  if (!device.has_fp64()) {
    fail<DeviceError>({"the device \"", device.name(),
                       "\" has no fp64 support, and this call uses double; use float, or choose "
                       "a device with device(\"fp64\")"});
  }
}

}  // namespace detail
}  // namespace clfold
