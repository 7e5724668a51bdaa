// What a call that is in a user's queue needs until it has run, and what is then left to do.
#pragma once

#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "clfold/runtime/enqueuing.hpp"
#include "clfold/runtime/pooled.hpp"
#include "clfold/runtime/scratch.hpp"

CLFOLD_BEGIN_WARM

/// The calls of an in-order queue share one, since they run one after another.
using QueuedScratch = std::shared_ptr<Pooled<Scratch>>;

class EnqueuedCall : public Enqueuing {
 public:
  /// Takes bytes that the kernels have left. It may throw, or change them into the call's result.
  using Use = std::function<void(std::string&)>;

  /// The only kind of `Enqueuing` that there is, or null.
  static EnqueuedCall* at_hand() { return static_cast<EnqueuedCall*>(current); }

  static QueuedScratch new_scratch(const Device& device) {
    return std::make_shared<Pooled<Scratch>>(DeviceAccess::state(device).memo, "queued scratch");
  }

  EnqueuedCall(const Submission& first, Device device, QueuedScratch scratch)
      : Enqueuing(first), device_(std::move(device)), scratch_(std::move(scratch)) {}
  EnqueuedCall(const EnqueuedCall&) = delete;
  EnqueuedCall& operator=(const EnqueuedCall&) = delete;

  /// The commands use its memory, so it waits for them unless they are known to have ended.
  ~EnqueuedCall() {
    if (has_ended_ || events().empty()) return;
    cl_event last = events().back().get();
    if (!is_forked_child) clWaitForEvents(1, &last);
    scratch().spoil();
  }

  [[nodiscard]] Scratch& scratch() const { return **scratch_; }

  /// Memory of this call alone, or null where there is none.
  const PinnedMemory* pinned(std::size_t bytes) {
    PinnedMemory& own = *pinned_.emplace_back(DeviceAccess::state(device_).memo, "pinned");
    return own.reserve(device_, bytes) != nullptr ? &own : nullptr;
  }

  /// Has `use` take the first `bytes` that the commands so far will have left in `memory`.
  void fetch(const Memory& memory, std::size_t bytes, Use use) {
    Fetch& own = fetches_.emplace_back(Fetch{std::string(bytes, '\0'), nullptr, std::move(use)});
    for (const Pooled<PinnedMemory>& one : pinned_) {
      if (one->memory() == &memory) own.pinned = one->bytes();
    }
    if (own.pinned != nullptr) return;
    add([&](const Submission& at) {
      check(clEnqueueReadBuffer(at.queue, handle_of(device_, memory), CL_FALSE, 0, bytes,
                                own.bytes.data(), at.count, at.wait_list, at.event),
            "clEnqueueReadBuffer");
    });
  }

  [[nodiscard]] bool has_fetches() const { return !fetches_.empty(); }

  /// Once the last command is complete. Gives what the last `Use` leaves.
  std::string conclude() {
    for (std::size_t i = 0; i + 1 < events().size(); ++i) confirm(events()[i], "running a kernel");
    has_ended_ = true;
    for (Fetch& one : fetches_) {
      if (one.pinned != nullptr) std::memcpy(one.bytes.data(), one.pinned, one.bytes.size());
      one.use(one.bytes);
    }
    return fetches_.empty() ? "" : std::move(fetches_.back().bytes);
  }

 private:
  struct Fetch {
    std::string bytes;
    const char* pinned;  // Where they are, unless a command reads them.
    Use use;
  };

  Device device_;
  QueuedScratch scratch_;
  std::list<Pooled<PinnedMemory>> pinned_;
  std::list<Fetch> fetches_;
  bool has_ended_ = false;
};

CLFOLD_END
