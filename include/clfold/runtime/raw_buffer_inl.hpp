// The definitions for raw_buffer.hpp.
#pragma once

#include <memory>
#include <utility>

#include "clfold/ir/graph.hpp"
#include "clfold/runtime/pooled_memory.hpp"
#include "clfold/runtime/raw_buffer.hpp"
#include "clfold/runtime/staging.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION RawBuffer::RawBuffer(Device on, std::size_t count, std::size_t element_size)
    : device(std::move(on)), size(count * element_size) {
  const std::uint64_t limit = device.info().max_buffer_size;
  if (count > limit / element_size) {
    fail<InvalidArgument>({"a buffer of ", count, " elements of ", element_size,
                           " bytes exceeds the limit of ", limit, " bytes on \"", device.name(),
                           "\""});
  }
  if (count != 0) memory = std::make_shared<PooledMemory>(device, size);
}

CLFOLD_FUNCTION RawBuffer RawBuffer::adopt(const Device& on, cl_mem raw, std::size_t element_size) {
  if (raw == nullptr ||
      memory_query<cl_mem_object_type>(raw, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    fail<InvalidArgument>({"the cl_mem to adopt is null or is not a buffer"});
  }
  if (memory_query<cl_context>(raw, CL_MEM_CONTEXT) != on.context()) {
    fail<InvalidArgument>({"the cl_mem belongs to another context than \"", on.name(),
                           "\" uses; make the device with Device::adopt"});
  }
  RawBuffer buffer(on, 0, element_size);
  buffer.size = memory_query<std::size_t>(raw, CL_MEM_SIZE) / element_size * element_size;
  buffer.memory = std::make_shared<PooledMemory>(Handle<cl_mem>::share(raw));
  return buffer;
}

CLFOLD_FUNCTION cl_mem RawBuffer::get() const { return memory ? memory->get() : nullptr; }
CLFOLD_FUNCTION cl_mem RawBuffer::expose() const { return memory ? memory->expose() : nullptr; }

CLFOLD_FUNCTION void RawBuffer::write(const void* from) const {
  if (size != 0) write_staged(device, get(), offset, size, from);
}

CLFOLD_FUNCTION void RawBuffer::read(void* to) const {
  if (size != 0) detail::read(device.queue(), get(), offset, size, to);
}

CLFOLD_FUNCTION void RawBuffer::zero() const {
  if (size != 0) zero_buffer(device.queue(), get(), size);
}

CLFOLD_FUNCTION std::uint64_t read_element(cl_command_queue queue, const Array& array,
                                           std::uint64_t index) {
  const std::size_t size = size_of(array.type);
  std::uint64_t bits = 0;
  read(queue, static_cast<cl_mem>(array.memory), (array.offset + index) * size, size, &bits);
  return bits;
}

CLFOLD_END
