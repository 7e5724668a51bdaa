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
  buffer.memory =
      std::make_shared<PooledMemory>(on, std::make_unique<Memory>(Handle<cl_mem>::share(raw)));
  buffer.marks().note_foreign_use();
  return buffer;
}

CLFOLD_FUNCTION const Memory* RawBuffer::get() const {
  if (Enqueuing::current != nullptr) Enqueuing::current->keep(memory);
  return memory ? memory->get() : nullptr;
}
CLFOLD_FUNCTION const Device* RawBuffer::home() const {
  return memory ? &memory->device() : nullptr;
}
CLFOLD_FUNCTION cl_mem RawBuffer::expose() const { return memory ? memory->expose() : nullptr; }

CLFOLD_FUNCTION cl_mem RawBuffer::hand_out() const {
  if (memory) marks().note_foreign_use();
  return expose();
}

CLFOLD_FUNCTION FaultMarks& RawBuffer::marks() const { return memory->get()->marks(); }

CLFOLD_FUNCTION void RawBuffer::check_faults(cl_command_queue in_order_queue) const {
  if (size != 0) marks().check({offset, offset + size}, in_order_queue);
}

CLFOLD_FUNCTION void RawBuffer::clear_faults() const {
  if (size != 0) marks().clear({offset, offset + size});
}

CLFOLD_FUNCTION const char* RawBuffer::on_host() const {
  const char* bytes = memory ? reach(device, *get()) : nullptr;
  check_faults();
  return bytes != nullptr ? bytes + offset : nullptr;
}

CLFOLD_FUNCTION void RawBuffer::write(const void* from) const {
  clear_faults();
  if (size != 0) write_staged(device, *get(), offset, size, from);
}

CLFOLD_FUNCTION void RawBuffer::read(void* to) const {
  if (size != 0) detail::read(device, *get(), offset, size, to);
  check_faults();  // The read may have waited for the command, in a queue that they share.
}

CLFOLD_FUNCTION void RawBuffer::zero() const {
  if (size != 0) zero_buffer(device, *get(), size);
}

inline void check_faults(const Array& array) {
  if (array.memory == nullptr || array.is_written) return;
  const Enqueuing* later = Enqueuing::current;
  const std::size_t first = array.offset * size_of(array.type);
  array.memory->marks().check({first, first + array.bytes(array.size)},
                              later != nullptr ? later->in_order_queue() : nullptr);
}

CLFOLD_FUNCTION void check_faults(const Graph& map) {
  for (const Array& array : map.arrays) check_faults(array);
}

CLFOLD_FUNCTION bool is_on_host(const Memory* memory) {
  return memory == nullptr || memory->bytes() != nullptr;
}

CLFOLD_FUNCTION bool is_same_memory(const Memory* a, const Memory* b) {
  if (a == nullptr || b == nullptr) return false;
  return a == b || (a->known_handle() != nullptr && a->known_handle() == b->known_handle());
}

CLFOLD_FUNCTION std::uint64_t read_element(const Array& array, std::uint64_t index) {
  const std::size_t size = size_of(array.type);
  std::uint64_t bits = 0;
  read(*array.home, *array.memory, (array.offset + index) * size, size, &bits);
  return bits;
}

CLFOLD_FUNCTION const char* bring_to_host(const Array& array, std::string& copy) {
  check_faults(array);
  return bring_unchecked(array, copy);
}

CLFOLD_FUNCTION const char* bring_unchecked(const Array& array, std::string& copy) {
  const std::size_t first = array.offset * size_of(array.type);
  if (const char* bytes = reach(*array.home, *array.memory)) return bytes + first;
  copy.resize(array.bytes(array.size));
  read(*array.home, *array.memory, first, copy.size(), copy.data());
  return copy.data();
}

CLFOLD_END
