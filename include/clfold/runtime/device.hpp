// A device with its context and default queue.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/scalar.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/partition.hpp"

namespace clfold {
namespace detail {

template <class T>
T queue_query(cl_command_queue queue, cl_command_queue_info key) {
  return query<T>("clGetCommandQueueInfo", clGetCommandQueueInfo, queue, key);
}

inline bool has_property(cl_command_queue queue, cl_command_queue_properties property) {
  return (queue_query<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & property) != 0;
}

struct DeviceAccess;

// Defined in self_test.hpp.
CLFOLD_FUNCTION const char* promise_obstacle(DeviceState& state, Type type);
CLFOLD_FUNCTION const char* tested_obstacle(DeviceState& state, Type type);

}  // namespace detail

/// A cheap, thread-safe reference to an OpenCL device. Copies share one context and queue.
class Device {
 public:
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  /// A move is a copy, so no `Device` is ever without a device.
  // NOLINTNEXTLINE(performance-move-constructor-init, cert-oop11-cpp)
  Device(Device&& other) noexcept : Device(other) {}
  Device& operator=(Device&& other) noexcept { return *this = other; }

  /// A device that works in the caller's context. The caller keeps its own references.
  static Device adopt(cl_context context, cl_device_id id) {
    if (context == nullptr || id == nullptr) {
      detail::fail<InvalidArgument>({"cannot adopt a null cl_context or cl_device_id"});
    }
    Device device(detail::make_device_state(id));
    device.state_->is_adopted = true;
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

  /// Whether arithmetic in `T` gives the same bits here as on every other such device. The first
  /// call for a driver runs a short test on the device, whose outcome is cached on disk.
  template <Scalar T>
  [[nodiscard]] bool keeps_promise() const {
    return detail::promise_obstacle(*state_, detail::type_of<T>) == nullptr;
  }

  [[nodiscard]] bool has_extension(std::string_view extension) const {
    return !extension.empty() && detail::contains(detail::cat({" ", info().extensions, " "}),
                                                  detail::cat({" ", extension, " "}));
  }

  /// Shares the compute units among `parts` new devices, each with a context of its own.
  [[nodiscard]] std::vector<Device> split(std::size_t parts) const {
    if (parts == 1) return {*this};
    const std::vector<cl_device_id> ids = detail::partition(id(), info(), parts);
    std::vector<Device> devices;
    devices.reserve(parts);
    for (cl_device_id part : ids) devices.push_back(Device(detail::make_device_state(part)));
    return devices;
  }

  /// Frees the memory of earlier buffers that the device keeps for later ones.
  void release_memory() const { state_->pool->free(~std::uint64_t{0}); }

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
    detail::require_own_process();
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

inline const Quirks& quirks_of(const Device& device) { return DeviceAccess::state(device).quirks; }

/// Why the device's arithmetic in `type` might give other bits, or null. The text lives as long as
/// the device.
inline const char* promise_obstacle(const Device& device, Type type) {
  return promise_obstacle(DeviceAccess::state(device), type);
}

/// The same where a variable of the build environment may be the cause, which the text then names.
inline const char* environment_obstacle(const Device& device, Type type) {
  return tested_obstacle(DeviceAccess::state(device), type);
}

inline void require_int64(const Device& device) {
  if (!DeviceAccess::state(device).has_int64) {
    fail<DeviceError>({"the device \"", device.name(),
                       "\" has an embedded profile without 64-bit integers, which all but your "
                       "own kernels need"});
  }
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

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/runtime/self_test.hpp"
#endif
