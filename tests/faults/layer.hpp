// A layer between the library and the driver, which fails calls, counts handles and disguises
// devices.
#pragma once

#include <clfold/clfold.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace test::layer {

/// What devices report in place of the truth. A `Device` keeps what it was told when it was made.
struct Disguise {
  bool twins = false;  ///< Each device is listed twice, the first time without fp64.
  std::optional<std::size_t> group_limit{};
  std::optional<std::uint64_t> local_memory{};
  std::optional<std::uint64_t> largest_buffer{};
  std::optional<bool> shares_host_memory{};
  bool pinned_writes = false;  ///< While this is set, platforms offer NVIDIA's `clCreateBufferNV`.
  std::map<cl_device_info, std::string> answers{};  ///< The bytes for any other queries.
  bool broken_platform = false;  ///< A platform that fails every call is listed first.
  int folder_sync_error = 0;     ///< The `errno` with which `fsync` fails on a folder.

  // How programs are built while the disguise is on.
  std::string prelude{};                            ///< Goes after the library's pragmas.
  std::string build_options{};                      ///< Go after the library's.
  std::optional<std::size_t> kernel_group_limit{};  ///< What each kernel says that it can take.
  bool loose = false;                               ///< Float `/` and `sqrt` are up to 3 ulp off.
};

/// The bytes of an answer.
template <class T>
std::string answer(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Which calls fail, counted from 0.
struct Fault {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  /// The launch or fill that is accepted and never runs, which only its event tells.
  std::optional<std::uint64_t> lost_command{};
};

/// What has been asked of the driver.
struct Record {
  std::uint64_t calls = 0;
  std::string first_failed;  ///< The name of the first call that was made to fail.
  std::uint64_t launches = 0;
  std::uint64_t commands = 0;  ///< Launches and fills.
  std::uint64_t undefined_launches =
      0;  ///< With a mapped buffer, or two over the same host memory.
  std::uint64_t largest_local_total = 0;  ///< With the kernel's own.
  std::uint64_t mappings = 0;
  std::uint64_t reads = 0;
  std::size_t largest_group = 0;
  std::size_t largest_buffer = 0;
  std::size_t largest_local_argument = 0;
  std::size_t most_argument_bytes = 0;   ///< Of a launch, with padding.
  std::set<std::string> kernels_of_one;  ///< The names of those launched in groups of one.
  std::vector<std::string> sources;
};

void disguise(const Disguise& disguise);

/// Starts a new record, and returns the last.
Record restart(Fault fault = {});

/// The references that the process holds to OpenCL objects.
std::int64_t references();

/// How often an object was released by a caller who did not hold it.
std::int64_t stray_releases();

/// The default device once more, in this disguise and with no programs or scratch memory yet.
inline clfold::Device fresh_device(const Disguise& as = {}) {
  const clfold::Device real = clfold::device();
  disguise(as);
  clfold::Device fresh = clfold::Device::adopt(real.context(), real.id());
  disguise({});
  return fresh;
}

}  // namespace test::layer
