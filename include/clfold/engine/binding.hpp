// A job's program, scratch memory and kernel arguments on one device.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "clfold/engine/element_text.hpp"
#include "clfold/engine/host_arrays.hpp"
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

/// Refuses floating work whose answer a variable of the environment would change without a word.
CLFOLD_COLD inline void require_sound_environment(const Job& job, const Device& device) {
  if (build_environment(device.info()).empty()) return;
  const Graph* merge = job.method().merge;
  for (const Graph* graph : {&job.map, merge != nullptr ? merge : &job.map}) {
    for (const Type type : {graph->uses_float || graph->foreign ? Type::f32 : Type::mask,
                            graph->uses_double ? Type::f64 : Type::mask}) {
      if (const char* obstacle = is_real(type) ? environment_obstacle(device, type) : nullptr) {
        fail<DeviceError>({"cannot run on \"", device.name(), "\": ", obstacle,
                           "; start the program without that variable"});
      }
    }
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
        gpu_(layout.gpu != 0),
        stoppable_(layout.stoppable != 0),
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
    if (!launcher) {
      launcher = Launcher(device_, kernels_->program, name);
      if (gpu_ && job_.method().merge != nullptr) {
        launcher.leave_room_for(local_state_bytes(job_.map, width_));
      }
    }
    return launcher;
  }

  /// One of two buffers of at least `bytes`, whose content is unspecified.
  cl_mem scratch(std::size_t slot, std::size_t bytes) {
    return reserve(Graph::array_limit + slot, bytes);
  }

  /// The same, with `bytes` zeros in it for the next launch.
  cl_mem zeroed(std::size_t slot, std::size_t bytes) {
    cl_mem memory = scratch(slot, bytes);
    cl_event event = nullptr;
    enqueue_zero(queue(), memory, 0, bytes, &event);
    zeroings_.push_back(Handle(event));
    return memory;
  }

  /// Scratch memory for what the next launch writes once, and only `fetch` reads.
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
    const bool in_place = device_.info().shares_host_memory;
    for (Launcher& launcher : kernels_->launchers) launcher.forget_launches();
    for (std::size_t i = 0; in_place && i < map.arrays.size(); ++i) {
      const Array& array = holder(&map.arrays[i], part);
      if (!is_streamed(array)) continue;
      host_arrays_.want(i, piece(array, part), part.count * size_of(array.type),
                        size_of(array.type));
    }
    kernel.begin().add(part.first).add(part.end());
    if (stoppable_) kernel.add(Tether::current->stop_flag());
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = holder(&map.arrays[i], part);
      const std::size_t size = size_of(array.type);
      HostArrays::Place place{static_cast<cl_mem>(array.memory), array.offset};
      if (array.host == nullptr) {
        place.offset += array.is_table ? 0 : part.first - array.origin;
      } else if (array.is_table) {
        place = host_arrays_.place(device_, i, map.arrays.size());
        place.offset += array.offset;
      } else if (in_place) {
        place = host_arrays_.place(device_, i, map.arrays.size());
        aligned =
            aligned && reinterpret_cast<std::uintptr_t>(piece(array, part)) % (width_ * size) == 0;
      } else {
        place = {reserve(i, part.count * size), 0};
        write(queue(), place.memory, 0, part.count * size, piece(array, part));
      }
      aligned = aligned && (array.is_table || place.offset % width_ == 0);
      kernel.add(place.memory).add(place.offset);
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
      for (; !zeroings_.empty(); zeroings_.pop_back()) {
        confirm(zeroings_.back(), "zeroing a buffer");
      }
      for (Launcher& launcher : kernels_->launchers) launcher.confirm_launches();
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

  static const char* piece(const Array& array, Part part) {
    return static_cast<const char*>(array.host) +
           (array.offset + part.first - array.origin) * size_of(array.type);
  }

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

  [[nodiscard]] Memo& memo() const {
    require_own_process();
    return DeviceAccess::state(device_).memo;
  }

  CLFOLD_COLD void build_program() {
    try {
      const ProgramText text = job_.text(device_);
      require_sound_environment(job_, device_);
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
        host_arrays_.want(i, array.host, array.size * size_of(array.type), size_of(array.type));
      }
    }
    for (std::size_t i = 0; i < map.arrays.size(); ++i) {
      const Array& array = map.arrays[i];
      if (array.host != nullptr && array.is_table)
        host_arrays_.place(device_, i, map.arrays.size());
    }
    if (map.parameters.size() <= direct_parameter_limit) return;
    std::string bits;
    for (const Parameter& number : map.parameters) {
      bits.append(reinterpret_cast<const char*>(&number.bits), sizeof number.bits);
    }
    numbers_ = upload(device_, bits.data(), bits.size());
  }

  CLFOLD_NOINLINE cl_mem reserve(std::size_t slot, std::size_t bytes) {
    if (scratch_->bytes[slot] < bytes) {
      // Growing in steps saves allocations, but must not make a large one fail.
      const std::size_t roomy =
          bytes > (64U << 20U)
              ? bytes
              : larger(smaller(std::bit_ceil(bytes), device_.info().max_buffer_size), bytes);
      scratch_->bytes[slot] = 0;
      scratch_->memory[slot] = {};
      scratch_->memory[slot] = allocate(device_, roomy);
      scratch_->bytes[slot] = roomy;
    }
    return scratch_->memory[slot].get();
  }

  const Job& job_;
  Device device_;
  unsigned width_;
  bool gpu_;
  bool stoppable_;
  Lease<Kernels> kernels_;
  Lease<Scratch> scratch_;
  HostArrays host_arrays_;
  List<Handle<cl_event>> zeroings_;
  Handle<cl_mem> numbers_;
};

}  // namespace clfold::detail
