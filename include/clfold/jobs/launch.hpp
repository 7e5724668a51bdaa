// Settings for how kernels are launched. None of them changes an answer.
#pragma once

#include <cstddef>

namespace clfold {

/// How a kernel divides its work.
enum class Shape {
  automatic,  ///< The one made for the device.
  cpu,        ///< Each work-item takes a long run of whole rows. No barriers.
  gpu,        ///< Work-items share rows, and each group finishes with a tree in local memory.
};

/// Launch settings, for experiments. Zero leaves the choice to the library.
struct Launch {
  std::size_t work_items = 0;  ///< The most work-items in a launch.
  std::size_t group_size = 0;  ///< Lowered to a power of two that the device can run.
  unsigned unroll = 0;         ///< Rows in one pass of the inner loop: a power of two up to 32.
  Shape shape = Shape::automatic;
  int width = 0;  ///< The width that `auto_width` stands for.
  /// On PoCL, whether the library's own threads may call the kernels. Else the driver launches
  /// them.
  bool direct = true;
};

namespace detail {

/// The settings for the jobs of a reducer whose `N` is `width`.
inline Launch with_width(Launch launch, int width) {
  if (width != 0) launch.width = width;
  return launch;
}

}  // namespace detail
}  // namespace clfold
