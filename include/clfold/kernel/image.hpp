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

/// An image without the type of its pixels.
struct RawImage {
  /// With unspecified pixels.
  CLFOLD_FUNCTION RawImage(Device on, ValueType pixel, const Size3& sizes, std::size_t dimensions);

  [[nodiscard]] CLFOLD_FUNCTION cl_mem get() const;

  /// These take all pixels, and wait.
  CLFOLD_FUNCTION void write(const void* from) const;
  CLFOLD_FUNCTION void read(void* to) const;

  Device device;
  Size3 extent;
  std::shared_ptr<const PooledMemory> memory;
};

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
      : extent_(extent), raw_(allocate(std::move(device), extent)) {
    write(pixels);
  }

  /// Zeroed pixels on `device`.
  Image(Device device, Extent extent) : extent_(extent), raw_(allocate(std::move(device), extent)) {
    write(std::vector<Pixel>(size()));
  }

  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] std::size_t size() const { return detail::volume(raw_.extent); }
  [[nodiscard]] const Device& device() const { return raw_.device; }
  /// The raw image, which this one keeps ownership of.
  [[nodiscard]] cl_mem handle() const { return raw_.get(); }

  /// Replaces the pixels with as many others.
  template <detail::ContiguousOf<Pixel> Range>
  void write(const Range& pixels) {
    if (detail::count_of(pixels) != size()) {
      detail::fail<InvalidArgument>({"cannot write ", detail::count_of(pixels),
                                     " pixels to an image of ",
                                     detail::extent_text(raw_.extent, Dimensions)});
    }
    raw_.write(detail::data_of(pixels));
  }

  /// The pixels, copied to the host.
  [[nodiscard]] std::vector<Pixel> to_vector() const {
    std::vector<Pixel> pixels(size());
    raw_.read(pixels.data());
    return pixels;
  }

 private:
  static detail::RawImage allocate(Device device, const Extent& extent) {
    return {std::move(device),
            detail::value_type_of<Pixel>(),
            {extent[0], extent[1], Dimensions == 3 ? extent.back() : 1},
            Dimensions};
  }

  Extent extent_;
  detail::RawImage raw_;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/kernel/image_inl.hpp"
#endif
