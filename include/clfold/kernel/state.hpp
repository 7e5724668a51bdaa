// A user's built kernel: checks each launch in full, because drivers crash on some bad ones.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/kernel/argument_checks.hpp"
#include "clfold/kernel/info.hpp"
#include "clfold/queue/task.hpp"
#include "clfold/runtime/program.hpp"

CLFOLD_BEGIN_WARM

/// `name` if the program has such a kernel, or its only kernel if `name` is empty.
inline std::string choose_kernel(const Program& program, std::string_view name) {
  const auto count = query<std::size_t>("clGetProgramInfo", clGetProgramInfo, program->get(),
                                        cl_program_info{CL_PROGRAM_NUM_KERNELS});
  if (count == 0) fail<InvalidArgument>({"the source has no __kernel function"});
  std::string names = query_text("clGetProgramInfo", clGetProgramInfo, program->get(),
                                 cl_program_info{CL_PROGRAM_KERNEL_NAMES});
  if (name.empty() && count == 1) return names.substr(0, names.find(';'));
  if (is_identifier(name) && contains(cat({";", names, ";"}), cat({";", name, ";"}))) {
    return cat({name});
  }
  for (std::size_t at = 0; (at = names.find(';')) != std::string::npos;) names.replace(at, 1, ", ");
  if (name.empty()) fail<InvalidArgument>({"name one of the source's kernels: ", names});
  fail<InvalidArgument>({"the source has no kernel \"", name, "\". Its kernels are: ", names});
}

/// A launch that has been checked.
struct PreparedLaunch {
  Geometry geometry;
  std::vector<BoundArgument> arguments;

  /// The kernel may read any of its buffers.
  void check_faults(cl_command_queue in_order_queue) const {
    for (const BoundArgument& argument : arguments) {
      if (argument.buffer != nullptr) argument.buffer->check_faults(in_order_queue);
    }
  }
};

class KernelState {
 public:
  KernelState(Device device, ProgramText text, std::string_view name, Type type1)
      : device_(std::move(device)), text_(std::move(text)) {
    open(name, DiskCache::use);
    const auto count = query<cl_uint>("clGetKernelInfo", clGetKernelInfo, kernel_.get(),
                                      cl_kernel_info{CL_KERNEL_NUM_ARGS});
    // A driver need not keep the parameters' types in a binary.
    std::size_t size = 0;
    if (count != 0 && clGetKernelArgInfo(kernel_.get(), 0, CL_KERNEL_ARG_TYPE_NAME, 0, nullptr,
                                         &size) == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
      open(name, DiskCache::bypass);
    }
    const std::vector<Token> tokens = tokenize(text_.source);
    for (cl_uint index = 0; index < count; ++index) {
      parameters_.push_back(read_parameter(device_, text_, kernel_.get(), index, tokens, type1));
      info_.parameters.push_back(parameters_.back().declaration);
    }
    info_.max_group_size =
        std::min(ask<std::size_t>(CL_KERNEL_WORK_GROUP_SIZE), device_.info().max_group_size);
    info_.preferred_group_multiple = ask<std::size_t>(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    info_.local_memory = ask<cl_ulong>(CL_KERNEL_LOCAL_MEM_SIZE);
    info_.private_memory = ask<cl_ulong>(CL_KERNEL_PRIVATE_MEM_SIZE);
    const auto address_bits = device_query<cl_uint>(device_.id(), CL_DEVICE_ADDRESS_BITS);
    if (address_bits < 64) most_items_ = (std::uint64_t{1} << address_bits) - 1;
    required_group_ = ask<Size3>(CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const ProgramText& text() const { return text_; }
  [[nodiscard]] const KernelInfo& info() const { return info_; }

  /// Checks a launch, and readies its arguments for `enqueue`.
  [[nodiscard]] PreparedLaunch prepare(const NDRange& range,
                                       std::initializer_list<KernelArgument> given) const {
    if (given.size() != parameters_.size()) fail_count(given.size());
    std::vector<BoundArgument> arguments(given.begin(), given.end());
    std::uint64_t fixed_local = info_.local_memory;
    std::uint64_t item_local = 0;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      BoundArgument& argument = arguments[i];
      prepare_argument(i, argument);
      if (argument.kind != Kind::local) continue;
      (argument.is_per_item ? item_local : fixed_local) += argument.size;
    }
    prepare_slices(arguments);
    Geometry geometry = range.geometry_;
    if (geometry.group[0] == 0) geometry.group = required_group_;
    if (geometry.group[0] == 0 && item_local != 0) {
      geometry.group = {automatic_group(geometry.items[0], fixed_local, item_local), 1, 1};
    }
    check_geometry(geometry);
    const std::size_t group = volume(geometry.group);
    check_local_memory(fixed_local + item_local * group);
    for (BoundArgument& argument : arguments) argument.size *= argument.is_per_item ? group : 1;
    return {geometry, std::move(arguments)};
  }

  /// The buffers that the launch may write.
  [[nodiscard]] RawBuffers outputs(const PreparedLaunch& launch) const {
    RawBuffers buffers;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].may_write) buffers.push_back(*launch.arguments[i].buffer);
    }
    return buffers;
  }

  void enqueue(const Submission& at, const PreparedLaunch& launch) {
    launch.check_faults(at.in_order_queue());
    const Geometry& geometry = launch.geometry;
    if (volume(geometry.items) == 0) {  // An error before OpenCL 2.1.
      enqueue_marker(at);
      return;
    }
    const std::lock_guard lock(mutex_);
    cl_uint index = 0;
    for (const BoundArgument& argument : launch.arguments) {
      check(argument.device != nullptr
                ? clSetKernelArg(kernel_.get(), index++, sizeof(cl_mem),
                                 static_cast<const void*>(&argument.memory))
                : clSetKernelArg(kernel_.get(), index++, argument.size, argument.data),
            "clSetKernelArg");
    }
    const Variant variant(geometry.items, geometry.group, geometry.offset != Size3{});
    program_->launch(checksum(info_.name), at.in_order_queue(), variant, [&] {
      check(clEnqueueNDRangeKernel(at.queue, kernel_.get(), geometry.dimensions,
                                   geometry.offset.data(), geometry.items.data(),
                                   geometry.group[0] == 0 ? nullptr : geometry.group.data(),
                                   at.count, at.wait_list, at.event),
            "clEnqueueNDRangeKernel");
      return *at.event;
    });
  }

 private:
  using Kind = KernelParameter::Kind;

  /// Enough to keep a compute unit busy, and to leave room on it for other groups.
  static constexpr std::size_t largest_automatic_group = 256;

  void open(std::string_view name, DiskCache cache) {
    program_ = build(device_, text_, cache);
    info_.name = choose_kernel(program_, name);
    kernel_ = create("clCreateKernel", clCreateKernel, program_->get(), info_.name.c_str());
  }

  template <class T>
  [[nodiscard]] T ask(cl_kernel_work_group_info key) const {
    return kernel_query<T>(kernel_.get(), device_.id(), key);
  }

  [[noreturn]] void refuse(Pieces why) const {
    fail<InvalidArgument>({"kernel \"", info_.name, "\": ", cat(why)});
  }

  [[noreturn]] void refuse(std::size_t index, Pieces why) const {
    refuse({"argument ", index + 1, " (", parameters_[index].declaration, ") ", cat(why)});
  }

  [[noreturn]] void fail_count(std::size_t given) const {
    std::string list;
    for (const std::string& text : info_.parameters) append(list, {list.empty() ? "" : ", ", text});
    refuse({"it takes ", parameters_.size(), " arguments (", list, "), but was given ", given});
  }

  void prepare_argument(std::size_t index, BoundArgument& argument) const {
    const KernelParameter& parameter = parameters_[index];
    if (parameter.kind == Kind::unsupported) {
      refuse(index,
             {"cannot be passed; use 2-D or 3-D images, and declare samplers in the source"});
    }
    const bool is_pointer = parameter.kind == Kind::global || parameter.kind == Kind::constant;
    const char* hint = is_pointer && argument.kind == Kind::global
                           ? "; unchecked(buffer) passes it all the same"
                           : "";
    if (!is_compatible(argument, parameter)) {
      refuse(index, {"cannot take ", description_of(argument), hint});
    }
    if (argument.type.struct_name != nullptr && parameter.is_struct &&
        !parameter.is_checked_struct) {
      refuse(index, {"has the source's own layout, which may not be the host's; remove that "
                     "definition and call declare<",
                     parameter.type_name, ">() on the source", hint});
    }
    if (argument.device != nullptr) {
      require_same_context(*argument.device, device_, "a buffer or image");
      if (parameter.kind == Kind::constant && argument.size > device_.info().constant_memory) {
        refuse(index, {"has ", argument.size, " bytes, over the limit of ",
                       device_.info().constant_memory, " for constant memory"});
      }
    } else if (argument.kind == Kind::local) {
      if (argument.size == 0) refuse(index, {"cannot take 0 bytes of local memory"});
      check_local_memory(argument.size);  // Alone first, so that the sum cannot overflow.
    } else if (argument.type.scalar != parameter.type.scalar &&
               !convert_scalar(argument, parameter.type.scalar)) {
      const std::uint64_t bits = widen_integer(argument.type.scalar, argument.data);
      refuse(index, {"cannot hold ", is_signed_integer(argument.type.scalar)
                                         ? Piece(static_cast<std::int64_t>(bits))
                                         : Piece(bits)});
    }
  }

  static void share_sub_buffer(BoundArgument& argument, const std::vector<BoundArgument>& all) {
    for (const BoundArgument& other : all) {
      if (other.sub_buffer && other.memory == argument.memory && other.offset == argument.offset &&
          other.size == argument.size) {
        argument.sub_buffer = Handle<cl_mem>::share(other.sub_buffer.get());
        return;
      }
    }
  }

  /// A write is undefined while another memory object covers the same bytes. So slices that start
  /// together share one object, and one at the start stops short of the buffer's other slices.
  void prepare_slices(std::vector<BoundArgument>& arguments) const {
    const DeviceInfo& limits = device_.info();
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      BoundArgument& argument = arguments[index];
      if (argument.kind != Kind::global || argument.memory == nullptr) continue;
      const bool is_constant = parameters_[index].kind == Kind::constant;
      bool is_part = argument.offset != 0 ||
                     (is_constant && memory_query<std::size_t>(argument.memory, CL_MEM_SIZE) >
                                         limits.constant_memory);
      for (const BoundArgument& other : arguments) {
        if (other.memory != argument.memory) continue;
        is_part = is_part || other.offset != 0;
        if (other.offset != argument.offset) continue;
        if (is_constant && other.size > limits.constant_memory) continue;
        argument.size = std::max(argument.size, other.size);
      }
      share_sub_buffer(argument, arguments);
      if (is_part && !argument.sub_buffer && !make_sub_buffer(argument, limits.buffer_alignment)) {
        refuse(index,
               {"is a slice that starts at byte ", argument.offset, ", not at a multiple of ",
                limits.buffer_alignment, "; pass the whole buffer and an offset"});
      }
    }
    for (BoundArgument& argument : arguments) {
      if (argument.sub_buffer) argument.memory = argument.sub_buffer.get();
    }
  }

  /// The largest group that divides `items` and whose local memory fits.
  [[nodiscard]] std::size_t automatic_group(std::size_t items, std::uint64_t fixed_local,
                                            std::uint64_t item_local) const {
    std::size_t group = std::min(
        {info_.max_group_size, device_.info().max_group_extent[0], largest_automatic_group});
    while (group > 1 &&
           (items % group != 0 || fixed_local + item_local * group > device_.info().local_memory)) {
      --group;
    }
    return group;
  }

  void check_local_memory(std::uint64_t bytes) const {
    if (bytes <= device_.info().local_memory) return;
    refuse({"a group needs ", bytes, " bytes of local memory, over the limit of ",
            device_.info().local_memory, " on \"", device_.name(), "\""});
  }

  void check_geometry(const Geometry& geometry) const {
    const auto text = [&](const Size3& extent) { return extent_text(extent, geometry.dimensions); };
    if (volume(geometry.items) == SIZE_MAX) {
      refuse({"a range of ", text(geometry.items), " has too many work-items"});
    }
    for (std::size_t i = 0; i < geometry.dimensions; ++i) {
      if (geometry.items[i] + geometry.offset[i] <= most_items_) continue;
      refuse({"a range of ", text(geometry.items), " from ", text(geometry.offset),
              " goes past the limit of ", most_items_, " on \"", device_.name(), "\""});
    }
    const Size3& group = geometry.group;
    if (group[0] == 0) return;
    if (required_group_[0] != 0 &&
        (group != required_group_ ||
         (geometry.dimensions < 3 && group[2] * group[geometry.dimensions] != 1))) {
      refuse({"it requires groups of ", extent_text(required_group_, 3), ", not ", text(group)});
    }
    const Size3& most = device_.info().max_group_extent;
    if (volume(group) > info_.max_group_size || group[0] > most[0] || group[1] > most[1] ||
        group[2] > most[2]) {
      refuse({"a group of ", text(group), " exceeds the limit of ", info_.max_group_size,
              " work-items, and ", text(most), " by dimension, on \"", device_.name(), "\""});
    }
    for (std::size_t i = 0; i < geometry.dimensions; ++i) {
      if (geometry.items[i] % group[i] == 0) continue;
      refuse({"a group of ", text(group), " does not divide the range of ", text(geometry.items)});
    }
  }

  Device device_;
  ProgramText text_;
  Program program_;
  Handle<cl_kernel> kernel_;
  KernelInfo info_;
  std::vector<KernelParameter> parameters_;
  Size3 required_group_{};
  std::uint64_t most_items_ = UINT64_MAX;  // What the device's `size_t` holds.
  std::mutex mutex_;                       // A kernel object holds one set of arguments.
};

CLFOLD_END
