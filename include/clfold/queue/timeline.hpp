// Shows when commands ran, as text or as a Chrome trace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/queue/event.hpp"

namespace clfold {

/// The times of chosen commands, from any queues that profile, on one clock.
class Timeline {
 public:
  Timeline() = default;

  /// Waits for the events, and adds each under its own name.
  explicit Timeline(const std::vector<Event>& events) {
    for (const Event& event : events) add(event);
  }

  /// Waits for the event, and adds it under `label`, or else under its own name.
  CLFOLD_FUNCTION Timeline& add(const Event& event, std::string_view label = {});

  /// A line for each command, with its bar in a field of `columns` characters.
  [[nodiscard]] CLFOLD_FUNCTION std::string to_text(std::size_t columns = 50) const;

  /// JSON for chrome://tracing and Perfetto. Commands that overlap get rows of their own.
  [[nodiscard]] CLFOLD_FUNCTION std::string to_chrome_trace() const;

  /// Writes `to_chrome_trace()` to a file.
  CLFOLD_FUNCTION void save_chrome_trace(const std::string& path) const;

 private:
  struct Span {
    std::string label;
    std::string place;
    std::int64_t started = 0;
    std::int64_t ended = 0;
  };

  std::vector<Span> spans_;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/queue/timeline_inl.hpp"
#endif
