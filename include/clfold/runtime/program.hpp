// Builds OpenCL programs, each once per device.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "clfold/codegen/program_text.hpp"
#include "clfold/runtime/device.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "clfold/runtime/launch_gate.hpp"
#include "clfold/runtime/mappings.hpp"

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
  CacheEntry entry;
  mutable std::atomic<bool> awaits_storing = false;
};

using Program = std::shared_ptr<const BuiltProgram>;

/// Writes the program into the folder that `CLFOLD_DUMP_DIR` names, if it names one.
inline void dump_program(const ProgramText& text) {
  const std::string_view folder = environment("CLFOLD_DUMP_DIR");
  if (folder.empty()) return;
  const std::string content = cat({"// Options: ", text.options, "\n", text.source});
  const std::string path = cat({folder, "/clfold-", hexadecimal(checksum(content), 16), ".cl"});
  make_folder(cat({folder}));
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

inline void store_binary(const BuiltProgram& program) {
  // Asking for a binary can load a variant too. Then a later launch stores it.
  std::unique_lock<std::mutex> idle;
  if (program.gate) idle = program.gate->hold_if_idle();
  if (program.gate && !idle) return;
  if (!program.awaits_storing.exchange(false) || !make_folder(program.entry.folder)) return;
  // A context of several devices has several sizes, so the query fails and nothing is stored.
  std::size_t size = 0;
  if (clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) !=
      CL_SUCCESS) {
    return;
  }
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof(bytes),
                       static_cast<void*>(&bytes), nullptr) == CL_SUCCESS) {
    program.entry.store(binary);
  }
}

/// To be called after each finished launch. The first call puts the program into the disk cache;
/// see `code_at_first_launch` in quirks.hpp.
inline void program_has_run(const Program& program) {
  if (program->awaits_storing.load(std::memory_order_relaxed)) store_binary(*program);
}

enum class DiskCache : bool { bypass, use };

/// The built program. `text.options` must already hold `device_options`.
inline Program build(const Device& device, const ProgramText& text,
                     DiskCache cache = DiskCache::use) {
  require_own_process();
  DeviceState& state = DeviceAccess::state(device);
  auto program = state.memo.at<BuiltProgram>(
      cat({cache == DiskCache::use ? "program\n" : "compiled\n", build_environment(state.info),
           "\n", text.options, "\n", text.source}));
  const std::lock_guard lock(program->mutex);
  if (program->handle) return program;
  if (quirks_of(device).keeps_mappings) require_spare_mappings();
  if (quirks_of(device).confuses_variants) {
    program->gate = LaunchGate::of(checksum(cat({text.options, "\n", text.source})));
  }
  dump_program(text);
  CacheEntry& entry = program->entry;
  if (cache == DiskCache::use && !reads_other_files(text)) entry.folder = cache_folder();
  if (!entry.folder.empty()) {
    entry.key = cache_key(device.info(), text);
    entry.limit = cache_limit();
    program->handle = load_binary(device, entry.load(), text.options);
  }
  if (program->handle) {
    ++state.programs_loaded;
  } else {
    program->handle = compile(device, text);
    program->awaits_storing = entry.limit != 0;
  }
  ++state.programs_built;
  return program;
}

CLFOLD_END
