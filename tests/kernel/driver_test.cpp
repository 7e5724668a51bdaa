// Users' launches, with this program standing between the library and the driver.
#include "support/test.hpp"

#include <dlfcn.h>

#include <atomic>

using namespace clfold;

namespace {

using Ints = std::vector<int>;

std::atomic<bool> dooms_next_launch = false;
std::atomic<cl_event> doomed = nullptr;  // Never released, so no other event gets its address.
bool has_32_bits = false;
std::vector<cl_buffer_region> regions;

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

Kernel<int> add() {
  return Kernel<int>(R"(
    kernel void add(global int* y, global const int* x) { y[get_global_id(0)] += *x; })");
}

}  // namespace

// NOLINTBEGIN(readability-*)
extern "C" {

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint count, const cl_event* wait_list, cl_event* event) {
  const cl_int status = real(clEnqueueNDRangeKernel, __func__)(
      queue, kernel, dimensions, offset, items, group, count, wait_list, event);
  if (dooms_next_launch.exchange(false) && event != nullptr) clRetainEvent(doomed = *event);
  return status;
}

/// Only the kernel's own event tells of its failure; later commands seem to complete.
cl_int clGetEventInfo(cl_event event, cl_event_info key, size_t size, void* value, size_t* used) {
  const cl_int status = real(clGetEventInfo, __func__)(event, key, size, value, used);
  if (event == doomed && key == CL_EVENT_COMMAND_EXECUTION_STATUS &&
      *static_cast<cl_int*>(value) == CL_COMPLETE) {
    *static_cast<cl_int*>(value) = CL_OUT_OF_RESOURCES;
  }
  return status;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info key, size_t size, void* value,
                       size_t* used) {
  const cl_int status = real(clGetDeviceInfo, __func__)(id, key, size, value, used);
  if (has_32_bits && key == CL_DEVICE_ADDRESS_BITS) *static_cast<cl_uint*>(value) = 32;
  return status;
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* region, cl_int* status) {
  regions.push_back(*static_cast<const cl_buffer_region*>(region));
  return real(clCreateSubBuffer, __func__)(whole, flags, type, region, status);
}
}
// NOLINTEND(readability-*)

TEST_CASE("a kernel that fails after its enqueue is an error") {
  const Kernel<int> kernel = add();
  const Buffer x{Ints{1}};
  dooms_next_launch = true;
  CHECK_THROWS_NAMING(DeviceError, "add failed with CL_OUT_OF_RESOURCES", kernel(1, x, x));
  const Buffer y{Ints{40}};
  kernel(1, y, Buffer{Ints{2}});
  CHECK(y.to_vector() == Ints{42});
}

TEST_CASE("that failure reaches all that waited for the kernel") {
  const Kernel<int> kernel = add();
  const Buffer x{Ints{0}};
  for (const bool out_of_order : {false, true}) {
    CAPTURE(out_of_order);
    const Queue queue({.out_of_order = out_of_order});
    const Queue other;
    const auto behind = [&](const Event& event) {
      return out_of_order ? queue.after(event) : queue;
    };
    const UserEvent gate;
    dooms_next_launch = true;
    Event last = kernel.enqueue(queue.after(gate), 1, x, x);
    for (int i = 0; i < 200; ++i) last = kernel.enqueue(behind(last), 1, x, x);
    gate.complete();
    const auto values = behind(last).read(x);
    const auto elsewhere = other.after(last).read(x);
    const auto on_host = behind(last).call([] { return 1; });
    CHECK_THROWS_NAMING(DeviceError, "add failed", values.get());
    CHECK_THROWS_NAMING(DeviceError, "add failed", elsewhere.get());
    CHECK_THROWS_NAMING(DeviceError, "add failed", on_host.get());
    CHECK(last.status() == EventStatus::failed);
    CHECK_THROWS_NAMING(DeviceError, "add failed", queue.finish());
    CHECK(queue.read(x).get() == Ints{0});
  }
}

TEST_CASE("a range must fit the device's addresses") {
  const Buffer x{Ints{1}};
  has_32_bits = true;
  const Kernel<int> kernel = add();
  has_32_bits = false;
  CHECK_THROWS_NAMING(InvalidArgument, "limit of 4294967295", kernel(1LL << 32, x, x));
  CHECK_THROWS_NAMING(InvalidArgument, "from 4294967295",
                      kernel(NDRange(2).offset(0xFFFFFFFF), x, x));
}

TEST_CASE("slices of one buffer do not become memory objects that overlap") {
  const Kernel<int> kernel = add();
  const std::size_t step = device().info().buffer_alignment / sizeof(int);
  const Buffer all{Ints(2 * step, 3)};
  kernel(1, all.slice(step, 1), all.slice(step, 2));
  CHECK(regions.size() == 1);
  regions.clear();
  kernel(1, all.slice(0, step), all.slice(step, 1));
  REQUIRE(regions.size() == 2);
  CHECK(regions[0].origin + regions[0].size <= regions[1].origin);
  CHECK(all.to_vector()[0] == 9);
}
