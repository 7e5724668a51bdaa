// Gives a launch the memory that it needs besides its inputs and outputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/jobs/work_sizes.hpp"
#include "clfold/runtime/enqueued_call.hpp"
#include "clfold/runtime/pooled.hpp"

CLFOLD_BEGIN_WARM

/// A base of `Launcher`.
class ScratchUser : protected WorkSizes {
 protected:
  ScratchUser(const Computation& job, Device device, const Layout& layout)
      : WorkSizes(job, std::move(device), layout),
        scratch_(later_ != nullptr ? later_->scratch() : *own_scratch_.emplace(memo(), "scratch")) {
  }

  /// Whether the launches go to a user's queue. They must then end with one `fetch` of no bytes, or
  /// with `fetch_later`.
  [[nodiscard]] bool is_enqueued() const { return later_ != nullptr; }

  /// The job's own buffer in `slot`, of at least `bytes`. Its content is unspecified.
  const Memory* scratch(std::size_t slot, std::size_t bytes) {
    return scratch_.reserve(device_, slot, bytes);
  }

  /// The same, with `bytes` zeros in it for the next launch.
  const Memory* zeroed(std::size_t slot, std::size_t bytes) {
    const Memory* memory = scratch(slot, bytes);
    zero(memory, bytes);
    return memory;
  }

  void zero(const Memory* memory, std::size_t bytes) {
    start_zeroing(device_, *memory, bytes, zeroings_);
  }

  /// At least `bytes` zeros that need no fill, since every launch must leave them so.
  const Memory* kept_zero(std::size_t bytes) {
    return lasting(scratch_.zeros, bytes, ~std::uint32_t{0});
  }

  /// Memory that needs no fill, since no word in it has the upper half of `mark` yet. Launches must
  /// give that half to each word that they write.
  const Memory* marked(std::size_t bytes, cl_uint& mark) {
    const Memory* memory = lasting(scratch_.marked, bytes, 0xFFFF);
    mark = scratch_.marked.uses << 16U;
    return memory;
  }

  /// Scratch memory for what the next launch writes, and only `fetch` reads. All slots may share
  /// it.
  const Memory* result(std::size_t slot, std::size_t bytes) {
    const PinnedMemory* own = pinned(bytes);
    return own != nullptr ? own->memory() : scratch(slot, bytes);
  }

  /// The same with zeros in it.
  const Memory* zeroed_result(std::size_t slot, std::size_t bytes) {
    const PinnedMemory* own = pinned(bytes);
    if (own == nullptr) return zeroed(slot, bytes);
    std::memset(own->bytes(), 0, bytes);
    return own->memory();
  }

  [[nodiscard]] Memo& memo() const {
    require_own_process();
    return DeviceAccess::state(device_).memo;
  }

  EnqueuedCall* later_ = EnqueuedCall::at_hand();
  std::optional<Pooled<Scratch>> own_scratch_;
  Scratch& scratch_;
  std::vector<Handle<cl_event>> zeroings_;

 private:
  const PinnedMemory* pinned(std::size_t bytes) {
    if (later_ != nullptr) return later_->pinned(bytes);
    PinnedMemory& own = scratch_.pinned.written;
    return own.reserve(device_, std::max(bytes, PinnedMemory::most_bytes)) != nullptr ? &own
                                                                                      : nullptr;
  }

  /// A slot that is zeroed when it is new, and after so many uses.
  const Memory* lasting(Scratch::Slot& slot, std::size_t bytes, std::uint32_t most_uses) {
    const Memory* memory = slot.reserve(device_, bytes);
    if (slot.uses %= most_uses; slot.uses == 0) zero(memory, slot.bytes);
    ++slot.uses;
    return memory;
  }
};

CLFOLD_END
