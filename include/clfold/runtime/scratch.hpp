// Device memory that is kept between calls: on a GPU an allocation takes longer than a small sum.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "clfold/runtime/fault_flag.hpp"
#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

/// Words in which work-items mark what they have taken. They need no clearing between launches.
class Stamps {
 public:
  static constexpr std::size_t count = 4096;

  /// A number that no word holds.
  cl_uint next(const Device& device) {
    if (last_ == ~cl_uint{0}) {
      const std::string zeros(count * sizeof last_, '\0');
      memory_ = create_memory(device, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, zeros.size(),
                              zeros.data());
      last_ = 0;
    }
    return ++last_;
  }

  [[nodiscard]] cl_mem memory() const { return memory_.get(); }

 private:
  Handle<cl_mem> memory_;
  cl_uint last_ = ~cl_uint{0};
};

class Scratch {
 public:
  static constexpr std::size_t slots = 56;

  /// The buffer in `slot`, grown to at least `bytes`. Its content is unspecified.
  cl_mem reserve(const Device& device, std::size_t slot, std::size_t bytes) {
    if (bytes_[slot] < bytes) {
      // Growing in steps saves allocations, but must not make a large one fail.
      const std::size_t roomy =
          bytes > (64U << 20U)
              ? bytes
              : std::max(std::min<std::size_t>(std::bit_ceil(bytes), device.info().max_buffer_size),
                         bytes);
      bytes_[slot] = 0;
      memory_[slot] = {};
      memory_[slot] = allocate(device, roomy);
      bytes_[slot] = roomy;
    }
    return memory_[slot].get();
  }

  PinnedResult pinned;
  Stamps stamps;
  FaultFlag faults;

 private:
  std::array<Handle<cl_mem>, slots> memory_;
  std::array<std::size_t, slots> bytes_{};
};

CLFOLD_END
