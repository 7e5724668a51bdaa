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
  const Memory* memory(const Device& device) {
    if (!memory_) {
      OwnedMemory made = allocate(device, sizeof words_);
      zero_buffer(device, *made, sizeof words_);
      memory_ = std::move(made);
    }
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
    std::string bytes(sizeof words_, '\0');
    pinned.read(device, *memory_, bytes);
    std::memcpy(words_.data(), bytes.data(), bytes.size());
    is_in_use_ = false;
  }

  [[nodiscard]] bool exists() const { return static_cast<bool>(memory_); }
  [[nodiscard]] bool is_raised() const { return words_[1] != 0; }

  /// The first row of the launch with a fault, and a layer of the grid that has one.
  [[nodiscard]] std::uint64_t row() const { return ~words_[1]; }
  [[nodiscard]] std::uint64_t layer() const { return words_[0]; }

 private:
  OwnedMemory memory_;
  std::array<cl_uint, 2> words_{};
  bool is_in_use_ = false;
};

CLFOLD_END
