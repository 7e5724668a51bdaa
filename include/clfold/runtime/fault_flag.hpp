// The words in which a kernel says that an element is at fault.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

/// It needs clearing only after a fault, or a launch whose end was not seen.
class FaultFlag {
 public:
  /// For the next launch.
  cl_mem memory(const Device& device) {
    if (!memory_) create(device);
    is_in_use_ = true;
    return memory_.get();
  }

  /// Drops what launches may have left that an exception or a stop kept from being read.
  void forget() {
    if (std::exchange(is_in_use_, false) || is_raised()) memory_ = {};
    words_ = {};
  }

  /// Waits for the launches, and takes their words.
  void collect(const Device& device, PinnedResult& pinned) {
    if (is_shared_) {
      finish(device.queue());
      words_ = shared_;
    } else {
      std::string bytes(sizeof words_, '\0');
      if (!pinned.read(device, memory_.get(), bytes))
        read(device.queue(), memory_.get(), 0, bytes.size(), bytes.data());
      std::memcpy(words_.data(), bytes.data(), bytes.size());
    }
    is_in_use_ = false;
  }

  [[nodiscard]] bool exists() const { return static_cast<bool>(memory_); }
  [[nodiscard]] bool is_raised() const { return words_[1] != 0; }

  /// The first row of the launch with a fault, and a layer of the grid that has one.
  [[nodiscard]] std::uint64_t row() const { return ~words_[1]; }
  [[nodiscard]] std::uint64_t layer() const { return words_[0]; }

 private:
  using Words = std::array<cl_uint, 2>;

  /// On a CPU a read costs as much as a launch. None is needed if the device works on the host's
  /// own words, which shows when it clears them.
  void create(const Device& device) {
    shared_ = {1, 1};
    const cl_mem_flags where = device.is_cpu() ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    Handle<cl_mem> made =
        create_memory(device, CL_MEM_READ_WRITE | where, sizeof shared_, shared_.data());
    zero_buffer(device.queue(), made.get(), sizeof shared_);
    is_shared_ = shared_ == Words{};
    memory_ = std::move(made);
  }

  alignas(128) Words shared_{};  // Drivers copy what is less aligned.
  Handle<cl_mem> memory_;
  Words words_{};
  bool is_shared_ = false;
  bool is_in_use_ = false;
};

CLFOLD_END
