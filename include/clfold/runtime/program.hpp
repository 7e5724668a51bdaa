// Builds OpenCL programs, each once per device.
#pragma once

#include <cstdio>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "clfold/runtime/device.hpp"
#include "clfold/source/program_text.hpp"

namespace clfold::detail {

using Program = std::shared_ptr<const Handle<cl_program>>;

/// Writes the program into the folder that `CLFOLD_DUMP_DIR` names, if it names one.
CLFOLD_COLD inline void dump_program(const ProgramText& text) {
  const std::string_view folder = environment("CLFOLD_DUMP_DIR");
  if (folder.empty()) return;
  const std::string content = cat({"// Options: ", text.options, "\n", text.source});
  const std::string path =
      cat({folder, "/clfold-", hexadecimal(std::hash<std::string>{}(content), 16), ".cl"});
  std::FILE* file = std::fopen(path.c_str(), "wb");
  const bool written =
      file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    fail<InvalidArgument>({"cannot write \"", path, "\"; check CLFOLD_DUMP_DIR"});
  }
}

CLFOLD_COLD inline Handle<cl_program> compile(const Device& device, const ProgramText& text) {
  const char* source = text.source.c_str();
  const std::size_t size = text.source.size();
  auto program = create("clCreateProgramWithSource", clCreateProgramWithSource, device.context(),
                        1U, &source, &size);
  cl_device_id id = device.id();
  const cl_int status =
      clBuildProgram(program.get(), 1, &id, text.options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log =
        query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, program.get(), id,
                   cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    throw BuildError(cat({"the program does not build on \"", device.name(), "\":\n", log}), log);
  }
  check(status, "clBuildProgram");
  return program;
}

/// The built program. `text.options` must already hold `device_options(device)`.
CLFOLD_COLD inline Program build(const Device& device, const ProgramText& text) {
  struct Slot {
    std::mutex mutex;
    Handle<cl_program> program;
  };
  DeviceState& state = DeviceAccess::state(device);
  const auto slot = state.memo.at<Slot>(cat({"program\n", text.options, "\n", text.source}));
  const std::lock_guard lock(slot->mutex);
  if (!slot->program) {
    dump_program(text);
    slot->program = compile(device, text);
    ++state.programs_built;
  }
  return {slot, &slot->program};
}

}  // namespace clfold::detail
