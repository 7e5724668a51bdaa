// A device with its context and default queue.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"
#include "clfold/runtime/device_info.hpp"

namespace clfold {

class Device;

namespace detail {

struct DeviceAccess;
struct DeviceState;
struct Quirks;

/// Why the device's arithmetic in `type` might give other bits, or null. The text lives as long as
/// the device.
CLFOLD_FUNCTION const char* why_not_reproducible(const Device& device, Type type);

}  // namespace detail

/// A cheap, thread-safe reference to an OpenCL device or to the host. Copies share one context and
/// queue.
class Device {
 public:
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  /// A move is a copy, so no `Device` is ever without a device.
  // NOLINTNEXTLINE(performance-move-constructor-init, cert-oop11-cpp)
  Device(Device&& other) noexcept : Device(other) {}
  Device& operator=(Device&& other) noexcept { return *this = other; }

  /// A device that works in the caller's context. The caller keeps its own references.
  CLFOLD_FUNCTION static Device adopt(cl_context context, cl_device_id id);

  /// A device that works on the caller's in-order queue, after what is already in it.
  CLFOLD_FUNCTION static Device adopt(cl_command_queue queue);

  [[nodiscard]] CLFOLD_FUNCTION const DeviceInfo& info() const;
  [[nodiscard]] const std::string& name() const { return info().name; }
  [[nodiscard]] bool is_cpu() const { return (info().type & CL_DEVICE_TYPE_CPU) != 0; }
  [[nodiscard]] bool is_gpu() const { return (info().type & CL_DEVICE_TYPE_GPU) != 0; }
  /// Whether it is the library's interpreter, which needs no driver.
  [[nodiscard]] CLFOLD_FUNCTION bool is_host() const;
  [[nodiscard]] bool has_fp64() const { return info().double_config != 0; }

  /// Whether arithmetic in `T` gives the same bits here as on every other such device. The first
  /// call for a driver runs a short test on the device, whose outcome is cached on disk.
  template <Scalar T>
  [[nodiscard]] bool keeps_promise() const {
    return detail::why_not_reproducible(*this, detail::type_of<T>) == nullptr;
  }

  [[nodiscard]] bool has_extension(std::string_view extension) const {
    return detail::is_one_of(extension, info().extensions);
  }

  /// Shares the compute units among `parts` new devices, each with a context of its own.
  [[nodiscard]] CLFOLD_FUNCTION std::vector<Device> split(std::size_t parts) const;

  /// Frees the memory of earlier buffers that the device keeps for later ones.
  CLFOLD_FUNCTION void release_memory() const;

  /// How many programs this process has built or loaded for the device.
  [[nodiscard]] CLFOLD_FUNCTION std::uint64_t programs_built() const;
  /// How many of those came from the cache on disk.
  [[nodiscard]] CLFOLD_FUNCTION std::uint64_t programs_loaded() const;

  /// The raw handles. The device keeps ownership. The host has none, and throws a `DeviceError`.
  [[nodiscard]] CLFOLD_FUNCTION cl_device_id id() const;
  [[nodiscard]] CLFOLD_FUNCTION cl_context context() const;
  [[nodiscard]] CLFOLD_FUNCTION cl_command_queue queue() const;

  friend bool operator==(const Device& a, const Device& b) { return a.state_ == b.state_; }

 private:
  friend struct detail::DeviceAccess;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  [[nodiscard]] CLFOLD_FUNCTION detail::DeviceState& opened() const;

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

CLFOLD_FUNCTION const Quirks& quirks_of(const Device& device);

/// What the self-test or a variable of the build environment says against the device's arithmetic
/// in the real `type`, or null. The text names that variable.
CLFOLD_FUNCTION const char* why_self_test_fails(const Device& device, Type type);

CLFOLD_FUNCTION void require_int64(const Device& device);
CLFOLD_FUNCTION void require_fp64(const Device& device);

/// Whether each can use the other's buffers.
CLFOLD_FUNCTION bool share_context(const Device& a, const Device& b);

/// Refuses memory of another context, which drivers answer with anything from an error to a crash.
CLFOLD_FUNCTION void require_same_context(const Device& owner, const Device& user,
                                          const char* what);

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/runtime/device_inl.hpp"
#endif
