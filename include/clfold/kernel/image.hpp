// 2-D and 3-D images, which kernels read and write through the device's texture units.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/kernel/ndrange.hpp"
#include "clfold/kernel/structs.hpp"
#include "clfold/runtime/buffer.hpp"

namespace clfold {
namespace detail {

constexpr bool is_pixel(ValueType type) {
  return type.width >= 1 && type.width <= 4 && size_of(type.scalar) <= 4;
}

inline void check_image_extent(const Device& device, const Triple& extent, std::size_t dimensions,
                               std::size_t pixel_size) {
  if (!device.info().has_images) {
    fail<DeviceError>({"the device \"", device.name(), "\" has no image support"});
  }
  const auto limit = [&](cl_device_info key) {
    return device_query<std::size_t>(device.id(), key);
  };
  const Triple most =
      dimensions == 2
          ? Triple{limit(CL_DEVICE_IMAGE2D_MAX_WIDTH), limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1}
          : Triple{limit(CL_DEVICE_IMAGE3D_MAX_WIDTH), limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                   limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
  if (volume(extent) == 0 || extent[0] > most[0] || extent[1] > most[1] || extent[2] > most[2] ||
      volume(extent) > device.info().max_buffer_size / pixel_size) {
    fail<InvalidArgument>({"an image of ", extent_text(extent, dimensions),
                           " pixels is empty or exceeds the limits of ",
                           extent_text(most, dimensions), " and ", device.info().max_buffer_size,
                           " bytes on \"", device.name(), "\""});
  }
}

inline Handle<cl_mem> create_image(const Device& device, ValueType pixel, const Triple& extent,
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

}  // namespace detail

/// Pixels of 1, 2 or 4 channels of `float` or of integers up to 32 bits, such as `cl_uchar4`, in
/// rows. Copies share the memory.
template <class Pixel, std::size_t Dimensions = 2>
  requires(detail::is_pixel(detail::value_type_of<Pixel>()) && (Dimensions == 2 || Dimensions == 3))
class Image {
 public:
  /// Width, height and, in 3-D, depth.
  using Extent = std::array<std::size_t, Dimensions>;

  /// A copy of `pixels` on `device`.
  template <detail::ContiguousOf<Pixel> Range>
  Image(Device device, Extent extent, const Range& pixels)
      : device_(std::move(device)), extent_(extent) {
    allocate();
    write(pixels);
  }

  /// Zeroed pixels on `device`.
  Image(Device device, Extent extent) : device_(std::move(device)), extent_(extent) {
    allocate();
    write(std::vector<Pixel>(size()));
  }

  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] std::size_t size() const { return detail::volume(region()); }
  [[nodiscard]] const Device& device() const { return device_; }
  /// The raw image, which this one keeps ownership of.
  [[nodiscard]] cl_mem handle() const {
    if (!memory_) detail::fail<InvalidArgument>({"the image has been moved from"});
    return memory_->get();
  }

  /// Replaces the pixels with as many others.
  template <detail::ContiguousOf<Pixel> Range>
  void write(const Range& pixels) {
    if (detail::count_of(pixels) != size()) {
      detail::fail<InvalidArgument>({"cannot write ", detail::count_of(pixels),
                                     " pixels to an image of ",
                                     detail::extent_text(region(), Dimensions)});
    }
    transfer("clEnqueueWriteImage", clEnqueueWriteImage, detail::data_of(pixels));
  }

  /// The pixels, copied to the host.
  [[nodiscard]] std::vector<Pixel> to_vector() const {
    std::vector<Pixel> pixels(size());
    transfer("clEnqueueReadImage", clEnqueueReadImage, pixels.data());
    return pixels;
  }

 private:
  [[nodiscard]] detail::Triple region() const {
    return {extent_[0], extent_[1], Dimensions == 3 ? extent_.back() : 1};
  }

  void allocate() {
    detail::check_image_extent(device_, region(), Dimensions, sizeof(Pixel));
    memory_ = std::make_shared<detail::Handle<cl_mem>>(
        detail::create_image(device_, detail::value_type_of<Pixel>(), region(), Dimensions));
  }

  template <class Call, class Pointer>
  void transfer(const char* name, Call call, Pointer pixels) const {
    const detail::Triple origin{};
    cl_event event = nullptr;
    const cl_int status = call(device_.queue(), handle(), CL_TRUE, origin.data(), region().data(),
                               0, 0, pixels, 0, nullptr, &event);
    const detail::Handle owner(event);
    detail::check(status, name);
    detail::require_complete(owner, name);
  }

  Device device_;
  Extent extent_;
  std::shared_ptr<const detail::Handle<cl_mem>> memory_;
};

}  // namespace clfold
