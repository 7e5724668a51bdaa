// The words in which a kernel says that an element is at fault.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

struct FaultWords {
  static constexpr std::size_t bytes = 2 * sizeof(cl_uint);

  FaultWords() = default;
  explicit FaultWords(const char* from) { std::memcpy(words.data(), from, bytes); }

  [[nodiscard]] bool is_raised() const { return words[1] != 0; }
  /// A row of the launch with a fault, and a layer of the grid that has one.
  [[nodiscard]] std::uint64_t row() const { return ~words[1]; }
  [[nodiscard]] std::uint64_t layer() const { return words[0]; }

  std::array<cl_uint, 2> words{};
};

/// Has the first row with a fault. A kernel in PTX also stores any such row to an alarm in pinned
/// memory, so the flag is read only if that has gone off.
class FaultFlag {
 public:
  const Memory* memory(const Device& device) { return allocated(memory_, device); }

  /// For a kernel in PTX, whose alarm nobody reads unless it is `pinned`.
  const Memory* alarm(const Device& device, const Memory* pinned) {
    return pinned != nullptr ? pinned : allocated(unread_, device);
  }

  /// The pinned alarm for the next launch of a blocking call, or null.
  const Memory* arm(const Device& device) {
    const Memory* pinned = alarm_.reserve(device, FaultWords::bytes);
    if (pinned != nullptr) std::memset(alarm_.bytes(), 0, FaultWords::bytes);
    return pinned;
  }

  /// Waits for the launches, unless that is done and the flag `is_armed`.
  FaultWords collect(const Device& device, PinnedResult& pinned, bool is_armed) {
    std::string bytes(FaultWords::bytes, '\0');
    if (!is_armed || FaultWords(alarm_.bytes()).is_raised()) pinned.read(device, *memory_, bytes);
    return FaultWords(bytes.data());
  }

  /// If not, it must be zeroed: it is new, has a fault, or a launch's end was not seen.
  bool is_clear = false;

 private:
  static const Memory* allocated(OwnedMemory& memory, const Device& device) {
    if (!memory) memory = allocate(device, FaultWords::bytes);
    return memory.get();
  }

  OwnedMemory memory_;
  OwnedMemory unread_;
  PinnedMemory alarm_;
};

CLFOLD_END
