// Turns a job's text into a program on one device, or says why that cannot be done.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/jobs/computation.hpp"
#include "clfold/runtime/driver_wait.hpp"
#include "clfold/runtime/program.hpp"

CLFOLD_BEGIN_COLD

/// What the kernel with the longest list of parameters takes. Any that is neither a pointer nor a
/// number of 8 bytes counts as 4.
inline std::size_t argument_bytes(std::string_view source) {
  constexpr std::string_view opening = "\n__kernel void ";
  std::size_t most = 0;
  for (std::size_t at = 0; (at = source.find(opening, at)) != std::string_view::npos;) {
    std::size_t bytes = 0;
    for (at = source.find('(', at); at < source.size() && source[at] != ')';) {
      const std::size_t end = source.find_first_of(",)", at + 1);
      const std::string_view one = source.substr(at, end - at);
      const std::size_t size =
          contains(one, "*") || contains(one, "long ") || contains(one, "double ") ? 8 : 4;
      bytes = divide_up(bytes, size) * size + size;
      at = end;
    }
    most = std::max(most, bytes);
  }
  return most;
}

/// OpenCL promises 1 KiB of them. PoCL reports that, and takes any number.
inline void require_room_for_arguments(const Device& device, const ProgramText& text) {
  const std::size_t room = std::max<std::size_t>(device.info().max_argument_bytes, 1024);
  const std::size_t needed = argument_bytes(text.source);
  if (needed <= room || quirks_of(device).dialect == Dialect::cpu) return;
  fail<DeviceError>({"the call's arrays, tables and outputs need ", needed,
                     " bytes of arguments, at 16 for each, and \"", device.name(), "\" takes ",
                     room});
}

/// The writer's program, as this device needs it.
inline ProgramText text_for(const Device& device, const ProgramWriter& program) {
  require_int64(device);
  if (program.uses_double()) require_fp64(device);
  ProgramText text = program.finish();
  text.options += device_options(device.info());
  return text;
}

/// For a kernel that writes where it reads. With `restrict`, the compiler might put off a load
/// until something has been stored over it.
inline void allow_aliases(ProgramText& text) { text.source.insert(0, "#define restrict\n"); }

/// The floating types that the job computes in.
inline std::vector<Type> real_types_of(const Computation& job) {
  std::vector<Type> types;
  if (job.map.uses_float || job.merge.uses_float || job.map.foreign) types.push_back(Type::f32);
  if (job.map.uses_double || job.merge.uses_double) types.push_back(Type::f64);
  return types;
}

/// Refuses floating work whose answer a variable of the environment would change without a word.
inline void require_sound_environment(const Computation& job, const Device& device) {
  if (build_environment(device.info()).empty()) return;
  for (const Type type : real_types_of(job)) {
    if (const char* obstacle = why_self_test_fails(device, type)) {
      fail<DeviceError>({"cannot run on \"", device.name(), "\": ", obstacle,
                         "; start the program without that variable"});
    }
  }
}

/// The user's lines that the compiler's log cites, or all of them where it cites none.
inline std::string quote_lines(std::string_view text, std::string_view log) {
  const bool cites = contains(log, "opencl:");
  std::string quoted;
  for (int line = 1; !text.empty(); ++line) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (!cites || contains(log, cat({"opencl:", line, ":"}))) {
      append(quoted, {"  ", line, " | ", text.substr(0, length), "\n"});
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return quoted;
}

inline Program build_text(const Device& device, const ProgramText& text, bool is_direct) {
  const Program direct = is_direct ? build_direct(device, text, Compile::yes) : nullptr;
  return direct ? direct : build(device, text);
}

inline Program build_program(const Computation& job, const Device& device, bool is_direct) {
  try {
    const ProgramText text = job.text(device);
    require_room_for_arguments(device, text);
    require_sound_environment(job, device);
    Program program;
    wait_for_driver(Wait::build, [&] { program = build_text(device, text, is_direct); });
    return program;
  } catch (const BuildError& error) {
    if (!job.map.foreign) throw;
    throw BuildError(cat({"the OpenCL text does not build on \"", device.name(), "\":\n",
                          quote_lines(job.map.foreign->text, error.log()), error.log()}),
                     error.log());
  }
}

CLFOLD_END
