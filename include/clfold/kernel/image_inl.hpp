// The definitions for image.hpp.
#pragma once

#include <array>
#include <memory>
#include <utility>

#include "clfold/kernel/image.hpp"
#include "clfold/runtime/pooled_memory.hpp"

CLFOLD_BEGIN_WARM

inline void check_image_extent(const Device& device, const Size3& extent, std::size_t dimensions,
                               std::size_t pixel_size) {
  if (!device.info().has_images) {
    fail<DeviceError>({"the device \"", device.name(), "\" has no image support"});
  }
  const auto limit = [&](cl_device_info key) {
    return device_query<std::size_t>(device.id(), key);
  };
  const Size3 most =
      dimensions == 2
          ? Size3{limit(CL_DEVICE_IMAGE2D_MAX_WIDTH), limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1}
          : Size3{limit(CL_DEVICE_IMAGE3D_MAX_WIDTH), limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                  limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
  if (volume(extent) == 0 || extent[0] > most[0] || extent[1] > most[1] || extent[2] > most[2] ||
      volume(extent) > device.info().max_buffer_size / pixel_size) {
    fail<InvalidArgument>({"an image of ", extent_text(extent, dimensions),
                           " pixels is empty or exceeds the limits of ",
                           extent_text(most, dimensions), " and ", device.info().max_buffer_size,
                           " bytes on \"", device.name(), "\""});
  }
}

inline Handle<cl_mem> create_image(const Device& device, ValueType pixel, const Size3& extent,
                                   std::size_t dimensions) {
  // In the order of `Type`.
  constexpr std::array<cl_channel_type, 6> integers{CL_SIGNED_INT8,  CL_UNSIGNED_INT8,
                                                    CL_SIGNED_INT16, CL_UNSIGNED_INT16,
                                                    CL_SIGNED_INT32, CL_UNSIGNED_INT32};
  constexpr std::array<cl_channel_order, 3> orders{CL_R, CL_RG, CL_RGBA};
  const cl_image_format format{
      orders[static_cast<std::size_t>(pixel.width / 2)],
      is_real(pixel.scalar) ? CL_FLOAT : integers[static_cast<std::size_t>(pixel.scalar)]};
  cl_image_desc shape{};
  shape.image_type = dimensions == 2 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
  shape.image_width = extent[0];
  shape.image_height = extent[1];
  shape.image_depth = extent[2];
  cl_int status = CL_SUCCESS;
  Handle image(
      clCreateImage(device.context(), allocation_flags(device), &format, &shape, nullptr, &status));
  if (status == CL_IMAGE_FORMAT_NOT_SUPPORTED || status == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR) {
    throw DeviceError(cat({"the device \"", device.name(), "\" has no images of ", pixel.name(),
                           " pixels; every device has those with 4 channels"}),
                      status);
  }
  check(status, "clCreateImage");
  return image;
}

CLFOLD_FUNCTION RawImage::RawImage(Device on, ValueType pixel, const Size3& sizes,
                                   std::size_t dimensions)
    : device(std::move(on)), extent(sizes) {
  require_driver(DeviceAccess::state(device), driver_objects);
  check_image_extent(device, extent, dimensions,
                     size_of(pixel.scalar) * static_cast<std::size_t>(pixel.width));
  memory = std::make_shared<PooledMemory>(
      device, std::make_unique<Memory>(create_image(device, pixel, extent, dimensions)));
}

CLFOLD_FUNCTION cl_mem RawImage::get() const {
  if (!memory) fail<InvalidArgument>({"the image has been moved from"});
  return memory->expose();
}

template <class Enqueue, class Pointer>
void transfer_image(const char* call, Enqueue function, const RawImage& image, Pointer pixels) {
  const Size3 origin{};
  const std::size_t no_padding = 0;
  require_complete(
      enqueue_command(call, function, image.device.queue(), image.get(), cl_bool{CL_TRUE},
                      origin.data(), image.extent.data(), no_padding, no_padding, pixels),
      call);
}

CLFOLD_FUNCTION void RawImage::write(const void* from) const {
  transfer_image("clEnqueueWriteImage", clEnqueueWriteImage, *this, from);
}

CLFOLD_FUNCTION void RawImage::read(void* to) const {
  transfer_image("clEnqueueReadImage", clEnqueueReadImage, *this, to);
}

CLFOLD_END
