// Builds OpenCL programs, each once per device.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/direct_text.hpp"
#include "clfold/codegen/program_text.hpp"
#include "clfold/runtime/device.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/direct_code.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "clfold/runtime/launch_gate.hpp"

CLFOLD_BEGIN_COLD

struct BuiltProgram {
  [[nodiscard]] cl_program get() const { return handle.get(); }

  /// Calls `enqueue`, which launches a kernel and returns the event; see `LaunchGate::pass`.
  template <class Enqueue>
  void launch(std::uint64_t kernel, cl_command_queue ordered_queue, const Variant& variant,
              const Enqueue& enqueue) const {
    if (gate) {
      gate->pass(kernel, ordered_queue, variant, enqueue);
    } else {
      enqueue();
    }
  }

  std::mutex mutex;                  // Held while it is built.
  std::shared_ptr<LaunchGate> gate;  // Where the driver `confuses_variants`.
  Handle<cl_program> handle;
  std::unique_ptr<DirectCode> code;  // In place of the handle, for direct calls.
};

using Program = std::shared_ptr<const BuiltProgram>;

/// Writes the program into the folder that `CLFOLD_DUMP_DIR` names, if it names one.
inline void dump_program(const ProgramText& text) {
  const std::string folder = environment_path("CLFOLD_DUMP_DIR");
  if (folder.empty()) return;
  const std::string content = cat({"// Options: ", text.options, "\n", text.source});
  const std::string path = cat({folder, "/clfold-", hexadecimal(checksum(content), 16), ".cl"});
  make_folder(folder);
  if (const int error = write_file_atomically(path, content); error != 0) {
    fail<InvalidArgument>(
        {"cannot write \"", path, "\": ", error_text(error), "; check CLFOLD_DUMP_DIR"});
  }
}

inline Handle<cl_program> compile(const Device& device, const ProgramText& text) {
  return compile(DeviceAccess::state(device), text);
}

/// The program in a verified `binary`, or none if that is empty or the driver refuses it.
inline Handle<cl_program> load_binary(const Device& device, const std::string& binary,
                                      const std::string& options) {
  if (binary.empty()) return {};
  cl_device_id id = device.id();
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  Handle program(
      clCreateProgramWithBinary(device.context(), 1, &id, &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS ||
      clBuildProgram(program.get(), 1, &id, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    return {};
  }
  return program;
}

/// Empty for a context of several devices, which has several sizes.
inline std::string binary_of(const Handle<cl_program>& program) {
  std::size_t size = 0;
  if (clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) !=
      CL_SUCCESS) {
    return {};
  }
  std::string binary(size, '\0');
  char* bytes = binary.data();
  const cl_int status = clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof(bytes),
                                         static_cast<void*>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : std::string();
}

enum class DiskCache : bool { bypass, use };

inline std::shared_ptr<BuiltProgram> program_in_memo(DeviceState& state, const char* kind,
                                                     const ProgramText& text) {
  require_own_process();
  return state.memo.at<BuiltProgram>(
      cat({kind, "\n", build_environment(state.info), "\n", text.options, "\n", text.source}));
}

/// The built program. `text.options` must already hold `device_options`.
inline Program build(const Device& device, const ProgramText& text,
                     DiskCache cache = DiskCache::use) {
  DeviceState& state = DeviceAccess::state(device);
  const auto program =
      program_in_memo(state, cache == DiskCache::use ? "program" : "compiled", text);
  const std::lock_guard lock(program->mutex);
  if (program->handle) return program;
  ProgramText built = text;
  if (state.quirks.confuses_variants) {
    const std::uint64_t name = checksum(cat({text.options, "\n", text.source}));
    program->gate = LaunchGate::of(name);
    // Texts that differ only in comments have two gates, so the driver must not take them for one.
    append(built.options, {" -D CLFOLD_TEXT_", hexadecimal(name, 16)});
  }
  dump_program(text);
  const bool is_cached = cache == DiskCache::use && !state.quirks.slow_binaries;
  const CacheEntry entry = is_cached ? program_entry(state.info, text) : CacheEntry{};
  program->handle = load_binary(device, entry.load(), text.options);
  if (program->handle) {
    ++state.programs_loaded;
  } else {
    program->handle = compile(device, built);
    if (entry.is_wanted()) entry.store(binary_of(program->handle));
  }
  ++state.programs_built;
  return program;
}

/// Has the driver make machine code of a `DirectText`, and gives its image.
inline std::string compile_image(DeviceState& state, const ProgramText& text, std::size_t kernels) {
  std::vector<std::uint64_t> addresses(kernels + 1);
  // The driver may delete the library's file with the program.
  const Handle<cl_program> program = compile(state, text);
  run_once(state, program, "addresses", 1, addresses);
  addresses.pop_back();
  return DirectCode::image_of(addresses);
}

enum class Compile : bool { no, yes };

/// The program for direct calls. Null if it would have to be compiled and may not, or if such calls
/// turn out not to work. The device then stops trying them.
inline Program build_direct(const Device& device, const ProgramText& kernels, Compile may) {
  DeviceState& state = DeviceAccess::state(device);
  const auto program = program_in_memo(state, "direct", kernels);
  std::unique_lock lock(program->mutex, std::try_to_lock);
  if (!lock && may == Compile::no) return nullptr;
  if (!lock) lock.lock();
  if (program->code) return program;
  const DirectText direct(kernels.source);
  const ProgramText text{direct.source, kernels.options};
  const CacheEntry entry = program_entry(state.info, text);
  program->code = DirectCode::load(entry.load(), direct.names);
  if (!program->code && may == Compile::no) return nullptr;
  dump_program(kernels);
  if (program->code) {
    ++state.programs_loaded;
  } else {
    std::string image;
    try {
      image = compile_image(state, text, direct.names.size());
    } catch (const BuildError&) {
      build(device, kernels);  // Throws too, unless the driver refuses only the direct form.
    }
    program->code = DirectCode::load(image, direct.names);
    if (!program->code || !state.uses_host_memory) {
      program->code = nullptr;
      state.calls_directly = false;
      return nullptr;
    }
    entry.store(image);
  }
  ++state.programs_built;
  return program;
}

CLFOLD_END
