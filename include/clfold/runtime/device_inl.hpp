// The definitions for device.hpp.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/runtime/device.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/enqueuing.hpp"
#include "clfold/runtime/partition.hpp"
#include "clfold/runtime/self_test.hpp"

namespace clfold {

CLFOLD_FUNCTION Device Device::adopt(cl_context context, cl_device_id id) {
  if (context == nullptr || id == nullptr) {
    detail::fail<InvalidArgument>({"cannot adopt a null cl_context or cl_device_id"});
  }
  Device device(detail::make_device_state(id, true));
  device.state_->context = detail::Handle<cl_context>::share(context);
  detail::open(*device.state_);  // Fails if the device is not one of the context's.
  return device;
}

CLFOLD_FUNCTION Device Device::adopt(cl_command_queue queue) {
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

CLFOLD_FUNCTION const DeviceInfo& Device::info() const { return state_->info; }

CLFOLD_FUNCTION bool Device::is_host() const { return !state_->id; }

CLFOLD_FUNCTION std::vector<Device> Device::split(std::size_t parts) const {
  if (parts == 1) return {*this};
  std::vector<Device> devices;
  if (is_host()) {
    detail::require_parts(info(), parts, info().compute_units);
    for (std::size_t part = 0; part < parts; ++part)
      devices.push_back(Device(
          detail::make_host_state(static_cast<unsigned>((info().compute_units + part) / parts))));
    return devices;
  }
  for (cl_device_id part : detail::partition(id(), info(), parts))
    devices.push_back(Device(detail::make_device_state(part)));
  return devices;
}

CLFOLD_FUNCTION void Device::release_memory() const {
  state_->pool->free(~std::uint64_t{0});
  state_->tables.free();
}

CLFOLD_FUNCTION std::uint64_t Device::programs_built() const { return state_->programs_built; }

CLFOLD_FUNCTION std::uint64_t Device::programs_loaded() const { return state_->programs_loaded; }

CLFOLD_FUNCTION cl_device_id Device::id() const {
  detail::require_driver(*state_, detail::driver_objects);
  return state_->id.get();
}

CLFOLD_FUNCTION cl_context Device::context() const { return opened().context.get(); }

CLFOLD_FUNCTION cl_command_queue Device::queue() const {
  detail::Enqueuing::refuse();
  return opened().queue.get();
}

CLFOLD_FUNCTION detail::DeviceState& Device::opened() const {
  detail::require_own_process();
  if (!state_->opened) detail::open(*state_);
  return *state_;
}

namespace detail {

CLFOLD_FUNCTION const Quirks& quirks_of(const Device& device) {
  return DeviceAccess::state(device).quirks;
}

CLFOLD_FUNCTION const char* why_self_test_fails(const Device& device, Type type) {
  return self_test_failure(DeviceAccess::state(device), type);
}

/// What a driver admits to is believed, and what it claims is tested.
CLFOLD_FUNCTION const char* why_not_reproducible(const Device& device, Type type) {
  DeviceState& state = DeviceAccess::state(device);
  if (!state.has_int64) return "it has no 64-bit integers";
  if (!is_real(type)) return nullptr;
  if (device.is_host())
    return host_keeps_order() ? nullptr
                              : "this program was compiled to reorder floating operations";
  const bool single = type == Type::f32;
  if (!single && state.info.double_config == 0) return "it has no fp64 support";
  if (single && (state.info.float_config & CL_FP_DENORM) == 0) {
    return "it flushes float denormals to zero";
  }
  return self_test_failure(state, type);
}

CLFOLD_FUNCTION void require_int64(const Device& device) {
  if (!DeviceAccess::state(device).has_int64) {
    fail<DeviceError>({"the device \"", device.name(),
                       "\" has an embedded profile without 64-bit integers, which all but your "
                       "own kernels need"});
  }
}

CLFOLD_FUNCTION void require_fp64(const Device& device) {
  if (!device.has_fp64()) {
    fail<DeviceError>({"the device \"", device.name(),
                       "\" has no fp64 support, and this call uses double; use float, or choose "
                       "a device with device(\"fp64\")"});
  }
}

CLFOLD_FUNCTION bool share_context(const Device& a, const Device& b) {
  if (a == b) return true;
  // Any other device makes a context of its own.
  const bool may = DeviceAccess::state(a).is_adopted || DeviceAccess::state(b).is_adopted;
  return may && !a.is_host() && !b.is_host() && a.context() == b.context();
}

CLFOLD_FUNCTION void require_same_context(const Device& owner, const Device& user,
                                          const char* what) {
  if (share_context(owner, user)) return;
  fail<InvalidArgument>({what, " on \"", owner.name(),
                         "\" cannot be used in another context, on \"", user.name(),
                         "\"; copy it through the host"});
}

}  // namespace detail
}  // namespace clfold
