// A job's program, scratch memory and kernel arguments on one device.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "clfold/engine/element_text.hpp"
#include "clfold/engine/lease.hpp"
#include "clfold/engine/tether.hpp"
#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/pinned_result.hpp"

namespace clfold::detail {

/// Why `device` cannot read the job's buffers, or null where it can.
inline const char* buffer_obstacle(const Job& job, const Device& device) {
  for (const Array& array : job.map.arrays) {
    if (array.context != nullptr && array.context != device.context()) {
      return "a buffer of this call belongs to another context";
    }
  }
  return nullptr;
}

inline void require_buffers(const Job& job, const Device& device) {
  if (const char* obstacle = buffer_obstacle(job, device)) {
    fail<InvalidArgument>({"cannot run on \"", device.name(), "\": ", obstacle,
                           "; give the reducer the buffer's device"});
  }
}

/// The user's lines that the compiler's log cites, or all of them where it cites none.
CLFOLD_COLD inline std::string quote_lines(std::string_view text, std::string_view log) {
  const bool cites = contains(log, "opencl:");
  std::string quoted;
  for (int line = 1; !text.empty(); ++line) {
    const std::size_t length = smaller(text.find('\n'), text.size());
    if (!cites || contains(log, cat({"opencl:", line, ":"}))) {
      append(quoted, {"  ", line, " | ", text.substr(0, length), "\n"});
    }
    text.remove_prefix(smaller(length + 1, text.size()));
  }
  return quoted;
}

/// Sets the `INPUTS` of a `ProgramWriter`'s kernels, and owns what they point to.
class Binding {
 public:
  /// `key` tells the program from others that have the same map and layout.
  CLFOLD_NOINLINE Binding(const Job& job, Device device, const Layout& layout, std::string key)
      : job_(job),
        device_(std::move(device)),
        width_(static_cast<unsigned>(layout.width)),
        kernels_(memo(), program_key(job, layout, std::move(key))),
        scratch_(memo(), "scratch") {
    require_buffers(job, device_);
    if (!kernels_->program) build_program();
    upload_whole();
  }

  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  CLFOLD_NOINLINE ~Binding() = default;

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] cl_command_queue queue() const { return device_.queue(); }

  /// The program's first or second kernel.
  CLFOLD_NOINLINE Launcher& kernel(std::size_t slot, const char* name) {
    Launcher& launcher = kernels_->launchers[slot];
    if (!launcher) launcher = Launcher(device_, kernels_->program, name);
    return launcher;
  }

  /// One of two buffers of at least `bytes`, whose content is unspecified.
  cl_mem scratch(std::size_t slot, std::size_t bytes) {
    return reserve(Graph::array_limit + slot, bytes);
  }

  /// The same for what the next launch writes once, and only `fetch` reads.
  cl_mem result(std::size_t slot, std::size_t bytes) {
    cl_mem pinned = scratch_->pinned.for_kernel(device_, bytes);
    return pinned != nullptr ? pinned : scratch(slot, bytes);
  }

  /// The most elements of the host's arrays that fit one launch.
  [[nodiscard]] std::uint64_t capacity() const {
    // A copied piece need only be long enough to hide the cost of a launch.
    const DeviceInfo& info = device_.info();
    const std::uint64_t bytes =
        info.shares_host_memory ? info.max_buffer_size : smaller(info.max_buffer_size, 32U << 20U);
    std::uint64_t elements = ~std::uint64_t{0};
    for (const Array& array : job_.map.arrays) {
      if (is_streamed(array)) elements = smaller(elements, bytes / size_of(array.type));
    }
    return elements;
  }

  /// Starts the kernel's arguments with the `INPUTS` for `part`. Returns whether every array can
  /// be read in aligned vectors.
  CLFOLD_NOINLINE bool bind(Launcher& kernel, Part part) {
    const Graph& map = job_.map;
    bool aligned = true;
    kernel.begin().add(part.first).add(part.end());
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = holder(&map.arrays[i], part);
      auto* memory = array.host == nullptr ? static_cast<cl_mem>(array.memory) : lent_[i].get();
      std::uint64_t offset = array.offset + (array.is_table ? 0 : part.first - array.origin);
      if (is_streamed(array)) {
        const std::size_t size = size_of(array.type);
        const char* data = static_cast<const char*>(array.host) + offset * size;
        memory = stream(i, data, part.count * size);
        aligned = aligned && (!device_.info().shares_host_memory ||
                              reinterpret_cast<std::uintptr_t>(data) % (width_ * size) == 0);
        offset = 0;
      }
      aligned = aligned && (array.is_table || offset % width_ == 0);
      kernel.add(memory).add(offset);
    }
    if (numbers_) {
      kernel.add(numbers_.get());
    } else {
      // The low bytes come first on every machine that has an OpenCL driver.
      for (const Parameter& number : map.parameters)
        kernel.add_bytes(&number.bits, size_of(number.type));
    }
    return aligned;
  }

  /// Waits for the launches, and returns the first `bytes` of `memory`.
  CLFOLD_NOINLINE Partial fetch(cl_mem memory, std::size_t bytes) {
    Partial result(bytes, '\0');
    wait_for_driver(Wait::launch, [&] {
      if (bytes == 0) {
        finish(queue());
      } else if (!scratch_->pinned.read(device_, memory, result)) {
        read(queue(), memory, 0, bytes, result.data());
      }
      program_has_run(kernels_->program);
    });
    return result;
  }

 private:
  struct Kernels {
    Program program;
    std::array<Launcher, 2> launchers;
  };

  /// Kept between calls: on a GPU an allocation takes longer than a small reduction.
  struct Scratch {
    std::array<Handle<cl_mem>, Graph::array_limit + 2> memory;
    std::array<std::size_t, Graph::array_limit + 2> bytes{};
    PinnedResult pinned;
  };

  static bool is_streamed(const Array& array) { return array.host != nullptr && !array.is_table; }

  /// The array that has the elements of `part`: the one given, unless that is spread over ranks.
  static const Array& holder(const Array* given, Part part) {
    const Array& array = *given;
    if (array.seam == nullptr) return array;
    const Array& found =
        array.seam->size != 0 && part.first >= array.seam->origin ? *array.seam : array;
    if (part.first < found.origin || part.end() > found.origin + found.size) {
      fail<InvalidArgument>({"an array that is spread over ranks needs a reducer on its cluster"});
    }
    return found;
  }

  static std::string program_key(const Job& job, const Layout& layout, std::string key) {
    Graph::append_counted(key, &layout, sizeof layout);
    key += static_cast<char>(job.type);
    job.map.append_key(key);
    return key;
  }

  [[nodiscard]] Memo& memo() const { return DeviceAccess::state(device_).memo; }

  CLFOLD_COLD void build_program() {
    try {
      const ProgramText text = job_.text(device_);
      wait_for_driver(Wait::build, [&] { kernels_->program = build(device_, text); });
    } catch (const BuildError& error) {
      if (!job_.map.foreign) throw;
      throw BuildError(cat({"the OpenCL text does not build on \"", device_.name(), "\":\n",
                            quote_lines(job_.map.foreign->text, error.log()), error.log()}),
                       error.log());
    }
  }

  void upload_whole() {
    const Graph& map = job_.map;
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = map.arrays[i];
      if (array.host != nullptr && array.is_table) {
        lent_[i] = lend(device_, array.host, array.size * size_of(array.type));
      }
    }
    if (map.parameters.size() <= direct_parameter_limit) return;
    std::string bits;
    for (const Parameter& number : map.parameters) {
      bits.append(reinterpret_cast<const char*>(&number.bits), sizeof number.bits);
    }
    numbers_ =
        create_memory(device_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bits.size(), bits.data());
  }

  cl_mem stream(std::size_t slot, const char* data, std::size_t bytes) {
    if (device_.info().shares_host_memory) {
      lent_[slot] = lend(device_, data, bytes);
      return lent_[slot].get();
    }
    cl_mem staging = reserve(slot, bytes);
    write(queue(), staging, 0, bytes, data);
    return staging;
  }

  CLFOLD_NOINLINE cl_mem reserve(std::size_t slot, std::size_t bytes) {
    if (scratch_->bytes[slot] < bytes) {
      const std::size_t roomy =
          larger(smaller(std::bit_ceil(bytes), device_.info().max_buffer_size), bytes);
      scratch_->memory[slot] = allocate(device_, roomy);
      scratch_->bytes[slot] = roomy;
    }
    return scratch_->memory[slot].get();
  }

  const Job& job_;
  Device device_;
  unsigned width_;
  Lease<Kernels> kernels_;
  Lease<Scratch> scratch_;
  std::array<Handle<cl_mem>, Graph::array_limit> lent_;
  Handle<cl_mem> numbers_;
};

}  // namespace clfold::detail
